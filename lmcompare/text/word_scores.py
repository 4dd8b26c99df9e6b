"""The scores of an item's words, from which every task on items is computed."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmcompare.text.encoded import offsets_of

_DECIMALS = 6


class WordScores(NamedTuple):
    """One item's scores, with a value for each of its words."""

    #: Natural logs, and NaN for a word that gets no score.
    log_probs: np.ndarray
    unknown: np.ndarray
    #: For a model that predicts sentence ends, the log-probability of one after each word, or 0.
    ends: np.ndarray | None = None
    #: A hash of the model's tokens for each word. All unknown words hash alike. Where two items
    #: have the same hashes up to a word, a left-only model was asked the same up to there. Scores
    #: that an earlier release stored have none.
    tokens: np.ndarray | None = None

    @property
    def total(self) -> float:
        return float(np.nansum(self.log_probs) + _ends_of(self).sum())


class DocumentScores(NamedTuple):
    """One document's scores, with a value for each of its pieces, or else for each word."""

    #: The character at which each starts.
    starts: np.ndarray
    log_probs: np.ndarray
    #: The characters before this one have no score, as with no start token.
    scored_from: int = 0
    is_by_piece: bool = False
    #: How many pieces the tokeniser read as unknown, so that their spelling went unpaid.
    unknown_pieces: int = 0


def _ends_of(scores: WordScores) -> np.ndarray:
    return np.zeros(len(scores.log_probs)) if scores.ends is None else scores.ends


def in_bits(log_probs: np.ndarray | float) -> float | None:
    """Return the surprisal of these natural logs together, for a table. NaN becomes None."""
    bits = float(-np.sum(log_probs) / np.log(2))
    if math.isnan(bits):
        return None
    return round(bits, _DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0


def as_arrays(by_item: Sequence[WordScores]) -> dict[str, np.ndarray]:
    """Return the scores of many items in the form that is stored."""
    arrays = {
        "log_probs": np.concatenate([scores.log_probs for scores in by_item]),
        "unknown": np.concatenate([scores.unknown for scores in by_item]),
        "ends": np.concatenate([_ends_of(scores) for scores in by_item]),
        "offsets": offsets_of([len(scores.log_probs) for scores in by_item]),
    }
    hashes = [scores.tokens for scores in by_item if scores.tokens is not None]
    if len(hashes) == len(by_item):
        arrays["tokens"] = np.concatenate(hashes)
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> list[WordScores]:
    """Return each item's scores, from the form that is stored."""
    log_probs, unknown, ends = arrays["log_probs"], arrays["unknown"], arrays["ends"]
    hashes = arrays.get("tokens")
    by_item = []
    for start, stop in pairwise(arrays["offsets"].tolist()):
        own = slice(start, stop)
        tokens = None if hashes is None else hashes[own]
        by_item.append(WordScores(log_probs[own], unknown[own], ends[own], tokens))
    return by_item
