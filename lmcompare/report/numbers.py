"""Numbers and settings, printed in the same way everywhere."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.settings import setting_text

ABSENT = "–"
_UNITS = {
    "held_out_delta": "nats",
    "delta_log_likelihood": "nats",
    "surprisal": "bits",
    "effect": "bits",
}


def perplexity(value: float | None) -> str:
    """Print at least four significant digits, or three and an exponent from a million up."""
    if value is None or math.isnan(value):
        return ABSENT
    if abs(value) < 100:
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.2f}"
    return f"{value:,.1f}" if abs(value) < 1e6 else f"{value:.3g}"


def formatted(metric: Metric, value: float) -> str:
    if metric.scale == "ratio" or math.isnan(value):
        return perplexity(value)
    if metric.scale == "share":
        return f"{value:.1%}"
    return f"{value:.4f}" if abs(value) < 1 else f"{value:,.2f}"


def unit(metric: Metric) -> str:
    """Return the metric's unit, unless it has none or its values show it."""
    return _UNITS.get(metric.name, "")


def heading(metric: Metric) -> str:
    return f"{metric.title} ({unit(metric)})" if unit(metric) else metric.title


def in_a_sentence(metric: Metric) -> str:
    """Return the metric's title without its opening capital."""
    return metric.title[0].lower() + metric.title[1:]


def ends(low: float, high: float, printed: Callable[[float], str], between: str = " to ") -> str:
    """Print an interval, which is absent if its ends are NaN."""
    return ABSENT if math.isnan(low) else f"{printed(low)}{between}{printed(high)}"


def interval(metric: Metric, estimate: Estimate) -> str:
    between = " to " if metric.scale == "signed" else "–"  # a dash would pass for a minus sign
    return ends(estimate.low, estimate.high, partial(formatted, metric), between)


def with_interval(estimate: Estimate, form: str = ".3f", unit: str = "") -> str:
    value = f"{estimate.value:{form}}{unit}"
    if math.isnan(estimate.low):
        return value
    return f"{value} ({estimate.low:{form}} to {estimate.high:{form}})"


def p_value(p: float) -> str:
    if math.isnan(p):
        return ABSENT
    if p < 0.001:
        return "< 0.001"
    # A value just under 0.05 must not be printed as 0.050.
    return "< 0.05" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def count(value: int | None) -> str:
    if value is None:
        return ABSENT
    return f"{value / 1e6:,.1f}M" if value >= 1e6 else f"{value:,}"


def settings(values: Mapping[str, Any], sign: str = "=") -> str:
    """List settings, with `sign` between each name and its value. Unset ones are left out."""
    chosen = {name: value for name, value in values.items() if value is not None}
    return ", ".join(f"{name}{sign}{setting_text(value)}" for name, value in chosen.items())
