"""Sixteen numbers at a time, as a Numba type with ordinary arithmetic.

LLVM maps these onto whatever vector registers the processor has. Numba's own vectoriser does as
well on long loops, but the solver's loops are short, and it keeps neither running maxima nor a
tile of sums in registers. Nothing here checks bounds: arrays are padded to a multiple of `WIDTH`.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

WIDTH = 16
TABLE_BITS = 3  # `look_up` has 2 ** TABLE_BITS rows for each power of two
TAG_LIMIT = 1024  # positions below this fit in the low bits that `tagged` gives up
#: Whether one register holds all lanes, as with AVX-512. Otherwise a loop has room for fewer sums.
HAS_WIDE_REGISTERS = "+avx512f" in os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features())

intrinsic: Any = extending.intrinsic  # Numba's annotations miss that callers leave out `typer`

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, WIDTH)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


_SINGLE, _DOUBLE = Lanes(types.float32), Lanes(types.float64)


def padded(count: int) -> int:
    """The smallest multiple of `WIDTH` that holds `count` numbers."""
    return -(-count // WIDTH) * WIDTH


def _repeat(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(blank, value, _INT(0)), blank, _INTS(None))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    return _repeat(builder, context.cast(builder, value, kind, wanted.dtype))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, args[0]).data
    return builder.bitcast(
        builder.gep(data, [args[1]]), context.get_value_type(Lanes(kind.dtype)).as_pointer()
    )


@intrinsic
def load(typer: Any, array: Any, start: Any) -> Any:
    """The lanes at flat position `start` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typer: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write lanes at flat position `start` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def transpose(typer: Any, array: Any, source: Any, target: Any, stride: Any) -> Any:
    """Copy the square of `WIDTH` rows at flat position `source` to `target`, transposed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def line(start: Any, number: int) -> Any:
            position = builder.add(start, builder.mul(args[3], args[3].type(number)))
            return _address(context, builder, signature, (args[0], position))

        lines, half = [builder.load(line(args[1], n), align=4) for n in range(WIDTH)], WIDTH // 2
        zips = [_INTS([at + n // 2 + n % 2 * WIDTH for n in range(WIDTH)]) for at in (0, half)]
        for _ in range(WIDTH.bit_length() - 1):  # each round moves one bit from column to row
            lines = [
                builder.shuffle_vector(lines[n], lines[n + half], z)
                for n in range(half)
                for z in zips
            ]
        for number, lanes in enumerate(lines):
            builder.store(lanes, line(args[2], number), align=4)

    return types.void(array, types.intp, types.intp, types.intp), emit


@intrinsic
def repeat(typer: Any, number: Any) -> Any:
    """One number in every lane, in single precision."""
    return _SINGLE(types.float32), lambda context, builder, _, args: _repeat(builder, args[0])


@intrinsic
def repeat_double(typer: Any, number: Any) -> Any:
    """One number in every lane, in double precision."""
    return _DOUBLE(types.float64), lambda context, builder, _, args: _repeat(builder, args[0])


@intrinsic
def widen(typer: Any, lanes: Any) -> Any:
    """Single precision to double."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(args[0], context.get_value_type(_DOUBLE))

    return _DOUBLE(_SINGLE), emit


