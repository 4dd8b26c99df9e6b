"""Measures that several of the study's experiments use."""

import numpy as np

from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import Row
from lmcompare.training.trainer import TRACE_WINDOW

ON_THE_FLY_TOKENS = 50_000
NO_ESTIMATE = Estimate(np.nan, np.nan, np.nan)
_FEWEST_WINDOWS = 5


def row(results: SlotRanking, name: str, size: int | None = None) -> Row:
    found = results.find(name, size)
    assert found is not None, f"the study planned {name}, and stops if any model fails"
    return found


def ratio(
    results: SlotRanking, first: Row, second: Row, slots: np.ndarray | None = None
) -> Estimate:
    return results.bootstrap.ratio(results.log_probs(first), results.log_probs(second), slots)


def known_slots(results: SlotRanking) -> np.ndarray:
    return results.test.tokens != results.test.vocabulary.unk


def on_the_fly(results: SlotRanking, scored: Row) -> tuple[float, np.ndarray]:
    """The paper's measure, as a mean negative log-probability and its resamples: each of the last 50,000
    training tokens, scored just before it is learned. Windows are resampled alike for every model."""
    windows = results.scores(scored).details["trace"][-ON_THE_FLY_TOKENS // TRACE_WINDOW :]
    if len(windows) < _FEWEST_WINDOWS:
        return np.nan, np.full(1, np.nan)
    return Bootstrap(np.arange(len(windows)), results.first_seed).resample(-windows)


def on_the_fly_perplexity(results: SlotRanking, scored: Row) -> Estimate:
    return Estimate.of(*on_the_fly(results, scored)).exp()
