"""Least squares of a measure on controls and surprisal, from each cluster's cross products.

A moment matrix is Z'Z, where Z's columns are 1, the controls, the surprisals and the measure, all
standardised. Leaving out a cluster or a fold is then one subtraction. Any array may have leading
axes, over which a simulation fits many tables at once.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

FOLDS = 10
# For each row. The columns are standardised, so it only settles those that are collinear.
_RIDGE = 1e-11
# The share of a term that the ridge may decide, before the data are said not to determine it.
_UNDETERMINED = 1e-4
# As in R's lm: a column is redundant if the earlier ones leave less than this share of its norm.
_REDUNDANT = 1e-7
_MOST_BINS = 10
_FEWEST_WORDS_A_BIN = 10
# With fewer, a bin's interval misses too often where conditions share their words.
_FEWEST_CLUSTERS_FOR_BINS = 20


class Regression:
    """The regressions of one measure, with and without surprisal.

    `controls` and `surprisals` are shaped (words, terms), with the word's own surprisal first.
    `clusters` has each word's cluster. Results by cluster are in the order of those numbers.
    """

    def __init__(
        self, controls: np.ndarray, surprisals: np.ndarray, values: np.ndarray, clusters: np.ndarray
    ) -> None:
        columns = np.concatenate([controls, surprisals, values[..., None]], axis=-1)
        columns = columns[..., np.argsort(clusters, kind="stable"), :]
        self._means = columns.mean(axis=-2)
        self._spreads = _spreads(columns)
        scaled = (columns - self._means[..., None, :]) / self._spreads[..., None, :]
        self._rows = np.concatenate([np.ones_like(scaled[..., :1]), scaled], axis=-1)
        self._first_surprisal = 1 + controls.shape[-1]
        self._measure = columns.shape[-1]
        self._bits = columns[..., controls.shape[-1]]

        _, self._first_words = np.unique(np.sort(clusters), return_index=True)
        moments = []
        for start, stop in pairwise([*self._first_words, len(clusters)]):
            own = self._rows[..., start:stop, :]
            moments.append(own.swapaxes(-1, -2) @ own)
        self._by_cluster = np.stack(moments, axis=-3)
        self._total = self._by_cluster.sum(axis=-3, keepdims=True)

    @cached_property
    def _leaving_out(self) -> np.ndarray:
        """The moments of all the words, and then without each cluster."""
        return np.concatenate([self._total, self._total - self._by_cluster], axis=-3)

    def coefficients(self) -> np.ndarray:
        """Return the intercept, each term's slope, and last the sum of the surprisals' slopes.

        They are in the columns' own units. The last axis has the estimate from all the words, and
        then without each cluster. An estimate that the words do not determine is NaN.
        """
        moments = self._leaving_out
        inverse = np.linalg.inv(_among_predictors(moments, self._measure))
        contrasts = self._contrasts()[..., None, :, :]
        weights = contrasts @ inverse
        estimates = (weights @ moments[..., :-1, -1:])[..., 0]
        estimates[..., 0] += self._means[..., -1:]

        # The inverse is 1 / ridge along any direction in which the predictors do not vary.
        from_ridge = _RIDGE * moments[..., :1, 0] * (weights * contrasts).sum(axis=-1)
        estimates[from_ridge > _UNDETERMINED * (contrasts**2).sum(axis=-1)] = np.nan
        return estimates.swapaxes(-1, -2)

    def _contrasts(self) -> np.ndarray:
        """Return the matrix that turns standardised coefficients into those of `coefficients`."""
        terms = self._measure - 1
        units = self._spreads[..., -1:] / self._spreads[..., :-1]
        slopes = units[..., None] * np.eye(terms, 1 + terms, k=1)
        intercept = -(self._means[..., None, :-1] @ slopes)
        intercept[..., 0, 0] = self._spreads[..., -1]
        total = slopes[..., self._first_surprisal - 1 :, :].sum(axis=-2, keepdims=True)
        return np.concatenate([intercept, slopes, total], axis=-2)

    def fisher_z(self) -> np.ndarray:
        """Return z for surprisal's correlation with the measure, and then without each cluster."""
        moments = self._leaving_out
        words = moments[..., 0, 0]

        def covariance(first: int, second: int) -> np.ndarray:
            sums = moments[..., 0, first] * moments[..., 0, second]
            return moments[..., first, second] - sums / words

        own = self._first_surprisal
        variances = covariance(own, own) * covariance(-1, -1)
        with np.errstate(all="ignore"):
            correlation = covariance(own, -1) / np.sqrt(variances)
            z = np.arctanh(correlation.clip(-1, 1))
        return np.where(variances > _RIDGE * words**2, z, np.nan)

    def fitted_gains(self) -> np.ndarray:
        """Return each cluster's gain in log-likelihood from surprisal, under the fits to all."""
        return self._gains(self._total, np.zeros(self._by_cluster.shape[-3], int))

    def held_out_gains(self, folds: np.ndarray) -> np.ndarray:
        """Return each cluster's gain under the fits to the other folds, given each one's fold."""
        in_fold = [self._by_cluster[..., folds == fold, :, :].sum(axis=-3) for fold in range(FOLDS)]
        return self._gains(self._total - np.stack(in_fold, axis=-3), folds)

    def _gains(self, training: np.ndarray, fit_of_cluster: np.ndarray) -> np.ndarray:
        words = self._by_cluster[..., 0, 0]
        training_words = training[..., 0, 0]

        def log_likelihood(predictors: int) -> np.ndarray:
            weights = _residual_weights(training, predictors)
            variance = _squared_error(training, weights) / training_words.clip(1)
            variance = np.where(training_words > predictors, variance.clip(_RIDGE), np.nan)
            variance = variance[..., fit_of_cluster]
            error = _squared_error(self._by_cluster, weights[..., fit_of_cluster, :])
            return -(words * np.log(2 * np.pi * variance) + error / variance) / 2

        return log_likelihood(self._measure) - log_likelihood(self._first_surprisal)

    def residual_bins(self) -> tuple[np.ndarray, np.ndarray]:
        """Put the words into bins of equal size by surprisal, and average what the controls leave.

        Return each bin's mean surprisal, and its mean residual with and without each cluster.
        """
        weights = _residual_weights(self._total, self._first_surprisal)
        residuals = (self._rows * weights).sum(axis=-1) * self._spreads[..., -1:]
        words = residuals.shape[-1]
        bins = int(np.clip(words // _FEWEST_WORDS_A_BIN, 1, _MOST_BINS))
        ranks = self._bits.argsort(axis=-1, kind="stable").argsort(axis=-1)
        is_in_bin = (ranks * bins // words)[..., None, :] == np.arange(bins)[:, None]

        def sums(by_word: np.ndarray) -> np.ndarray:
            by_cluster = np.add.reduceat(is_in_bin * by_word[..., None, :], self._first_words, -1)
            total = by_cluster.sum(axis=-1, keepdims=True)
            return np.concatenate([total, total - by_cluster], axis=-1)

        counts = sums(np.ones(words))
        means = sums(residuals) / np.where(counts > 0, counts, np.nan)
        if len(self._first_words) < _FEWEST_CLUSTERS_FOR_BINS:
            means[..., 1:] = np.nan
        return sums(self._bits)[..., 0] / counts[..., 0], means


def independent_columns(columns: np.ndarray) -> list[int]:
    """Return the columns that are neither constant nor a linear function of earlier ones."""
    words = len(columns)
    basis = np.full((words, 1), 1 / np.sqrt(words))
    scaled = (columns - columns.mean(axis=0)) / _spreads(columns)
    kept = []
    for number, column in enumerate(scaled.T):
        rest = column - basis @ (basis.T @ column)
        norm = np.linalg.norm(rest)
        if norm > _REDUNDANT * np.sqrt(words):
            kept.append(number)
            basis = np.column_stack([basis, rest / norm])
    return kept


def _spreads(columns: np.ndarray) -> np.ndarray:
    """Return standard deviations. A constant column gets its size, so rounding is not magnified."""
    spreads = columns.std(axis=-2)
    sizes = np.abs(columns).max(axis=-2)
    return np.where(spreads > 1e-9 * sizes, spreads, sizes.clip(1))


def _among_predictors(moments: np.ndarray, predictors: int) -> np.ndarray:
    words = moments[..., :1, :1].clip(1)
    return moments[..., :predictors, :predictors] + _RIDGE * words * np.eye(predictors)


def _residual_weights(moments: np.ndarray, predictors: int) -> np.ndarray:
    """Fit the measure to the first so many columns. The result times a row of Z is its residual."""
    with_measure = moments[..., :predictors, -1:]
    coefficients = np.linalg.solve(_among_predictors(moments, predictors), with_measure)
    weights = np.zeros(moments.shape[:-1])
    weights[..., :predictors] = -coefficients[..., 0]
    weights[..., -1] = 1
    return weights


def _squared_error(moments: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...ij,...j->...", weights, moments, weights)
