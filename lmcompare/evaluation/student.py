"""Student's intervals and tests: for a mean over items, and with the cluster jackknife."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from lmcompare.evaluation.statistics import LEVEL, Estimate

FEWEST_CLUSTERS = 5
# Values that differ by less than this, relative to their size, differ only by rounding.
_CONSTANT = 1e-9


class StudentTest(NamedTuple):
    """Estimates with their standard errors, 95% intervals and two-sided tests against 0."""

    value: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


def _student_test(value: np.ndarray, se: np.ndarray, df: int) -> StudentTest:
    reach = stdtrit(df, 1 - LEVEL / 2) * se
    with np.errstate(all="ignore"):
        p = 2 * stdtr(df, -np.abs(value) / se)
    return StudentTest(value, se, value - reach, value + reach, p)


def jackknife_test(estimates: np.ndarray) -> StudentTest:
    """Test estimates whose last axis has b, from all G clusters, and then each b(g), without g.

        variance = (G - 1) / G * sum((b(g) - b) ** 2)

    For least squares that is CR3, which R's `sandwich` calls the clustered HC3. One NaN among them
    leaves no error.
    """
    deviations = estimates[..., 1:] - estimates[..., :1]
    clusters = deviations.shape[-1]
    df = clusters - 1
    se = np.sqrt(df / clusters * (deviations**2).sum(axis=-1))
    return _student_test(estimates[..., 0], se, df)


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
    test = _student_test(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), df)
    estimate = Estimate(mean, float(test.low), float(test.high))
    return TTest(estimate, mean / float(test.se), df, float(test.p))


def within_item_means(values: np.ndarray) -> list[Estimate]:
    """Return each condition's mean, from an array shaped (items, conditions).

    The intervals leave out the differences between items (Cousineau 2005), and are widened by
    sqrt(conditions / (conditions - 1)) to make up for what that removes (Morey 2008).
    """
    conditions = values.shape[1]
    centred = values - values.mean(axis=1, keepdims=True)
    deviations = (centred - centred.mean(axis=0)) * np.sqrt(conditions / (conditions - 1))
    return [t_test(column).estimate for column in (values.mean(axis=0) + deviations).T]
