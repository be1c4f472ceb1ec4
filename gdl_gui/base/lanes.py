"""A Numba number type that is 64 bytes of floats side by side: 8 doubles or 16 singles.

Code written with it reads like scalar code and works on that many problems at once. LLVM maps it to
whatever vector registers the processor has. `load` and `store` see a C-contiguous array as a flat run
of such vectors, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gdl_gui.base.compiled import allocating_routine

DOUBLES = 8
SINGLES = 16


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _lanes_of(dtype: Any) -> Lanes:
    return Lanes(dtype, 512 // dtype.bitwidth)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)
    )


def _define_binary(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Makes `function` work between two Lanes, or between Lanes and a number."""

    def typer(left: Any, right: Any) -> Lanes | None:
        lanes = left if isinstance(left, Lanes) else right
        if not isinstance(lanes, Lanes):
            return None
        return Lanes(types.boolean, lanes.count) if compares else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(kind for kind in signature.args if isinstance(kind, Lanes))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, lanes) for value, kind in pairs))

    type_callable(function)(lambda context: typer)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(lower)


def larger(left: Any, right: Any) -> Any:
    """The larger of two in each lane."""
    raise TypeError("larger() exists only inside kernels")


_FUSED = ("contract",)
for _functions, _emit in (
    ((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b, flags=_FUSED)),
    ((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b, flags=_FUSED)),
    ((operator.mul, operator.imul), lambda builder, a, b: builder.fmul(a, b, flags=_FUSED)),
    ((operator.truediv,), lambda builder, a, b: builder.fdiv(a, b)),
    ((operator.and_,), lambda builder, a, b: builder.and_(a, b)),
    ((larger,), lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)),
):
    for _function in _functions:
        _define_binary(_function, _emit)
_define_binary(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
_define_binary(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)


def _call_llvm(builder: Any, name: str, lanes: Lanes, returns: Any, values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **options)


def _lanewise(name: str) -> Any:
    def typer(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _call_llvm(builder, name, lanes, values[0].type, values)

        return lanes(lanes), emit

    return intrinsic(typer)


root = _lanewise("sqrt")
magnitude = _lanewise("fabs")


def _address(context: Any, builder: Any, array: Any, values: Any, lanes: Lanes, unit: int) -> tuple[Any, Any]:
    data = context.make_array(array)(context, builder, values[0]).data
    vector = ir.VectorType(context.get_data_type(array.dtype), lanes.count)
    first = builder.gep(data, [builder.mul(values[1], cgutils.intp_t(unit))], inbounds=True)
    return builder.bitcast(first, vector.as_pointer()), vector


def _loader(counts_vectors: bool) -> Any:
    def typer(typing: Any, array: Any, index: Any) -> Any:
        if array.layout != "C":
            return None
        is_byte = array.dtype == types.int8
        lanes = _lanes_of(types.float32 if is_byte else array.dtype)
        unit = lanes.count if counts_vectors else 1

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address, vector = _address(context, builder, array, values, lanes, unit)
            loaded = builder.load(address, align=array.dtype.bitwidth // 8, typ=vector)
            return builder.sitofp(loaded, context.get_value_type(lanes)) if is_byte else loaded

        return lanes(array, types.intp), emit

    return intrinsic(typer)


def _storer(counts_vectors: bool) -> Any:
    def typer(typing: Any, array: Any, index: Any, value: Any) -> Any:
        lanes = _lanes_of(array.dtype)
        if array.layout != "C" or (isinstance(value, Lanes) and value != lanes):
            return None
        unit = lanes.count if counts_vectors else 1

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address, _ = _address(context, builder, array, values, lanes, unit)
            builder.store(_spread(context, builder, values[2], value, lanes), address, align=4)
            return context.get_dummy_value()

        return types.none(array, types.intp, value), emit

    return intrinsic(typer)


# `load(array, index)` gives the index-th vector; 8-bit integers arrive as singles.
# `store(array, index, value)` sets it; a number goes to every lane.
load, store = _loader(counts_vectors=True), _storer(counts_vectors=True)
# The same for the vector that starts at the index-th number.
load_at, store_at = _loader(counts_vectors=False), _storer(counts_vectors=False)


@intrinsic
def zipped(typing: Any, left: Any, right: Any) -> Any:
    """The lanes of two vectors by turns, as two vectors."""
    count = left.count
    order = [side * count + lane for lane in range(count) for side in (0, 1)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        masks = map(ir.VectorType(cgutils.int32_t, count), (order[:count], order[count:]))
        halves = [builder.shuffle_vector(*values, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(left, 2)(left, right), emit


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A float64 or float32 in every lane."""
    lanes = _lanes_of(number)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], number, lanes)

    return lanes(number), emit


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    lanes = if_true if isinstance(if_true, Lanes) else if_false

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _spread(context, builder, values[1], if_true, lanes)
        return builder.select(values[0], first, _spread(context, builder, values[2], if_false, lanes))

    return lanes(condition, if_true, if_false), emit


@intrinsic
def bits(typing: Any, condition: Any) -> Any:
    """A comparison's outcome as an integer, lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(condition.count)), cgutils.intp_t)

    return types.intp(condition), emit


@intrinsic
def lowest_bit(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.intp(types.intp), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum across lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = context.get_constant(lanes.dtype, 0)
        return _call_llvm(
            builder, "vector.reduce.fadd", lanes, zero.type, [zero, *values], fastmath=("reassoc",)
        )

    return lanes.dtype(lanes), emit


@intrinsic
def largest(typing: Any, lanes: Any) -> Any:
    """The maximum across lanes, none of which may be NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_value_type(lanes.dtype)
        return _call_llvm(builder, "vector.reduce.fmax", lanes, element, values, fastmath=("nnan",))

    return lanes.dtype(lanes), emit


@allocating_routine
def scratch(vectors: int) -> np.ndarray:
    """Room for that many vectors of doubles, each within one cache line."""
    raw = np.empty((vectors + 1) * DOUBLES)
    skip = (-np.int64(raw.ctypes.data) & 63) // 8
    return raw[skip : skip + vectors * DOUBLES]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data & 63
    return raw[skip : skip + size].view(dtype).reshape(shape)


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
