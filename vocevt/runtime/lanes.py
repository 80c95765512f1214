"""Eight float32 values as one number inside a kernel, so that eight frames share every instruction.

numba vectorises a loop only when it can rule out overlapping arrays, which it cannot in an FFT. Each lane is
computed on its own, so a frame's features do not depend on its neighbours in the vector.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from vocevt.runtime.intrinsics import pointer_into

N_LANES = 8

_VECTOR = ir.VectorType(ir.FloatType(), N_LANES)
_LanesType: Any = type("_LanesType", (types.Type,), {"__module__": __name__})
_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, own: models.PrimitiveModel(manager, own, _VECTOR))


def _instruction(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels that compiles to `emit(builder, *operands)`.

    A C-contiguous float32 array and the index after it arrive as one pointer, and a number as a full vector.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = []
        pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
        for kind, value in pairs:
            if isinstance(kind, types.Array):
                index = context.cast(builder, *reversed(next(pairs)), types.intp)
                value = pointer_into(context, builder, kind, value, index, _VECTOR)
            elif kind != _LANES:
                number = context.cast(builder, value, kind, types.float32)
                value = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
                value = builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), N_LANES)(None))
            operands.append(value)
        value = emit(builder, *operands)
        return value if result == _LANES else context.get_dummy_value()

    def typed(_typing: Any, *operands: Any) -> Any:
        return result(types.StarArgTuple.from_types(operands)), generate

    function: Callable[..., Any] = intrinsic(typed)
    return function


load = _instruction(_LANES, lambda builder, at: builder.load(at, align=4))
"""`load(array, index)`: the eight values from that flat index on."""

store = _instruction(types.void, lambda builder, at, value: builder.store(value, at, align=4))
"""`store(array, index, lanes)`."""

filled = _instruction(_LANES, lambda builder, value: value)
"""`filled(number)`: that number in every lane."""

if_less = _instruction(
    _LANES, lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered("<", a, b), yes, no)
)
"""`if_less(a, b, yes, no)`: in each lane, `yes if a < b else no`."""


def _define(operation: Callable[[Any, Any], Any], name: str) -> None:
    compiled = _instruction(_LANES, lambda builder, a, b: getattr(builder, name)(a, b))
    overload(operation)(lambda a, b: (lambda a, b: compiled(a, b)) if _LANES in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
