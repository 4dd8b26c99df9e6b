"""The scores of the slots, from any model's checked distributions."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Literal, NamedTuple

import numpy as np

from lmcompare.evaluation.audit import audit, audit_slots
from lmcompare.evaluation.distributions import (
    Ranked,
    ask,
    batch_slots,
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
        """Return each slot's chance of being right in `top` guesses, with ties broken at random."""
        return np.clip((top - self.above) / self.tied, 0, 1)


def sample_slots(text: Text) -> np.ndarray:
    """Choose the slots that reports show: known words in short sentences, from frequent to rare."""
    in_short_sentence = np.repeat(text.lengths <= _SAMPLE_SENTENCE_TOKENS, text.lengths)
    is_known = text.tokens != text.vocabulary.unk
    pool = np.flatnonzero(in_short_sentence & is_known)
    if not len(pool):
        pool = np.arange(len(text.tokens))
    pool = np.random.RandomState(0).permutation(pool)
    by_frequency = pool[np.argsort(text.tokens[pool], kind="stable")]
    places = np.linspace(0.2, 0.98, _SAMPLES) * len(pool)
    return np.unique(by_frequency[places.astype(int)])


class CheckedBatch(NamedTuple):
    start: int  # its first slot in the whole text
    log_probs: np.ndarray  # valid until the next batch
    ranked: Ranked


def checked_batches(model: Model, text: Text, online: bool = False) -> Iterator[CheckedBatch]:
    """Yield every slot's distribution, and raise ModelError if a check or the audit fails."""
    audited = audit_slots(text).tolist()
    start = 0
    for batch in text.batches(1 if online else batch_slots(text)):
        stop = start + len(batch.tokens)
        log_probs = ask(model, batch)
        own_audited = [slot - start for slot in audited if start <= slot < stop]
        # These are copied first, since a model may write each answer into the same array.
        to_audit = {slot: log_probs[slot].copy() for slot in own_audited}
        yield CheckedBatch(start, log_probs, rank_true_words(log_probs, batch))
        for slot, scored in to_audit.items():
            audit(model, batch, slot, scored)
        if online:
            model.partial_fit(batch)
        start = stop


def score_slots(model: Model, text: Text, mode: Mode = "frozen") -> SlotScores:
    """Score every slot. Online, a copy of the model learns from each sentence after scoring it."""
    online = mode == "online"
    if online:
        model = deepcopy(model)
    slots = len(text.tokens)
    samples = sample_slots(text).tolist()
    guesses = min(_GUESSES, len(text.vocabulary))
    scores = SlotScores(
        log_prob=np.empty(slots),
        above=np.empty(slots, np.int32),
        tied=np.empty(slots, np.int32),
        guesses=np.empty((len(samples), guesses), np.int32),
        guess_log_probs=np.empty((len(samples), guesses)),
    )
    for start, log_probs, ranked in checked_batches(model, text, online):
        stop = start + len(log_probs)
        scores.log_prob[start:stop] = ranked.log_prob
        scores.above[start:stop] = ranked.above
        scores.tied[start:stop] = ranked.tied
        for index, slot in enumerate(samples):
            if start <= slot < stop:
                row = log_probs[slot - start]
                likeliest = np.argsort(-row, kind="stable")[:guesses]
                scores.guesses[index] = likeliest
                scores.guess_log_probs[index] = row[likeliest]
    return scores
