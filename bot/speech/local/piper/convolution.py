"""Writes a 1-D convolution as one matrix product over `[time, channels]`, in int8 where that is wanted."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = NDArray[np.float32]
_TO_THE_END = 2**62


def quantize(matrix: Weights) -> tuple[NDArray[np.int8], Weights]:
    """One scale a column, chosen so that neighbouring weights add up to 128 at most.

    Processors without VNNI add two products in 16 bits and saturate. 255 x 128 cannot.
    """
    pairs = np.abs(matrix).reshape(-1, 2, matrix.shape[1]).sum(axis=1)
    scales = np.maximum(pairs.max(axis=0), 1e-12) / 127
    return np.rint(matrix / scales).astype(np.int8), scales.astype(np.float32)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


class Writer:
    """Collects new nodes and constants for a graph."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self._quantized: dict[str, list[str]] = {}

    def array(self, name: str) -> Weights:
        return numpy_helper.to_array(self.constants[name])

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def add(self, kind: str, *inputs: str, output: str = "", **options: Any) -> str:
        output = output or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **options))
        return output

    def to_rows(self, value: str) -> str:
        """From `[1, channels, time]`."""
        return self.add("Transpose", self.add("Squeeze", value, self.constant([0])))

    def from_rows(self, value: str, output: str) -> str:
        return self.add("Unsqueeze", self.add("Transpose", value), self.constant([0]), output=output)

    def convolve(self, node: onnx.NodeProto, rows: str, *, int8: bool) -> str:
        weights, options = self.array(node.input[1]), attributes(node)
        outputs, _, taps = weights.shape
        matrix = weights.transpose(2, 1, 0).reshape(-1, outputs)
        offsets = [tap * options["dilations"][0] for tap in range(taps)]
        return self._product(rows, options["pads"], offsets, matrix, self._bias(node, outputs), int8)

    def upsample(self, node: onnx.NodeProto, rows: str, *, int8: bool) -> str:
        """A transposed convolution: a few input rows give `stride` output rows, side by side."""
        weights, options = self.array(node.input[1]), attributes(node)
        inputs, outputs, width = weights.shape
        stride, trim = options["strides"][0], options["pads"][0]
        taps = width // stride
        matrix = weights.reshape(inputs, outputs, taps, stride)[:, :, ::-1].transpose(2, 0, 3, 1)
        bias = np.tile(self._bias(node, outputs), stride)
        wide = self._product(rows, [taps - 1] * 2, list(range(taps)), matrix.reshape(taps * inputs, -1), bias, int8)
        return self._rows(self.add("Reshape", wide, self.constant([-1, outputs])), trim, trim)

    def mix_down(self, node: onnx.NodeProto, image: str) -> str:
        """A convolution to one channel, as a sum of its taps. The direct kernels would compute sixteen channels."""
        (weights,) = self.array(node.input[1])
        channels, taps = weights.shape
        before, after = attributes(node)["pads"]
        by_tap = self.add("MatMul", self.constant(weights.T), self.add("Reshape", image, self.constant([channels, -1])))
        # With one more column than it was written with, each row is read one sample further on.
        flat = self.add("Reshape", self.add("Pad", by_tap, self.constant([0, before, 0, after])), self.constant([-1]))
        skewed = self.add("Reshape", self.add("Pad", flat, self.constant([0, taps])), self.constant([taps, -1]))
        total = self.add("ReduceSum", skewed, self.constant([0]), keepdims=0)
        return self.add("Add", self._rows(total, 0, taps), self.constant(self._bias(node, 1)))

    def _bias(self, node: onnx.NodeProto, outputs: int) -> Weights:
        return self.array(node.input[2]) if len(node.input) > 2 else np.zeros(outputs, np.float32)

    def _rows(self, rows: str, skip_first: int, skip_last: int) -> str:
        return self.add("Slice", rows, self.constant([skip_first]), self.constant([-skip_last or _TO_THE_END]))

    def _product(
        self, rows: str, pads: list[int], offsets: list[int], matrix: Weights, bias: Weights, int8: bool
    ) -> str:
        if not int8:
            windows = self._windows(rows, "", pads, offsets)
            return self.add("Gemm", windows, self.constant(matrix), self.constant(bias))
        if rows not in self._quantized:
            self._quantized[rows] = [f"{rows}:{part}" for part in ("bytes", "scale", "zero")]
            self.nodes.append(helper.make_node("DynamicQuantizeLinear", [rows], self._quantized[rows]))
        values, scale, zero = self._quantized[rows]
        weights, scales = map(self.constant, quantize(matrix))
        inputs = (
            self._windows(values, zero, pads, offsets),
            weights,
            scale,
            scales,
            zero,
            "",
            self.constant(bias),
        )
        return self.add("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def _windows(self, rows: str, zero: str, pads: list[int], offsets: list[int]) -> str:
        if any(pads):
            rows = self.add("Pad", rows, self.constant([pads[0], 0, pads[1], 0]), zero)
        if len(offsets) == 1:
            return rows
        return self.add("Concat", *(self._rows(rows, at, offsets[-1] - at) for at in offsets), axis=1)
