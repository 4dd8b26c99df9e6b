"""A model scores each word of an item, and tasks on items are plain functions of those scores."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmcompare.text.encoded import offsets_of


class WordScores(NamedTuple):
    """These are one item's scores, with a value for each of its words."""

    #: Natural logs, and NaN for a word that gets no score.
    log_probs: np.ndarray
    unknown: np.ndarray
    #: The log-probability of its sentence ends, for a model that predicts them.
    ends: float = 0.0

    @property
    def total(self) -> float:
        return float(np.nansum(self.log_probs) + self.ends)


def as_arrays(by_item: Sequence[WordScores]) -> dict[str, np.ndarray]:
    """Return the scores of many items in the form that is stored."""
    return {
        "log_probs": np.concatenate([scores.log_probs for scores in by_item]),
        "unknown": np.concatenate([scores.unknown for scores in by_item]),
        "ends": np.array([scores.ends for scores in by_item]),
        "offsets": offsets_of([len(scores.log_probs) for scores in by_item]),
    }


def from_arrays(arrays: Mapping[str, np.ndarray]) -> list[WordScores]:
    """Return each item's scores, from the form that is stored."""
    by_item = []
    for item, (start, stop) in enumerate(pairwise(arrays["offsets"].tolist())):
        log_probs = arrays["log_probs"][start:stop]
        unknown = arrays["unknown"][start:stop]
        by_item.append(WordScores(log_probs, unknown, float(arrays["ends"][item])))
    return by_item