def _elementwise(instruction: Callable[..., Any]) -> Any:
    """An operation on lanes, in which a plain number stands for that number in every lane."""

    @intrinsic
    def operation(typer: Any, left: Any, right: Any) -> Any:
        result = left if isinstance(left, Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return instruction(builder, *(_as_lanes(context, builder, *p, result) for p in pairs))

        return result(left, right), emit

    return operation


def _define_operator(symbols: list[Any], name: str) -> None:
    # "contract" lets a multiplication and an addition fuse; nothing is reordered.
    operation = _elementwise(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: operation(left, right)
        return None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define_operator([operator.add, operator.iadd], "fadd")
_define_operator([operator.sub, operator.isub], "fsub")
_define_operator([operator.mul], "fmul")
_define_operator([operator.truediv], "fdiv")

# Both give their second argument where the first is NaN.
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
#: 1 where the first argument is greater, else 0.
greater = _elementwise(
    lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type)
)


def _reduction(name: str, *, starts_at_zero: bool) -> Any:
    @intrinsic
    def operation(typer: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            number = args[0].type.element
            args = [number(0.0), *args] if starts_at_zero else args
            kind = ir.FunctionType(number, [arg.type for arg in args])
            full_name = f"llvm.vector.reduce.{name}.v{WIDTH}f{lanes.dtype.bitwidth}"
            reduce = cgutils.get_or_insert_function(builder.module, kind, full_name)
            return builder.call(reduce, args, fastmath=["nnan", "nsz", "reassoc"])

        return lanes.dtype(lanes), emit

    return operation


# The greatest lane, and the sum of the lanes. None may be NaN.
largest = _reduction("fmax", starts_at_zero=False)
total = _reduction("fadd", starts_at_zero=True)


@intrinsic
def tagged(typer: Any, lanes: Any, start: Any) -> Any:
    """The lanes with their positions in their lowest bits, so that a maximum is an arg-max too."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        positions = builder.or_(_repeat(builder, args[1]), _INTS(list(range(WIDTH))))
        high = builder.and_(builder.bitcast(args[0], _INTS), _INTS([-TAG_LIMIT] * WIDTH))
        return builder.bitcast(builder.or_(high, positions), args[0].type)

    return _SINGLE(_SINGLE, types.int32), emit


@intrinsic
def tag_of(typer: Any, number: Any) -> Any:
    """The position that `tagged` put into a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(builder.bitcast(args[0], _INT), _INT(TAG_LIMIT - 1))

    return types.int32(types.float32), emit


@intrinsic
def look_up(typer: Any, table: Any, lanes: Any) -> Any:
    """Each lane's row of four in a float32 table, as four lanes, and its place in that row's span.

    The row is the lane's leading bits: its exponent and `TABLE_BITS` more. The place is the rest of
    its bits, as a number from 0 to 1. The sign is ignored, so no lane can leave the table.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits, rest = builder.bitcast(args[1], _INTS), 23 - TABLE_BITS
        rows = builder.lshr(builder.and_(bits, _INTS([2**31 - 1] * WIDTH)), _INTS([rest] * WIDTH))
        places = builder.sitofp(builder.and_(bits, _INTS([2**rest - 1] * WIDTH)), args[1].type)
        places = builder.fmul(places, args[1].type([2.0**-rest] * WIDTH))
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        data = builder.bitcast(data, ir.VectorType(ir.FloatType(), 4).as_pointer())

        def picked(first: Any, second: Any, positions: Any) -> Any:
            mask = ir.VectorType(_INT, len(positions))(list(positions))
            return builder.shuffle_vector(first, second, mask)

        def row(lane: int) -> Any:
            position = builder.zext(builder.extract_element(rows, _INT(lane)), ir.IntType(64))
            return builder.load(builder.gep(data, [position]), align=4)

        def quarter(first: int) -> Any:
            low, high = (picked(row(n), row(n + 4), range(8)) for n in (first, first + 8))
            return picked(low, high, range(WIDTH))

        # Whole rows are loaded and transposed in fours, which is much quicker than four gathers.
        a, b, c, d = map(quarter, range(4))
        groups = range(0, WIDTH, 4)
        zips = [[g + n + m for g in groups for m in (0, 16, 1, 17)] for n in (0, 2)]
        pairs = [[g + n + m for g in groups for m in (0, 1, 16, 17)] for n in (0, 2)]
        columns = [picked(picked(a, b, z), picked(c, d, z), p) for z in zips for p in pairs]
        return context.make_tuple(builder, signature.return_type, [*columns, places])

    return types.UniTuple(_SINGLE, 5)(table, _SINGLE), emit


@intrinsic
def bits_to_exponent(typer: Any, lanes: Any) -> Any:
    """Move each lane's lowest bits into the exponent field: 127 + n there becomes 2ⁿ."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.shl(builder.bitcast(args[0], _INTS), _INTS([23] * WIDTH))
        return builder.bitcast(shifted, args[0].type)

    return _SINGLE(_SINGLE), emit
