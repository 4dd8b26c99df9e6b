"""The back-off table: what an ARPA file holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel

NEVER = -99 * np.log(10)  # ARPA's way of writing log 0


@dataclass(frozen=True, eq=False)
class BackoffTable:
    """p(w | h) is `log_prob` of the node h w if there is one, or else `backoff` of h plus p(w | shorter h).

    Both arrays hold natural logs, as float32.
    """

    trie: Trie
    log_prob: np.ndarray
    backoff: np.ndarray

    @classmethod
    def from_probabilities(
        cls, trie: Trie, probability: np.ndarray, backoff: np.ndarray
    ) -> "BackoffTable":
        with np.errstate(divide="ignore"):
            log_prob, log_backoff = (
                np.log(values).astype(np.float32) for values in (probability, backoff)
            )
        log_prob[0], log_prob[trie.words + 2] = 0, NEVER
        return cls(trie, log_prob, log_backoff)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "BackoffTable":
        return cls(
            Trie(*(arrays[name] for name in Trie._fields)), arrays["log_prob"], arrays["backoff"]
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.trie._asdict(), "log_prob": self.log_prob, "backoff": self.backoff}

    @cached_property
    def child_starts(self) -> np.ndarray:
        """Below the top order, the children of node i are those from child_starts[i] up to child_starts[i + 1]."""
        return _child_starts(self.trie.parent, self.trie.level(self.trie.order).start)

    def gain(self, nodes: np.ndarray | slice) -> np.ndarray:
        """What each of these n-grams' own entry adds to the log-probability that backing off would have given.

        So log p(w | h) is a plain sum: the gains of the n-grams that end at w, and the back-off weights of
        those that end just before it.
        """
        context, shorter = self.trie.parent[nodes], self.trie.suffix[nodes]
        gain = (
            self.log_prob[nodes].astype(np.float64) - self.backoff[context] - self.log_prob[shorter]
        )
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
