"""The methods that a metric can name, for its intervals and its comparisons of models."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from lmcompare.evaluation import shares
from lmcompare.evaluation.metrics import (
    Difference,
    Layout,
    Measured,
    MethodName,
    Metric,
    Statistic,
    Sums,
)
from lmcompare.evaluation.statistics import FEWEST_PASSAGES, LEVEL, RESAMPLES, Bootstrap, Estimate
from lmcompare.evaluation.student import jackknife_test, t_test

Array = np.ndarray
_Measurement = tuple[Estimate, Array]

_NO_RATIO = Estimate.bare(np.nan)


class Part:
    """One model's statistics on one part of a task."""

    def __init__(self, statistics: Sums, passages: Array, bootstrap: Bootstrap) -> None:
        self.statistics = statistics
        self.passages = passages
        self._bootstrap = bootstrap

    def value(self, metric: Metric) -> float:
        return float(_computed(metric.compute, self._sums)[0])

    def resampled(self, metric: Metric) -> Array:
        """Return the metric on the items themselves, and then on each resample."""
        return _computed(metric.compute, self._resampled_sums)

    @cached_property
    def _sums(self) -> Sums:
        return {name: values.sum(axis=0, keepdims=True) for name, values in self.statistics.items()}

    @cached_property
    def _resampled_sums(self) -> Sums:
        statistics = self.statistics.items()
        return {name: self._bootstrap.sums(values, self.passages) for name, values in statistics}


def _computed(statistic: Statistic | None, sums: Sums) -> Array:
    assert statistic is not None, "a stored metric cannot be computed"
    with np.errstate(all="ignore"):
        return statistic(sums)


def _count(metric: Metric, parts: Sequence[Part]) -> int:
    return int(sum(part.statistics[metric.count].sum() for part in parts))


class Method(ABC):
    """The interval and the paired test of a metric.

    `independent` is the number of independent observations in the whole task.
    """

    #: A paper's sentences on its intervals, if it has any, and on its comparison of models.
    intervals = ""
    test = ""
    #: Why a value may have no interval, unless the only cause is a task of one item.
    why_no_interval = ""

    @property
    def has_intervals(self) -> bool:
        return bool(self.intervals)

    @abstractmethod
    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        """Return the mean over the parts, and the array that `compare` takes."""

    def compare(self, metric: Metric, first: Array, second: Array, independent: int) -> Difference:
        """Compare two models, from the arrays that `measure` gave for the same items."""
        raise NotImplementedError(f"{metric.name} has no better direction, so it ranks no models")


class _Resampling(Method):
    """The percentile bootstrap, on a group of one part. Its array is as `Part.resampled` gives."""

    intervals = (
        f"The 95% intervals came from a percentile bootstrap (Efron 1979), with {RESAMPLES:,} "
        "resamples of the scored text, in {passages:,} passages of neighbouring sentences."
    )
    test = "Models were compared by a paired bootstrap on the same resamples."
    why_no_interval = (
        f"an interval or a p-value needs at least {FEWEST_PASSAGES} different sentences, or "
        "about 400 words of whole documents"
    )

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        (part,) = parts
        values = part.resampled(metric)
        value = float(values[0])
        if min(independent, len(np.unique(part.passages))) < FEWEST_PASSAGES:
            return Estimate.bare(value), values
        if metric.scale == "share" and value in (0, 1):
            # Every resample agrees, which proves little. This is the exact binomial bound.
            bound = (LEVEL / 2) ** (1 / _count(metric, parts))
            estimate = Estimate(1, bound, 1) if value else Estimate(0, 0, 1 - bound)
            return estimate, values
        return Estimate.of(value, values[1:]), values

    def compare(self, metric: Metric, first: Array, second: Array, independent: int) -> Difference:
        is_ratio = metric.scale == "ratio"
        gaps = first - second
        tested = np.log(first / second) if is_ratio else gaps.copy()
        tested[np.abs(tested) < 1e-12] = 0  # rounding is no evidence
        resamples = slice(1, None) if independent >= FEWEST_PASSAGES else slice(0)
        gap = Estimate.of(gaps[0], gaps[resamples])
        ratio = Estimate.of(tested[0], tested[resamples]).exp() if is_ratio else _NO_RATIO
        return Difference(gap, ratio, _bootstrap_p(tested[resamples]))


def _bootstrap_p(resampled_gaps: Array) -> float:
    """Return the two-sided p-value of a gap of 0, or NaN if there are no resamples."""
    defined = resampled_gaps[np.isfinite(resampled_gaps)]
    if not len(defined):
        return np.nan
    fewer_side = min((defined <= 0).sum(), (defined >= 0).sum())
    return min(1.0, 2 * (1 + int(fewer_side)) / (len(defined) + 1))


class _Exact(Method):
    """The methods of `shares.py`. The array has a row of passages' scores and one of weights."""

    intervals = (
        "The 95% intervals were exact binomial ones (Clopper and Pearson 1934), extended to "
        "unequal weights and half points."
    )
    test = "Models were compared by a sign test, extended in the same way."

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        value = sum(part.value(metric) for part in parts) / len(parts)
        scores = np.concatenate([_computed(metric.compute, part.statistics) for part in parts])
        counts = [part.statistics[metric.count] for part in parts]
        weights = np.concatenate([count / count.sum() for count in counts]) / len(parts)
        passages = np.concatenate([part.passages for part in parts])
        values = shares.by_passage(scores, weights, passages)
        if independent < 2 or np.isnan(value):
            return Estimate.bare(value), values
        return shares.estimate(value, *values), values

    def compare(self, metric: Metric, first: Array, second: Array, independent: int) -> Difference:
        gap, p = shares.compare(first[0], second[0], weights=first[1])
        if independent < 2:
            return Difference(Estimate.bare(gap.value), _NO_RATIO, np.nan)
        return Difference(gap, _NO_RATIO, p)


