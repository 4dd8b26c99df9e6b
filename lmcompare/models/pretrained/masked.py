"""A pretrained masked model, such as BERT."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Annotated, NamedTuple

import numpy as np
import regex
from pydantic import Field

from lmcompare.models.pretrained.alignment import Aligned
from lmcompare.models.pretrained.architectures import positions_in
from lmcompare.models.pretrained.base import HuggingFaceModel
from lmcompare.models.pretrained.loading import load_config
from lmcompare.models.pretrained.pieces import UNSPACED_SCRIPTS, Pieces
from lmcompare.models.pretrained.tally import Tally
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import UNK
from lmcompare.text.word_scores import WordScores

_PIECES_A_BATCH = 1024
_INPUTS_SORTED_AT_ONCE = 4096

# Whether a space follows the hidden token must be judged from the later text alone. These take none before them.
_JOINS_ON = regex.compile(
    rf"""(?xi)
      (?: n['’]t | ['’](?:s|re|ve|ll|d|m) ) \b
    | [.,;:!?%…\p{{Pe}}\p{{Pf}}"'] (?!\w)               # closing punctuation
    | [\p{{Pd}}/]+ \w                                   # a dash with no space after it
    | [{UNSPACED_SCRIPTS}、。，！？]
    """
)


class _Masked(NamedTuple):
    """The pieces on each side of the mask whose prediction is wanted."""

    left: list[int]
    right: list[int]


@dataclass
class MaskedLM(HuggingFaceModel):
    """Any Hugging Face masked language model, such as BERT, reading the text as typed."""

    window: Annotated[
        int, Field(ge=1, description="at most this many word pieces on each side of the mask")
    ] = 128

    kind = "masked-lm"

    def word_scores(self, items: Sequence[str], plain: bool = False) -> list[WordScores]:
        """Each word given the rest of its item. There is no correction for `plain` to leave out.

        A piece is masked together with the later pieces of its word, as the tokeniser divides words
        (Kauf and Ivanova 2023). So `-known` stays in view for `well` in `well-known`.
        """
        tally = Tally(self._pieces, items)
        # Nothing is predicted at the place after an item's last piece.
        places = np.delete(np.arange(tally.offsets[-1]), tally.offsets[1:] - 1)
        for numbers, distributions in self._predictions(self._within_words(tally.items)):
            tally.record(places[numbers], np.arange(len(numbers)), distributions)
        return tally.word_scores()

    def _within_words(self, items: list[Aligned]) -> Iterator[_Masked]:
        mask, reach = self._pieces.mask, self._reach()
        for item in items:
            for word_start, word_stop in _hidden_together(item):
                for place in range(word_start, word_stop):
                    masks = [mask] * min(word_stop - place - 1, reach)
                    right = masks + item.pieces[word_stop : place + 1 + reach]
                    yield _Masked(item.pieces[max(0, place - reach) : place], right)

    def _in_blanks(
        self, blanks: Sequence[tuple[str, str]]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every blank gets exactly one mask, whatever its word."""
        pieces, reach = self._pieces, self._reach()

        def masked(before: str, after: str) -> _Masked:
            space = "" if not after or _JOINS_ON.match(after) else " "
            left, right = (
                _context(pieces, before, is_first=True),
                _context(pieces, space + after, is_first=False),
            )
            return _Masked(left[-reach:], right[:reach])

        return self._predictions(masked(before, after) for before, after in blanks)

    def _predictions(self, inputs: Iterable[_Masked]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some inputs' numbers, with the log-probabilities of the pieces at their masks."""
        pieces, network = self._pieces, self._network
        for batch in _batches_of_one_length(inputs):
            rows = np.array(
                [
                    [*pieces.opening, *left, pieces.mask, *right, *pieces.closing]
                    for left, right in batch.values()
                ]
            )
            columns = np.array([len(pieces.opening) + len(left) for left, _ in batch.values()])
            masks, numbers = rows.shape[1] * np.arange(len(rows)) + columns, np.array(list(batch))
            for part, distributions in network.log_probs(rows, masks):
                yield numbers[part], distributions

    def _reach(self) -> int:
        """`window`, or as much of it as the network can take on both sides."""
        pieces = self._pieces
        positions = positions_in(load_config(self._source))
        longest = min(pieces.longest_input, positions - 2)  # RoBERTa's first two are not for text
        return min(self.window, (longest - len(pieces.opening) - len(pieces.closing) - 1) // 2)

    def _nodes(self, test: Text) -> float:
        return float((test.lengths * np.minimum(test.lengths + 5, 2 * self.window)).sum())

    def notes(self) -> list[str]:
        return [
            *super().notes(),
            f"It sees at most {self._reach():,} word pieces on each side of the mask.",
        ]


def _hidden_together(item: Aligned) -> Iterator[tuple[int, int]]:
    """The spans of pieces that lie within one word, both for the tokeniser and in the item."""
    start = 0
    for _, run in groupby(zip(item.tokenizer_words, item.owners, strict=True)):
        stop = start + len(list(run))
        yield start, stop
        start = stop


def _context(pieces: Pieces, text: str, is_first: bool) -> list[int]:
    """A literal `<unk>`, as in the Penn Treebank, stands for a lost word, so it becomes the model's unknown piece."""
    first, *others = regex.split(f" ?{UNK}", text)
    context = pieces.cut(first) if is_first else pieces.cut_continuation(first)
    for part in others:
        context += [
            pieces.mask if pieces.unknown is None else pieces.unknown,
            *pieces.cut_continuation(part),
        ]
    return context


def _batches_of_one_length(inputs: Iterable[_Masked]) -> Iterator[dict[int, _Masked]]:
    """Inputs by number. With no padding, nothing is wasted and no architecture can mistake it for text."""
    numbered = enumerate(inputs)
    while some := list(islice(numbered, _INPUTS_SORTED_AT_ONCE)):
        by_length = defaultdict(list)
        for number, masked in some:
            by_length[len(masked.left) + 1 + len(masked.right)].append((number, masked))
        for length, group in by_length.items():
            size = max(1, _PIECES_A_BATCH // length)
            for start in range(0, len(group), size):
                yield dict(group[start : start + size])
