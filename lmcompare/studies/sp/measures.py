"""The study's measures, which are means over slots and are resampled by passage.

A training trace holds the mean log-probability of each window of the training text. Each token in
it was scored just before it was learned.
"""

import numpy as np

from lmcompare.evaluation.statistics import FEWEST_PASSAGES, RESAMPLES, Bootstrap, Estimate
from lmcompare.report import numbers
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.training.trainer import TRACE_WINDOW

_ON_THE_FLY_TOKENS = 50_000
_FEWEST_WINDOWS = 5
_WINDOWS_A_BLOCK = 10


def row(results: SlotRanking, name: str, size: int | None = None) -> ResultRow:
    """Return a model's result at one size, which by default is the largest."""
    found = results.find(name, size)
    assert found is not None, f"the study planned {name}, and stops if any model fails"
    return found


def both_perplexities(scored: ResultRow) -> str:
    """Write a result's slot perplexity, and in brackets that without `<unk>`."""
    every = scored.estimate("perplexity").value
    known = scored.estimate("perplexity_no_oov").value
    return f"{numbers.perplexity(every)} ({numbers.perplexity(known)})"


def resampled_mean(
    bootstrap: Bootstrap, by_slot: np.ndarray, where: np.ndarray | None = None
) -> np.ndarray:
    """Return the mean over the chosen slots, and then that mean in each resample.

    By default every slot is chosen. A mean of no slots is NaN, as are resamples of a short text.
    """
    counted = np.ones(len(by_slot)) if where is None else where.astype(float)
    with np.errstate(invalid="ignore"):
        means = _resampled_sum(bootstrap, by_slot * counted) / _resampled_sum(bootstrap, counted)
    if bootstrap.passages < FEWEST_PASSAGES:
        means[1:] = np.nan
    return means


def _resampled_sum(bootstrap: Bootstrap, values: np.ndarray) -> np.ndarray:
    by_passage = np.add.reduceat(values, bootstrap.starts)
    return bootstrap.sums(by_passage, np.arange(len(by_passage)))


def estimate_of(resampled: np.ndarray) -> Estimate:
    """Give an interval to a value that is followed by its resamples."""
    return Estimate.of(resampled[0], resampled[1:])


def ratio(
    results: SlotRanking, first: ResultRow, second: ResultRow, slots: np.ndarray | None = None
) -> Estimate:
    """Return the first result's perplexity over the second's, on the chosen slots or on all."""
    extra_loss = results.log_probs(second) - results.log_probs(first)
    return estimate_of(resampled_mean(results.bootstrap, extra_loss, slots)).exp()


def trace_of(results: SlotRanking, scored: ResultRow) -> np.ndarray:
    return results.scores(scored).details["trace"]


def on_the_fly(results: SlotRanking, scored: ResultRow) -> np.ndarray:
    """Return the paper's measure, and then its resamples, or NaN if the trace is too short.

    It is the mean negative log-probability of the last 50,000 training tokens. The windows are
    resampled alike for every model.
    """
    windows = trace_of(results, scored)[-_ON_THE_FLY_TOKENS // TRACE_WINDOW :]
    if len(windows) < _FEWEST_WINDOWS:
        return np.full(1 + RESAMPLES, np.nan)
    bootstrap = Bootstrap(np.arange(len(windows)), results.first_seed)
    return resampled_mean(bootstrap, -windows)


def on_the_fly_perplexity(results: SlotRanking, scored: ResultRow) -> Estimate:
    return estimate_of(on_the_fly(results, scored)).exp()


def steadiness(first: np.ndarray, second: np.ndarray, seed: int) -> Estimate:
    """Return the ratio of two traces' standard deviations.

    Blocks of windows are resampled, since neighbours are correlated.
    """
    if len(first) < 2 * _WINDOWS_A_BLOCK:
        return Estimate.bare(np.nan)
    ours = _wobble(first) ** 2
    theirs = _wobble(second) ** 2
    block_length = np.clip(len(ours) // 20, 1, _WINDOWS_A_BLOCK)
    blocks = Bootstrap(np.arange(0, len(ours), block_length), seed)
    return estimate_of(np.sqrt(_resampled_sum(blocks, ours) / _resampled_sum(blocks, theirs)))


def _wobble(trace: np.ndarray) -> np.ndarray:
    """Return the second half of a trace, less its trend against the log of the text seen."""
    middle = len(trace) // 2
    half = trace[middle:]
    log_seen = np.log(np.arange(middle, len(trace)) + 1)
    return half - np.polyval(np.polyfit(log_seen, half, 1), log_seen)
