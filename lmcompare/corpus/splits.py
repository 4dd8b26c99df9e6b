"""Dividing text into training, development and test parts, and into passages."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lmcompare.corpus.repeats import LONG_SENTENCE_TOKENS
from lmcompare.errors import InputError
from lmcompare.text.encoded import Text

_MIN_SENTENCES = 20
_MIN_DOCUMENTS = 5
_MAX_PASSAGE_SENTENCES = 25
_WANTED_PASSAGES = 40


class Splits(NamedTuple):
    train: Text
    dev: Text | None
    test: Text | None
    notes: tuple[str, ...] = ()
    #: Whether the parts are passages of the same documents.
    shares_documents: bool = False


def split_by_document(text: Text, name: str) -> Splits:
    """Hold out one document in 20 for testing and one for development."""
    if len(text) < _MIN_SENTENCES:
        raise InputError(
            f"{name}: too little text to split: "
            f"{len(text)} of the {_MIN_SENTENCES} sentences needed; "
            "give --train and --test, or --lines if each line is a sentence"
        )
    divided = with_enough_documents(text)
    count = len(divided.documents) - 1
    notes: tuple[str, ...] = ()
    if divided is not text:
        notes = (
            "The text has too few documents of like size to hold out whole ones, "
            f"so it was cut into {count} contiguous passages. "
            "Training and test text come from the same documents.",
        )
    cycle = min(count, 20)
    turn = np.arange(count) % cycle
    is_dev = turn == cycle // 4
    is_test = turn == cycle // 2
    is_train = ~(is_dev | is_test)
    train = divided.take_documents(np.flatnonzero(is_train))
    dev = divided.take_documents(np.flatnonzero(is_dev))
    test = divided.take_documents(np.flatnonzero(is_test))
    return Splits(train, dev, test, notes, shares_documents=divided is not text)


def with_enough_documents(text: Text) -> Text:
    """Put passages in place of a text's documents, if those are few or one outweighs the rest.

    Otherwise the very same text is returned.
    """
    sizes = np.diff(text.documents)
    if len(sizes) >= _MIN_DOCUMENTS and sizes.max() <= len(text) / 2:
        return text
    passages = 100 if len(text) >= 2000 else min(20, len(text))
    boundaries = np.arange(passages + 1) * len(text) // passages
    return replace(text, documents=boundaries)


def hold_out_tail(train: Text) -> tuple[Text, Text]:
    """Split off the last 5% of the sentences, for tuning where there is no development text."""
    if len(train) < 2:
        raise InputError("one training sentence leaves none to tune on; give more text")
    cut = len(train) - max(1, len(train) // 20)
    head = train[:cut]
    tail = train[cut:]
    # As in any development text, long sentences that training repeats would favour memory.
    is_repeat = np.isin(tail.sentence_hashes(), head.sentence_hashes())
    is_kept = ~is_repeat | (tail.lengths < LONG_SENTENCE_TOKENS)
    if is_kept.any():
        tail = tail.only(is_kept)
    return head, tail


def shuffle_documents(text: Text, seed: int) -> Text:
    return text.take_documents(_permutation(len(text.documents) - 1, seed))


def shuffle_sentences(text: Text, seed: int) -> Text:
    """Put the sentences in random order. The label `origin` keeps their old places."""
    order = _permutation(len(text), seed)
    shuffled = text.take(order, np.arange(len(text) + 1))
    return replace(shuffled, labels={**shuffled.labels, "origin": order})


def passage_offsets(sentences: int) -> np.ndarray:
    """Return the offsets of passages of 25 sentences, or of shorter ones to make 40 passages."""
    starts = np.arange(0, sentences, _passage_length(sentences))
    return np.append(starts, sentences)


def sample_passages(text: Text, sentences: int, seed: int) -> Text:
    """Draw whole passages, in text order, and trim the last to make exactly `sentences`."""
    if sentences >= len(text):
        return text
    length = _passage_length(sentences)
    starts = np.arange(0, len(text), length)
    whole_passages = len(text) // length
    needed = -(-sentences // length)  # rounded up
    if needed <= whole_passages:
        drawn = _permutation(whole_passages, seed)[:needed]
        starts = np.sort(starts[drawn])
    by_passage = starts[:, None] + np.arange(length)
    chosen = by_passage.ravel()[:sentences]
    return text.take(chosen, passage_offsets(sentences))


def _passage_length(sentences: int) -> int:
    return min(max(sentences // _WANTED_PASSAGES, 1), _MAX_PASSAGE_SENTENCES)


def _permutation(count: int, seed: int) -> np.ndarray:
    # NumPy promises that RandomState's stream never changes; pinned results depend on it.
    return np.random.RandomState(seed).permutation(count)
