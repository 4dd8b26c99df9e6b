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

_LEAST_LOG_PROB = -1e4  # so that a probability of 0 adds 0 to an entropy
SUM_TOLERANCE = 1e-4
# Two megabytes of float32 a batch, which repays Python's overhead and stays in the cache.
_BATCH_SCORES = 2**19
_MIN_BATCH_SLOTS = 192  # however large the vocabulary is
_WORDS_SUMMED_WELL = 250_000  # in float32


class Ranked(NamedTuple):
    log_prob: np.ndarray  # of each true word
    above: np.ndarray  # how many candidates are likelier
    tied: np.ndarray  # how many are just as likely, itself included


def batch_slots(text: Text) -> int:
    return max(_MIN_BATCH_SLOTS, _BATCH_SCORES // len(text.vocabulary))


def handed_over(sentences: Text) -> Text:
    """Return a copy for a model, which may spoil it.

    The copy has no labels, since case roles would give the hidden word away.
    """
    typed = None
    if sentences.typed:
        copies = [array.copy() for array in sentences.typed]
        typed = Typed(*copies)
    return replace(sentences, tokens=sentences.tokens.copy(), labels={}, typed=typed)


def require_shape(given: np.ndarray, wanted: tuple[int, ...], method: str, meaning: str) -> None:
    if given.shape != wanted:
        raise ModelError(f"{method} gave the shape {given.shape}, not {meaning} = {wanted}")


def ask(model: Model, sentences: Text) -> np.ndarray:
    """Return the model's distribution for every slot. Only the shape is checked."""
    log_probs = np.asarray(model.log_probs(handed_over(sentences)))
    wanted = (len(sentences.tokens), len(sentences.vocabulary))
    require_shape(log_probs, wanted, "log_probs", "(slots, candidates)")
    return log_probs


def entropies(log_probs: np.ndarray) -> np.ndarray:
    """Return the entropy of each row, in nats."""
    terms = np.exp(log_probs) * np.maximum(log_probs, _LEAST_LOG_PROB)
    return -terms.sum(axis=-1, dtype=float)


def masses_of(log_probs: np.ndarray) -> np.ndarray:
    """Return each row's sum of probabilities. The cap keeps a wild score from overflowing."""
    return np.exp(np.minimum(log_probs, 80)).sum(axis=-1, dtype=float)


def rank_true_words(log_probs: np.ndarray, sentences: Text) -> Ranked:
    """Rank each slot's true word, and raise ModelError if a row is not a distribution."""
    rows = np.asarray(log_probs, np.float32)
    has_gaps = rows.strides[1] != rows.itemsize
    packed = np.ascontiguousarray(rows) if has_gaps else rows
    mass, above, tied = _survey(packed, sentences.tokens)
    # The quick sum is in float32, which drops the tail of a very large vocabulary.
    doubtful = (np.abs(mass - 1) > SUM_TOLERANCE) | (rows.shape[1] > _WORDS_SUMMED_WELL)
    mass[doubtful] = masses_of(rows[doubtful])
    true = log_probs[np.arange(len(rows)), sentences.tokens].astype(np.float64)
    is_sound = (np.abs(mass - 1) <= SUM_TOLERANCE) & (true != -np.inf)
    if not is_sound.all():
        slot = int(is_sound.argmin())
        fault = _fault(mass[slot])
        raise ModelError(f"its distribution {fault}, in the slot {describe_slot(sentences, slot)}")
    return Ranked(true, above, tied)


def _fault(mass: float) -> str:
    """Say what is wrong with an unsound distribution that has this sum."""
    if np.isnan(mass):
        return "holds NaN"
    if abs(mass - 1) > SUM_TOLERANCE:
        return f"sums to {mass:.6g}, not 1"
    return "gives the true word probability zero"


def describe_slot(text: Text, slot: int) -> str:
    """Quote a slot's word in brackets, with up to four words on each side."""
    sentence, place = text.sentence_at(slot)
    words = sentence.words()
    before = words[max(0, place - 4) : place]
    after = words[place + 1 : place + 5]
    excerpt = " ".join([*before, f"[{words[place]}]", *after])
    return f'"{excerpt}"'


@kernel
def _survey(
    log_probs: np.ndarray, true_words: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find each row's sum and the counts for its true word's rank, in one pass.

    The sum is NaN if the row holds a NaN.
    """
    slots, words = log_probs.shape
    padded_words = -(-words // WIDTH) * WIDTH
    mass = np.empty(slots)
    above = np.empty(slots, np.int32)
    tied = np.empty(slots, np.int32)
    for slot in range(slots):
        true = splat(log_probs[slot, true_words[slot]])
        sums = splat(0)
        higher = splat(0)
        equal = splat(0)
        numbers = splat(0)
        for column in range(0, words, WIDTH):
            if column + WIDTH <= words:
                strip = load(log_probs, slot, column)
            else:
                strip = load_tail(log_probs, slot, column, splat(-np.inf))
            sums = sums + exp(smaller(strip, splat(1)))
            higher = higher + one_if_above(strip, true)
            equal = equal + one_if_equal(strip, true)
            numbers = numbers + one_if_equal(strip, strip)  # only NaN differs from itself
        mass[slot] = total(sums) if total(numbers) == padded_words else np.nan
        above[slot] = total(higher)
        tied[slot] = total(equal)
    return mass, above, tied
