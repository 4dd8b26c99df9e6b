"""Softmax kernels for padded float32 rows, whose first `count` columns are real."""

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.numerics.strips import WIDTH, exp, larger, largest, load, splat, store, total


@kernel
def _peak(scores: np.ndarray, row: int, count: int) -> float:
    """Sink a row's padding, so that it gets no probability, and return the row's largest score."""
    for column in range(count, scores.shape[1]):
        scores[row, column] = -1e30
    best = splat(-np.inf)
    for column in range(0, scores.shape[1], WIDTH):
        best = larger(load(scores, row, column), best)
    return largest(best)


@kernel
def softmax_row(scores: np.ndarray, row: int, count: int, word: int, scale: float) -> float:
    """Replace a row by `scale` times its softmax. Return the natural log-probability of `word`."""
    peak = _peak(scores, row, count)
    word_score = scores[row, word] - peak
    mass = splat(0)
    for column in range(0, scores.shape[1], WIDTH):
        value = exp(load(scores, row, column) - splat(peak))
        store(scores, row, column, value)
        mass = mass + value
    factor = splat(scale / total(mass))
    for column in range(0, scores.shape[1], WIDTH):
        store(scores, row, column, load(scores, row, column) * factor)
    return word_score - np.log(total(mass))


@kernel
def log_softmax_row(scores: np.ndarray, row: int, count: int) -> None:
    peak = splat(_peak(scores, row, count))
    mass = splat(0)
    for column in range(0, scores.shape[1], WIDTH):
        shifted = load(scores, row, column) - peak
        # Without this store, the compiler merges both subtractions, and digits are lost.
        store(scores, row, column, shifted)
        mass = mass + exp(shifted)
    log_mass = splat(np.log(total(mass)))
    for column in range(0, scores.shape[1], WIDTH):
        store(scores, row, column, load(scores, row, column) - log_mass)


@kernel
def log_softmax_rows(scores: np.ndarray, count: int) -> None:
    for row in range(len(scores)):
        log_softmax_row(scores, row, count)
