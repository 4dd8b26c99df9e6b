"""The jackknife gives intervals and tests for correlations and for gains in log-likelihood.

Each of these figures is a function of a correlation's Fisher z, which is close to normal even where
the figure is not: a gain is about half of z squared, so it is skewed and cannot fall below 0. The
standard error of z comes from leaving out each passage in turn, and the limits of z, by Student's
t, are carried over to the figure. For two models, the limits of both z together form an ellipse.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from lmcompare.evaluation.statistics import LEVEL, Estimate

FEWEST_PASSAGES = 5
_MOST_BLOCKS = 250  # past this, neighbours are left out together, which bounds the memory
_LARGEST_T = 100.0
_ROUNDING = 1e-9
# A point for each degree of half a circle, which is stretched to make the ellipse.
_ACROSS = np.cos(np.radians(np.arange(181)))
_UP = np.sin(np.radians(np.arange(181)))

Curve = Callable[[np.ndarray], np.ndarray]  # a figure's size, from the size of z


class Fit(NamedTuple):
    """This holds one model's figure, and what the jackknife needs to know of it."""

    value: float
    rows: float
    z: float
    z_without: np.ndarray  # with each block of passages left out in turn

    def packed(self) -> np.ndarray:
        return np.array([self.value, self.rows, self.z, *self.z_without])

    @classmethod
    def unpacked(cls, values: np.ndarray) -> "Fit":
        return cls(float(values[0]), float(values[1]), float(values[2]), values[3:])

    @property
    def has_interval(self) -> bool:
        return len(self.z_without) >= FEWEST_PASSAGES and bool(np.isfinite(self.z_without).all())

    @property
    def deviations(self) -> np.ndarray:
        """Return each block's influence, scaled so that the squares sum to the variance of z."""
        blocks = len(self.z_without)
        return (self.z_without - self.z_without.mean()) * np.sqrt((blocks - 1) / blocks)


def sums_without(values: np.ndarray, passages: np.ndarray) -> np.ndarray:
    """Return the sum of the items' values, and then that sum less each block of passages."""
    present, ranks = np.unique(passages, return_inverse=True)
    count = min(len(present), _MOST_BLOCKS)
    by_block = np.zeros((count, *values.shape[1:]))
    blocks = ranks * count // len(present)
    for block, value in zip(blocks, values, strict=True):
        by_block[block] += value
    total = by_block.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_block])


def gain_per_row(z: np.ndarray) -> np.ndarray:
    """Return the gain in Gaussian log-likelihood that a partial correlation of tanh(z) brings."""
    return np.logaddexp(z, -z) - np.log(2)  # log cosh z, which cannot overflow


def z_estimate(fit: Fit) -> Estimate:
    """Return z with its interval."""
    if not fit.has_interval:
        return Estimate.bare(fit.z)
    deviations = fit.deviations
    reach = float(_critical_t(_freedom(deviations)) * np.linalg.norm(deviations))
    return Estimate(fit.z, fit.z - reach, fit.z + reach)


def correlation_estimate(fit: Fit) -> Estimate:
    _, low, high = z_estimate(fit)
    return Estimate(fit.value, float(np.tanh(low)), float(np.tanh(high)))


def held_out_estimate(fit: Fit) -> Estimate:
    """Give a held-out gain its interval, as its difference from a model that adds nothing."""
    if not fit.has_interval:
        return Estimate.bare(fit.value)
    nothing = Fit(0.0, fit.rows, 0.0, np.zeros_like(fit.z_without))
    return _Pair(fit, nothing, gain_per_row, held_out=True).estimate()


def compare(first: Fit, second: Fit, curve: Curve, held_out: bool) -> tuple[Estimate, float]:
    """Return the difference between two models' figures, and its p-value."""
    if not (first.has_interval and second.has_interval):
        return Estimate.bare(first.value - second.value), np.nan
    pair = _Pair(first, second, curve, held_out)
    return pair.estimate(), pair.p()


def _freedom(deviations: np.ndarray) -> float:
    """Return Satterthwaite's degrees of freedom, taking each block as one variance estimate."""
    most = len(deviations) - 1
    squares = deviations**2
    if squares.sum() < _ROUNDING**2:
        return most
    return min(most, float(squares.sum() ** 2 / (squares @ squares)))


def _critical_t(freedom: float) -> float:
    return float(stdtrit(freedom, 1 - LEVEL / 2))


class _Lead:
    """This finds the least that one figure can be ahead of another, within t standard errors."""

    def __init__(self, first: Fit, second: Fit, curve: Curve, held_out: bool) -> None:
        self._first_z = first.z
        self._second_z = second.z
        self._curve = curve
        ours = first.deviations
        theirs = second.deviations
        self._error = float(np.linalg.norm(ours))
        # The second's error has a part that moves with the first's, and a part of its own.
        direction = ours / self._error if self._error else ours
        self._shared_error = float(theirs @ direction)
        self._own_error = float(np.linalg.norm(theirs - self._shared_error * direction))
        self._allowance = 0.0
        if held_out:
            # Holding out lowers a gain by about the variance of z. The limit allows for that, for
            # what it did here, and for no change, which is what it does with unlimited data.
            fitted = float(curve(np.array(first.z)) - curve(np.array(second.z)))
            observed = first.value - second.value - fitted
            expected = float(theirs @ theirs - ours @ ours)
            self._allowance = min(0.0, observed, expected)

    def least(self, t: float) -> float:
        reach = t * self._error
        across = _ACROSS
        up = _UP
        if abs(self._first_z) < reach:
            # The first's true z may be 0, and then its size can only be overestimated. That is no
            # ordinary error, so it takes nothing from the reach of the second's own error.
            across = np.append(across, -self._first_z / reach)
            up = np.append(up, 1)
        ours = np.abs(self._first_z + reach * across)
        centres = np.abs(self._second_z + t * self._shared_error * across)
        theirs = centres + t * self._own_error * up
        lead = float((self._curve(ours) - self._curve(theirs)).min()) + self._allowance
        return 0.0 if abs(lead) < _ROUNDING else lead

    def t(self) -> float:
        """Return the number of standard errors at which the lead is lost."""
        if self.least(0) <= 0:
            return 0.0
        # It is lost at the latest when the first's z may be 0.
        latest = _LARGEST_T
        if abs(self._first_z) < _LARGEST_T * self._error:
            latest = abs(self._first_z) / self._error
        if self.least(latest) > 0:
            return latest
        return brentq(lambda t: self.least(t) - _ROUNDING / 2, 0, latest, xtol=1e-6)


class _Pair:
    """This compares two models' figures on the same passages."""

    def __init__(self, first: Fit, second: Fit, curve: Curve, held_out: bool) -> None:
        self._gap = first.value - second.value
        self._ahead = _Lead(first, second, curve, held_out)
        self._behind = _Lead(second, first, curve, held_out)
        gaps = np.sign(first.z) * first.deviations - np.sign(second.z) * second.deviations
        self._freedom = _freedom(gaps)

    def estimate(self) -> Estimate:
        t = _critical_t(self._freedom)
        low = self._ahead.least(t)
        high = 0.0 - self._behind.least(t)  # a bare minus sign would turn 0 into -0
        return Estimate(self._gap, low, high)

    def p(self) -> float:
        t = max(self._ahead.t(), self._behind.t())
        return float(2 * stdtr(self._freedom, -t))
