"""This simulates reading times, whose true relation to surprisal is known."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.coverage.outcomes import SEED, Outcomes, measured
from lmcompare.evaluation import regression
from lmcompare.evaluation.methods import difference
from lmcompare.evaluation.metrics import Layout, Measured, Metric, Sums


class ReadingTimes(NamedTuple):
    """This describes a table of reading times."""

    name: str
    sentences: tuple[int, ...]
    words: tuple[int, int]  # the fewest and the most in a sentence
    spillover: int = 0


READING_RUNS = 1000
EFFECTS = (0, 0.25, 0.8)  # the weight in the measure of what the good models know
READINGS = (
    ReadingTimes("3 to 14 words each", (5, 10, 20, 60, 200), (3, 14)),
    ReadingTimes("3 to 14 words each, spillover 2", (5, 30), (3, 14), spillover=2),
    ReadingTimes("one word each", (7, 15, 40), (1, 1)),
)
_CONTROLS = 3
_FIRST_CONTROL = 0
# The independent causes of a word's columns are the controls and then these.
_KNOWN, _GOOD, _EQUAL, _NOISE, _RESIDUAL = range(_CONTROLS, _CONTROLS + 5)


def reading_cells(design: ReadingTimes, sentences: int, effect: float, runs: int) -> list[Outcomes]:
    """Simulate a good model, its equal and pure noise, and return each metric's outcomes."""
    seed = [SEED, 100 + READINGS.index(design), sentences, round(100 * effect)]
    random = np.random.RandomState(seed)
    metrics = regression.fit_metrics(surprisals=1 + design.spillover)
    layout = Layout(np.arange(sentences))
    mixes = {name: _mix(name, effect, design.spillover) for name in ("good", "equal", "noise")}
    truths = {name: _truths(mix, design.spillover) for name, mix in mixes.items()}
    name = f"{sentences} sentences, {design.name}"
    cells = [Outcomes(name, f"effect {effect}, {metric.name}") for metric in metrics]
    for _ in range(runs):
        lengths = random.randint(design.words[0], design.words[1] + 1, sentences)
        causes = _causes(random, lengths, design.spillover)
        folds = random.permutation(sentences) % regression.FOLDS
        figures: dict[str, dict[str, Measured]] = defaultdict(dict)
        for model, mix in mixes.items():
            statistics = sentence_moments(causes @ mix, lengths, folds)
            for figure in measured(metrics, layout, statistics):
                figures[figure.metric][model] = figure
        for metric, cell in zip(metrics, cells, strict=True):
            own_truths = {model: truths[model][metric.name] for model in mixes}
            _add_reading(cell, metric, figures[metric.name], own_truths)
    return cells


def _add_reading(
    cell: Outcomes,
    metric: Metric,
    figures: dict[str, Measured],
    truths: dict[str, float],
) -> None:
    """Count one run of one metric. A model is absent if its few words gave no figure at all."""
    for model in ("good", "noise"):
        if model in figures:
            cell.add_interval(model, figures[model].estimate, truths[model])
    for other in ("equal", "noise"):
        if "good" in figures and other in figures:
            good = figures["good"]
            found = difference(metric, good.values, figures[other].values, good.items)
            truth = round(truths["good"] - truths[other], 12)
            rows = good.items if metric.method == "fitted_gain" else 1
            cell.add_difference(f"less {other}", found, truth * rows)


def _causes(random: np.random.RandomState, lengths: np.ndarray, spillover: int) -> np.ndarray:
    """Draw uncorrelated columns of variance 1, for each word and then for each one before it.

    They are skewed, as surprisals and reading times are. A fifth of each one's variance belongs to
    the sentence, and the effect of what the models know varies from sentence to sentence.
    """
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    width = (_RESIDUAL + 1) * (1 + spillover)
    by_word = (random.standard_gamma(4, (len(sentence), width)) - 4) / 2
    by_sentence = random.standard_normal((len(lengths), width))
    causes = np.sqrt(0.8) * by_word + np.sqrt(0.2) * by_sentence[sentence]
    slopes = random.standard_normal(len(lengths))[sentence]
    varying = slopes * causes[:, _KNOWN]
    causes[:, _RESIDUAL] = np.sqrt(0.9) * causes[:, _RESIDUAL] + np.sqrt(0.1) * varying
    return causes


def _mix(model: str, effect: float, spillover: int) -> np.ndarray:
    """Return the matrix that turns the causes into the controls, the surprisals and the measure."""
    surprisal = np.zeros((_RESIDUAL + 1, 1))
    if model == "noise":
        surprisal[_NOISE] = 1
    else:
        own_error = _GOOD if model == "good" else _EQUAL
        surprisal[_FIRST_CONTROL] = 0.5
        surprisal[_KNOWN] = 1
        surprisal[own_error] = 0.5
    each_word = np.eye(1 + spillover)
    controls = np.kron(each_word, np.eye(_RESIDUAL + 1, _CONTROLS))
    time = np.zeros(len(controls))
    time[_FIRST_CONTROL] = 0.4
    time[_KNOWN] = effect
    time[_RESIDUAL] = 1
    return np.column_stack([controls, np.kron(each_word, surprisal), time])


def _truths(mix: np.ndarray, spillover: int) -> dict[str, float]:
    """Return each metric's value per word with unlimited data, from the columns' covariances."""
    covariance = mix.T @ mix
    controls = _CONTROLS * (1 + spillover)

    def unexplained(used: int) -> float:
        shared = covariance[:used, -1]
        return covariance[-1, -1] - shared @ np.linalg.solve(covariance[:used, :used], shared)

    without = unexplained(controls)
    with_surprisals = unexplained(len(covariance) - 1)
    gain = round(np.log(without / with_surprisals) / 2, 12)
    spreads = np.sqrt(np.diag(covariance))
    correlation = covariance[controls, -1] / (spreads[controls] * spreads[-1])
    return {"held_out_delta": gain, "correlation": correlation, "delta_log_likelihood": gain}


def sentence_moments(columns: np.ndarray, lengths: np.ndarray, folds: np.ndarray) -> Sums:
    """Return what `human` stores: each sentence's cross products, filed under its fold."""
    rows = np.column_stack([np.ones(len(columns)), regression.standardised(columns)])
    first_rows = np.cumsum(lengths) - lengths
    products = np.add.reduceat(rows[:, :, None] * rows[:, None, :], first_rows)
    moments = np.zeros((len(lengths), regression.FOLDS, *products.shape[1:]))
    moments[np.arange(len(lengths)), folds] = products
    return {"moments": moments, "count": lengths}


def reading_time_cells() -> Iterator[Outcomes]:
    for design in READINGS:
        for sentences in design.sentences:
            for effect in EFFECTS:
                yield from reading_cells(design, sentences, effect, READING_RUNS)
