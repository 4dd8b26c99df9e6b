"""This module finds what a back-off table's probabilities sum to, after every context."""

import numpy as np

from lmcompare.models.ngram.table import BackoffTable

_ROUNDING = 2e-4  # of a file with four decimals, which a large back-off weight magnifies


def largest_sum(table: BackoffTable, left_out: int | None) -> float:
    """Return the largest sum of the probabilities that follow any context.

    The sum is over every word but `<s>` and `left_out`. With h' for h less its first word,
    sum(h) = Σ p(w | h) + backoff(h) (sum(h') - Σ p(w | h')), where Σ is over the entries h w.
    """
    trie = table.trie
    end = trie.words
    probability = np.exp(table.log_prob.astype(float))
    probability[trie.word == end + 1] = 0
    probability[trie.word == left_out] = 0
    sums = np.zeros(trie.level(trie.order).start)
    sums[0] = probability[trie.level(1)].sum()
    largest = sums[0]
    for order in range(2, trie.order + 1):
        entries = trie.level(order)
        contexts = trie.level(order - 1)
        own = trie.sum_by_context(order, probability[entries])
        shorter = trie.sum_by_context(order, probability[trie.suffix[entries]])
        weight = np.exp(table.backoff[contexts].astype(float))
        unlisted = np.maximum(sums[trie.suffix[contexts]] - shorter, 0)
        sums[contexts] = own + weight * unlisted
        can_go_on = trie.word[contexts] != end
        least_possible = sums[contexts] - _ROUNDING * weight
        largest = max(largest, least_possible[can_go_on].max(initial=0))
    return float(largest)
