"""Writes an ONNX graph whose weights go to disk as they are made."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from bot.speech.local.checkpoint import Floats

_ALIGNMENT = 4096
_CONTRIB = {"DynamicQuantizeMatMul", "MultiHeadAttention", "QuickGelu"}


def quantize(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Int8 rows and a scale for each, from a matrix of shape (outputs, inputs).

    Without VNNI, x86 adds each two neighbouring products in 16 bits, which saturates once the
    two weights sum past 128. Scaling for that sum costs far less than giving up the eighth bit.
    """
    pairs = np.abs(weight[:, 0::2] + weight[:, 1::2]).max(axis=1)
    scale = np.maximum(np.maximum(np.abs(weight).max(axis=1), pairs), 1e-12) / np.float32(127)
    return np.rint(weight / scale[:, None]).astype(np.int8), scale


class Graph:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._weights = path.with_suffix(".weights")
        self._names = (f"v{number}" for number in count())
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Sequence[int | str], kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value: NDArray[Any] | list[int]) -> str:
        array = np.array(value, np.int64) if isinstance(value, list) else np.ascontiguousarray(value)
        name = next(self._names)
        if array.nbytes <= 4 * _ALIGNMENT:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        with self._weights.open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            place = {"location": self._weights.name, "offset": file.tell(), "length": array.nbytes}
            file.write(array.data)
        for key, entry in place.items():
            tensor.external_data.add(key=key, value=str(entry))
        self._constants.append(tensor)
        return name

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node and names its output. An input is a value's name or a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = next(self._names)
        domain = "com.microsoft" if operator in _CONTRIB else None
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def split(self, value: str, parts: int) -> list[str]:
        results = [next(self._names) for _ in range(parts)]
        self._nodes.append(helper.make_node("Split", [value], results, axis=-1, num_outputs=parts))
        return results

    def linear(self, value: str, weight: Floats, bias: Floats | None = None) -> str:
        rows, scale = quantize(weight.reshape(len(weight), -1))
        return self.op("DynamicQuantizeMatMul", value, rows.T, scale, *(() if bias is None else ("", bias)))

    def float_linear(self, value: str, weight: Floats, bias: Floats) -> str:
        return self.op("Add", self.op("MatMul", value, weight.T), bias)

    def save(self, **outputs: str) -> None:
        self._nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, self._path.stem, self._inputs, results, self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        self._path.write_bytes(model.SerializeToString())
