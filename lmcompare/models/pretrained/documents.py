"""Scoring whole documents, in memory that grows only by a few numbers for each piece."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lmcompare import score_store
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.models.pretrained.prefix_tree import PieceSequence
from lmcompare.models.pretrained.windows import SlidingWindow
from lmcompare.models.progress import with_progress
from lmcompare.storage import digest
from lmcompare.text.word_scores import DocumentScores

# A tokeniser takes about 200 bytes for each character, so a document is cut a block at a time.
_BLOCK_CHARACTERS = 100_000
_MARGIN_CHARACTERS = 2000
_PIECES_A_STEP = 2000  # a kill loses at most one step


class Question(NamedTuple):
    """An input to the network, and the pieces that truly follow each of its last few pieces."""

    pieces: PieceSequence
    targets: np.ndarray


#: Gives the log-probabilities of each question's targets.
Ask = Callable[[Sequence[Question]], list[np.ndarray]]
#: Gives the model's key in the store as it is now, or None if nothing may be stored.
Key = Callable[[], str | None]


def score_documents(
    texts: Sequence[str], pieces: Pieces, sliding: SlidingWindow, ask: Ask, key: Key
) -> list[DocumentScores]:
    """Score each piece of each text. The scores are stored as they are made."""
    cut = [cut_document(pieces, text) for text in texts]

    def steps() -> Iterator[list[Question]]:
        return _in_steps(question for ids, _ in cut for question in _questions(ids, sliding))

    answers = [np.zeros(0, np.float32)]
    for questions in with_progress(steps(), sum(1 for _ in steps()), "Reading the documents"):
        answers += _stored_or_asked(questions, ask, key)
    log_probs = np.concatenate(answers)

    unscored = 0 if sliding.opening else 1
    by_document = []
    done = 0
    for text, (ids, all_starts) in zip(texts, cut, strict=True):
        starts = all_starts[unscored:]
        scored_from = 0
        if unscored:
            scored_from = int(starts[0]) if len(starts) else len(text)
        own = log_probs[done : done + len(starts)]
        unknown = int(np.sum(ids == pieces.unknown))
        by_document.append(DocumentScores(starts, own, scored_from, True, unknown))
        done += len(starts)
    return by_document


def cut_document(pieces: Pieces, text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a text's pieces, and the character at which each starts.

    Each block is cut with a margin on both sides. If two blocks disagree where they meet, as they
    may in a run of thousands of one character, the text is cut whole.
    """
    blocks = []
    at_last_end = np.zeros((2, 0), np.int64)
    for start in range(0, len(text), _BLOCK_CHARACTERS):
        stop = start + _BLOCK_CHARACTERS
        cut = _cut(pieces, text, max(0, start - _MARGIN_CHARACTERS), stop + _MARGIN_CHARACTERS)
        if start and not np.array_equal(_around(cut, start), at_last_end):
            blocks = [_cut(pieces, text, 0, len(text))]
            break
        at_last_end = _around(cut, stop)
        blocks.append(_between(cut, start, stop if stop < len(text) else np.inf))
    ids, starts = np.concatenate(blocks, axis=1)
    return ids, starts


def _cut(pieces: Pieces, text: str, start: int, stop: int) -> np.ndarray:
    """Return a row of the pieces of a stretch of text, and a row of their starts."""
    encoding = pieces.encode(text[start:stop])
    starts = [start + first for first, _ in encoding.offsets]
    return np.array([encoding.ids, starts], np.int64)


def _between(cut: np.ndarray, start: float, stop: float) -> np.ndarray:
    return cut[:, (start <= cut[1]) & (cut[1] < stop)]


def _around(cut: np.ndarray, character: int) -> np.ndarray:
    return _between(cut, character - _MARGIN_CHARACTERS / 2, character + _MARGIN_CHARACTERS / 2)


def _questions(ids: np.ndarray, sliding: SlidingWindow) -> Iterator[Question]:
    for in_view, places in sliding.over(memoryview(ids), len(ids)):
        yield Question(in_view, ids[places.start : places.stop])


def _in_steps(questions: Iterable[Question]) -> Iterator[list[Question]]:
    step = []
    size = 0
    for question in questions:
        step.append(question)
        size += len(question.pieces)
        if size >= _PIECES_A_STEP:
            yield step
            step = []
            size = 0
    if step:
        yield step


def _stored_or_asked(questions: Sequence[Question], ask: Ask, key: Key) -> list[np.ndarray]:
    model_key = key()
    if model_key is None:
        return ask(questions)
    keys = [digest(model_key, "window", np.array(one.pieces), one.targets) for one in questions]
    stored = score_store.load(keys)
    missing = {own: one for own, one in zip(keys, questions, strict=True) if own not in stored}
    if missing:
        answers = ask(list(missing.values()))
        new = {own: {"log_probs": answer} for own, answer in zip(missing, answers, strict=True)}
        if model_key == key():  # or else new weights were saved in the folder meanwhile
            score_store.save(new)
        stored |= new
    return [stored[own]["log_probs"] for own in keys]
