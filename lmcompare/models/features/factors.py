"""Many small softmaxes over the same features, packed into arrays and scored together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.models.features.saga import Regression
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import log_softmax_row
from lmcompare.numerics.strips import WIDTH, exp, load, store
from lmcompare.text.encoded import offsets_of


class Factors(NamedTuple):
    """The factors' outcomes lie side by side as columns.

    A run is one feature's weights in one factor.
    """

    column_offsets: np.ndarray  # factor i has columns column_offsets[i] up to column_offsets[i + 1]
    biases: np.ndarray  # by column
    weight_offsets: np.ndarray  # likewise, each factor's weights
    weights: np.ndarray
    run_offsets: np.ndarray  # likewise, each feature's runs
    run_factors: np.ndarray
    run_starts: np.ndarray  # in `weights`


def empty_factors(
    widths: Sequence[int], features: Sequence[np.ndarray], feature_count: int
) -> Factors:
    """Make room for factors with so many outcomes, and with weights for those features.

    Each factor's runs lie together.
    """
    run_counts = [len(own) for own in features]
    run_features = np.concatenate(features)
    run_factors = np.repeat(np.arange(len(widths), dtype=np.int32), run_counts)
    run_starts = offsets_of(np.repeat(widths, run_counts))
    by_feature = np.argsort(run_features, kind="stable")
    return Factors(
        column_offsets=offsets_of(widths),
        biases=np.zeros(sum(widths), np.float32),
        weight_offsets=offsets_of(np.multiply(widths, run_counts)),
        weights=np.zeros(run_starts[-1], np.float32),
        run_offsets=offsets_of(np.bincount(run_features, minlength=feature_count)),
        run_factors=run_factors[by_feature],
        run_starts=run_starts[by_feature],
    )


def fill(factors: Factors, index: int, fitted: Regression) -> None:
    columns = slice(factors.column_offsets[index], factors.column_offsets[index + 1])
    factors.biases[columns] = fitted.biases
    runs = slice(factors.weight_offsets[index], factors.weight_offsets[index + 1])
    factors.weights[runs] = fitted.weights.ravel()


@kernel
def _net_input(factors: Factors, features: np.ndarray, scores: np.ndarray) -> None:
    """Set `scores` to the biases plus the weights of one slot's known features."""
    for column, bias in enumerate(factors.biases):
        scores[column] = bias
    for feature in features:
        if feature < 0:
            continue
        for run in range(factors.run_offsets[feature], factors.run_offsets[feature + 1]):
            factor = factors.run_factors[run]
            own = scores[factors.column_offsets[factor] : factors.column_offsets[factor + 1]]
            weights = factors.weights[factors.run_starts[run] :]
            for outcome in range(len(own)):
                own[outcome] += weights[outcome]


@kernel
def _log_softmax_each(column_offsets: np.ndarray, work: np.ndarray) -> None:
    """Normalise each factor's columns of work[0], taking all exponentials at once in work[1]."""
    for factor in range(len(column_offsets) - 1):
        own = work[0, column_offsets[factor] : column_offsets[factor + 1]]
        peak = own[0]
        for outcome in range(len(own)):
            peak = max(peak, own[outcome])
        for outcome in range(len(own)):
            own[outcome] -= peak
    for column in range(0, work.shape[1], WIDTH):
        store(work, 1, column, exp(load(work, 0, column)))
    for factor in range(len(column_offsets) - 1):
        start = column_offsets[factor]
        stop = column_offsets[factor + 1]
        own = work[0, start:stop]
        powers = work[1, start:stop]
        mass = np.float32(0)
        for outcome in range(len(own)):
            mass += powers[outcome]
        log_mass = np.log(mass)
        for outcome in range(len(own)):
            own[outcome] -= log_mass


@kernel
def predict(
    factors: Factors, paths: np.ndarray, words: np.ndarray, rows: np.ndarray, size: int
) -> np.ndarray:
    """Return log-probabilities shaped (slots, `size` padded), with none for a word not in `words`.

    paths[k, 0, i] is the column of the class of words[i] in clustering k, and paths[k, 1, i] is its
    column in that class. The clusterings' log-probabilities are averaged and renormalised.
    """
    word_strips = (size + WIDTH - 1) // WIDTH
    outcome_strips = (len(factors.biases) + WIDTH - 1) // WIDTH
    log_probs = np.full((len(rows), word_strips * WIDTH), -1e30, np.float32)
    work = np.zeros((2, outcome_strips * WIDTH), np.float32)
    scores = work[0]
    sums = np.empty(len(words), np.float32)
    share = np.float32(1 / len(paths))
    for slot in range(len(rows)):
        _net_input(factors, rows[slot], scores)
        _log_softmax_each(factors.column_offsets, work)
        sums[:] = 0
        for k in range(len(paths)):
            for i in range(len(words)):
                sums[i] += scores[paths[k, 0, i]] + scores[paths[k, 1, i]]
        for i in range(len(words)):
            log_probs[slot, words[i]] = share * sums[i]
        log_softmax_row(log_probs, slot, size)
    return log_probs
