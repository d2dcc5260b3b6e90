"""An ONNX graph in 8-bit integers.

ONNX Runtime's own quantisation takes the range of the states from the whole batch, so that a text's vector depends on
its neighbours. Here each word piece's state has a range of its own.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._encoders.libraries import library

# Without VNNI, an x86 processor adds pairs of products in 16 bits. Weights of 7 bits cannot overflow that.
_LARGEST_WEIGHT = 63
_LARGEST = 127
# A smaller table of embeddings is left as it is.
_MANY_ROWS = 1000
_RUNTIME = "com.microsoft"


def in_bytes(matrix: NDArray[Any], axis: int, largest: int = _LARGEST) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix as 8-bit integers, and the scale of each line along the axis."""
    scales = np.maximum(np.abs(matrix).max(axis, keepdims=True) / largest, 1e-30).astype(np.float32)
    return np.rint(matrix / scales).astype(np.int8), scales


def quantised(graph: bytes) -> bytes:
    model = library("onnx").load_from_string(graph)
    _Quantiser(model).run()
    return bytes(model.SerializeToString(deterministic=True))


class _Quantiser:
    def __init__(self, model: Any) -> None:
        self._onnx, self._model, self._graph = library("onnx"), model, model.graph
        self._opset = next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        # For each state that has been quantised: its bytes, and its scales.
        self._states: dict[str, tuple[str, str]] = {}
        self._one, self._zero_point = self._constant(np.float32(1)), self._constant(np.uint8(_LARGEST + 1))

    def run(self) -> None:
        graph, as_array = self._graph, self._onnx.numpy_helper.to_array
        uses = Counter(name for node in graph.node for name in node.input)
        matrices = {
            each.name: each
            for each in graph.initializer
            if len(each.dims) == 2 and each.data_type == self._onnx.TensorProto.FLOAT
        }
        for node in graph.node:
            if node.op_type == "MatMul" and node.input[1] in matrices:
                self._product(node.input[0], as_array(matrices[node.input[1]]), node.output[0])
                uses[node.input[1]] -= 1
            elif _is_lookup(node) and node.input[0] in matrices and matrices[node.input[0]].dims[0] >= _MANY_ROWS:
                self._lookup(as_array(matrices[node.input[0]]), node.input[1], node.output[0])
                uses[node.input[0]] -= 1
            else:
                self._nodes.append(node)
        # An initializer that no node here ever used is kept, since a subgraph may use it.
        kept = [each for each in graph.initializer if uses.get(each.name) != 0]
        for field, items in ((graph.node, self._nodes), (graph.initializer, kept + self._constants)):
            del field[:]
            field.extend(items)
        if all(each.domain != _RUNTIME for each in self._model.opset_import):
            self._model.opset_import.append(self._onnx.helper.make_opsetid(_RUNTIME, 1))

    def _product(self, state: str, weights: NDArray[Any], output: str) -> None:
        if state not in self._states:
            self._states[state] = self._by_row(state)
        (small, scale), (columns, scales) = self._states[state], in_bytes(weights, 0, _LARGEST_WEIGHT)
        inputs = small, self._constant(columns), self._one, self._constant(scales[0]), self._zero_point
        self._node("Mul", self._node("MatMulIntegerToFloat", *inputs, domain=_RUNTIME), scale, output=output)

    def _by_row(self, state: str) -> tuple[str, str]:
        sizes = self._node("Abs", state)
        if self._opset >= 18:
            largest = self._node("ReduceMax", sizes, self._constant(np.array([-1], np.int64)))
        else:
            largest = self._node("ReduceMax", sizes, axes=[-1])
        largest = self._node("Max", largest, self._constant(np.float32(1e-30)))
        scale = self._node("Mul", largest, self._constant(np.float32(1 / _LARGEST)))
        return self._node("QuantizeLinear", self._node("Div", state, scale), self._one, self._zero_point), scale

    def _lookup(self, table: NDArray[Any], ids: str, output: str) -> None:
        rows, scales = (self._node("Gather", self._constant(each), ids) for each in in_bytes(table, 1))
        self._node("Mul", self._node("Cast", rows, to=self._onnx.TensorProto.FLOAT), scales, output=output)

    def _constant(self, value: Any) -> str:
        name = f"lbjc.constant.{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = f"lbjc.{operator}.{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name


def _is_lookup(node: Any) -> bool:
    return node.op_type == "Gather" and all(each.name != "axis" or each.i == 0 for each in node.attribute)
