"""Correlation and Gaussian regression are computed here from summed cross products.

A moment matrix is Z'Z, where Z's columns are: 1, the controls, the surprisals (the word's own
first), the measure. Arrays of them are shaped (samples, folds, columns, columns).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lmcompare.evaluation.metrics import Metric, Statistic, Sums

FOLDS = 10
# This is per row. The columns are standardised, so it only settles those that are collinear.
_RIDGE = 1e-10

FITTED_GAIN_NOTE = (
    "Only the held-out gain can show that surprisal adds to the controls. The gain in "
    "log-likelihood is above 0 even for pure noise, so it has no interval."
)


def fit_metrics(surprisals: int) -> tuple[Metric, ...]:
    """Return the metrics of a regression on that many surprisals, from the statistic `moments`."""

    def from_sums(figure: Callable[[np.ndarray, int], np.ndarray]) -> Statistic:
        return lambda sums: figure(sums["moments"], surprisals)

    gain = partial(Metric, scale="signed", fisher_z=from_sums(partial_z))
    held_out = gain(
        "held_out_delta",
        "Held-out gain per word",
        from_sums(held_out_delta),
        tolerance=1e-4,
        method="held_out_gain",
    )
    pearsons = Metric(
        "correlation",
        "Correlation",
        from_sums(correlation),
        better="larger",
        scale="signed",
        method="correlation",
        fisher_z=from_sums(correlation_z),
    )
    fitted = gain(
        "delta_log_likelihood",
        "Gain in log-likelihood",
        from_sums(delta_log_likelihood),
        tolerance=0.05,
        method="fitted_gain",
    )
    return held_out, pearsons, fitted


def slope_metric(surprisals: int) -> Metric:
    """Return the metric that is the word's own coefficient, in the measure's units per bit."""

    def slope(sums: Sums) -> np.ndarray:
        total = sums["moments"].sum(axis=1)
        weights = _fit(total, total.shape[-1] - 1)
        standardised_slope = -weights[:, -1 - surprisals]
        return standardised_slope * sums["slope_unit"] / sums["count"]

    return Metric("slope", "Slope per bit", slope, better=None, scale="signed", method="slope")


def sums_by_sentence(
    controls: np.ndarray,
    surprisals: np.ndarray,
    values: np.ndarray,
    sentences: np.ndarray,
    folds: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return each sentence's statistics. Its rows' cross products are filed under its fold.

    `surprisals` are in nats, and `folds` has the fold of every sentence by its number.
    """
    varying = standardised(np.column_stack([controls, surprisals, values]))
    rows = np.column_stack([np.ones(len(varying)), varying])
    present, counts = np.unique(sentences, return_counts=True)
    in_order = rows[np.argsort(sentences, kind="stable")]
    moments = np.zeros((len(present), FOLDS, rows.shape[1], rows.shape[1]))
    for number, own in enumerate(np.split(in_order, np.cumsum(counts)[:-1])):
        moments[number, folds[present[number]]] = own.T @ own
    # This undoes the standardising. A constant surprisal has no slope.
    spread_in_bits = surprisals[:, 0].std() / np.log(2)
    varies = varying[:, controls.shape[1]].any()
    slope_unit = values.std() / spread_in_bits if varies else np.nan
    return {"moments": moments, "count": counts, "slope_unit": counts * slope_unit}


def residuals(controls: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return what the controls leave unexplained of a measure, in its own units."""
    predictors = np.column_stack([np.ones(len(values)), standardised(controls)])
    coefficients, *_ = np.linalg.lstsq(predictors, values, rcond=None)
    return values - predictors @ coefficients


def standardised(columns: np.ndarray) -> np.ndarray:
    """Give each column a mean of 0 and a variance of 1. A constant column becomes 0.

    No figure here depends on a column's origin or unit, but their rounding does.
    """
    centred = columns - columns.mean(axis=0)
    spread = centred.std(axis=0)
    varies = spread > 1e-9 * np.abs(columns).max(axis=0)
    return np.divide(centred, spread, out=np.zeros_like(centred), where=varies)


def correlation(moments: np.ndarray, surprisals: int) -> np.ndarray:
    """Return Pearson's correlation of the word's own surprisal with the measure."""
    total = moments.sum(axis=1)
    rows = total[:, 0, 0]
    measure = -1
    own = measure - surprisals

    def covariance(first: int, second: int) -> np.ndarray:
        return total[:, first, second] - total[:, 0, first] * total[:, 0, second] / rows

    spreads = np.sqrt(covariance(own, own) * covariance(measure, measure))
    return covariance(own, measure) / spreads


def delta_log_likelihood(moments: np.ndarray, surprisals: int) -> np.ndarray:
    """Return the surprisals' gain in maximised log-likelihood: n/2 log(RSS without / RSS with)."""
    total = moments.sum(axis=1)
    rows = total[:, 0, 0]
    columns = moments.shape[-1] - 1
    without = _squared_error(total, _fit(total, columns - surprisals))
    with_them = _squared_error(total, _fit(total, columns))
    return rows / 2 * np.log(without / with_them)


def correlation_z(moments: np.ndarray, surprisals: int) -> np.ndarray:
    return np.arctanh(correlation(moments, surprisals))


def partial_z(moments: np.ndarray, surprisals: int) -> np.ndarray:
    """Return Fisher's z of the surprisals' correlation with the measure, given the controls.

    With several surprisals the correlation is a multiple one, which has no sign. It is NaN where
    the rows are too few to leave a residual.
    """
    total = moments.sum(axis=1)
    columns = moments.shape[-1] - 1
    weights = _fit(total, columns)
    without = _squared_error(total, _fit(total, columns - surprisals))
    explained = np.maximum(1 - _squared_error(total, weights) / without, 0)
    z = np.arctanh(np.sqrt(explained))
    if surprisals == 1:
        z = np.copysign(z, -weights[:, -2])
    return np.where(total[:, 0, 0] > columns, z, np.nan)


def held_out_delta(moments: np.ndarray, surprisals: int) -> np.ndarray:
    """Return the surprisals' gain in log-likelihood per row, by cross-validation.

    Each fold is scored by the weights and the variance that the other folds give.
    """
    others = moments.sum(axis=1, keepdims=True) - moments
    columns = moments.shape[-1] - 1
    rows = moments[..., 0, 0]

    def log_likelihood(used: int) -> np.ndarray:
        weights = _fit(others, used)
        variance = _squared_error(others, weights) / others[..., 0, 0]
        held_out_error = _squared_error(moments, weights)
        deviance = rows * np.log(2 * np.pi * variance) + held_out_error / variance
        return -deviance.sum(axis=1) / 2

    gain = log_likelihood(columns) - log_likelihood(columns - surprisals)
    return gain / rows.sum(axis=1)


def _fit(moments: np.ndarray, used: int) -> np.ndarray:
    """Fit the measure to the first `used` columns by least squares.

    Return the weights over all of the columns that give the residual.
    """
    rows = moments[..., :1, :1]
    ridge = _RIDGE * np.maximum(rows, 1) * np.eye(used)
    among_predictors = moments[..., :used, :used] + ridge
    with_measure = moments[..., :used, -1:]
    coefficients = np.linalg.solve(among_predictors, with_measure)[..., 0]
    weights = np.zeros(moments.shape[:-1])
    weights[..., :used] = -coefficients
    weights[..., -1] = 1
    return weights


def _squared_error(moments: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...ij,...j->...", weights, moments, weights)
