"""What words are controlled for, where a table has no such column: their length, for one."""

from collections.abc import Mapping, Sequence

import regex

#: The names that stand for these controls.
COMPUTED = ("length", "position", "frequency", "punctuation")
#: How many earlier words may add their own scores and controls.
MAX_SPILLOVER = 10

_PUNCTUATED = regex.compile(r"^\p{P}|\p{P}$")


def control(
    name: str, words: Sequence[str], position: int, frequencies: Mapping[str, float]
) -> float:
    """Return one control for a word or a region, whose first word is at `position`."""
    if name == "length":
        return len(" ".join(words))
    if name == "frequency":
        return sum(frequencies[word] for word in words)
    if name == "punctuation":
        return int(any(map(_PUNCTUATED.search, words)))
    return position
