"""A small builder for ONNX graphs, in which a NumPy array can stand wherever a tensor's name can."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSETS = {"": 20, "ai.onnx.ml": 4, "com.microsoft": 1}
IR_VERSION = 9
CELLS_PER_COPY = 100_000

Value = str | np.ndarray


def floats(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=np.float32)


def doubles(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=np.float64)


def integers(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=np.int64)


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: Any, n_columns: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element_type(dtype), ["rows", n_columns]))
        return name

    def output(self, name: str, value: str, dtype: Any, n_columns: int | None = None) -> None:
        """Call this once nothing more will read ``value``."""
        for node in self._nodes:  # renamed, since every node costs a one-row prediction a microsecond or two
            for names in (node.input, node.output):
                names[:] = [name if found == value else found for found in names]
        shape: list[str | int] = ["rows"] if n_columns is None else ["rows", n_columns]
        self._outputs.append(helper.make_tensor_value_info(name, element_type(dtype), shape))

    def __call__(self, operator: str, *inputs: Value, domain: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator.lower()}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def with_arrays(self, operator: str, source: str, arrays: dict[str, np.ndarray], **attributes: Any) -> str:
        """Add a node whose attributes are long arrays, without ever holding one as a Python list."""
        output = self(operator, source, domain="ai.onnx.ml", **attributes)
        for name, array in arrays.items():
            kind = {"f": "floats", "S": "strings"}.get(array.dtype.kind, "ints")
            attribute = self._nodes[-1].attribute.add(name=name, type=kind.upper())
            for start in range(0, len(array), CELLS_PER_COPY):
                getattr(attribute, kind).extend(array[start : start + CELLS_PER_COPY].tolist())
        return output

    def cast(self, value: str, dtype: Any) -> str:
        return self("Cast", value, to=element_type(dtype))

    def columns(self, matrix: str, positions: Sequence[int], *, out_of: int) -> str:
        is_all = list(positions) == list(range(out_of))
        return matrix if is_all else self("Gather", matrix, integers(positions), axis=1)

    def beside(self, parts: Sequence[str], *, axis: int = 1) -> str:
        return parts[0] if len(parts) == 1 else self("Concat", *parts, axis=axis)

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, integers(shape))

    def sorted_rows(self, matrix: str, n_columns: int) -> str:
        output = f"sorted_{len(self._nodes)}"
        inputs = [matrix, self._constant(integers([n_columns]))]
        self._nodes.append(helper.make_node("TopK", inputs, [output, f"{output}_order"], largest=0))
        return output

    def look_up(self, keys: str, known: np.ndarray, values: Any, *, default: int) -> str:
        """Map each key to its int64 value."""
        tensors = {"keys_tensor": known, "values_tensor": integers(values), "default_tensor": integers([default])}
        attributes = {name: numpy_helper.from_array(array) for name, array in tensors.items()}
        return self("LabelEncoder", keys, domain="ai.onnx.ml", **attributes)

    def to_model(self, metadata: dict[str, str]) -> onnx.ModelProto:
        graph = helper.make_graph([], "fastdad", self._inputs, self._outputs, self._constants)
        used = {"", *(node.domain for node in self._nodes)}
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items() if domain in used]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="autogluon-fastdad")
        model.graph.node.extend(self._nodes)  # only now, to save one copy of a large ensemble
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
