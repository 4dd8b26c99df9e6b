"""The price of spelling a word that is outside a model's vocabulary."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable

_ORDER = 4
_EDGE = " "  # no token holds one


class Speller:
    """A character n-gram model of a vocabulary, with each word counted once.

    It uses Witten-Bell interpolation:

        p(c | h) = (count(h c) + types(h) p(c | shorter h)) / (count(h) + types(h))

    Below the empty history all of Unicode is equally likely, which is the floor for an unseen
    character.
    """

    def __init__(self, words: Iterable[str]) -> None:
        ngrams = Counter(ngram for word in words for ngram in _ngrams(word))
        following: dict[str, Counter[str]] = defaultdict(Counter)
        for ngram, count in ngrams.items():
            for start in range(_ORDER):
                following[ngram[start:-1]][ngram[-1]] += count
        self._following = dict(following)
        self._times_seen = {history: counts.total() for history, counts in following.items()}

    def log_prob(self, word: str) -> float:
        """Return the natural log of the probability of a word's characters and its end."""
        total = 0.0
        for ngram in _ngrams(word):
            character = ngram[-1]
            probability = 1 / (sys.maxunicode + 1)
            for start in reversed(range(_ORDER)):
                history = ngram[start:-1]
                counts = self._following.get(history)
                if counts is None:
                    break
                types = len(counts)
                seen = self._times_seen[history]
                probability = (counts[character] + types * probability) / (seen + types)
            total += math.log(probability)
        return total


def _ngrams(word: str) -> list[str]:
    """Return the n-gram that ends at each character of a word, and at its end."""
    padded = _EDGE * (_ORDER - 1) + word + _EDGE
    return [padded[start : start + _ORDER] for start in range(len(word) + 1)]
