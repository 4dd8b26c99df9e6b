"""A metric is a function of summed item statistics. Its intervals and paired tests are written once, here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from lmcompare.evaluation.statistics import Bootstrap, Estimate

Sums = Mapping[str, np.ndarray]  # by statistic; the first axis is the resample
Direction = Literal["lower", "higher", "larger"]  # "larger" goes by size, whatever the sign
Scale = Literal["ratio", "share", "signed"]

WHOLE = ""  # the group that is the whole task


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    compute: Callable[[Sums], Any] | None = field(default=None, repr=False)  # None once stored
    better: Direction | None = "higher"
    #: A ratio is positive and compared relatively, on a logarithmic axis. A share runs from 0 to 1.
    scale: Scale = "share"
    #: For `check`. Wide enough for another processor's rounding.
    tolerance: float = 0.005
    #: The statistic that counts its items.
    count: str = "count"
    in_table: bool = True

    def loss(self, value: float) -> float:
        """The value, turned so that lower is better."""
        return {"lower": value, "larger": -abs(value)}.get(self.better or "", -value)


def mean_of(name: str, count: str = "count") -> Callable[[Sums], np.ndarray]:
    return lambda sums: sums[name] / sums[count]


def perplexity_of(name: str, title: str, loss: str, count: str, in_table: bool = True) -> Metric:
    """exp of the mean `loss`, which is in nats."""
    return Metric(
        name,
        title,
        lambda sums: np.exp(sums[loss] / sums[count]),
        "lower",
        "ratio",
        count=count,
        in_table=in_table,
    )


@dataclass(frozen=True)
class Layout:
    """How a task's items are summed and resampled."""

    #: For each item, its passage: the items that are resampled together, numbered from 0.
    passages: np.ndarray
    #: For each item, its part, such as a paradigm. A metric is computed on each part. By default there is one.
    parts: np.ndarray | None = None
    #: A group's figure is the mean over its parts.
    groups: Mapping[str, Sequence[int]] = field(default_factory=lambda: {WHOLE: [0]})
    #: How many items differ from each other, if that may be fewer than the passages.
    distinct: int | None = None

    @property
    def independent(self) -> int:
        """How many separate pieces of evidence there are, at most."""
        passages = int(self.passages.max()) + 1
        return min(passages, self.distinct or passages)


class Measured(NamedTuple):
    group: str
    metric: str
    items: int
    estimate: Estimate  # its ends are NaN where the items are too few
    values: np.ndarray  # on the items themselves, and then on each resample


def measure(metrics: Sequence[Metric], layout: Layout, statistics: Sums, bootstrap: Bootstrap) -> Iterator[Measured]:
    """Every metric on every group. One whose statistics are NaN is left out: the model cannot give it."""
    parts = np.zeros(len(layout.passages), int) if layout.parts is None else layout.parts
    values: dict[tuple[int, str], np.ndarray] = {}
    weights: dict[int, np.ndarray] = {}
    for part in np.unique(parts).tolist():
        own = parts == part
        sums = {name: bootstrap.sums(by_item[own], layout.passages[own]) for name, by_item in statistics.items()}
        with np.errstate(all="ignore"):
            values |= {(part, metric.name): metric.compute(sums) for metric in metrics if metric.compute}
        # A part of one passage has the same value in every resample, so it counts as often as it is drawn.
        passages = np.unique(layout.passages[own])
        drawn = bootstrap.sums(np.ones(len(passages)), passages)
        weights[part] = drawn if len(passages) == 1 else np.minimum(drawn, 1)
    for group, members in layout.groups.items():
        own = np.isin(parts, members)
        independent = min(layout.independent, len(np.unique(layout.passages[own])))
        weight = np.array([weights[part] for part in members])
        for metric in metrics:
            by_part = np.where(weight > 0, [values[part, metric.name] for part in members], 0)
            with np.errstate(all="ignore"):
                mean = (weight * by_part).sum(axis=0) / weight.sum(axis=0)
            if np.isfinite(mean[0]):
                items = int(statistics[metric.count][own].sum())
                yield Measured(group, metric.name, items, _interval(metric, mean, independent, items), mean)


def _interval(metric: Metric, values: np.ndarray, independent: int, items: int) -> Estimate:
    value = float(values[0])
    if independent < 2:
        return Estimate(value, np.nan, np.nan)
    if metric.scale == "share" and value in (0, 1):
        # Every resample agrees, which proves little. This is the exact binomial bound.
        bound = 0.025 ** (1 / items)
        return Estimate(1, bound, 1) if value else Estimate(0, 0, 1 - bound)
    return Estimate.of(value, values[1:])


class Difference(NamedTuple):
    """One model against another on the same items."""

    gap: Estimate  # the first's less the second's
    ratio: Estimate  # NaN unless the metric is a ratio
    p: float  # NaN where the items are too few

    @property
    def significant(self) -> bool:
        return self.p < 0.05

    @property
    def p_text(self) -> str:
        if np.isnan(self.p):
            return "too few items for a p-value"
        return "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"


def difference(metric: Metric, first: np.ndarray, second: np.ndarray, independent: int) -> Difference:
    """From two models' `Measured.values`, which share their resamples."""
    if metric.better == "larger":
        first, second = np.abs(first), np.abs(second)
    gaps = first - second
    tested = np.log(first / second) if metric.scale == "ratio" else gaps.copy()
    tested[np.abs(tested) < 1e-12] = 0  # rounding is no evidence
    resamples = slice(1, None if independent > 1 else 1)
    gap = Estimate.of(gaps[0], gaps[resamples])
    ratio = Estimate.of(tested[0], tested[resamples]).exp() if metric.scale == "ratio" else Estimate(*[np.nan] * 3)
    defined = tested[resamples][np.isfinite(tested[resamples])]
    if not len(defined):
        return Difference(gap, ratio, np.nan)
    p = 2 * (1 + min((defined <= 0).sum(), (defined >= 0).sum())) / (len(defined) + 1)
    # n passages agree in sign by chance once in 2^(n - 1), however the resamples fall.
    return Difference(gap, ratio, min(1.0, max(float(p), 2.0 ** (1 - independent))))
