"""Katz back-off with Good-Turing discounts, following SRILM's defaults."""

import numpy as np

from lmcompare.models.ngram.table import NEVER, BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.models.unseen import unseen_count

_LARGEST_DISCOUNTED = 7
_NO_MASS = 3e-6  # SRILM's threshold for a probability that counts as zero


def discount_factors(counts: np.ndarray) -> np.ndarray:
    """Return factors for the counts 0 to 8. The last serves all larger counts.

    d_r = (r* / r - A) / (1 - A), where r* = (r + 1) n_{r+1} / n_r and A = (k + 1) n_{k+1} / n_1.
    """
    k = _LARGEST_DISCOUNTED
    n = np.bincount(np.minimum(counts, k + 2), minlength=k + 3).tolist()
    factors = np.ones(k + 2)
    while k > 0 and n[k + 1] == 0:
        k -= 1
    if n[1] == 0:
        return factors
    a = (k + 1) * n[k + 1] / n[1]
    if a == 1:
        return factors
    for r in range(1, k + 1):
        if n[r]:
            ratio = (r + 1) * n[r + 1] / (r * n[r])
            factor = (ratio - a) / (1 - a)
            if _NO_MASS < factor <= 1 and ratio <= 1:
                factors[r] = factor
    return factors


def good_turing(trie: Trie, counts: np.ndarray, min_count: int) -> tuple[BackoffTable, list[int]]:
    """Return the table, and the orders above 1 that could not be discounted.

    From order 3, n-grams seen fewer than `min_count` times are dropped, but they still count in
    their context's total.
    """
    probability = np.ones(len(counts))
    backoff = np.ones(len(counts))
    kept = counts >= min_count
    first_droppable = trie.starts[min(3, trie.order + 1)]
    kept[:first_droppable] = True
    words = slice(1, trie.words + 2)
    probability[words] = _unigram_probabilities(counts[words])

    undiscounted = []
    for order in range(2, trie.order + 1):
        level = trie.level(order)
        factors = discount_factors(counts[level])
        if (factors == 1).all():
            undiscounted.append(order)
        largest = len(factors) - 1
        discounted = counts[level] * factors[np.minimum(counts[level], largest)] * kept[level]

        total = trie.sum_by_context(order, counts[level])
        used = trie.sum_by_context(order, discounted)
        followers = trie.sum_by_context(order, kept[level])
        # A context that every word follows has nothing to back off to. Any other must leave mass.
        complete = followers == trie.words + 1
        leaves_no_mass = total - used <= _NO_MASS * total
        total = np.where(complete, used, total + leaves_no_mass)
        probability[level] = discounted / total[trie.context_of(order)]

        shorter = trie.sum_by_context(order, probability[trie.suffix[level]] * kept[level])
        backs_off = (followers > 0) & ~complete
        contexts = trie.level(order - 1)
        np.divide(1 - used / total, 1 - shorter, out=backoff[contexts], where=backs_off)

    with np.errstate(divide="ignore"):
        log_prob = np.log(probability[kept]).astype(np.float32)
        log_backoff = np.log(backoff[kept]).astype(np.float32)
    log_prob[trie.words + 2] = NEVER  # `<s>` is never predicted.
    return BackoffTable(trie.pruned(kept), log_prob, log_backoff), undiscounted


def _unigram_probabilities(counts: np.ndarray) -> np.ndarray:
    # With k = 1 the formula leaves unigrams as they are, so only unseen words take mass from them.
    credited = np.where(counts > 0, counts, unseen_count(counts))
    return credited / credited.sum()
