"""The cluster jackknife, with Student's t on one less than the number of clusters.

With b the estimate from all G clusters, and b(g) the estimate without cluster g,

    variance = (G - 1) / G * sum((b(g) - b) ** 2)

For least squares that is CR3, which R's `sandwich` calls the clustered HC3.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from lmcompare.evaluation.statistics import LEVEL

FEWEST_CLUSTERS = 5


class JackknifeTest(NamedTuple):
    """Estimates with their standard errors, 95% intervals and two-sided tests against 0."""

    value: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


def jackknife_test(estimates: np.ndarray) -> JackknifeTest:
    """Test estimates whose last axis has b, and then each b(g). One NaN leaves no error."""
    value = estimates[..., 0]
    deviations = estimates[..., 1:] - estimates[..., :1]
    clusters = deviations.shape[-1]
    df = clusters - 1
    se = np.sqrt(df / clusters * (deviations**2).sum(axis=-1))
    reach = stdtrit(df, 1 - LEVEL / 2) * se
    with np.errstate(all="ignore"):
        p = 2 * stdtr(df, -np.abs(value) / se)
    return JackknifeTest(value, se, value - reach, value + reach, p)
