"""A text with each word shaded by its surprisal, in a line for each model."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.text.items import NO_SPACE

#: One scale for every page, so that the same shade always means the same.
DARKEST_BITS = 20
KEY = (
    f"A word is darker the more it surprises the model, up to {DARKEST_BITS} bits. Its surprisal "
    "stands beneath it."
)
TWO_SIDED = "A model that sees both sides gives slot surprisal."
_WORD_AND_GAP = re.compile(r"(\S+)(\s*)")


class ShadedWord(NamedTuple):
    text: str
    #: A space, or nothing where the next word was joined to it.
    gap: str
    bits: float  # NaN if it has no score

    @property
    def darkness(self) -> float:
        return round(float(np.clip(np.nan_to_num(self.bits) / DARKEST_BITS, 0, 1)), 2)

    def printed(self, form: str, absent: str) -> str:
        return absent if math.isnan(self.bits) else form.format(self.bits)


class Shaded(NamedTuple):
    heading: str
    #: By the model's name.
    lines: Mapping[str, Sequence[ShadedWord]]


def shaded(heading: str, text: str, log_probs: Mapping[str, np.ndarray]) -> Shaded:
    """Shade a text's words by each model's natural log-probabilities for them."""
    words = [(word, "" if gap == NO_SPACE else gap) for word, gap in _WORD_AND_GAP.findall(text)]
    lines = {}
    for model, values in log_probs.items():
        in_bits = (0.0 - values / math.log(2)).tolist()
        lines[model] = [ShadedWord(*word, bits) for word, bits in zip(words, in_bits, strict=True)]
    return Shaded(heading, lines)
