"""Asking a model for distributions, refusing bad ones, and ranking the true words."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.models.contract import Model
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.strips import (
    WIDTH,
    exp,
    load,
    load_tail,
    one_if_above,
    one_if_equal,
    smaller,
    splat,
    total,
)
from lmcompare.text.encoded import Text, Typed

SUM_TOLERANCE = 1e-4
# Two megabytes of float32 a batch, which repays Python's overhead and stays in the cache; but never only a few slots.
_BATCH_SCORES = 2**19
_MIN_BATCH_SLOTS = 192
_WORDS_SUMMED_WELL = 250_000  # in float32


class Ranked(NamedTuple):
    log_prob: np.ndarray  # of each true word
    above: np.ndarray  # how many candidates are likelier
    tied: np.ndarray  # how many are just as likely, itself included


def batch_slots(text: Text) -> int:
    return max(_MIN_BATCH_SLOTS, _BATCH_SCORES // len(text.vocabulary))


def handed_over(sentences: Text) -> Text:
    """A model gets a copy, which it may spoil, without labels, since case roles would give the hidden word away."""
    typed = Typed(*(array.copy() for array in sentences.typed)) if sentences.typed else None
    return replace(sentences, tokens=sentences.tokens.copy(), labels={}, typed=typed)


def require_shape(given: np.ndarray, wanted: tuple[int, ...], method: str, meaning: str) -> None:
    if given.shape != wanted:
        raise ModelError(f"{method} gave the shape {given.shape}, not {meaning} = {wanted}")


def ask(model: Model, sentences: Text) -> np.ndarray:
    log_probs = np.asarray(model.log_probs(handed_over(sentences)))
    require_shape(
        log_probs,
        (len(sentences.tokens), len(sentences.vocabulary)),
        "log_probs",
        "(slots, candidates)",
    )
    return log_probs


def masses_of(log_probs: np.ndarray) -> np.ndarray:
    """Each row's sum of probabilities. The cap keeps a wild score from overflowing."""
    return np.exp(np.minimum(log_probs, 80)).sum(axis=-1, dtype=float)


def rank_true_words(log_probs: np.ndarray, sentences: Text) -> Ranked:
    rows = np.asarray(log_probs, np.float32)
    mass, above, tied = _survey(
        rows if rows.strides[1] == 4 else np.ascontiguousarray(rows), sentences.tokens
    )
    # The quick sum is in float32, which drops the tail of a very large vocabulary.
    doubtful = (np.abs(mass - 1) > SUM_TOLERANCE) | (rows.shape[1] > _WORDS_SUMMED_WELL)
    mass[doubtful] = masses_of(rows[doubtful])
    true = log_probs[np.arange(len(rows)), sentences.tokens].astype(np.float64)
    bad = ~(np.abs(mass - 1) <= SUM_TOLERANCE) | (true == -np.inf)
    if bad.any():
        slot = int(bad.argmax())
        if np.isnan(mass[slot]):
            fault = "holds NaN"
        elif abs(mass[slot] - 1) > SUM_TOLERANCE:
            fault = f"sums to {mass[slot]:.6g}, not 1"
        else:
            fault = "gives the true word probability zero"
        raise ModelError(f"its distribution {fault}, in the slot {describe_slot(sentences, slot)}")
    return Ranked(true, above, tied)


def describe_slot(text: Text, slot: int) -> str:
    sentence, place = text.sentence_at(slot)
    words = sentence.words()
    return (
        '"'
        + " ".join(
            [*words[max(0, place - 4) : place], f"[{words[place]}]", *words[place + 1 : place + 5]]
        )
        + '"'
    )


@kernel
def _survey(
    log_probs: np.ndarray, true_words: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In one pass over each row: its sum (NaN if it holds one), and the counts for the true word's rank."""
    slots, words = log_probs.shape
    mass, above, tied = np.empty(slots), np.empty(slots, np.int32), np.empty(slots, np.int32)
    for slot in range(slots):
        true = splat(log_probs[slot, true_words[slot]])
        sums = higher = equal = numbers = splat(0)
        for column in range(0, words, WIDTH):
            if column + WIDTH <= words:
                strip = load(log_probs, slot, column)
            else:
                strip = load_tail(log_probs, slot, column, splat(-np.inf))
            sums = sums + exp(smaller(strip, splat(1)))
            higher = higher + one_if_above(strip, true)
            equal = equal + one_if_equal(strip, true)
            numbers = numbers + one_if_equal(strip, strip)
        mass[slot] = total(sums) if total(numbers) == -(-words // WIDTH) * WIDTH else np.nan
        above[slot], tied[slot] = total(higher), total(equal)
    return mass, above, tied
