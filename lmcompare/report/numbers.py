"""How figures are printed, the same everywhere."""

import math

from lmcompare.evaluation.statistics import Estimate

ABSENT = "–"


def perplexity(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    return f"{value:,.3f}" if abs(value) < 10 else f"{value:,.2f}" if abs(value) < 1e6 else f"{value:.3g}"


def interval(estimate: Estimate) -> str:
    return f"{perplexity(estimate.low)}–{perplexity(estimate.high)}"


def with_interval(estimate: Estimate, form: str = ".3f") -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def chance(probability: float) -> str:
    return "< 0.01%" if probability < 1e-4 else f"{probability:.2%}"


def count(value: int | None) -> str:
    if value is None:
        return ABSENT
    return f"{value / 1e6:,.1f}M" if value >= 1e6 else f"{value:,}"
