"""Simulated reading times, whose true relation to surprisal is known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.coverage.outcomes import SEED, Outcomes
from lmcompare.evaluation.methods import difference
from lmcompare.evaluation.regression import FOLDS, Regression
from lmcompare.evaluation.student import jackknife_test
from lmcompare.tasks.human_fit import fit_metrics


class ReadingTimes(NamedTuple):
    name: str
    clusters: tuple[int, ...]
    words: tuple[int, int]  # the fewest and the most in a sentence
    conditions: int = 1
    spillover: int = 0


RUNS = 5000
EFFECTS = (0, 0.25, 0.8)  # the weight in the measure of what the good models know
READINGS = (
    ReadingTimes("3 to 14 words each", (5, 10, 20, 60, 200), (3, 14)),
    ReadingTimes("2 conditions that share words, spillover 1", (5, 10, 30, 200), (5, 10), 2, 1),
    ReadingTimes("one word each", (10, 15, 40), (1, 1)),
)
_RUNS_AT_ONCE = 100
_MODELS = ("good", "equal", "noise")
_OWN_WORDS = 2  # the last of a sentence, which its conditions do not share
_MARKED = 0.15  # the share of words with a punctuation mark
# The independent causes of a word's columns. The first three are its controls.
_LENGTH, _FREQUENCY, _MARK, _KNOWN, _GOOD, _EQUAL, _NOISE, _RESIDUAL = range(8)
_CONTROLS = 3
_CAUSES = 8
_METRICS = {metric.name: metric for metric in fit_metrics(spillover=0)}


class _Fit(NamedTuple):
    """One model's results in many runs, as the methods of comparison take them."""

    held_out_delta: np.ndarray
    delta_log_likelihood: np.ndarray
    correlation: np.ndarray


