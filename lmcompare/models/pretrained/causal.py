"""A causal model is a pretrained one that goes from left to right, such as GPT-2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
import regex
from pydantic import Field

from lmcompare.models.contract import Context
from lmcompare.models.pretrained.alignment import Aligned, unscorable
from lmcompare.models.pretrained.architectures import longest_input
from lmcompare.models.pretrained.base import Blank, HuggingFaceModel
from lmcompare.models.pretrained.completion import Branches, reads_branches, word_space
from lmcompare.models.pretrained.documents import Question, score_documents
from lmcompare.models.pretrained.pieces import UNSPACED_SCRIPTS, Pieces
from lmcompare.models.pretrained.prefix_tree import PassInput, PieceSequence, lay_out
from lmcompare.models.pretrained.tally import Predictions, Tally
from lmcompare.models.pretrained.windows import SlidingWindow
from lmcompare.text.encoded import Text
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.word_scores import DocumentScores, WordScores
from lmcompare.text.word_search import Beginning, BestWords, search_words

# It is matched from the end, and passes over marks and Japanese's sign for a long vowel.
_ENDS_UNSPACED = regex.compile(rf"(?r)[{UNSPACED_SCRIPTS}][\P{{L}}\p{{Lm}}]*")
# With fewer, finding out whether the network reads trees costs more than they save.
_PIECES_WORTH_TREES = 1500


class _Boundary(IntEnum):
    """What the next piece must be like for the correction to count a word boundary."""

    NONE = 0  # there is no correction here
    SPACE = 1
    NO_SPACE = 2  # before a first word, if the tokeniser gives that no space
    NO_LETTER = 3

    def pieces(self, pieces: Pieces) -> np.ndarray:
        if self is _Boundary.NO_LETTER:
            return pieces.ends_word
        begins_word = pieces.spaced if self is _Boundary.SPACE else ~pieces.spaced
        return begins_word | pieces.is_end


class _Window(NamedTuple):
    """A window is one input. The predictions after its last pieces are wanted, one an answer."""

    pieces: PieceSequence
    answers: np.ndarray  # where they go in the caller's arrays


@dataclass
class CausalLM(HuggingFaceModel):
    """Any Hugging Face left-to-right language model, such as GPT-2, reads the text as typed."""

    window: Annotated[
        int | None,
        Field(
            ge=2,
            description="at most this many pieces of context; by default, all that it can take",
        ),
    ] = None
    stride: Annotated[
        int | None,
        Field(ge=1, description="how many pieces each window moves on; by default, half a window"),
    ] = None
    start: Annotated[
        bool | str,
        Field(
            union_mode="left_to_right",
            description="put a start token first, or name one; if false, a first word has no score",
        ),
    ] = True
    boundary: Annotated[
        bool, Field(description="charge a word's end to that word, not to the next one")
    ] = True

    kind = "causal-lm"

    @property
    def context(self) -> Context:
        return "left"

    @property
    def scores_first_word(self) -> bool:
        return self.start is not False

    def _require_usable(self) -> None:
        self._sliding_window()  # which refuses a start or a stride that cannot be used
        super()._require_usable()

    def word_scores(self, items: Sequence[Item], plain: bool = False) -> list[WordScores]:
        """Score each word given all of its item before it. `plain` leaves the correction out.

        The boundary correction (Pimentel and Meister 2024; Oh and Schuler 2024) multiplies a word's
        probability by B(through the word) / B(before it), where B is the probability that the next
        piece starts with white space or ends the text. B is left out wherever words follow each
        other with no space. After an open-ended item, B is that of anything but a letter or digit,
        and that one factor is kept even with `plain`.
        """
        tally = Tally(self._pieces, [item.text for item in items])
        if not self._opening():
            self._require_own_first_pieces(tally.items)
        boundaries = np.full(tally.offsets[-1], _Boundary.NONE)
        edges = []  # by item: the place of its start and of each word's end, or -1 for no boundary
        for item, aligned, offset in zip(items, tally.items, tally.offsets, strict=False):
            kinds = np.array(self._boundaries(item, aligned, plain))
            places = offset + aligned.offsets
            boundaries[places[kinds > 0]] = kinds[kinds > 0]
            edges.append(np.where(kinds > 0, places, -1))

        marks = {
            kind: kind.pieces(self._pieces) for kind in map(_Boundary, set(boundaries)) if kind
        }
        log_b = np.zeros(len(boundaries) + 1)
        with_end = boundaries[tally.offsets[1:] - 1] > 0
        for places, rows, distributions in self._at_places(tally, with_end):
            tally.record(places, rows, distributions)
            for place, row in zip(places.tolist(), rows.tolist(), strict=True):
                if boundaries[place]:
                    log_b[place] = _log_total(distributions[row], marks[boundaries[place]])
        scores = tally.word_scores()
        for words, own_edges in zip(scores, edges, strict=True):
            words.log_probs[:] += np.diff(log_b[own_edges])
        return scores

    def _boundaries(self, item: Item, aligned: Aligned, plain: bool) -> list[_Boundary]:
        """Return what marks the boundary at the item's start, and at each word's end."""
        is_unspaced = _unspaced_edges(aligned)
        boundaries = [_Boundary.NONE] * len(is_unspaced)
        if self.boundary and not plain:
            boundaries = [_Boundary.SPACE] * len(is_unspaced)
            if not self._pieces.spaces_first_word:
                boundaries[0] = _Boundary.NO_SPACE
        if self.boundary and item.open_ended:
            boundaries[-1] = _Boundary.NO_LETTER
        for edge in np.flatnonzero(is_unspaced):
            boundaries[edge] = _Boundary.NONE
        return boundaries

    def _require_own_first_pieces(self, items: list[Aligned]) -> None:
        for item in items:
            if item.shared and item.shared[0].place == 0:
                cause = "it shares the first piece, which has no score; leave out start=false"
                raise unscorable(self._pieces, item, 1, cause)

    def _at_places(self, tally: Tally, with_end: np.ndarray | None = None) -> Iterator[Predictions]:
        """Predict each piece, and also what follows the items that are marked in `with_end`."""
        sliding = self._sliding_window()
        windows = []
        for number, item in enumerate(tally.items):
            stop = len(item.pieces) + bool(with_end is not None and with_end[number])
            for in_view, places in sliding.over(item.pieces, stop):
                windows.append(_Window(in_view, tally.offsets[number] + np.array(places)))
        return self._predictions(windows)

    def document_scores(self, texts: Sequence[str]) -> list[DocumentScores]:
        sliding = self._sliding_window()
        return score_documents(texts, self._pieces, sliding, self._answers, self.score_key)

    def _answers(self, questions: Sequence[Question]) -> list[np.ndarray]:
        targets = np.concatenate([question.targets for question in questions])
        stops = np.cumsum([len(question.targets) for question in questions])[:-1]
        numbers = np.split(np.arange(len(targets)), stops)
        windows = [_Window(one.pieces, own) for one, own in zip(questions, numbers, strict=True)]
        log_probs = np.empty(len(targets), np.float32)
        for answers, rows, distributions in self._predictions(windows):
            log_probs[answers] = distributions[rows, targets[answers]]
        return np.split(log_probs, stops)

    def best_words(self, frame: Frame, top: int) -> BestWords:
        """Search for the likeliest words, of any number of pieces."""
        if frame.is_unspaced:
            return super().best_words(frame, top)
        earlier = self._before_blank(frame.before.rstrip(" "))
        sliding = self._sliding_window()
        context = sliding.after(earlier)
        size = sliding.size
        branches = None
        if reads_branches(self._network, len(context), size):
            branches = Branches(self._network, context)

        def next_log_probs(beginnings: Sequence[Beginning]) -> list[np.ndarray]:
            if branches and len(context) + max(map(len, beginnings)) <= size:
                return branches(beginnings)
            by_number: dict[int, np.ndarray] = {}
            for numbers, rows in self._after([earlier + beginning for beginning in beginnings]):
                by_number.update(zip(numbers.tolist(), rows, strict=True))
            return [by_number[number] for number in range(len(beginnings))]

        return search_words(word_space(self._pieces, frame, next_log_probs), top)

    def _in_blanks(self, blanks: Sequence[Blank]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return self._after([self._before_blank(before) for before, _ in blanks])

    def _before_blank(self, before: str) -> PieceSequence:
        earlier = tuple(self._pieces.cut(before))
        # A blank needs a distribution, so it gets the start token even with start=false.
        return earlier if earlier or self._opening() else self._start_pieces()

    def _after(self, sequences: list[PieceSequence]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few sequences at a time: their numbers, and the next piece's distributions."""
        sliding = self._sliding_window()
        windows = []
        for number, earlier in enumerate(sequences):
            windows.append(_Window(sliding.after(earlier), np.array([number])))
        for numbers, rows, distributions in self._predictions(windows):
            yield numbers, distributions[rows]

    def _predictions(self, windows: list[_Window]) -> Iterator[Predictions]:
        network = self._network
        sequences = [window.pieces for window in windows]
        is_much = sum(map(len, sequences)) >= _PIECES_WORTH_TREES
        as_trees = is_much and self._remembered("reads trees", lambda: network.reads_trees)
        for batch in lay_out(sequences, network.tree_nodes, as_trees):
            answers, wanted = _answers_and_nodes(windows, batch)
            nodes, rows = np.unique(wanted, return_inverse=True)
            for part, distributions in network.log_probs(batch.pieces, nodes, batch.visible):
                here = (part.start <= rows) & (rows < part.stop)
                yield answers[here], rows[here] - part.start, distributions

    def _opening(self) -> PieceSequence:
        return () if self.start is False else self._start_pieces()

    def _start_pieces(self) -> PieceSequence:
        if isinstance(self.start, str):
            piece = self._pieces.named(self.start)
            if piece is None:
                remedy = "give start=true, start=false or a token as its tokeniser spells it"
                raise self._source.refusal(f"has no token {self.start!r}; {remedy}")
            return (piece,)
        if not self._pieces.start:
            raise self._source.refusal(
                "has no start token for plain text, so it cannot predict a first word; "
                "name one with start=TOKEN, or score with start=false"
            )
        return self._pieces.start

    def _sliding_window(self) -> SlidingWindow:
        longest = min(longest_input(self._source.skeleton), self._pieces.longest_input)
        size = min(self.window or longest, longest)
        opening = self._opening()
        least = 2 * len(opening)
        if size < least:
            raise self._source.refusal(f"has several start tokens; give window={least} or more")
        stride = self.stride or size // 2
        if stride > size:
            raise self._source.refusal(
                f"has a window of {size:,} pieces, so a stride of {stride:,} would skip text; "
                f"give stride={size} or less"
            )
        return SlidingWindow(size, stride, opening)

    def _nodes(self, test: Text) -> float:
        return 1.5 * len(test.tokens)

    def notes(self) -> list[str]:
        size, _ = self._size_and_stride()
        window = f"Past {size:,} word pieces, it reads through a sliding window."
        return [*super().notes(), window, self._start_note()]

    def _start_note(self) -> str:
        if self.start is False:
            return "It reads items with no start token, so a first word has no score."
        return f"It reads each item after the start token {self._start_name()}."

    def _start_name(self) -> str:
        def spelt() -> str:
            return "".join(self._pieces.name_of(piece) for piece in self._opening())

        return self._remembered("start token", spelt)

    def details(self, train: Text) -> dict[str, str]:
        size, stride = self._size_and_stride()
        own = {"start": self._start_name(), "window": f"{size:,}", "stride": f"{stride:,}"}
        return super().details(train) | own

    def _size_and_stride(self) -> Sequence[int]:
        return self._remembered("window and stride", lambda: self._sliding_window()[:2])


def _answers_and_nodes(windows: list[_Window], batch: PassInput) -> tuple[np.ndarray, np.ndarray]:
    """Return the answers that one pass gives, and the node that predicts each."""
    answers = []
    nodes = []
    for index, path in batch.paths.items():
        own_answers = windows[index].answers
        answers.append(own_answers)
        nodes.append(path[-len(own_answers) :])
    return np.concatenate(answers), np.concatenate(nodes)


def _unspaced_edges(item: Aligned) -> list[bool]:
    """Say, of the item's start and of each word's end, whether it lies in text with no spaces.

    What would follow the last word is judged by its script and by the gap before it.
    """
    if not item.words:
        return [False]
    joints = [not gap for gap in item.gaps[:-1]]
    follows_joint = any(joints[-1:])
    last_is_unspaced = follows_joint or bool(_ENDS_UNSPACED.match(item.words[-1]))
    ends = [*joints, last_is_unspaced]
    edges = [ends[0], *ends]
    for shared in item.shared:  # no prediction is made inside a piece such as ",\n"
        edges[shared.word + 1] = True
    return edges


def _log_total(log_probs: np.ndarray, chosen: np.ndarray) -> float:
    return np.log((np.exp(log_probs) * chosen).sum())
