"""Slots: every model's distributions become scores here."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Literal, NamedTuple

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.audit import audit, audit_slots
from lmcompare.evaluation.distributions import (
    SUM_TOLERANCE,
    Ranked,
    ask,
    batch_slots,
    masses_of,
    rank_true_words,
)
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text

Mode = Literal["frozen", "online"]

_SAMPLES = 6
_GUESSES = 3
_SAMPLE_SENTENCE_TOKENS = 30


class SlotScores(NamedTuple):
    log_prob: np.ndarray  # by slot, as in `Ranked`
    above: np.ndarray
    tied: np.ndarray
    guesses: np.ndarray  # by sample slot: the likeliest words
    guess_log_probs: np.ndarray

    def accuracy(self, top: int) -> np.ndarray:
        """Each slot's chance of being right within `top` guesses, were ties broken at random."""
        return np.clip((top - self.above) / self.tied, 0, 1)


def sample_slots(text: Text) -> np.ndarray:
    """Slots to show in reports: known words in short sentences, spread from frequent words to rare ones."""
    short = np.repeat(text.lengths <= _SAMPLE_SENTENCE_TOKENS, text.lengths)
    pool = np.flatnonzero(short & (text.tokens != text.vocabulary.unk))
    pool = np.random.RandomState(0).permutation(pool if len(pool) else len(text.tokens))
    by_frequency = pool[np.argsort(text.tokens[pool], kind="stable")]
    return np.unique(by_frequency[(np.linspace(0.2, 0.98, _SAMPLES) * len(pool)).astype(int)])


class Batch(NamedTuple):
    start: int  # its first slot in the whole text
    log_probs: np.ndarray  # valid until the next batch
    ranked: Ranked


def checked_batches(model: Model, text: Text, online: bool = False) -> Iterator[Batch]:
    """The distributions of every slot, auditing the model on the way. Raises ModelError if it breaks a rule."""
    audited, start = audit_slots(text).tolist(), 0
    for batch in text.batches(1 if online else batch_slots(text)):
        stop = start + len(batch.tokens)
        log_probs = ask(model, batch)
        # Copied first, since a model may write each answer into the same array.
        to_audit = [
            (slot - start, log_probs[slot - start].copy())
            for slot in audited
            if start <= slot < stop
        ]
        yield Batch(start, log_probs, rank_true_words(log_probs, batch))
        for slot, scored in to_audit:
            audit(model, batch, slot, scored)
        if online:
            model.partial_fit(batch)
        start = stop


def score_slots(model: Model, text: Text, mode: Mode = "frozen") -> SlotScores:
    """Score every slot. Online, a copy of the model scores each sentence and only then learns from it."""
    online = mode == "online"
    if online:
        model = deepcopy(model)
    slots, samples = len(text.tokens), sample_slots(text).tolist()
    guesses = min(_GUESSES, len(text.vocabulary))
    scores = SlotScores(
        np.empty(slots),
        np.empty(slots, np.int32),
        np.empty(slots, np.int32),
        np.empty((len(samples), guesses), np.int32),
        np.empty((len(samples), guesses)),
    )
    for start, log_probs, ranked in checked_batches(model, text, online):
        stop = start + len(log_probs)
        scores.log_prob[start:stop], scores.above[start:stop], scores.tied[start:stop] = ranked
        for index, slot in enumerate(samples):
            if start <= slot < stop:
                scores.guesses[index] = np.argsort(-log_probs[slot - start], kind="stable")[
                    :guesses
                ]
                scores.guess_log_probs[index] = log_probs[slot - start, scores.guesses[index]]
    return scores


def blank_distribution(model: Model, sentence: Text, slot: int) -> np.ndarray:
    """One slot's distribution, checked and audited, where there is no true word."""
    log_probs = ask(model, sentence)[slot].astype(float)
    require_distribution(log_probs, whole=True)
    audit(model, sentence, slot, log_probs)
    return log_probs


def require_distribution(log_probs: np.ndarray, whole: bool) -> None:
    mass = float(masses_of(log_probs))
    if not (1 - SUM_TOLERANCE if whole else 0) <= mass <= 1 + SUM_TOLERANCE:
        raise ModelError(f"its distribution for the blank sums to {mass:.6g}, not 1")
