"""Every simulation measures its runs, and counts their outcomes, in the same way."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lmcompare.evaluation.methods import measure
from lmcompare.evaluation.metrics import Difference, Layout, Measured, Metric, Sums
from lmcompare.evaluation.statistics import LEVEL, Bootstrap, Estimate

SEED = 1
LEAST_COVERAGE = 0.93
MOST_FALSE_POSITIVES = 0.06

COVERAGE = "Coverage"
GAP_COVERAGE = "Coverage of differences"
FALSE_POSITIVES = "False positives"
POWER = "Real differences found"
CONTRADICTIONS = "Intervals at odds with p"
WITHHELD = "No interval"


class Outcomes:
    """How often each kind of event happened in the runs of one cell."""

    def __init__(self, design: str, setting: str) -> None:
        self.design = design
        self.setting = setting
        # A kind, such as coverage, is counted apart for each subject, such as a model.
        self._events: Counter[tuple[str, str]] = Counter()
        self._runs: Counter[tuple[str, str]] = Counter()

    def add_interval(self, subject: str, found: Estimate, truth: float, times: int = 1) -> None:
        withheld = bool(np.isnan(found.low))
        self._add(WITHHELD, subject, withheld, times)
        if withheld:
            return
        covered = found.low <= truth <= found.high
        self._add(COVERAGE, subject, covered, times)
        if truth == 0:
            self._add(FALSE_POSITIVES, subject, not covered, times)

    def add_difference(self, subject: str, found: Difference, truth: float, times: int = 1) -> None:
        withheld = bool(np.isnan(found.p))
        self._add(WITHHELD, subject, withheld, times)
        if withheld:
            return
        gap = found.gap
        self._add(GAP_COVERAGE, subject, gap.low <= truth <= gap.high, times)
        self._add(FALSE_POSITIVES if truth == 0 else POWER, subject, found.significant, times)
        holds_zero = gap.low <= 0 <= gap.high
        self._add(CONTRADICTIONS, subject, holds_zero == found.significant, times)

    def add_intervals(self, subject: str, low: np.ndarray, high: np.ndarray, truth: float) -> None:
        """Count many runs' intervals. One that leaves out 0 is a significant result."""
        is_given = ~np.isnan(low)
        self._add_all(WITHHELD, subject, ~is_given)
        covered = (low[is_given] <= truth) & (truth <= high[is_given])
        self._add_all(COVERAGE, subject, covered)
        if truth == 0:
            self._add_all(FALSE_POSITIVES, subject, ~covered)

    def add_tests(self, subject: str, p: np.ndarray, is_real: bool) -> None:
        """Count many runs' tests of a difference that has no interval."""
        is_given = ~np.isnan(p)
        self._add_all(WITHHELD, subject, ~is_given)
        self._add_all(POWER if is_real else FALSE_POSITIVES, subject, p[is_given] < LEVEL)

    def _add_all(self, kind: str, subject: str, happened: np.ndarray) -> None:
        self._runs[kind, subject] += len(happened)
        self._events[kind, subject] += int(happened.sum())

    def _add(self, kind: str, subject: str, happened: bool, times: int) -> None:
        self._runs[kind, subject] += times
        if happened:
            self._events[kind, subject] += times

    def rates(self, kind: str) -> list[float]:
        """Return how often that kind of event happened to each subject."""
        rates = []
        for (own_kind, subject), runs in self._runs.items():
            if own_kind == kind and runs:
                rates.append(self._events[kind, subject] / runs)
        return rates

    @property
    def misses(self) -> bool:
        coverage = min(self.rates(COVERAGE) + self.rates(GAP_COVERAGE), default=1)
        false_positives = max(self.rates(FALSE_POSITIVES), default=0)
        if coverage < LEAST_COVERAGE or false_positives > MOST_FALSE_POSITIVES:
            return True
        return any(self.rates(CONTRADICTIONS))


def measured(metrics: Sequence[Metric], layout: Layout, statistics: Sums) -> list[Measured]:
    bootstrap = Bootstrap(np.arange(layout.independent), seed=0)
    return list(measure(metrics, layout, statistics, bootstrap))
