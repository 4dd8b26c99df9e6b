"""Katz back-off with Good-Turing discounts, following SRILM's defaults."""

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.models.unseen import unseen_count

_LARGEST_DISCOUNTED = 7
_NO_MASS = 3e-6  # SRILM's threshold for a probability that counts as zero


def discount_factors(counts: np.ndarray) -> np.ndarray:
    """Factors for the counts 0 to 8; the last serves all larger counts.

    d_r = (r* / r - A) / (1 - A), where r* = (r + 1) n_{r+1} / n_r and A = (k + 1) n_{k+1} / n_1.
    """
    k = _LARGEST_DISCOUNTED
    n = np.bincount(np.minimum(counts, k + 2), minlength=k + 3).tolist()
    factors = np.ones(k + 2)
    while k > 0 and n[k + 1] == 0:
        k -= 1
    if n[1] == 0 or (a := (k + 1) * n[k + 1] / n[1]) == 1:
        return factors
    for r in range(1, k + 1):
        if n[r]:
            ratio = (r + 1) * n[r + 1] / (r * n[r])
            factor = (ratio - a) / (1 - a)
            factors[r] = factor if _NO_MASS < factor <= 1 and ratio <= 1 else 1
    return factors


def good_turing(trie: Trie, counts: np.ndarray, min_count: int) -> tuple[BackoffTable, list[int]]:
    """The table, and the orders above 1 that could not be discounted.

    From order 3, n-grams seen fewer than `min_count` times are dropped but count in their context's total.
    """
    probability, backoff = np.ones(len(counts)), np.ones(len(counts))
    kept = counts >= min_count
    kept[: trie.starts[min(3, trie.order + 1)]] = True
    # With k = 1 the formula leaves unigrams as they are, so only unseen words take mass from them.
    words = slice(1, trie.words + 2)
    credited = np.where(counts[words] > 0, counts[words], unseen_count(counts[words]))
    probability[words] = credited / credited.sum()
    undiscounted = []
    for order in range(2, trie.order + 1):
        level, context = trie.level(order), trie.context_of(order)
        factors = discount_factors(counts[level])
        if (factors == 1).all():
            undiscounted.append(order)
        discounted = (
            counts[level] * factors[np.minimum(counts[level], len(factors) - 1)] * kept[level]
        )
        total, used = (
            trie.sum_by_context(order, counts[level]),
            trie.sum_by_context(order, discounted),
        )
        followers = trie.sum_by_context(order, kept[level])
        # A context followed by every word has nothing to back off to; any other must leave some mass.
        complete = followers == trie.words + 1
        total = np.where(complete, used, total + (total - used <= _NO_MASS * total))
        probability[level] = discounted / total[context]
        shorter = trie.sum_by_context(order, probability[trie.suffix[level]] * kept[level])
        backs_off = (followers > 0) & ~complete
        np.divide(
            1 - used / total, 1 - shorter, out=backoff[trie.level(order - 1)], where=backs_off
        )
    new_id = (np.cumsum(kept) - 1).astype(np.int32)
    starts = np.append(0, new_id[trie.starts[1:] - 1] + 1).astype(np.int64)
    pruned = Trie(new_id[trie.parent[kept]], new_id[trie.suffix[kept]], trie.word[kept], starts)
    return BackoffTable.from_probabilities(pruned, probability[kept], backoff[kept]), undiscounted
