"""The back-off table, which is what an ARPA file holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel

NEVER = -99 * np.log(10)  # ARPA's way of writing log 0


@dataclass(frozen=True, eq=False)
class BackoffTable:
    """Two natural logs for each node of a trie, as float32.

    log p(w | h) is `log_prob` of the node h w if there is one. Otherwise it is `backoff` of h plus
    log p(w | shorter h).
    """

    trie: Trie
    log_prob: np.ndarray
    backoff: np.ndarray

    @cached_property
    def child_starts(self) -> np.ndarray:
        """Below the top order, node i's children run from child_starts[i] up to the next start."""
        contexts = self.trie.level(self.trie.order).start
        return _child_starts(self.trie.parent, contexts)

    def gain(self, nodes: np.ndarray | slice) -> np.ndarray:
        """Return what each n-gram's own entry adds to the log-probability that backing off gives.

        So log p(w | h) is a plain sum: the gains of the n-grams that end at w, and the back-off
        weights of those that end just before it.
        """
        context = self.trie.parent[nodes]
        shorter = self.trie.suffix[nodes]
        gain = self.log_prob[nodes].astype(np.float64)
        gain -= self.backoff[context]
        gain -= self.log_prob[shorter]
        return gain.astype(np.float32)

    def parameters(self) -> int:
        return len(self.log_prob) - 2 + int(np.count_nonzero(self.backoff))


@kernel
def _child_starts(parent: np.ndarray, contexts: int) -> np.ndarray:
    starts = np.zeros(contexts + 1, np.int32)
    starts[0] = 1
    for node in range(1, len(parent)):
        starts[parent[node] + 1] += 1
    for context in range(contexts):
        starts[context + 1] += starts[context]
    return starts
