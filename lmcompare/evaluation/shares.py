"""The interval and the test of a weighted mean of bounded scores, such as an accuracy.

Clopper and Pearson's lower limit is a quantile of the mean that results when each item's weight is
multiplied by an exponential variable and one more item is added with the worst score. That recipe
also applies to half points, to unequal weights and to differences. The added item gets the largest
weight. The items above a candidate mean and those below it are each summed into one gamma
variable with the right mean and variance, so that every probability is one of a beta distribution.

A paradigm of very few items among many large ones says little about itself, and its items' weight
would widen the interval by more than the paradigm is worth. Such items are set aside: a lower limit
takes their paradigm at its worst, and an upper limit at its best.

With equal weights and no half points, nothing is approximated: the interval of an accuracy is
Clopper and Pearson's, and the p-value of a difference is the sign test's.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from lmcompare.evaluation.statistics import LEVEL, Estimate

_MOST_SET_ASIDE = 0.15  # of the weight; with much more, even a lead on every item would not count


class _Tally(NamedTuple):
    """All the items that have one score."""

    score: float
    weight: float
    squared_weight: float


def _heaviest_kept(weights: np.ndarray) -> float:
    """Return the largest weight that is not set aside. The scores play no part in the choice."""
    levels, counts = np.unique(weights, return_counts=True)
    set_aside = 1 - np.cumsum(levels * counts)
    # About how wide the interval is at an accuracy of a half, if each level were the heaviest.
    widths = set_aside + 2 * np.sqrt(np.cumsum(levels**2 * counts)) + 2 * levels
    widths[set_aside > _MOST_SET_ASIDE] = np.inf
    return float(levels[widths.argmin()])


class _LowerTail:
    """The evidence that a true mean of scores, none below `worst`, is above a value."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray, worst: float) -> None:
        heaviest = _heaviest_kept(weights)
        kept = weights <= heaviest
        self._worst = worst
        self._kept_weight = float(weights[kept].sum())
        self._mean = float(weights @ np.where(kept, scores, worst))
        self._tallies = [_Tally(worst, heaviest, heaviest**2)]
        for score in np.unique(scores[kept]).tolist():
            own = weights[kept & (scores == score)]
            self._tallies.append(_Tally(score, float(own.sum()), float(own @ own)))

    def p(self, candidate: float) -> float:
        """Return the one-sided p-value of the claim that the true mean is at most `candidate`."""
        mean_of_kept = self._worst + (candidate - self._worst) / self._kept_weight
        above = 0.0
        above_variance = 0.0
        below = 0.0
        below_variance = 0.0
        for score, weight, squared_weight in self._tallies:
            distance = score - mean_of_kept
            if distance > 0:
                above += weight * distance
                above_variance += squared_weight * distance**2
            else:
                below -= weight * distance
                below_variance += squared_weight * distance**2
        if above_variance == 0:
            return 1.0
        if below_variance == 0:
            return 0.0
        above_scale = above_variance / above
        below_scale = below_variance / below
        balance = below_scale / (above_scale + below_scale)
        return float(betainc(above / above_scale, below / below_scale, balance))

    def limit(self) -> float:
        """Return the lowest mean that the test does not reject."""
        if self.p(self._worst) == 1:
            return self._worst
        from scipy.optimize import brentq  # slow to import, and `effects` needs none of it

        return brentq(lambda candidate: self.p(candidate) - LEVEL / 2, self._worst, self._mean)


def by_passage(scores: np.ndarray, weights: np.ndarray, passages: np.ndarray) -> np.ndarray:
    """Return a row of each passage's mean score, and a row of its weight.

    The items of a passage, such as the copies of a pair, are one observation.
    """
    _, which = np.unique(passages, return_inverse=True)
    totals = np.bincount(which, weights)
    means = np.bincount(which, weights * scores) / totals
    return np.array([means, totals])


def estimate(value: float, scores: np.ndarray, weights: np.ndarray) -> Estimate:
    """Give an interval to `value`, the mean of scores from 0 to 1 under weights that sum to 1."""
    low = _LowerTail(scores, weights, 0.0).limit()
    high = 1 - _LowerTail(1 - scores, weights, 0.0).limit()
    return Estimate(value, low, high)


def compare(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> tuple[Estimate, float]:
    """Return the difference between two models' means on the same items, and its p-value."""
    gaps = first - second
    gap = round(float(weights @ gaps), 14) + 0.0  # gaps that cancel give 0, and not -1e-17
    ahead = _LowerTail(gaps, weights, -1.0)
    behind = _LowerTail(-gaps, weights, -1.0)
    p = min(1.0, 2 * ahead.p(0), 2 * behind.p(0))
    return Estimate(gap, ahead.limit(), -behind.limit()), p
