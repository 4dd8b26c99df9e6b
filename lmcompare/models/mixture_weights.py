"""Fitting the weights of a log-linear mixture."""

from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

FLOOR = -50.0  # a member's log-probabilities are cut off here, so that no member can veto a word
_SLOTS_AT_ONCE = 32


def fit_weights(examples: list[tuple[np.ndarray, np.ndarray]], members: int) -> np.ndarray:
    """Maximum likelihood, which is convex, by Newton's method. Each example is (features, true words).

    A unit Gaussian prior around equal shares keeps the weights finite on tiny development sets.
    """
    size = len(examples[0][0])
    prior = np.append(np.full(members, 1 / members), np.zeros(size - members))

    @lru_cache(maxsize=1)
    def expansion(weights: tuple[float, ...]) -> tuple[float, np.ndarray, np.ndarray]:
        gradient = np.array(weights) - prior
        loss, hessian = 0.5 * gradient @ gradient, np.eye(size)
        for all_features, all_words in examples:
            for start in range(0, len(all_words), _SLOTS_AT_ONCE):
                words = all_words[start : start + _SLOTS_AT_ONCE]
                features, slots = all_features[:, start : start + len(words)], np.arange(len(words))
                # Measured from the true word's, so that float32 keeps the small variances.
                features = features - features[:, slots, words][:, :, None]
                log_probs = log_softmax(
                    np.tensordot(np.array(weights, np.float32), features, 1), axis=1
                )
                weighted = features * np.exp(np.maximum(log_probs, FLOOR))
                means = weighted.sum(axis=2).astype(float)
                loss -= log_probs[slots, words].sum(dtype=float)
                gradient += means.sum(axis=1)
                hessian += (
                    weighted.reshape(size, -1) @ features.reshape(size, -1).T - means @ means.T
                )
        return loss, gradient, hessian

    return minimize(
        lambda w: expansion(tuple(w))[:2],
        prior,
        jac=True,
        hess=lambda w: expansion(tuple(w))[2],
        method="trust-exact",
        options={"gtol": 1e-4 * sum(len(words) for _, words in examples), "maxiter": 30},
    ).x
