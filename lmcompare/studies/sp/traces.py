"""A training trace holds the mean log-probability of each window of the training text.

Each token in it was scored just before it was learned.
"""

import numpy as np

from lmcompare.evaluation.statistics import RESAMPLES, Bootstrap, Estimate
from lmcompare.report.line_plot import Across, Line, line_plot
from lmcompare.report.page import Picture
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.studies.sp.measures import estimate_of, resampled_mean
from lmcompare.training.trainer import TRACE_WINDOW

_ON_THE_FLY_TOKENS = 50_000
_FEWEST_WINDOWS = 5
_WINDOWS_A_BLOCK = 10
_POINTS_IN_A_TRACE = 100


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
    squares = np.array([_wobble(first), _wobble(second)]) ** 2
    windows = squares.shape[1]
    block_length = int(np.clip(windows // 20, 1, _WINDOWS_A_BLOCK))
    block_starts = np.arange(0, windows, block_length)
    by_block = np.add.reduceat(squares, block_starts, axis=1)
    value = np.sqrt(by_block[0].sum() / by_block[1].sum())

    blocks = len(block_starts)
    drawn = np.random.RandomState(seed).randint(blocks, size=(RESAMPLES, blocks))
    first_sums, second_sums = by_block[:, drawn].sum(axis=2)
    return Estimate.of(value, np.sqrt(first_sums / second_sums))


def _wobble(trace: np.ndarray) -> np.ndarray:
    """Return the second half of a trace, less its trend against the log of the text seen."""
    middle = len(trace) // 2
    half = trace[middle:]
    log_seen = np.log(np.arange(middle, len(trace)) + 1)
    trend = np.polyfit(log_seen, half, 1)
    return half - np.polyval(trend, log_seen)


def trace_pictures(results: SlotRanking, rows: list[ResultRow]) -> list[Picture]:
    """Return one picture of the rows' traces, or none if a trace is empty."""
    lines = []
    for style, scored in enumerate(rows):
        trace = trace_of(results, scored)
        if not len(trace):
            return []
        windows_a_point = max(1, len(trace) // _POINTS_IN_A_TRACE)
        tokens_a_point = TRACE_WINDOW * windows_a_point
        left_over = len(trace) % windows_a_point
        by_point = trace[left_over:].reshape(-1, windows_a_point)
        perplexities = np.exp(-by_point.mean(axis=1))
        points_to_come = np.arange(len(perplexities))[::-1]
        tokens_seen = scored.train_tokens - tokens_a_point * points_to_come
        points = [Estimate(value, value, value) for value in perplexities]
        lines.append(Line(scored.model, tokens_seen.tolist(), points, style))
    plot = line_plot({"While training": lines}, Across("Training tokens", log=False))
    caption = (
        f"The training trace (the paper's figure 4), in windows of {tokens_a_point:,} tokens. Each "
        "word is scored just before it is learned, by weights that have already seen its "
        "sentence's earlier slots."
    )
    return [Picture.of(plot, caption)]
