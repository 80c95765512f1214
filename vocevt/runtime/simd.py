"""Vector instructions and cache hints for kernels, through numba's extension API and llvmlite.

numba vectorises a loop only when it can rule out overlapping arrays, which it cannot in an FFT.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

_BYTE, _WORD, _INDEX = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_SHUFFLE_LANES = 16

TABLE_BYTES = 8
LOOK_UP_LANES = 32
N_LANES = 16
"""`load`, `store`, `filled`, `if_less`, +, - and * work on this many float32 values at once, each by itself."""


def _pointer_into(context: Any, builder: Any, kind: Any, array: Any, index: Any, target: Any) -> Any:
    """A pointer to a `target` at the flat `index` of a C-contiguous array, whose numba type is `kind`."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _memory_hint(emit: Callable[[Any, Any], object]) -> Callable[[Any, Any], None]:
    """Make a function of an array and a flat index that compiles to `emit(builder, pointer)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit(builder, _pointer_into(context, builder, signature.args[0], values[0], values[1], _BYTE))
        return context.get_dummy_value()

    hint: Callable[[Any, Any], None] = intrinsic(
        lambda _, array, index: (types.void(array, types.int64), generate)
    )
    return hint


def _emit_prefetch(builder: Any, place: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [place.type, _WORD, _WORD, _WORD])
    function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
    builder.call(function, [place, _WORD(0), _WORD(3), _WORD(1)])


prefetch = _memory_hint(_emit_prefetch)
"""`prefetch(array, index)` starts loading that part of the array into the CPU's cache."""

touch = _memory_hint(lambda builder, place: builder.load_atomic(place, "monotonic", 1))
"""As `prefetch`, which a CPU ignores when many are under way. LLVM would drop a plain load that is not used."""


def _add_looked_up(_typing: Any, sums: Any, to: Any, keys: Any, at: Any, tables: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pointer(argument: int, index: Any, n_bits: int, n_lanes: int) -> Any:
            lanes = ir.VectorType(ir.IntType(n_bits), n_lanes)
            return _pointer_into(context, builder, signature.args[argument], values[argument], index, lanes)

        n = _SHUFFLE_LANES
        table = builder.load(pointer(4, builder.mul(values[5], _INDEX(TABLE_BYTES)), 8, TABLE_BYTES), align=1)
        table = builder.shuffle_vector(table, table, ir.VectorType(_WORD, n)(list(range(n))))
        for first in map(_INDEX, range(0, LOOK_UP_LANES, n)):
            found = indices = builder.load(pointer(2, builder.add(values[3], first), 8, n), align=1)
            for lane in map(_INDEX, range(n)):
                value = builder.extract_element(table, builder.extract_element(indices, lane))
                found = builder.insert_element(found, value, lane)
            target = pointer(0, builder.add(values[1], first), 16, n)
            before = builder.load(target, align=2)
            builder.store(builder.add(before, builder.sext(found, before.type)), target, align=2)
        return context.get_dummy_value()

    return types.void(sums, types.int64, keys, types.int64, tables, types.int64), generate


add_looked_up: Callable[..., None] = intrinsic(_add_looked_up)
"""`add_looked_up(sums, to, keys, at, tables, row)` is `sums[to + i] += tables[row, keys[at + i]]` for
LOOK_UP_LANES values of i. `sums` is flat int16, `keys` flat int8, and `tables` has rows of TABLE_BYTES int8.

Spelt out lane by lane, LLVM makes it a byte shuffle, which its loop vectoriser never does.
"""

_VECTOR = ir.VectorType(ir.FloatType(), N_LANES)
_LanesType: Any = type("_LanesType", (types.Type,), {"__module__": __name__})
_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels that compiles to `emit(builder, *operands)`.

    A C-contiguous float32 array and the index after it arrive as one pointer, and a number as a full vector.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = []
        pairs = ((kind, builder.extract_value(values[0], at)) for at, kind in enumerate(signature.args[0]))
        for kind, value in pairs:
            if isinstance(kind, types.Array):
                index = context.cast(builder, *reversed(next(pairs)), types.intp)
                value = _pointer_into(context, builder, kind, value, index, _VECTOR)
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
"""`load(array, index)`: the N_LANES values from that flat index on."""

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
