"""Instructions for kernels that numba has no words for, written in LLVM's."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_BYTE, _WORD, _INDEX = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_SHUFFLE_LANES = 16

TABLE_BYTES = 8
LOOK_UP_LANES = 32


def pointer_into(context: Any, builder: Any, kind: Any, array: Any, index: Any, target: Any) -> Any:
    """A pointer to a `target` at the flat `index` of a C-contiguous array, whose numba type is `kind`."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        place = pointer_into(context, builder, array, values[0], values[1], _BYTE)
        hint_type = ir.FunctionType(ir.VoidType(), [place.type, _WORD, _WORD, _WORD])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [place.type], hint_type)
        builder.call(hint, [place, _WORD(0), _WORD(3), _WORD(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""`prefetch(array, index)` starts loading that part of the array into the CPU's cache."""


def _load(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        # LLVM would drop a plain load whose value is not used.
        builder.load_atomic(
            pointer_into(context, builder, array, values[0], values[1], _BYTE), "monotonic", 1
        )
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


load: Callable[[Any, Any], None] = intrinsic(_load)
"""As `prefetch`, which a CPU ignores when many are under way."""


def _add_looked_up(_typing: Any, sums: Any, to: Any, keys: Any, at: Any, tables: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pointer(argument: int, index: Any, n_bits: int, n_lanes: int) -> Any:
            lanes = ir.VectorType(ir.IntType(n_bits), n_lanes)
            return pointer_into(context, builder, signature.args[argument], values[argument], index, lanes)

        n = _SHUFFLE_LANES
        table = builder.load(pointer(4, builder.mul(values[5], _INDEX(TABLE_BYTES)), 8, TABLE_BYTES), align=1)
        table = builder.shuffle_vector(table, table, ir.VectorType(_WORD, n)(list(range(n))))
        for first in map(_INDEX, range(0, LOOK_UP_LANES, n)):
            found = own = builder.load(pointer(2, builder.add(values[3], first), 8, n), align=1)
            for lane in map(_INDEX, range(n)):
                value = builder.extract_element(table, builder.extract_element(own, lane))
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
