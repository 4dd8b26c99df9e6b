"""Pretrained models that go from left to right, such as GPT-2."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.errors import in_a_list
from lmcompare.models.abilities import Usage
from lmcompare.models.contract import Context
from lmcompare.models.pretrained.alignment import unscorable
from lmcompare.models.pretrained.architectures import longest_input
from lmcompare.models.pretrained.base import Blank, HuggingFaceModel
from lmcompare.models.pretrained.boundaries import BoundaryCorrection
from lmcompare.models.pretrained.completion import CachedContext, supports_cache, word_space
from lmcompare.models.pretrained.documents import score_documents
from lmcompare.models.pretrained.prefix_tree import PieceSequence, lay_out
from lmcompare.models.pretrained.tally import Predictions, Tally
from lmcompare.models.pretrained.windows import SlidingWindow, Window
from lmcompare.text.encoded import Text
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.word_scores import DocumentScores, WordScores
from lmcompare.text.word_search import BestWords, Prefix, search_words

# With fewer, finding out whether the network reads trees costs more than they save.
_PIECES_WORTH_TREES = 1500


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
    description = (
        "The pretrained left-to-right model{s} {names} read the text as typed, through the "
        "transformers library (Wolf et al. 2020)."
    )

    @classmethod
    def methods(cls, usage: Usage) -> Iterator[str]:
        yield from super().methods(usage)
        has_start = usage.settings.get("start") is not False
        if has_start:
            yield "For {names}, a start token preceded each text."
        elif usage.tasks.keys() - {"slots"}:
            yield "For {names}, no start token was used, so a text's opening had no score."
        uncorrected = usage.tasks.get("uncorrected words")
        summed = "A word's surprisal under {names} was the sum over its subword pieces"
        if "words" in usage.tasks and usage.settings.get("boundary") is not False:
            works = "Pimentel and Meister 2024; Oh and Schuler 2024"
            exception = f", except in {in_a_list(uncorrected)}" if uncorrected else ""
            yield f"{summed}, corrected for word boundaries ({works}){exception}."
        elif "words" in usage.tasks or uncorrected:
            yield f"{summed}, with no correction for word boundaries."
        if "documents" in usage.tasks:
            window, stride = usage.details["window"], usage.details["stride"]
            rule = ", each opening with the start token" if has_start else ""
            if stride == window:
                rule = ", laid out as in lm-evaluation-harness (Gao et al. 2024)"
            windows = f"windows of {window} pieces with a stride of {stride}"
            yield f"Documents were given to {{names}} in {windows}{rule}."

    @classmethod
    def unused_settings(cls, usage: Usage) -> list[str]:
        return [] if "words" in usage.tasks else ["boundary"]

    @property
    def context(self) -> Context:
        return "left"

    @property
    def scores_first_word(self) -> bool:
        return self.start is not False

    def _require_usable(self) -> None:
        self._sliding_window()  # which refuses a start or a stride that cannot be used
        super()._require_usable()

    def word_scores(self, items: Sequence[Item], uncorrected: bool = False) -> list[WordScores]:
        """Score each word given all of its item before it."""
        tally = Tally(self._pieces, [item.text for item in items])
        for item in tally.items:
            if self.start is False and item.shared and item.shared[0].place == 0:
                cause = "it shares the first piece, which has no score; leave out start=false"
                raise unscorable(self._pieces, item, 1, cause)
        if not self.boundary:
            return tally.word_scores(self._at_places(tally))
        correction = BoundaryCorrection(self._pieces, items, tally, uncorrected)
        scores = tally.word_scores(map(correction.record, self._at_places(tally, correction.marks)))
        correction.apply(scores)
        return scores

    def _at_places(self, tally: Tally, ends: Container[int] = ()) -> Iterator[Predictions]:
        """Predict each piece, and what follows an item if that place is among the `ends`."""
        sliding = self._sliding_window()
        windows: list[Window] = []
        for item, offset in zip(tally.items, tally.offsets.tolist(), strict=False):
            stop = len(item.pieces) + (offset + len(item.pieces) in ends)
            windows += sliding.over(item.pieces, stop, offset)
        return self._predictions(windows)

    def document_scores(self, texts: Sequence[str]) -> list[DocumentScores]:
        sliding = self._sliding_window()
        return score_documents(texts, self._pieces, sliding, self._predictions, self.score_key)

    def best_words(self, frame: Frame, top: int) -> BestWords:
        """Search for the likeliest words, of any number of pieces."""
        if frame.is_unspaced:
            return super().best_words(frame, top)
        earlier = self._before_blank(frame.before.rstrip(" "))
        sliding = self._sliding_window()
        context = sliding.after(earlier)
        cached = None
        if supports_cache(self._network, len(context), sliding.size):
            cached = CachedContext(self._network, context)

        def next_log_probs(beginnings: Sequence[Prefix]) -> list[np.ndarray]:
            if cached and len(context) + max(map(len, beginnings)) <= sliding.size:
                return cached(beginnings)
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
            windows.append(Window(sliding.after(earlier), range(number, number + 1)))
        for numbers, rows, distributions in self._predictions(windows):
            yield numbers, distributions[rows]

    def _predictions(self, windows: list[Window]) -> Iterator[Predictions]:
        network = self._network
        sequences = [window.pieces for window in windows]
        is_much = sum(map(len, sequences)) >= _PIECES_WORTH_TREES
        as_trees = is_much and self._cached("reads trees", lambda: network.supports_trees)
        for batch in lay_out(sequences, network.tree_nodes, as_trees):
            places = np.concatenate([windows[index].places for index in batch.paths])
            tails = [path[-len(windows[index].places) :] for index, path in batch.paths.items()]
            nodes, rows = np.unique(np.concatenate(tails), return_inverse=True)
            for part, distributions in network.log_probs(batch.pieces, nodes, batch.visible):
                here = (part.start <= rows) & (rows < part.stop)
                yield places[here], rows[here] - part.start, distributions

    def _opening(self) -> PieceSequence:
        return () if self.start is False else self._start_pieces()

    def _start_pieces(self) -> PieceSequence:
        if isinstance(self.start, str):
            piece = self._pieces.named(self.start)
            if piece is None:
                remedy = "give start=true, start=false or a token as its tokeniser spells it"
                raise self._checkpoint.refusal(f"has no token {self.start!r}; {remedy}")
            return (piece,)
        if not self._pieces.start:
            raise self._checkpoint.refusal(
                "has no start token for plain text, so it cannot predict a first word; "
                "name one with start=TOKEN, or score with start=false"
            )
        return self._pieces.start

    def _sliding_window(self) -> SlidingWindow:
        longest = min(longest_input(self._checkpoint.skeleton), self._pieces.longest_input)
        size = min(self.window or longest, longest)
        opening = self._opening()
        least = 2 * len(opening)
        if size < least:
            raise self._checkpoint.refusal(f"has several start tokens; give window={least} or more")
        stride = self.stride or size // 2
        if stride > size:
            raise self._checkpoint.refusal(
                f"has a window of {size:,} pieces, so a stride of {stride:,} would skip text; "
                f"give stride={size} or less"
            )
        return SlidingWindow(size, stride, opening)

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

        return self._cached("start token", spelt)

    def details(self, train: Text) -> dict[str, str]:
        size, stride = self._size_and_stride()
        own = {"start": self._start_name(), "window": f"{size:,}", "stride": f"{stride:,}"}
        return super().details(train) | own

    def _size_and_stride(self) -> Sequence[int]:
        return self._cached("window and stride", lambda: self._sliding_window()[:2])
