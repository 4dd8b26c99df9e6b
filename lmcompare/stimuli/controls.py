"""What words are controlled for, where a table has no such column: their length, for one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import regex

from lmcompare.stimuli.words import Words

#: The names that stand for these controls.
COMPUTED = ("length", "position", "frequency", "punctuation")
#: How many earlier words may add their own scores and controls.
MAX_SPILLOVER = 10

_PUNCTUATED = regex.compile(r"^\p{P}|\p{P}$")


def computed_controls(words: Words, frequencies: Mapping[str, float]) -> pd.DataFrame:
    """Return the controls of each cell. `frequencies` may be empty, if they are not wanted."""
    frame = words.frame
    is_punctuated = [bool(_PUNCTUATED.search(word)) for word in frame.word]
    controls = {
        "length": [len(text) for text in words.texts],
        "position": frame.position.to_numpy()[words.first_words],
        "frequency": words.sums(frame.word.map(frequencies)),
        "punctuation": np.minimum(words.sums(np.array(is_punctuated)), 1),
    }
    return pd.DataFrame(controls, dtype=float).where(words.cells.has_score)
