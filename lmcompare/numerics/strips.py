"""A strip is a run of WIDTH float32 values that a compiled kernel keeps in vector registers.

Numba neither vectorises `exp` nor holds a tile of sums in registers, and training spends its time
on exactly those. The operations are plain LLVM vector code, which runs on any processor.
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
# exp never returns less than e^-40, so products of probabilities cannot become denormal and slow.
EXP_FLOOR = -40.0

_CACHE_LINE_BYTES = 64
_FLOAT_BYTES = 4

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
    return (columns + PADDING - 1) // PADDING * PADDING


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Return a float32 matrix whose rows hold whole strips and start on cache lines."""
    size = rows * padded(columns)
    memory = np.zeros(size + _CACHE_LINE_BYTES // _FLOAT_BYTES, np.float32)
    bytes_to_next_line = -memory.ctypes.data % _CACHE_LINE_BYTES
    skip = bytes_to_next_line // _FLOAT_BYTES
    return memory[skip : skip + size].reshape(rows, padded(columns))


def aligned(matrix: np.ndarray) -> np.ndarray:
    """Return a padded matrix itself if it starts on a cache line, or else a copy that does."""
    if matrix.ctypes.data % _CACHE_LINE_BYTES == 0:
        return matrix
    copy = aligned_zeros(*matrix.shape)
    copy[:] = matrix
    return copy


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments)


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


def _clip(builder: Any, strip: Any, low: Any, high: Any) -> Any:
    capped = _smaller(builder, strip, high)
    return _larger(builder, capped, low)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return the address of matrix[row, column], and the number of columns from there on."""
    matrix_type, row_type, column_type = signature.args[:3]
    matrix = context.make_array(matrix_type)(context, builder, values[0])
    row = context.cast(builder, values[1], row_type, types.intp)
    column = context.cast(builder, values[2], column_type, types.intp)
    pointer = cgutils.get_item_pointer(context, builder, matrix_type, matrix, [row, column])
    columns = builder.extract_value(matrix.shape, 1)
    remaining = builder.sub(columns, column)
    return builder.bitcast(pointer, _FLOATS.as_pointer()), builder.trunc(remaining, _I32)


def _exp(builder: Any, x: Any) -> Any:
    """Compute e^x = 2^n e^r, for x up to 80.

    Here |r| <= ln(2)/2, and e^r comes from its Taylor series up to r^6.
    """
    x = _larger(builder, x, _constant(EXP_FLOOR))  # NaN too becomes the floor.
    # Truncating a positive number rounds it down. So this gives n, rounded to the nearest whole
    # number, plus the bias of a float32's exponent.
    unrounded = _fused(builder, x, _constant(1 / np.log(2)), _constant(127.5))
    biased = builder.fptosi(unrounded, _INTS)
    unbiased = builder.sub(biased, _INTS([127] * WIDTH))
    n = builder.sitofp(unbiased, _FLOATS)
    r = _fused(builder, n, _constant(-np.log(2)), x)
    series = _constant(1 / 720)
    for factorial in (120, 24, 6, 2, 1, 1):
        series = _fused(builder, series, r, _constant(1 / factorial))
    power_bits = builder.shl(biased, _INTS([23] * WIDTH))
    power = builder.bitcast(power_bits, _FLOATS)
    return builder.fmul(series, power)


def _lanes(builder: Any, vector: Any, start: int, stop: int) -> Any:
    """Return vector[start:stop]."""
    indices = list(range(start, stop))
    mask = ir.VectorType(_I32, len(indices))(indices)
    return builder.shuffle_vector(vector, vector, mask)


def _across(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Return code that reduces a strip to one number, by combining its halves again and again."""

    def reduce(builder: Any, strip: Any) -> Any:
        half = WIDTH // 2
        while half:
            low = _lanes(builder, strip, 0, half)
            high = _lanes(builder, strip, half, 2 * half)
            strip = combine(builder, low, high)
            half //= 2
        return builder.extract_element(strip, _I32(0))

    return reduce


def _one_where(comparison: str) -> Callable[..., Any]:
    """Return code that gives 1 where a comparison of two strips holds, and 0 elsewhere."""

    def compare(builder: Any, a: Any, b: Any) -> Any:
        holds = builder.fcmp_ordered(comparison, a, b)
        return builder.select(holds, _constant(1), _constant(0))

    return compare


def _operation(build: Callable[..., Any], operands: int, result: Any = _STRIP) -> Any:
    """Turn code that builds LLVM instructions into a function of strips that kernels can call."""
    operand_types = [_STRIP] * operands
    typed = result(*operand_types)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *values)

    # Numba reads the number of operands from the parameters of the function that it is given.
    def unary(_: Any, a: Any) -> Any:
        return typed, generate

    def binary(_: Any, a: Any, b: Any) -> Any:
        return typed, generate

    def ternary(_: Any, a: Any, b: Any, c: Any) -> Any:
        return typed, generate

    by_operands = {1: unary, 2: binary, 3: ternary}
    return intrinsic(by_operands[operands])


multiply_add = _operation(_fused, 3)
larger = _operation(_larger, 2)
smaller = _operation(_smaller, 2)
clip = _operation(_clip, 3)
one_if_above = _operation(_one_where(">"), 2)
one_if_equal = _operation(_one_where("=="), 2)
exp = _operation(_exp, 1)
total = _operation(_across(ir.IRBuilder.fadd), 1, types.float32)
largest = _operation(_across(_larger), 1, types.float32)


def _define_operator(symbol: Any, build: Callable[..., Any]) -> None:
    """Let kernels write an arithmetic operator between two strips."""
    operation = _operation(build, 2)

    def apply(a: Any, b: Any) -> Any:
        return operation(a, b)

    @overload(symbol)
    def apply_if_strips(a: Any, b: Any) -> Any:
        return apply if a == b == _STRIP else None


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a strip that repeats one number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = context.cast(builder, values[0], value, types.float32)
        return _broadcast(builder, number, _FLOATS)

    return _STRIP(value), generate


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return matrix[row, column : column + WIDTH] of a padded float32 matrix, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, _ = _place(context, builder, signature, values)
        return builder.load(pointer, align=_FLOAT_BYTES, typ=_FLOATS)

    return _STRIP(matrix, row, column), generate


@intrinsic
def load_tail(_: Any, matrix: Any, row: Any, column: Any, filler: Any) -> Any:
    """Load a strip from a matrix with no padding. Places past the row's end come from `filler`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, remaining = _place(context, builder, signature, values)
        lanes = _INTS(list(range(WIDTH)))
        inside = builder.icmp_signed("<", lanes, _broadcast(builder, remaining, _INTS))
        masked_load = f"llvm.masked.load.v{WIDTH}f32.p0"
        return _call(builder, masked_load, _FLOATS, pointer, _I32(_FLOAT_BYTES), inside, values[3])

    return _STRIP(matrix, row, column, _STRIP), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    """Write a strip to matrix[row, column : column + WIDTH], unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, _ = _place(context, builder, signature, values)
        builder.store(values[3], pointer, align=_FLOAT_BYTES)

    return types.void(matrix, row, column, _STRIP), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start fetching a strip into the cache. This is harmless past the matrix's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, _ = _place(context, builder, signature, values)
        start = builder.bitcast(pointer, cgutils.voidptr_t)
        for_reading = _I32(0)
        keep_close = _I32(3)
        data_cache = _I32(1)
        hints = for_reading, keep_close, data_cache
        for offset in range(0, _FLOAT_BYTES * WIDTH, _CACHE_LINE_BYTES):
            line = builder.gep(start, [_I32(offset)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, *hints)

    return types.void(matrix, row, column), generate
