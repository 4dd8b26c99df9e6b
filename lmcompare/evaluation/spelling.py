"""What it costs to spell a word that is outside a model's vocabulary."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable

_ORDER = 4
_EDGE = " "  # no token holds one


class Speller:
    """A character n-gram model of a vocabulary, each word counted once, with Witten-Bell interpolation:

        p(c | h) = (count(h c) + types(h) p(c | shorter h)) / (count(h) + types(h))

    Below the empty history all of Unicode is equally likely, which is the floor for an unseen character.
    """

    def __init__(self, words: Iterable[str]) -> None:
        following: dict[str, Counter[str]] = defaultdict(Counter)
        for word in words:
            padded = _padded(word)
            for place in range(_ORDER - 1, len(padded)):
                for length in range(_ORDER):
                    following[padded[place - length : place]][padded[place]] += 1
        self._following = {
            history: (counts, counts.total()) for history, counts in following.items()
        }

    def log_prob(self, word: str) -> float:
        """Of its characters and its end, as a natural log."""
        padded, total = _padded(word), 0.0
        for place in range(_ORDER - 1, len(padded)):
            probability = 1 / (sys.maxunicode + 1)
            for length in range(_ORDER):
                if (found := self._following.get(padded[place - length : place])) is None:
                    break
                counts, seen = found
                probability = (counts[padded[place]] + len(counts) * probability) / (
                    seen + len(counts)
                )
            total += math.log(probability)
        return total


def _padded(word: str) -> str:
    return _EDGE * (_ORDER - 1) + word + _EDGE
