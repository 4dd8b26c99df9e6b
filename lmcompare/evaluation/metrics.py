"""Metrics, which are functions of the items' summed statistics, and their measured values."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from lmcompare.evaluation.statistics import LEVEL, Estimate

Sums = Mapping[str, np.ndarray]  # by statistic; the first axis is the resample
Direction = Literal["lower", "higher", "larger"]  # "larger" goes by size, whatever the sign
Scale = Literal["ratio", "share", "signed"]
MethodName = Literal[
    "bootstrap", "exact", "student", "jackknife", "fisher_z", "held_out", "none", "retired"
]
Statistic = Callable[[Sums], Any]

WHOLE = ""  # the group that is the whole task


@dataclass(frozen=True)
class Metric:
    """How to compute, judge and show one of a task's values."""

    name: str
    title: str
    compute: Statistic | None = field(default=None, repr=False)  # None once stored
    better: Direction | None = "higher"
    #: A ratio is positive and compared relatively, on a logarithmic axis. A share runs from 0 to 1.
    scale: Scale = "share"
    #: For `check`. Wide enough for another processor's rounding.
    tolerance: float = 0.005
    #: Whether `check` holds it to its tolerance, although no direction is better.
    pinned_both_ways: bool = False
    #: The statistic that counts its items.
    count: str = "count"
    in_table: bool = True
    #: Whether it flatters a model that folds case, which is then compared only with its like.
    depends_on_case: bool = False
    #: How it gets its interval and its paired test. `methods.py` describes each.
    method: MethodName = "bootstrap"

    def loss(self, value: float) -> float:
        """Return the value, turned so that lower is better."""
        if self.better == "lower":
            return value
        if self.better == "larger":
            return -abs(value)
        return -value


def mean_of(name: str) -> Statistic:
    return lambda sums: sums[name] / sums["count"]


def share_of(name: str, title: str, score: str, better: Direction | None = "higher") -> Metric:
    """Return the mean of a score from 0 to 1, with exact intervals and tests."""
    return Metric(name, title, mean_of(score), better, method="exact")


def perplexity_of(name: str, title: str, loss: str, count: str, in_table: bool = True) -> Metric:
    """Return the metric that is the exponential of the mean `loss`, which is in nats."""

    def perplexity(sums: Sums) -> np.ndarray:
        return np.exp(sums[loss] / sums[count])

    return Metric(name, title, perplexity, "lower", "ratio", count=count, in_table=in_table)


@dataclass(frozen=True)
class Layout:
    """How a task's items are summed and resampled."""

    #: For each item, its passage: the items that are one observation, numbered from 0.
    passages: np.ndarray
    #: For each item, its part, such as a paradigm. A metric is computed on each part.
    #: By default there is one part.
    parts: np.ndarray | None = None
    #: A group's value is the mean over its parts. Only the method `exact` takes several.
    groups: Mapping[str, Sequence[int]] = field(default_factory=lambda: {WHOLE: [0]})
    #: How many items differ from each other, if that may be fewer than the passages.
    distinct: int | None = None

    @property
    def independent(self) -> int:
        """Return how many independent observations there are, at most."""
        passages = int(self.passages.max()) + 1
        return min(passages, self.distinct or passages)


def same_passage_if_equal(items: Sequence[Hashable]) -> np.ndarray:
    """Number the items' passages so that copies of an item share one, and add no evidence."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items])


class Measured(NamedTuple):
    group: str
    metric: str
    items: int
    estimate: Estimate  # its ends are NaN where there is no interval
    values: np.ndarray  # what `difference` needs, laid out as the metric's method chooses


class Difference(NamedTuple):
    """One model against another, on the same items."""

    gap: Estimate  # the first's less the second's
    ratio: Estimate  # NaN unless the metric is a ratio
    p: float  # NaN where the items are too few

    @property
    def significant(self) -> bool:
        return self.p < LEVEL

    @property
    def p_text(self) -> str:
        if np.isnan(self.p):
            return "too few items for a p-value"
        if self.p < 0.001:
            return "p < 0.001"
        if self.significant and round(self.p, 3) == LEVEL:
            return f"p < {LEVEL}"
        return f"p = {self.p:.3f}"
