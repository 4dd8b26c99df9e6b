"""Student's interval and test for a mean over items."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from lmcompare.evaluation.statistics import LEVEL, Estimate

# Values that differ by less than this, relative to their size, differ only by rounding.
_CONSTANT = 1e-9


class TTest(NamedTuple):
    """A test of a mean against 0. Its t and p are NaN where the values do not vary."""

    estimate: Estimate
    t: float
    df: int
    p: float


def t_test(values: np.ndarray) -> TTest:
    mean = float(values.mean())
    df = len(values) - 1
    if df < 1 or np.isnan(mean):
        return TTest(Estimate.bare(mean), np.nan, df, np.nan)
    if np.ptp(values) <= _CONSTANT * max(1, abs(mean)):
        return TTest(Estimate(mean, mean, mean), np.nan, df, np.nan)
    standard_error = float(values.std(ddof=1) / np.sqrt(len(values)))
    reach = float(stdtrit(df, 1 - LEVEL / 2)) * standard_error
    t = mean / standard_error
    p = float(2 * stdtr(df, -abs(t)))
    return TTest(Estimate(mean, mean - reach, mean + reach), t, df, p)


def within_item_means(values: np.ndarray) -> list[Estimate]:
    """Return each condition's mean, from an array shaped (items, conditions).

    The intervals leave out the differences between items (Cousineau 2005), and are widened by
    sqrt(conditions / (conditions - 1)) to make up for what that removes (Morey 2008).
    """
    conditions = values.shape[1]
    centred = values - values.mean(axis=1, keepdims=True)
    deviations = (centred - centred.mean(axis=0)) * np.sqrt(conditions / (conditions - 1))
    return [t_test(column).estimate for column in (values.mean(axis=0) + deviations).T]
