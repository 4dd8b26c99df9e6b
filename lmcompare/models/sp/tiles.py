"""Kernels that multiply a small, partly sparse matrix by chosen rows of a wide one.

They take six rows at a time. BLAS would first copy the chosen rows, and then make separate passes
over the weights to update them, to bound them and to read them. Here each strip of weights is
fetched from memory once a block.
"""

from typing import Any, NamedTuple

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.numerics.strips import WIDTH, clip, load, multiply_add, prefetch, splat, store

TILE = 6
REPLACE = -1.0  # in place of a bound: store the product instead of adding it


class Tiles(NamedTuple):
    """The small matrix is cut into tiles of six rows, which drop their columns of all zeros."""

    values: np.ndarray  # [tile, kept column, row in the tile]
    sources: np.ndarray  # [tile, kept column]: the row of the wide matrix that it multiplies
    kept: np.ndarray  # [tile]
    targets: np.ndarray  # [tile, row in the tile]: the row of the result


@kernel
def empty_tiles(rows: int, columns: int) -> Tiles:
    tiles = (rows + TILE - 1) // TILE
    values = np.empty((tiles, columns, TILE), np.float32)
    sources = np.empty((tiles, columns), np.uint32)
    kept = np.zeros(tiles, np.int64)
    targets = np.empty((tiles, TILE), np.uint32)
    return Tiles(values, sources, kept, targets)


@kernel
def multiply(
    tiles: Tiles,
    first: Any,
    stop: int,
    wide: np.ndarray,
    result: np.ndarray,
    column: int,
    bound: float,
) -> None:
    """Add one strip of tiles[first:stop] x wide to `result`, and hold it within the bound."""
    values, sources, kept, targets = tiles
    add = bound != REPLACE
    low = splat(-bound)
    high = splat(bound)
    for tile in range(first, stop):
        for row in range(TILE):
            prefetch(result, targets[tile, row], column + WIDTH * add)
        # The six sums are spelt out, so that they stay in registers.
        sum0 = splat(0)
        sum1 = splat(0)
        sum2 = splat(0)
        sum3 = splat(0)
        sum4 = splat(0)
        sum5 = splat(0)
        for i in range(np.uint64(kept[tile])):
            strip = load(wide, sources[tile, i], column)
            sum0 = multiply_add(splat(values[tile, i, 0]), strip, sum0)
            sum1 = multiply_add(splat(values[tile, i, 1]), strip, sum1)
            sum2 = multiply_add(splat(values[tile, i, 2]), strip, sum2)
            sum3 = multiply_add(splat(values[tile, i, 3]), strip, sum3)
            sum4 = multiply_add(splat(values[tile, i, 4]), strip, sum4)
            sum5 = multiply_add(splat(values[tile, i, 5]), strip, sum5)
        row0 = targets[tile, 0]
        row1 = targets[tile, 1]
        row2 = targets[tile, 2]
        row3 = targets[tile, 3]
        row4 = targets[tile, 4]
        row5 = targets[tile, 5]
        if add:
            store(result, row0, column, clip(sum0 + load(result, row0, column), low, high))
            store(result, row1, column, clip(sum1 + load(result, row1, column), low, high))
            store(result, row2, column, clip(sum2 + load(result, row2, column), low, high))
            store(result, row3, column, clip(sum3 + load(result, row3, column), low, high))
            store(result, row4, column, clip(sum4 + load(result, row4, column), low, high))
            store(result, row5, column, clip(sum5 + load(result, row5, column), low, high))
        else:
            store(result, row0, column, sum0)
            store(result, row1, column, sum1)
            store(result, row2, column, sum2)
            store(result, row3, column, sum3)
            store(result, row4, column, sum4)
            store(result, row5, column, sum5)


@kernel
def pack(
    matrix: np.ndarray,
    rows: int,
    columns: int,
    sources: np.ndarray,
    targets: np.ndarray,
    tiles: Tiles,
) -> int:
    """Cut matrix[:rows, :columns] into tiles, and return how many there are.

    The matrix must fill out the last tile with zeros. Those spare rows repeat the last target,
    which they leave unchanged when added.
    """
    count = (rows + TILE - 1) // TILE
    for tile in range(count):
        kept = 0
        for column in range(columns):
            active = False
            for row in range(TILE):
                value = matrix[tile * TILE + row, column]
                tiles.values[tile, kept, row] = value
                active |= value != 0
            tiles.sources[tile, kept] = sources[column]
            kept += active
        tiles.kept[tile] = kept
        for row in range(TILE):
            tiles.targets[tile, row] = targets[min(tile * TILE + row, len(targets) - 1)]
    return count
