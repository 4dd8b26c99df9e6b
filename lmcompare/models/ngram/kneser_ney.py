"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998), with the conventions of `lmplz`."""

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel

FALLBACK_DISCOUNTS = [0.5, 1.0, 1.5]


def estimate_discounts(counts: np.ndarray) -> list[float] | None:
    """D_j = j - (j + 1) Y n_{j+1} / n_j with Y = n_1 / (n_1 + 2 n_2); None if one is not in (0, j]."""
    n = np.bincount(np.minimum(counts, 5), minlength=6).tolist()
    if not all(n[1:4]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [j - (j + 1) * y * n[j + 1] / n[j] for j in (1, 2, 3)]
    return discounts if min(discounts) > 1e-9 else None


def kneser_ney(trie: Trie, raw_counts: np.ndarray) -> tuple[BackoffTable, list[list[float] | None]]:
    """The table, and each order's discounts: None where the fallback ones were used."""
    # Below the top order, an n-gram counts the different words that precede it. Only those that begin
    # with <s> have none, and they keep their raw counts, as does the top order.
    preceded = np.bincount(trie.suffix[trie.starts[2] :], minlength=len(raw_counts))
    counts = np.where(preceded > 0, preceded, raw_counts)
    probability, backoff = np.empty(len(counts)), np.ones(len(counts))
    probability[0] = 1 / (trie.words + 1)  # unigrams are interpolated with the uniform distribution
    discounts = [estimate_discounts(counts[trie.level(order)]) for order in range(1, trie.order + 1)]
    for order, found in enumerate(discounts, 1):
        level = trie.level(order)
        by_count = np.array([0, *(found or FALLBACK_DISCOUNTS)])
        _interpolate(trie.parent, trie.suffix, counts, by_count, level.start, level.stop, probability, backoff)
    backoff[0] = 1
    return BackoffTable.from_probabilities(trie, probability, backoff), discounts


@kernel
def _interpolate(
    parent: np.ndarray,
    suffix: np.ndarray,
    counts: np.ndarray,
    discounts: np.ndarray,
    first: int,
    stop: int,
    probability: np.ndarray,
    backoff: np.ndarray,
) -> None:
    """p(w | h) = (c(h w) - D(c(h w))) / c(h) + gamma(h) p(w | shorter h), where gamma(h) = sum of D / c(h)."""
    while first < stop:
        last, total, freed = first, 0.0, 0.0
        while last < stop and parent[last] == parent[first]:
            total += counts[last]
            freed += discounts[min(counts[last], 3)]
            last += 1
        backoff[parent[first]] = freed / total
        for node in range(first, last):
            kept = counts[node] - discounts[min(counts[node], 3)]
            probability[node] = (kept + freed * probability[suffix[node]]) / total
        first = last
