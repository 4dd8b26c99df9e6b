"""Which word of an item each of a model's pieces belongs to.

A joint is a place where two words are read with no space between them. NO_SPACE marks it.
"""

import re
from typing import NamedTuple

import numpy as np

from lmcompare.errors import InputError
from lmcompare.models.pretrained.pieces import BROKEN_CHARACTER, Pieces
from lmcompare.text.encoded import offsets_of
from lmcompare.text.items import NO_SPACE

_INDIVISIBLE = (
    "it shares a piece with the next word, and that piece is unknown or does not divide "
    "into whole characters; make the two one word, or choose another model"
)


class SharedPiece(NamedTuple):
    """A piece that runs on from one word, over a joint or into a line break."""

    place: int  # among the item's pieces
    word: int  # the one that ends inside the piece
    beginning: str  # the piece's text up to the end of that word


class Alignment(NamedTuple):
    """An item's words and pieces. A piece's owner is the word in which it starts."""

    words: list[str]
    gaps: list[str]  # by word: what is read after it, which is nothing at a joint and at the end
    pieces: list[int]
    owners: np.ndarray  # by piece
    tokenizer_words: list[int]  # by piece: its word, as the tokeniser divides the text
    shared: list[SharedPiece]

    @property
    def offsets(self) -> np.ndarray:
        """Return offsets such that word i owns `pieces[offsets[i] : offsets[i + 1]]`."""
        return offsets_of(np.bincount(self.owners, minlength=len(self.words)))

    def sum_by_word(self, by_piece: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, by_piece, len(self.words)).astype(float)


def align(pieces: Pieces, item: str) -> Alignment:
    """Match pieces to words by character offsets. A gap belongs to the word after it."""
    words = item.split()
    gaps = _gaps_after(words, item)
    text = "".join(word + gap for word, gap in zip(words, gaps, strict=True))
    lengths = np.array([len(word) for word in words], np.int64)
    word_stops = lengths.cumsum() + offsets_of([len(gap) for gap in gaps])[:-1]
    encoding = pieces.encode(text)
    spans = np.array(encoding.offsets, np.int64).reshape(-1, 2)
    owners = word_stops.searchsorted(spans[:, 0], "right")
    aligned = Alignment(words, gaps, encoding.ids, owners, encoding.word_ids, shared=[])

    is_read = np.bincount(owners, minlength=len(words)) > 0
    runs_on = spans[:, 1] > word_stops[owners]
    for place in np.flatnonzero(runs_on).tolist():
        start, stop = spans[place]
        spelt = pieces.texts[aligned.pieces[place]]
        for word in range(owners[place], word_stops.searchsorted(stop)):
            if gaps[word] == " ":
                cause = "one of the model's pieces runs on into the next word"
                raise unscorable(pieces, aligned, word, cause)
            beginning = spelt[: word_stops[word] - stop]
            if len(spelt.strip()) != len(text[start:stop].strip()) or BROKEN_CHARACTER in beginning:
                raise unscorable(pieces, aligned, word, _INDIVISIBLE)
            aligned.shared.append(SharedPiece(place, word, beginning))
            is_read[word + 1] = True
    if not is_read.all():
        first_unread = int(is_read.argmin())
        raise unscorable(pieces, aligned, first_unread, "the model's tokeniser drops it")
    return aligned


def unscorable(pieces: Pieces, item: Alignment, word: int, cause: str) -> InputError:
    around = " ".join(item.words[max(0, word - 4) : word + 5])
    message = f"cannot score the word {item.words[word]!r} in {around!r}: {cause}"
    return InputError(f"{pieces.owner} {message}")


def _gaps_after(words: list[str], item: str) -> list[str]:
    """Return what is read after each word: its line breaks, or one space, or nothing."""
    gaps = []
    for typed in re.split(r"\S+", item)[1:-1]:
        is_joint = set(typed) == {NO_SPACE}
        gaps.append("" if is_joint else "\n" * typed.count("\n") or " ")
    return [*gaps, ""] if words else []
