"""A pretrained left-to-right model, such as GPT-2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from lmcompare.models.abilities import WordScores
from lmcompare.models.contract import Context
from lmcompare.models.pretrained.base import HuggingFaceModel
from lmcompare.models.pretrained.pieces import Aligned
from lmcompare.models.pretrained.prefix_tree import PieceSequence, lay_out
from lmcompare.text.encoded import Text, offsets_of


class _Window(NamedTuple):
    """An input. The predictions after its last pieces, one for each of `answers`, are wanted."""

    pieces: PieceSequence
    answers: np.ndarray  # where they go in the caller's arrays


@dataclass
class CausalLM(HuggingFaceModel):
    """Any Hugging Face left-to-right language model, such as GPT-2, reading the text as typed."""

    window: Annotated[
        int | None, Field(ge=2, description="at most this many pieces of context; by default, all that it can take")
    ] = None
    start: Annotated[bool, Field(description="put the start token first; if false, the first word has no score")] = True
    boundary: Annotated[bool, Field(description="charge a word's end to that word, not to the next one")] = True

    kind = "causal-lm"

    @property
    def context(self) -> Context:
        return "left"

    def prepare(self, train: Text) -> str:
        if self.start:
            self._start_piece()
        return super().prepare(train)

    def word_scores(self, items: Sequence[str], plain: bool = False) -> list[WordScores]:
        """Each word given all of its item before it. `plain` leaves the boundary correction out.

        The correction (Pimentel and Meister 2024; Oh and Schuler 2024) multiplies a word's probability by
        B(through the word) / B(before it), where B is the probability that the next piece starts with white
        space or ends the text.
        """
        pieces, corrected = self._pieces, self.boundary and not plain
        aligned = [pieces.align(item) for item in items]
        # An item of n pieces has n + 1 places: one before each piece, and one after them all.
        offsets = offsets_of([len(item.pieces) + 1 for item in aligned])
        true_pieces = np.array([piece for item in aligned for piece in [*item.pieces, 0]], np.int64)
        windows = self._item_windows(aligned, offsets, corrected)

        log_probs, log_b = np.full(offsets[-1], np.nan), np.full(offsets[-1], np.nan)
        for places, rows, distributions in self._predictions(windows):
            log_probs[places] = distributions[rows, true_pieces[places]]
            if corrected:
                log_b[places] = _log_total(distributions, pieces.spaced | pieces.is_end)[rows]
        if corrected and self.start and not pieces.spaces_first_word:
            # Before a first word that is given no space, B is the probability of a piece with none.
            ((_, at_start),) = self._in_blanks([("", "")])
            log_b[offsets[:-1]] = _log_total(at_start, ~pieces.spaced | pieces.is_end)

        scores = []
        for item, offset in zip(aligned, offsets[:-1], strict=True):
            words = item.sum_by_word(log_probs[offset : offset + len(item.pieces)])
            if corrected:
                words += np.diff(log_b[offset + item.offsets])
            scores.append(WordScores(words, pieces.unknown_words(item)))
        return scores

    def _item_windows(self, items: list[Aligned], offsets: np.ndarray, with_last_place: bool) -> list[_Window]:
        opening, size = self._opening(), self._window_size()
        windows = []
        for item, offset in zip(items, offsets[:-1], strict=True):
            place = 0 if opening else 1
            last_place = len(item.pieces) if with_last_place else len(item.pieces) - 1
            while place <= last_place:
                first = _first_in_view(place, size, len(opening))
                stop = min(first + size - len(opening), last_place)
                windows.append(_Window((*opening, *item.pieces[first:stop]), offset + np.arange(place, stop + 1)))
                place = stop + 1
        return windows

    def _in_blanks(self, blanks: Sequence[tuple[str, str]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        pieces, opening, size = self._pieces, self._opening(), self._window_size()
        windows = []
        for number, (before, _) in enumerate(blanks):
            earlier = pieces.cut(before)
            in_view = (*opening, *earlier[_first_in_view(len(earlier), size, len(opening)) :])
            # A blank needs a distribution, so a first one follows the start token even with start=false.
            windows.append(_Window(in_view or (self._start_piece(),), np.array([number])))
        for numbers, rows, distributions in self._predictions(windows):
            yield numbers, distributions[rows]

    def _predictions(self, windows: list[_Window]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some answers, the row of each, and those rows: log-probabilities of the next piece."""
        network = self._network
        as_trees = len(windows) > 1 and network.reads_trees
        for layout in lay_out([window.pieces for window in windows], network.tree_nodes, as_trees):
            answers = np.concatenate([windows[index].answers for index in layout.paths])
            wanted = np.concatenate([path[-len(windows[index].answers) :] for index, path in layout.paths.items()])
            nodes, rows = np.unique(wanted, return_inverse=True)
            for part, distributions in network.log_probs(layout.pieces, nodes, layout.visible):
                here = (part.start <= rows) & (rows < part.stop)
                yield answers[here], rows[here] - part.start, distributions

    def _opening(self) -> PieceSequence:
        return (self._start_piece(),) if self.start else ()

    def _start_piece(self) -> int:
        if self._pieces.start is None:
            raise self._source.refusal("has no start token, so it cannot predict a first word; score with start=false")
        return self._pieces.start

    def _window_size(self) -> int:
        longest = min(self._positions(), self._pieces.longest_input)
        return min(self.window or longest, longest)

    def _nodes(self, test: Text) -> float:
        return 1.5 * len(test.tokens)

    def notes(self) -> list[str]:
        return [*super().notes(), f"Past {self._window_size():,} word pieces, it reads through a sliding window."]


def _log_total(distributions: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """For each row, the log-probability of all the chosen pieces. A row at a time stays in the cache."""
    return np.log([(np.exp(row) * chosen).sum() for row in distributions])


def _first_in_view(place: int, size: int, opening: int) -> int:
    """The first piece of the window that predicts the piece at `place`, after `opening` start tokens.

    Windows start every half window, and the earliest that reaches the place is used. So at least half a window is
    in view, and no score depends on how long the item goes on.
    """
    stride = size // 2
    excess = max(0, place + opening - size)
    return stride * -(-excess // stride)
