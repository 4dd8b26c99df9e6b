"""How figures are printed, the same everywhere."""

import math

from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.statistics import Estimate

ABSENT = "–"


def perplexity(value: float | None) -> str:
    """Four significant digits, or all of the whole number."""
    if value is None or math.isnan(value):
        return ABSENT
    decimals = 3 if abs(value) < 10 else 2 if abs(value) < 100 else 1
    return f"{value:,.{decimals}f}" if abs(value) < 1e6 else f"{value:.3g}"


def figure(metric: Metric, value: float) -> str:
    if metric.scale == "ratio" or math.isnan(value):
        return perplexity(value)
    if metric.scale == "share":
        return f"{value:.1%}"
    return f"{value:.4f}" if abs(value) < 1 else f"{value:,.2f}"


def as_published(metric: Metric, value: float) -> str:
    """With no more digits than its source gives."""
    return figure(metric, value) if metric.scale == "share" else f"{value:g}"


def interval(metric: Metric, estimate: Estimate) -> str:
    if math.isnan(estimate.low):
        return ABSENT
    between = " to " if metric.scale == "signed" else "–"  # a dash would pass for a minus sign
    return f"{figure(metric, estimate.low)}{between}{figure(metric, estimate.high)}"


def figure_and_interval(metric: Metric, estimate: Estimate) -> str:
    value = figure(metric, estimate.value)
    return value if math.isnan(estimate.low) else f"{value} ({interval(metric, estimate)})"


def with_interval(estimate: Estimate, form: str = ".3f") -> str:
    value = f"{estimate.value:{form}}"
    return (
        value
        if math.isnan(estimate.low)
        else f"{value} ({estimate.low:{form}} to {estimate.high:{form}})"
    )


def chance(probability: float) -> str:
    return "< 0.01%" if probability < 1e-4 else f"{probability:.2%}"


def count(value: int | None) -> str:
    if value is None:
        return ABSENT
    return f"{value / 1e6:,.1f}M" if value >= 1e6 else f"{value:,}"


def in_a_sentence(metric: Metric) -> str:
    return metric.title[0].lower() + metric.title[1:]
