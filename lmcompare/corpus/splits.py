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


def split_by_document(text: Text, name: str) -> Splits:
    """Hold out one document in 20 for testing and one for development."""
    if len(text) < _MIN_SENTENCES:
        raise InputError(
            f"{name}: too little text to split: {len(text)} of the {_MIN_SENTENCES} sentences needed; "
            "give --train and --test, or --lines if each line is a sentence"
        )
    notes: tuple[str, ...] = ()
    if (cut := with_enough_documents(text)) is not text:
        text = cut
        notes = (
            "The text has too few documents of like size to hold out whole ones, so it was cut into "
            f"{len(text.documents) - 1} contiguous passages. Training and test text come from the same documents.",
        )
    count = len(text.documents) - 1
    cycle = min(count, 20)
    turn = np.arange(count) % cycle
    is_dev, is_test = turn == cycle // 4, turn == cycle // 2
    train, dev, test = (
        text.take_documents(np.flatnonzero(part)) for part in (~(is_dev | is_test), is_dev, is_test)
    )
    return Splits(train, dev, test, notes)


def with_enough_documents(text: Text) -> Text:
    """The text itself, or if it has few documents or one outweighs the rest, with passages in their place."""
    sizes = np.diff(text.documents)
    if len(sizes) >= _MIN_DOCUMENTS and sizes.max() <= len(text) / 2:
        return text
    passages = 100 if len(text) >= 2000 else min(20, len(text))
    return replace(text, documents=np.arange(passages + 1) * len(text) // passages)


def hold_out_tail(train: Text) -> tuple[Text, Text]:
    """The first 95% of the sentences and the last 5%, for tuning where there is no development text."""
    if len(train) < 2:
        raise InputError("one training sentence leaves none to tune on; give --dev")
    cut = len(train) - max(1, len(train) // 20)
    head = train[:cut]
    tail = train[cut:]
    # As in any development text, long sentences that training repeats would favour memory.
    is_repeat = np.isin(tail.sentence_hashes(), head.sentence_hashes())
    is_kept = ~is_repeat | (tail.lengths < LONG_SENTENCE_TOKENS)
    return head, tail.only(is_kept) if is_kept.any() else tail


def shuffle_documents(text: Text, seed: int) -> Text:
    return text.take_documents(_permutation(len(text.documents) - 1, seed))


def shuffle_sentences(text: Text, seed: int) -> Text:
    """Sentences in random order. The label `origin` keeps their old places."""
    order = _permutation(len(text), seed)
    shuffled = text.take(order, np.arange(len(text) + 1))
    return replace(shuffled, labels={**shuffled.labels, "origin": order})


def passage_offsets(sentences: int) -> np.ndarray:
    """Runs of 25 consecutive sentences, or shorter ones if that would give fewer than 40 runs."""
    return np.append(np.arange(0, sentences, _passage_length(sentences)), sentences)


def sample_passages(text: Text, sentences: int, seed: int) -> Text:
    """Whole passages, in text order, with the last one trimmed to make exactly `sentences`."""
    if sentences >= len(text):
        return text
    length = _passage_length(sentences)
    starts = np.arange(0, len(text), length)
    whole = starts[: len(text) // length]
    needed = -(-sentences // length)
    chosen = (
        np.sort(whole[_permutation(len(whole), seed)[:needed]]) if needed <= len(whole) else starts
    )
    return text.take(
        (chosen[:, None] + np.arange(length)).ravel()[:sentences], passage_offsets(sentences)
    )


def _passage_length(sentences: int) -> int:
    return min(max(sentences // _WANTED_PASSAGES, 1), _MAX_PASSAGE_SENTENCES)


def _permutation(count: int, seed: int) -> np.ndarray:
    # NumPy promises that RandomState's stream never changes; pinned results depend on it.
    return np.random.RandomState(seed).permutation(count)
