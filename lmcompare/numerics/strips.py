"""Strips: runs of WIDTH float32 values that compiled kernels keep in vector registers.

Numba neither vectorises `exp` nor holds a tile of sums in registers, and training spends its time on
exactly those. The operations are plain LLVM vector code, which runs on any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

# Six strips of sums and one of weights must fit the registers: 32 of 16 floats, or 16 of 8.
WIDTH = 64 if binding.get_host_cpu_features().get("avx512f") else 16
# Matrices are padded alike on every processor, so that saved models are portable.
PADDING = 64
# exp never returns less than e^-40, so products of probabilities cannot become denormal, which is slow.
EXP_FLOOR = -40.0

_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_I32, WIDTH)


class _StripType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Strip{WIDTH}")


@register_model(_StripType)
class _StripModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_STRIP = _StripType()


def padded(columns: int) -> int:
    return -(-columns // PADDING) * PADDING


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix whose rows hold whole strips and start on cache lines."""
    size = rows * padded(columns)
    memory = np.zeros(size + 16, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + size].reshape(rows, padded(columns))


def aligned(matrix: np.ndarray) -> np.ndarray:
    """The padded matrix itself if it starts on a cache line, or else a copy that does."""
    if matrix.ctypes.data % 64 == 0:
        return matrix
    copy = aligned_zeros(*matrix.shape)
    copy[:] = matrix
    return copy


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _broadcast(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _constant(value: float) -> Any:
    return _FLOATS([float(np.float32(value))] * WIDTH)


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _FLOATS, a, b, c)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)  # b if either is NaN


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """The address of matrix[row, column], and the number of columns from there on."""
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    index = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, index)
    left = builder.sub(builder.extract_value(matrix.shape, 1), index[1])
    return builder.bitcast(pointer, _FLOATS.as_pointer()), builder.trunc(left, _I32)


def _exp(builder: Any, x: Any) -> Any:
    """e^x = 2^n e^r with |r| <= ln(2)/2, e^r by its Taylor series to r^6. For numbers up to 80."""
    x = _larger(builder, x, _constant(EXP_FLOOR))  # NaN too becomes the floor
    # Truncating a positive number rounds it down, so this is n, rounded to nearest, plus float32's bias.
    biased = builder.fptosi(_fused(builder, x, _constant(1 / np.log(2)), _constant(127.5)), _INTS)
    n = builder.sitofp(builder.sub(biased, _INTS([127] * WIDTH)), _FLOATS)
    r = _fused(builder, n, _constant(-np.log(2)), x)
    series = _constant(1 / 720)
    for factorial in (120, 24, 6, 2, 1, 1):
        series = _fused(builder, series, r, _constant(1 / factorial))
    power = builder.shl(biased, _INTS([23] * WIDTH))
    return builder.fmul(series, builder.bitcast(power, _FLOATS))


def _across(combine: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(builder: Any, strip: Any) -> Any:
        half = WIDTH // 2
        while half:
            low, high = (
                builder.shuffle_vector(
                    strip, strip, ir.VectorType(_I32, half)(list(range(at, at + half)))
                )
                for at in (0, half)
            )
            strip, half = combine(builder, low, high), half // 2
        return builder.extract_element(strip, _I32(0))

    return reduce


def _one_where(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(
        builder.fcmp_ordered(comparison, a, b), _constant(1), _constant(0)
    )


def _operation(build: Callable[..., Any], operands: int, result: Any = _STRIP) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *values)

    typed = result(*[_STRIP] * operands), generate
    return intrinsic(
        [lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed][operands - 1]
    )


multiply_add = _operation(_fused, 3)
larger = _operation(_larger, 2)
smaller = _operation(_smaller, 2)
one_if_above = _operation(_one_where(">"), 2)
one_if_equal = _operation(_one_where("=="), 2)
exp = _operation(_exp, 1)
total = _operation(_across(ir.IRBuilder.fadd), 1, types.float32)
largest = _operation(_across(_larger), 1, types.float32)


def _define_operator(symbol: Any, build: Callable[..., Any]) -> None:
    operation = _operation(build, 2)
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == _STRIP else None)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A strip that repeats one number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(builder, context.cast(builder, values[0], value, types.float32), _FLOATS)

    return _STRIP(value), generate


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + WIDTH] of a padded float32 matrix, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, signature, values)[0], align=4, typ=_FLOATS)

    return _STRIP(matrix, row, column), generate


@intrinsic
def load_tail(_: Any, matrix: Any, row: Any, column: Any, filler: Any) -> Any:
    """As `load`, for a matrix with no padding: places past the row's end come from `filler`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, left = _place(context, builder, signature, values)
        inside = builder.icmp_signed(
            "<", _INTS(list(range(WIDTH))), _broadcast(builder, left, _INTS)
        )
        return _call(
            builder,
            f"llvm.masked.load.v{WIDTH}f32.p0",
            _FLOATS,
            pointer,
            _I32(4),
            inside,
            values[3],
        )

    return _STRIP(matrix, row, column, _STRIP), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _place(context, builder, signature, values)[0], align=4)

    return types.void(matrix, row, column, _STRIP), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start fetching a strip into the cache. Harmless past the matrix's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(_place(context, builder, signature, values)[0], cgutils.voidptr_t)
        for offset in range(0, 4 * WIDTH, 64):
            line = builder.gep(start, [_I32(offset)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _I32(0), _I32(3), _I32(1))

    return types.void(matrix, row, column), generate