def reading_cells(design: ReadingTimes, clusters: int, runs: int) -> list[Outcomes]:
    """Simulate a good model, its equal and pure noise, at each size of effect."""
    random = np.random.RandomState([SEED, 100 + READINGS.index(design), clusters])
    name = f"{clusters} clusters, {design.name}"
    cells = {effect: Outcomes(name, f"effect {effect}") for effect in EFFECTS}
    for _ in range(runs // _RUNS_AT_ONCE):
        causes, cluster_of_word = _table(random, design, clusters)
        folds = random.permutation(clusters) % FOLDS
        for effect, cell in cells.items():
            fits = {}
            for model in _MODELS:
                mix = _mix(model, effect, design.spillover)
                regression = _regression(causes @ mix, cluster_of_word, design.spillover)
                fits[model] = _fit(regression, folds)
                if model != "equal":
                    _add_intervals(cell, model, regression, mix, design.spillover)
                if model == "noise":
                    # The residuals owe nothing to this model's surprisal, so each bin's truth is 0.
                    bins = jackknife_test(regression.residual_bins()[1])
                    cell.add_intervals("residual bins", bins.low.ravel(), bins.high.ravel(), 0)
            _add_tests(cell, fits, effect)
    return list(cells.values())


def _regression(columns: np.ndarray, clusters: np.ndarray, spillover: int) -> Regression:
    controls = _CONTROLS * (1 + spillover)
    return Regression(
        columns[..., :controls], columns[..., controls:-1], columns[..., -1], clusters
    )


def _fit(regression: Regression, folds: np.ndarray) -> _Fit:
    held_out = regression.held_out_gains(folds)
    fitted = regression.fitted_gains()
    return _Fit(
        np.column_stack([held_out.sum(axis=1), held_out]),
        np.column_stack([fitted.sum(axis=1), held_out]),
        regression.fisher_z(),
    )


def _add_intervals(
    cell: Outcomes, model: str, regression: Regression, mix: np.ndarray, spillover: int
) -> None:
    """Count the intervals of every coefficient, of the total slope and of the correlation."""
    covariance = mix.T @ mix
    controls = _CONTROLS * (1 + spillover)
    slopes = np.linalg.solve(covariance[:-1, :-1], covariance[:-1, -1])
    truths = np.array([0, *slopes, slopes[controls:].sum()]).round(12)
    terms = ["intercept"]
    terms += ["length", "frequency", "punctuation"] * (1 + spillover)
    terms += ["surprisal"] * (1 + spillover) + ["total slope"]
    test = jackknife_test(regression.coefficients())
    for number, term in enumerate(terms):
        low = test.low[:, number]
        cell.add_intervals(f"{model}: {term}", low, test.high[:, number], truths[number])

    spreads = np.sqrt(np.diag(covariance))
    correlation = covariance[controls, -1] / (spreads[controls] * spreads[-1])
    z = jackknife_test(regression.fisher_z())
    cell.add_intervals(f"{model}: correlation", np.tanh(z.low), np.tanh(z.high), correlation)


def _add_tests(cell: Outcomes, fits: dict[str, _Fit], effect: float) -> None:
    """Count the significant differences between the good model and each other."""
    for metric in _Fit._fields:
        for other in ("equal", "noise"):
            runs = zip(getattr(fits["good"], metric), getattr(fits[other], metric), strict=True)
            p = np.array([difference(_METRICS[metric], *run, independent=0).p for run in runs])
            # With no effect, the good model is still correlated with the measure, through length.
            is_real = other == "noise" and (effect > 0 or metric == "correlation")
            cell.add_tests(f"{metric} less {other}", p, is_real)


def _table(
    random: np.random.RandomState, design: ReadingTimes, clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's causes, shaped (runs, words, causes), and its cluster."""
    lengths = random.randint(design.words[0], design.words[1] + 1, clusters)
    cluster = np.repeat(np.arange(clusters), lengths)
    shape = (_RUNS_AT_ONCE, clusters, 1 + design.spillover, _CAUSES)
    of_cluster = random.standard_normal(shape)[:, cluster]
    slopes = random.standard_normal(shape[:2])[:, cluster]
    from_the_end = np.cumsum(lengths)[cluster] - np.arange(len(cluster))
    is_own = from_the_end <= _OWN_WORDS

    conditions = [_causes(random, of_cluster, slopes)]
    for _ in range(design.conditions - 1):
        causes = conditions[0].copy()
        causes[:, is_own] = _causes(random, of_cluster[:, is_own], slopes[:, is_own])
        conditions.append(causes)
    return np.concatenate(conditions, axis=1), np.tile(cluster, design.conditions)


def _causes(
    random: np.random.RandomState, of_cluster: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """Draw uncorrelated columns of variance 1, for each word and then for each one before it.

    They are skewed, as surprisals and reading times are. A fifth of each one's variance belongs to
    the cluster, and the effect of what the models know varies from cluster to cluster.
    """
    of_word = (random.standard_gamma(4, of_cluster.shape) - 4) / 2
    shape = of_cluster.shape[:-1]
    of_word[..., _RESIDUAL] = (random.standard_gamma(2, shape) - 2) / np.sqrt(2)
    causes = np.sqrt(0.8) * of_word + np.sqrt(0.2) * of_cluster
    is_marked = random.random_sample(shape) < _MARKED
    causes[..., _MARK] = (is_marked - _MARKED) / np.sqrt(_MARKED * (1 - _MARKED))
    own = causes[:, :, 0]
    varying = slopes * own[..., _KNOWN]
    own[..., _RESIDUAL] = np.sqrt(0.9) * own[..., _RESIDUAL] + np.sqrt(0.1) * varying
    return causes.reshape(*slopes.shape, -1)


def _mix(model: str, effect: float, spillover: int) -> np.ndarray:
    """Return the matrix that turns the causes into the controls, the surprisals and the measure."""
    surprisal = np.zeros((_CAUSES, 1))
    if model == "noise":
        surprisal[_NOISE] = 1
    else:
        own_error = _GOOD if model == "good" else _EQUAL
        surprisal[_LENGTH] = 0.5
        surprisal[_KNOWN] = 1
        surprisal[own_error] = 0.5
    each_word = np.eye(1 + spillover)
    controls = np.kron(each_word, np.eye(_CAUSES, _CONTROLS))
    time = np.zeros((1 + spillover, _CAUSES))
    time[0, _LENGTH] = 0.4
    time[0, _RESIDUAL] = 1
    time[:, _KNOWN] = effect / 2 ** np.arange(1 + spillover)
    return np.column_stack([controls, np.kron(each_word, surprisal), time.ravel()])


def reading_time_cells() -> Iterator[Outcomes]:
    for design in READINGS:
        for clusters in design.clusters:
            yield from reading_cells(design, clusters, RUNS)
