"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998).

It follows the conventions of `lmplz`.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from lmcompare.models.ngram.table import NEVER, BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.threads import for_each

FALLBACK_DISCOUNTS = [0.5, 1.0, 1.5]
_NODES_AT_ONCE = 2**18


def estimate_discounts(counts: np.ndarray) -> list[float] | None:
    """Return the three discounts, or None if any D_j is not in (0, j].

    D_j = j - (j + 1) Y n_{j+1} / n_j, where Y = n_1 / (n_1 + 2 n_2).
    """
    n = {j: int(np.count_nonzero(counts == j)) for j in (1, 2, 3, 4)}
    if not (n[1] and n[2] and n[3]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [j - (j + 1) * y * n[j + 1] / n[j] for j in (1, 2, 3)]
    return discounts if min(discounts) > 1e-9 else None


def kneser_ney(trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, list[list[float] | None]]:
    """Return the table, and each order's discounts, with None where the fallback ones were used.

    `counts` is used up: each log-probability is written over the count that it came from.
    """
    _count_continuations(trie, counts)
    orders = range(1, trie.order + 1)
    discounts = [estimate_discounts(counts[trie.level(order)]) for order in orders]
    log_prob = counts.view(np.float32)
    backoff = np.zeros(len(counts), np.float32)
    # Unigrams are interpolated with the uniform distribution.
    shorter = np.array([1 / (trie.words + 1)])
    for order, found in enumerate(discounts, 1):
        level = trie.level(order)
        used = found or FALLBACK_DISCOUNTS
        by_count = np.array([0, *used])
        needed_later = level.stop - level.start if order < trie.order else 0
        probability = np.empty(needed_later)
        interpolate = partial(
            _interpolate, trie, order, counts, by_count, shorter, probability, log_prob, backoff
        )
        for_each(interpolate, _whole_contexts(trie, order))
        shorter = probability
    log_prob[0] = 0
    backoff[0] = 0
    log_prob[trie.words + 2] = NEVER  # `<s>` is never predicted.
    return BackoffTable(trie, log_prob, backoff), discounts


def _count_continuations(trie: Trie, counts: np.ndarray) -> None:
    """Below the top order, replace an n-gram's count by how many different words precede it.

    Those that begin with `<s>` have none, and keep their raw counts. They come last in their order.
    """
    first_with_marker = np.int32(trie.words + 2)
    for order in range(1, trie.order):
        counts[trie.starts[order] : first_with_marker] = 0
        first_with_marker = np.int32(trie.parent.searchsorted(first_with_marker))
    np.add.at(counts, trie.suffix[trie.starts[2] :], np.int32(1))


def _whole_contexts(trie: Trie, order: int) -> list[tuple[int, int]]:
    """Cut an order's nodes into runs that do not divide any context's followers."""
    level = trie.level(order)
    parents = trie.parent[level]
    cuts = level.start + parents.searchsorted(parents[::_NODES_AT_ONCE])
    return list(pairwise([*cuts.tolist(), level.stop]))


@kernel
def _interpolate(
    trie: Trie,
    order: int,
    counts: np.ndarray,
    discounts: np.ndarray,
    shorter: np.ndarray,
    probability: np.ndarray,
    log_prob: np.ndarray,
    backoff: np.ndarray,
    run: tuple[int, int],
) -> None:
    """Compute a run's log-probabilities, and the back-off weights of its contexts.

    p(w | h) = (c(h w) - D(c(h w))) / c(h) + gamma(h) p(w | shorter h), where gamma(h) is the sum
    of D / c(h). `shorter` and `probability` hold the order below and this one in full precision.
    The top order needs no `probability`.
    """
    parent, suffix, _, starts = trie
    start, stop = run
    backed_off = np.empty(stop - start)
    for node in range(start, stop):  # a loop of its own, so that its waits for memory overlap
        backed_off[node - start] = shorter[suffix[node] - starts[order - 1]]
    first = start
    while first < stop:
        last = first
        total = 0.0
        freed = 0.0
        while last < stop and parent[last] == parent[first]:
            total += counts[last]
            freed += discounts[min(counts[last], 3)]
            last += 1
        backoff[parent[first]] = np.log(freed / total)
        for node in range(first, last):
            kept = counts[node] - discounts[min(counts[node], 3)]
            interpolated = (kept + freed * backed_off[node - start]) / total
            log_prob[node] = np.log(interpolated)
            if len(probability):
                probability[node - starts[order]] = interpolated
        first = last
