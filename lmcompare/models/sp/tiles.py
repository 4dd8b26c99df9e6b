"""Products of a small, partly sparse matrix with chosen rows of a wide one, six rows at a time.

BLAS would first copy those rows, and then make separate passes over the weights to update them, to bound
them and to read them. Here each strip of weights is fetched from memory once a block.
"""

from typing import Any, NamedTuple

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.numerics.strips import (
    WIDTH,
    larger,
    load,
    multiply_add,
    prefetch,
    smaller,
    splat,
    store,
)

TILE = 6
REPLACE = -1.0  # in place of a bound: store the product instead of adding it


class Tiles(NamedTuple):
    """The small matrix. Each tile of six rows keeps only the columns in which it is not all zero."""

    values: np.ndarray  # [tile, kept column, row in the tile]
    sources: np.ndarray  # [tile, kept column]: the row of the wide matrix that it multiplies
    kept: np.ndarray  # [tile]
    targets: np.ndarray  # [tile, row in the tile]: the row of the result


@kernel
def empty_tiles(rows: int, columns: int) -> Tiles:
    tiles = (rows + TILE - 1) // TILE
    return Tiles(
        np.empty((tiles, columns, TILE), np.float32),
        np.empty((tiles, columns), np.uint32),
        np.zeros(tiles, np.int64),
        np.empty((tiles, TILE), np.uint32),
    )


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
    add, low, high = bound != REPLACE, splat(-bound), splat(bound)
    for tile in range(first, stop):
        for row in range(TILE):
            prefetch(result, targets[tile, row], column + WIDTH * add)
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for k in range(np.uint64(kept[tile])):
            strip = load(wide, sources[tile, k], column)
            s0 = multiply_add(splat(values[tile, k, 0]), strip, s0)
            s1 = multiply_add(splat(values[tile, k, 1]), strip, s1)
            s2 = multiply_add(splat(values[tile, k, 2]), strip, s2)
            s3 = multiply_add(splat(values[tile, k, 3]), strip, s3)
            s4 = multiply_add(splat(values[tile, k, 4]), strip, s4)
            s5 = multiply_add(splat(values[tile, k, 5]), strip, s5)
        r0, r1, r2, r3 = targets[tile, 0], targets[tile, 1], targets[tile, 2], targets[tile, 3]
        r4, r5 = targets[tile, 4], targets[tile, 5]
        if add:
            store(result, r0, column, larger(smaller(s0 + load(result, r0, column), high), low))
            store(result, r1, column, larger(smaller(s1 + load(result, r1, column), high), low))
            store(result, r2, column, larger(smaller(s2 + load(result, r2, column), high), low))
            store(result, r3, column, larger(smaller(s3 + load(result, r3, column), high), low))
            store(result, r4, column, larger(smaller(s4 + load(result, r4, column), high), low))
            store(result, r5, column, larger(smaller(s5 + load(result, r5, column), high), low))
        else:
            store(result, r0, column, s0)
            store(result, r1, column, s1)
            store(result, r2, column, s2)
            store(result, r3, column, s3)
            store(result, r4, column, s4)
            store(result, r5, column, s5)


@kernel
def pack(
    matrix: np.ndarray,
    rows: int,
    columns: int,
    sources: np.ndarray,
    targets: np.ndarray,
    tiles: Tiles,
) -> int:
    """Tile matrix[:rows, :columns], whose last tile must be filled out with zeros. Returns the tile count.

    Those spare rows repeat the last target, which they leave unchanged when added.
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
