"""This module fits the weights of a log-linear mixture."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

FLOOR = -50.0  # a member's log-probabilities are cut off here, so that no member can veto a word
_SLOTS_AT_ONCE = 32


class Example(NamedTuple):
    """An example holds the features of some slots, and the true token of each."""

    features: np.ndarray  # (members and caches, slots, candidates)
    tokens: np.ndarray


class _Expansion(NamedTuple):
    """An expansion holds the loss at some weights, and its first two derivatives there."""

    loss: float
    gradient: np.ndarray
    hessian: np.ndarray


def fit_weights(examples: list[Example], members: int) -> np.ndarray:
    """Maximise the likelihood, which is a convex problem, by Newton's method.

    A unit Gaussian prior around equal shares keeps the weights finite on tiny development sets.
    """
    caches = len(examples[0].features) - members
    prior = np.append(np.full(members, 1 / members), np.zeros(caches))

    # SciPy asks for the Hessian in a call of its own, but one pass gives everything.
    @lru_cache(maxsize=1)
    def expansion_at(weights: tuple[float, ...]) -> _Expansion:
        return _expand(np.array(weights), prior, examples)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        expansion = expansion_at(tuple(weights))
        return expansion.loss, expansion.gradient

    def hessian(weights: np.ndarray) -> np.ndarray:
        return expansion_at(tuple(weights)).hessian

    slots = sum(len(example.tokens) for example in examples)
    options = {"gtol": 1e-4 * slots, "maxiter": 30}
    best = minimize(
        loss_and_gradient, prior, jac=True, hess=hessian, method="trust-exact", options=options
    )
    return best.x


def _expand(weights: np.ndarray, prior: np.ndarray, examples: list[Example]) -> _Expansion:
    """Start from the prior's terms, and add those of each slot."""
    size = len(weights)
    gradient = weights - prior
    loss = 0.5 * gradient @ gradient
    hessian = np.eye(size)
    for features, tokens in _blocks(examples):
        slots = np.arange(len(tokens))
        # They are measured from the true token's, so that float32 keeps the small variances.
        features = features - features[:, slots, tokens][:, :, None]
        scores = np.tensordot(weights.astype(np.float32), features, 1)
        log_probs = log_softmax(scores, axis=1)
        weighted = features * np.exp(np.maximum(log_probs, FLOOR))
        means = weighted.sum(axis=2).astype(float)
        second_moments = weighted.reshape(size, -1) @ features.reshape(size, -1).T

        loss -= log_probs[slots, tokens].sum(dtype=float)
        gradient += means.sum(axis=1)
        hessian += second_moments - means @ means.T
    return _Expansion(loss, gradient, hessian)


def _blocks(examples: list[Example]) -> Iterator[Example]:
    """Yield the examples a few slots at a time."""
    for features, tokens in examples:
        for start in range(0, len(tokens), _SLOTS_AT_ONCE):
            block = slice(start, start + _SLOTS_AT_ONCE)
            yield Example(features[:, block], tokens[block])
