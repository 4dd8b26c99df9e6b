"""Scoring whole documents, in memory that grows only by a few numbers for each piece."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from lmcompare import score_store
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.models.pretrained.tally import Predictions
from lmcompare.models.pretrained.windows import SlidingWindow, Window
from lmcompare.models.progress import with_progress
from lmcompare.storage import digest
from lmcompare.text.encoded import offsets_of
from lmcompare.text.word_scores import DocumentScores

# A tokeniser takes about 200 bytes for each character, so a document is cut a block at a time.
_BLOCK_CHARACTERS = 100_000
_MARGIN_CHARACTERS = 2000
_PIECES_A_STEP = 2000  # a kill loses at most one step

Predict = Callable[[list[Window]], Iterator[Predictions]]
#: Gives the model's key in the store as it is now, or None if nothing may be stored.
Key = Callable[[], str | None]


def score_documents(
    texts: Sequence[str], pieces: Pieces, sliding: SlidingWindow, predict: Predict, key: Key
) -> list[DocumentScores]:
    """Score each piece of each text. The scores are stored as they are made."""
    cut = [cut_document(pieces, text) for text in texts]
    offsets = offsets_of([len(ids) for ids, _ in cut]).tolist()
    targets = np.concatenate([ids for ids, _ in cut])
    log_probs = np.full(len(targets), np.nan, np.float32)

    def windows() -> Iterator[Window]:
        for (ids, _), offset in zip(cut, offsets, strict=False):
            yield from sliding.over(ids.data, len(ids), offset)

    steps = sum(1 for _ in _in_steps(windows()))
    for step in with_progress(_in_steps(windows()), steps, "Reading the documents"):
        _fill_in(log_probs, targets, step, predict, key)

    unscored = 0 if sliding.opening else 1
    by_document = []
    for text, (ids, all_starts), offset in zip(texts, cut, offsets, strict=False):
        starts = all_starts[unscored:]
        scored_from = 0
        if unscored:
            scored_from = int(starts[0]) if len(starts) else len(text)
        own = log_probs[offset + unscored : offset + len(ids)]
        unknown = int(np.sum(ids == pieces.unknown))
        by_document.append(DocumentScores(starts, own, scored_from, True, unknown))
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


def _in_steps(windows: Iterable[Window]) -> Iterator[list[Window]]:
    step = []
    size = 0
    for window in windows:
        step.append(window)
        size += len(window.pieces)
        if size >= _PIECES_A_STEP:
            yield step
            step = []
            size = 0
    if step:
        yield step


def _fill_in(
    log_probs: np.ndarray, targets: np.ndarray, windows: list[Window], predict: Predict, key: Key
) -> None:
    """Set `log_probs` at the windows' places, from the store or else from the network."""
    model_key = key()
    keys = {
        window: digest(model_key, "window", np.array(window.pieces), targets[window.places])
        for window in windows
    }
    stored = score_store.load(keys.values()) if model_key else {}
    missing = []
    for window in windows:
        if keys[window] in stored:
            log_probs[window.places] = stored[keys[window]]["log_probs"]
        else:
            missing.append(window)
    if not missing:
        return
    for places, rows, distributions in predict(missing):
        log_probs[places] = distributions[rows, targets[places]]
    if model_key and model_key == key():  # or else new weights were saved in the folder meanwhile
        score_store.save({keys[one]: {"log_probs": log_probs[one.places]} for one in missing})
