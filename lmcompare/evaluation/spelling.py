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
        following: dict[str, Counter[str]] = defaultdict(Counter)
        for word in words:
            padded = _padded(word)
            for place in range(_ORDER - 1, len(padded)):
                character = padded[place]
                for length in range(_ORDER):
                    history = padded[place - length : place]
                    following[history][character] += 1
        self._following = dict(following)
        self._times_seen = {history: counts.total() for history, counts in following.items()}

    def log_prob(self, word: str) -> float:
        """Return the natural log of the probability of a word's characters and its end."""
        padded = _padded(word)
        total = 0.0
        for place in range(_ORDER - 1, len(padded)):
            character = padded[place]
            probability = 1 / (sys.maxunicode + 1)
            for length in range(_ORDER):
                history = padded[place - length : place]
                counts = self._following.get(history)
                if counts is None:
                    break
                types = len(counts)
                seen = self._times_seen[history]
                probability = (counts[character] + types * probability) / (seen + types)
            total += math.log(probability)
        return total


def _padded(word: str) -> str:
    return _EDGE * (_ORDER - 1) + word + _EDGE
