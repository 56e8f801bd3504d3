import numpy as np
import onnxruntime
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bot.speech.local.parakeet.graph import Graph, quantize


@given(arrays(np.float32, (3, 8), elements=st.floats(-100, 100, width=32)))
def test_no_two_neighbouring_products_can_overflow_sixteen_bits(weight):
    rows, scale = quantize(weight)
    pairs = rows.astype(int).reshape(-1, 2)
    assert 255 * np.maximum(pairs, 0).sum(axis=1).max() <= 32767
    assert 255 * np.minimum(pairs, 0).sum(axis=1).min() >= -32768
    assert np.all(np.abs(rows * scale[:, None] - weight) <= scale[:, None] * 0.501)


def test_the_largest_weights_and_inputs_multiply_correctly_on_this_processor(tmp_path):
    graph = Graph(tmp_path / "graph.onnx")
    graph.save(y=graph.linear(graph.input("x", [4, 256]), np.ones((128, 256), np.float32)))
    (result,) = onnxruntime.InferenceSession(tmp_path / "graph.onnx").run(None, {"x": np.ones((4, 256), "f")})
    np.testing.assert_allclose(result, 256, rtol=0.01)
