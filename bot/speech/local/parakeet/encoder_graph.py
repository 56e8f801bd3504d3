"""Parakeet's FastConformer encoder as a graph of int8 products and fused operators."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from tqdm import trange

from bot.speech.local.checkpoint import Checkpoint, Floats
from bot.speech.local.parakeet.graph import Graph
from bot.speech.local.parakeet.model import MAX_FRAMES, MELS

_BLOCKS = 24
_WIDTH = 1024
_HEADS = 8
_HEAD = _WIDTH // _HEADS
_EPSILON = 1e-5
_DEAD_REST = -9  # where SiLU is -0.001
_DEAD_DEVIATIONS = 6
_UNITS_A_TILE = 16  # the int8 kernels pad to this


def write_encoder(path: Path, weights: Checkpoint) -> None:
    graph = Graph(path)
    hidden = graph.input("subsampled", [1, "frames", _WIDTH])
    attention = _Attention(graph, hidden)
    for number in trange(_BLOCKS, desc="Preparing Parakeet", unit="block"):
        hidden = _block(graph, weights.under(f"encoder.layers.{number}"), attention, hidden)
    projector = weights.under("encoder_projector")
    graph.save(frames=graph.float_linear(hidden, projector["weight"], projector["bias"]))


def write_subsampler(path: Path, weights: Checkpoint) -> None:
    graph = Graph(path)
    hidden = graph.input("features", [1, 1, "steps", MELS])

    def convolve(value: str, layer: int, **attributes: object) -> str:
        own = weights.under(f"layers.{layer}")
        return graph.op("Conv", value, own["weight"], own["bias"], **attributes)

    hidden = graph.op("Relu", convolve(hidden, 0, strides=[2, 2], pads=[1] * 4))
    for layer in (2, 5):
        hidden = convolve(hidden, layer, strides=[2, 2], pads=[1] * 4, group=256)
        hidden = graph.op("Relu", convolve(hidden, layer + 1))
    # Channels come last, as the convolution kernels leave them; the weights are reordered to match.
    hidden = graph.op("Reshape", graph.op("Transpose", hidden, perm=[0, 2, 3, 1]), [1, -1, 4096])
    weight = weights["linear.weight"].reshape(_WIDTH, 256, 16).transpose(0, 2, 1).reshape(_WIDTH, -1)
    graph.save(subsampled=graph.float_linear(hidden, weight, weights["linear.bias"]))


def _block(graph: Graph, weights: Checkpoint, attention: "_Attention", hidden: str) -> str:
    for part, name, norm_name in (
        (_feed_forward, "feed_forward1", "feed_forward1"),
        (attention.attend, "self_attn", "self_att"),
        (_convolution, "conv", "conv"),
        (_feed_forward, "feed_forward2", "feed_forward2"),
    ):
        own, norm = weights.under(name), weights.under(f"norm_{norm_name}")
        hidden = graph.op("Add", hidden, part(graph, own, norm, hidden))
    norm = weights.under("norm_out")
    return graph.op("LayerNormalization", hidden, norm["weight"], norm["bias"], epsilon=_EPSILON)


def _normed_linear(graph: Graph, norm: Checkpoint, hidden: str, weight: Floats, bias: Floats | None = None) -> str:
    """A channel with small weights tends to have large values, which would use up the int8 range that all share.

    So the norm scales each channel by the root of its weights' size, and the weights undo that.
    """
    weight = weight.reshape(len(weight), -1)
    balance = np.sqrt(np.linalg.norm(weight, axis=0))
    hidden = graph.op("LayerNormalization", hidden, norm["weight"] * balance, norm["bias"] * balance, epsilon=_EPSILON)
    return graph.linear(hidden, weight / balance, bias)


def _feed_forward(graph: Graph, weights: Checkpoint, norm: Checkpoint, hidden: str) -> str:
    inward, outward = weights["linear1.weight"], weights["linear2.weight"]
    kept = living_units(inward, outward, norm["weight"], norm["bias"])
    hidden = graph.op("QuickGelu", _normed_linear(graph, norm, hidden, inward[kept]), alpha=1.0)  # SiLU
    return graph.linear(hidden, outward[:, kept] * np.float32(0.5))


def living_units(inward: Floats, outward: Floats, gain: Floats, bias: Floats) -> NDArray[np.intp]:
    """Training left a ninth of the feed-forward units dead, and the weights alone show which.

    The norm's bias holds such a unit so far below zero that no input lifts it, and its outward weights have decayed.
    """
    rest = inward @ bias
    depth = -rest / ((inward * gain).std(axis=1) * np.sqrt(len(gain)))
    strength = np.linalg.norm(outward, axis=0)
    is_dead = (rest < _DEAD_REST) & (depth > _DEAD_DEVIATIONS) & (strength < np.median(strength))
    dropped = is_dead.sum() // _UNITS_A_TILE * _UNITS_A_TILE
    return np.sort(np.argsort(-depth * is_dead)[dropped:])


def _convolution(graph: Graph, weights: Checkpoint, norm: Checkpoint, hidden: str) -> str:
    value, gate = graph.split(_normed_linear(graph, norm, hidden, weights["pointwise_conv1.weight"]), 2)
    hidden = graph.op("Mul", value, graph.op("Sigmoid", gate))
    gain = weights["norm.weight"] / np.sqrt(weights["norm.running_var"] + _EPSILON)
    kernel = (weights["depthwise_conv.weight"] * gain[:, None, None])[:, :, None, :]
    bias = weights["norm.bias"] - weights["norm.running_mean"] * gain
    # As an image one row high, which ONNX Runtime has a vectorised depthwise kernel for.
    hidden = graph.op("Transpose", graph.op("Reshape", hidden, [1, 1, -1, _WIDTH]), perm=[0, 3, 1, 2])
    hidden = graph.op("Conv", hidden, kernel, bias, group=_WIDTH, pads=[0, 4, 0, 4])
    hidden = graph.op("Reshape", graph.op("Transpose", hidden, perm=[0, 2, 3, 1]), [1, -1, _WIDTH])
    return graph.linear(graph.op("QuickGelu", hidden, alpha=1.0), weights["pointwise_conv2.weight"])


class _Attention:
    """Self-attention with relative positions, whose keys are computed here for every distance."""

    def __init__(self, graph: Graph, hidden: str) -> None:
        distances = np.arange(MAX_FRAMES - 1, -MAX_FRAMES - 1, -1)
        angles = distances[:, None] / 10_000 ** (np.arange(0, _WIDTH, 2) / _WIDTH)
        self._positions = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, _WIDTH).astype("f")
        self._frames = frames = graph.op("Shape", hidden, start=1, end=2)
        limits = graph.op("Sub", [MAX_FRAMES], frames), graph.op("Add", [MAX_FRAMES], frames)
        self._nearby = graph.op("Slice", list(range(2 * MAX_FRAMES)), *limits)
        self._skew = graph.op("Sub", frames, [1]), graph.constant([-1])
        self._skewed_shape = graph.op("Concat", [1, _HEADS], frames, [-1], axis=0)

    def attend(self, graph: Graph, weights: Checkpoint, norm: Checkpoint, hidden: str) -> str:
        joined = np.concatenate([weights[f"{name}_proj.weight"] for name in "qkv"])
        bias = np.concatenate([weights["bias_u"].ravel(), np.zeros(2 * _WIDTH, np.float32)])
        query, key, value = graph.split(_normed_linear(graph, norm, hidden, joined, bias), 3)
        scores = self._position_scores(graph, weights, query)
        hidden = graph.op("MultiHeadAttention", query, key, value, "", "", scores, num_heads=_HEADS)
        return graph.linear(hidden, weights["o_proj.weight"])

    def _position_scores(self, graph: Graph, weights: Checkpoint, query: str) -> str:
        keys = self._positions @ weights["relative_k_proj.weight"].T / np.float32(_HEAD**0.5)
        stored = keys.reshape(-1, _HEADS, _HEAD).astype(np.float16)
        nearby = graph.op("Cast", graph.op("Gather", stored, self._nearby), to=TensorProto.FLOAT)
        query = graph.op("Add", query, (weights["bias_v"] - weights["bias_u"]).ravel())
        query = graph.op("Transpose", graph.op("Reshape", query, [-1, _HEADS, _HEAD]), perm=[1, 0, 2])
        scores = graph.op("MatMul", query, graph.op("Transpose", nearby, perm=[1, 2, 0]))
        # Reading rows of 2T scores as rows of 2T - 1 moves each row one further to the right.
        flat = graph.op("Slice", graph.op("Reshape", scores, [_HEADS, -1]), *self._skew, [1])
        return graph.op("Slice", graph.op("Reshape", flat, self._skewed_shape), [0], self._frames, [3])
