"""Building a model for ONNX Runtime, an operator at a time.

The package `onnx` could do this, but importing it takes 0.4 s, a third of the time for a short recording. So the
few fields of onnx.proto that are needed are declared to protobuf here. The tests check the result with `onnx`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from vocevt.arrays import Array

RUNTIME_DOMAIN = "com.microsoft"
"""Of ONNX Runtime's own operators."""

_VERSIONS = {"": 20, RUNTIME_DOMAIN: 1}
_IR_VERSION = 9
_DATA_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_INT, _INTS = 2, 7

# Each field's number and type. A type in brackets is repeated.
_SCHEMA = {
    "Model": {"ir_version": (1, "int64"), "graph": (7, "Graph"), "opset_import": (8, "[OperatorSet]")},
    "OperatorSet": {"domain": (1, "string"), "version": (2, "int64")},
    "Graph": {
        "node": (1, "[Node]"),
        "name": (2, "string"),
        "initializer": (5, "[Tensor]"),
        "input": (11, "[ValueInfo]"),
        "output": (12, "[ValueInfo]"),
    },
    "Node": {
        "input": (1, "[string]"),
        "output": (2, "[string]"),
        "op_type": (4, "string"),
        "attribute": (5, "[Attribute]"),
        "domain": (7, "string"),
    },
    "Attribute": {"name": (1, "string"), "i": (3, "int64"), "ints": (8, "[int64]"), "type": (20, "int32")},
    "Tensor": {
        "dims": (1, "[int64]"),
        "data_type": (2, "int32"),
        "name": (8, "string"),
        "raw_data": (9, "bytes"),
    },
    "ValueInfo": {"name": (1, "string"), "type": (2, "Type")},
    "Type": {"tensor_type": (1, "TensorType")},
    "TensorType": {"elem_type": (1, "int32"), "shape": (2, "Shape")},
    "Shape": {"dim": (1, "[Dimension]")},
    "Dimension": {"dim_value": (1, "int64")},
}

Shape = Sequence[int | None]
"""None is a length that varies."""


class Graph:
    """A graph of float tensors in the making. A value is known by its name."""

    def __init__(self) -> None:
        versions = [{"domain": domain, "version": version} for domain, version in _VERSIONS.items()]
        self._model = _model_class()(ir_version=_IR_VERSION, opset_import=versions, graph={"name": "graph"})
        self._graph = self._model.graph

    def add_input(self, name: str, shape: Shape) -> str:
        self._graph.input.add(name=name, type=_float_type(shape))
        return name

    def apply(self, operator: str, *inputs: str | Array, domain: str = "", **attributes: Any) -> str:
        """Add an operator on values and constant arrays, and name its result. Attributes are integers or lists."""
        output = f"value{len(self._graph.node)}"
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        node = self._graph.node.add(op_type=operator, domain=domain, input=names, output=[output])
        for name, value in attributes.items():
            if isinstance(value, list):
                node.attribute.add(name=name, type=_INTS, ints=value)
            else:
                node.attribute.add(name=name, type=_INT, i=value)
        return output

    def split(self, value: str, n_parts: int) -> list[str]:
        """Cut a value into equal parts along its last axis."""
        first = self.apply("Split", value, axis=-1, num_outputs=n_parts)
        others = [f"{first}.{part}" for part in range(1, n_parts)]
        self._graph.node[-1].output.extend(others)
        return [first, *others]

    def serialise(self, output: str, shape: Shape) -> bytes:
        self._graph.output.add(name=output, type=_float_type(shape))
        return bytes(self._model.SerializeToString())

    def _add_constant(self, array: Array) -> str:
        name, data_type = f"constant{len(self._graph.initializer)}", _DATA_TYPES[array.dtype.name]
        content = np.asarray(array, array.dtype.newbyteorder("<")).tobytes()
        self._graph.initializer.add(name=name, dims=array.shape, data_type=data_type, raw_data=content)
        return name


def _float_type(shape: Shape) -> dict[str, object]:
    dimensions = [{"dim_value": length} for length in shape]
    return {"tensor_type": {"elem_type": _DATA_TYPES["float32"], "shape": {"dim": dimensions}}}


def _model_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="onnx_subset.proto")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, written) in fields.items():
            type_name = written.strip("[]")
            label = kinds.LABEL_OPTIONAL if type_name == written else kinds.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if type_name in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, type_name
            else:
                field.type = kinds.Type.Value(f"TYPE_{type_name.upper()}")
    return message_factory.GetMessages([file])["Model"]
