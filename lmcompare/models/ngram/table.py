"""The back-off table: what an ARPA file holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lmcompare.models.ngram.trie import Trie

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
    def from_probabilities(cls, trie: Trie, probability: np.ndarray, backoff: np.ndarray) -> "BackoffTable":
        with np.errstate(divide="ignore"):
            log_prob, log_backoff = (np.log(values).astype(np.float32) for values in (probability, backoff))
        log_prob[0], log_prob[trie.words + 2] = 0, NEVER
        return cls(trie, log_prob, log_backoff)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "BackoffTable":
        return cls(Trie(*(arrays[name] for name in Trie._fields)), arrays["log_prob"], arrays["backoff"])

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.trie._asdict(), "log_prob": self.log_prob, "backoff": self.backoff}

    @cached_property
    def child_starts(self) -> np.ndarray:
        """The children of node i are the nodes from child_starts[i] up to child_starts[i + 1]."""
        children = np.bincount(self.trie.parent[1:], minlength=len(self.trie.parent))
        return np.cumsum(np.append(1, children), dtype=np.int32)

    @cached_property
    def gain(self) -> np.ndarray:
        """What each n-gram's own entry adds to the log-probability that backing off would have given.

        So log p(w | h) is a plain sum: the gains of the n-grams that end at w, and the back-off weights of
        those that end just before it.
        """
        gain = self.log_prob.astype(np.float64) - self.backoff[self.trie.parent] - self.log_prob[self.trie.suffix]
        return gain.astype(np.float32)

    def parameters(self) -> int:
        return len(self.log_prob) - 2 + int(np.count_nonzero(self.backoff))
