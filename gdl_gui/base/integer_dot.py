"""An inner product of small whole numbers, in the form that LLVM turns into paired multiply-adds.

Written as a plain loop, the numbers are widened to 32 bits first, which is much slower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_STEP = 64


@intrinsic
def integer_dot(typing: Any, left: Any, right: Any, start: Any, stop: Any) -> Any:
    """Of an int8 and an int16 array, between two multiples of 64. The sum must fit in 32 bits."""
    if (left.dtype, right.dtype, left.layout, right.layout) != (types.int8, types.int16, "C", "C"):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = context.make_array(left)(context, builder, values[0])
        second = context.make_array(right)(context, builder, values[1])
        pairs = ir.VectorType(cgutils.int32_t, _STEP // 2)
        running = cgutils.alloca_once_value(builder, pairs(None))

        def widened(array: Any, bits: int, at: Any) -> Any:
            vector = ir.VectorType(ir.IntType(bits), _STEP)
            address = builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())
            return builder.sext(
                builder.load(address, align=1, typ=vector), ir.VectorType(pairs.element, _STEP)
            )

        with cgutils.for_range_slice(builder, *values[2:], cgutils.intp_t(_STEP)) as (at, _):
            products = builder.mul(widened(first, 8, at), widened(second, 16, at))
            halves = (pairs(list(range(side, _STEP, 2))) for side in (0, 1))
            sums = builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))
            builder.store(builder.add(builder.load(running), sums), running)
        name, kind = f"llvm.vector.reduce.add.v{pairs.count}i32", ir.FunctionType(pairs.element, [pairs])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, name), [builder.load(running)]
        )

    return types.int32(left, right, types.intp, types.intp), emit