class _Jackknife(Method):
    """The cluster jackknife, on a group of one part whose items are its clusters.

    Each item's statistic is a pair: the estimate from all clusters, and that without its own.
    """

    intervals = (
        "Standard errors came from the cluster jackknife (CR3; Bell and McCaffrey 2002; Zeileis et "
        "al. 2020), and 95% intervals and p-values from Student's t with one degree of freedom "
        "fewer than the clusters."
    )
    why_no_interval = (
        "an interval needs a regression that can still be fitted when any one cluster is left out"
    )

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        (part,) = parts
        pairs = _computed(metric.compute, part.statistics)
        estimates = np.append(pairs[0, 0], pairs[:, 1])
        test = jackknife_test(estimates)
        return Estimate(float(test.value), float(test.low), float(test.high)), estimates


class _FisherZ(_Jackknife):
    """The jackknife on a correlation's z. Two correlations are compared by size."""

    intervals = "For correlations, the jackknife was applied to Fisher's z."
    test = "Correlations were compared by the same jackknife, on the difference in the size of z."

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        z, estimates = super().measure(metric, parts, independent)
        return Estimate(*np.tanh(z).tolist()), estimates

    def compare(self, metric: Metric, first: Array, second: Array, independent: int) -> Difference:
        gap = np.tanh(abs(first[0])) - np.tanh(abs(second[0]))
        gaps_in_z = np.abs(first) - np.abs(second)
        p = 1.0 if _is_rounding(gaps_in_z) else float(jackknife_test(gaps_in_z).p)
        return Difference(Estimate.bare(gap), _NO_RATIO, p)


class _NoInterval(Method):
    """A value alone, on a group of one part."""

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        (part,) = parts
        value = part.value(metric)
        return Estimate.bare(value), np.array([value])


class _HeldOut(_NoInterval):
    """A gain in log-likelihood, tested by a paired t-test of the clusters' `held_out_gain`.

    Student's interval would cover too seldom near 0, where the folds' errors are far from
    independent. The array is the value, and then each cluster's held-out gain.
    """

    test = "Models were compared by a paired t-test of their held-out log-likelihoods, by cluster."

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        estimate, value = super().measure(metric, parts, independent)
        return estimate, np.append(value, parts[0].statistics["held_out_gain"])

    def compare(self, metric: Metric, first: Array, second: Array, independent: int) -> Difference:
        gap = first[0] - second[0]
        by_cluster = first[1:] - second[1:]
        # A lead on the fitted words that is lost on held-out ones is no evidence.
        is_no_lead = _is_rounding(by_cluster) or gap * by_cluster.sum() < 0
        p = 1.0 if is_no_lead else t_test(by_cluster).p
        return Difference(Estimate.bare(gap), _NO_RATIO, p)


def _is_rounding(gaps: Array) -> bool:
    return bool(np.all(np.abs(gaps) < 1e-7))


class _Retired(_NoInterval):
    """Stands for an earlier release's method. Its stored array starts with the value."""

    intervals = "The 95% intervals came from a jackknife over the sentences."

    def compare(self, metric: Metric, first: Array, second: Array, independent: int) -> Difference:
        gap = metric.loss(second[0]) - metric.loss(first[0])
        return Difference(Estimate.bare(gap), _NO_RATIO, np.nan)


class _Student(Method):
    """Student's interval for a mean over the items of one part."""

    intervals = "The 95% intervals and the p-values came from Student's t over the items."

    def measure(self, metric: Metric, parts: Sequence[Part], independent: int) -> _Measurement:
        (part,) = parts
        by_item = _computed(metric.compute, part.statistics)
        return t_test(by_item).estimate, by_item


METHODS: dict[MethodName, Method] = {
    "bootstrap": _Resampling(),
    "exact": _Exact(),
    "jackknife": _Jackknife(),
    "fisher_z": _FisherZ(),
    "held_out": _HeldOut(),
    "none": _NoInterval(),
    "retired": _Retired(),
    "student": _Student(),
}


def measure(
    metrics: Sequence[Metric],
    layout: Layout,
    statistics: Sums,
    bootstrap: Bootstrap,
) -> Iterator[Measured]:
    """Measure every metric on every group, but for those whose statistics are NaN."""
    parts = _parts(layout, statistics, bootstrap)
    independent = layout.independent
    for group, members in layout.groups.items():
        own_parts = [parts[number] for number in members]
        for metric in metrics:
            estimate, values = METHODS[metric.method].measure(metric, own_parts, independent)
            if np.isfinite(estimate.value):
                yield Measured(group, metric.name, _count(metric, own_parts), estimate, values)


def _parts(layout: Layout, statistics: Sums, bootstrap: Bootstrap) -> dict[int, Part]:
    """Share the items' statistics out among the parts, by number."""
    numbers = np.zeros(len(layout.passages), int) if layout.parts is None else layout.parts
    parts = {}
    for number in np.unique(numbers).tolist():
        own = numbers == number
        own_statistics = {name: values[own] for name, values in statistics.items()}
        parts[number] = Part(own_statistics, layout.passages[own], bootstrap)
    return parts


def difference(metric: Metric, first: Array, second: Array, independent: int) -> Difference:
    """Compare two models on the same items, from their `Measured.values`."""
    return METHODS[metric.method].compare(metric, first, second, independent)
