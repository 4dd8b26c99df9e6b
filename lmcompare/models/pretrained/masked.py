"""Pretrained models that see both sides of a hidden piece, such as BERT."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Annotated, NamedTuple

import numpy as np
import regex
from pydantic import Field

from lmcompare.models.abilities import Usage
from lmcompare.models.pretrained.alignment import Alignment
from lmcompare.models.pretrained.architectures import positions_in
from lmcompare.models.pretrained.base import Blank, HuggingFaceModel
from lmcompare.models.pretrained.pieces import Pieces
from lmcompare.models.pretrained.tally import Predictions, Tally
from lmcompare.text.items import Item
from lmcompare.text.markers import UNK
from lmcompare.text.tokenizer import UNSPACED_SCRIPTS
from lmcompare.text.word_scores import WordScores

_PIECES_A_BATCH = 1024
_INPUTS_SORTED_AT_ONCE = 4096

# Whether a space follows the hidden token must be judged from the later text alone. These take
# none before them.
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
    """Any Hugging Face masked language model, such as BERT, reads the text as typed."""

    window: Annotated[
        int, Field(ge=1, description="at most this many word pieces on each side of the mask")
    ] = 128

    kind = "masked-lm"
    description = (
        "We gave the text as typed to the pretrained masked model{s} {names}, through the "
        "transformers library (Wolf et al. 2020)."
    )

    @classmethod
    def methods(cls, usage: Usage) -> Iterator[str]:
        yield from super().methods(usage)
        if usage.tasks.keys() - {"slots"}:
            yield (
                "For {names}, each subword piece was masked together with its word's later pieces, "
                "and a word's surprisal was the sum over its pieces (Kauf and Ivanova 2023)."
            )

    def word_scores(self, items: Sequence[Item], uncorrected: bool = False) -> list[WordScores]:
        """Score each word given the rest of its item. `uncorrected` has no correction to leave out.

        A piece is masked together with the later pieces of its word, as the tokeniser divides words
        (Kauf and Ivanova 2023). So `-known` stays in view for `well` in `well-known`.
        """
        tally = Tally(self._pieces, [item.text for item in items])
        return tally.word_scores(self._at_places(tally))

    def _at_places(self, tally: Tally) -> Iterator[Predictions]:
        # Nothing is predicted at the place after an item's last piece.
        last_places = tally.offsets[1:] - 1
        places = np.delete(np.arange(tally.offsets[-1]), last_places)
        inputs = self._within_words(tally.items)
        for numbers, distributions in self._predictions(inputs):
            yield places[numbers], np.arange(len(numbers)), distributions

    def _within_words(self, items: list[Alignment]) -> Iterator[_Masked]:
        """Yield an input for each piece, in which the rest of its word is masked too."""
        mask = self._pieces.mask
        reach = self._reach()
        for item in items:
            for word_start, word_stop in _hidden_together(item):
                for place in range(word_start, word_stop):
                    left = item.pieces[max(0, place - reach) : place]
                    masks = [mask] * min(word_stop - place - 1, reach)
                    right = masks + item.pieces[word_stop : place + 1 + reach]
                    yield _Masked(left, right)

    def _in_blanks(self, blanks: Sequence[Blank]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return self._predictions(self._around_blanks(blanks))

    def _around_blanks(self, blanks: Sequence[Blank]) -> Iterator[_Masked]:
        """Yield an input for each blank, with exactly one mask for it, whatever its word."""
        pieces = self._pieces
        reach = self._reach()
        for before, after in blanks:
            space = "" if not after or _JOINS_ON.match(after) else " "
            left = _context(pieces, before, is_first=True)
            right = _context(pieces, space + after, is_first=False)
            yield _Masked(left[-reach:], right[:reach])

    def _predictions(self, inputs: Iterable[_Masked]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few inputs at a time: their numbers, and the log-probabilities at their masks."""
        pieces = self._pieces
        network = self._network
        for batch in _batches_of_one_length(inputs):
            rows: list[list[int]] = []
            mask_nodes = []
            for left, right in batch.values():
                row = [*pieces.opening, *left, pieces.mask, *right, *pieces.closing]
                column = len(pieces.opening) + len(left)
                mask_nodes.append(len(rows) * len(row) + column)
                rows.append(row)
            numbers = np.array(list(batch))
            for part, distributions in network.log_probs(np.array(rows), np.array(mask_nodes)):
                yield numbers[part], distributions

    def _reach(self) -> int:
        """Return `window`, or as much of it as the network can take on both sides of the mask."""
        pieces = self._pieces
        positions = positions_in(self._checkpoint.config)
        longest = min(pieces.longest_input, positions - 2)  # RoBERTa's first two are not for text
        both_sides = longest - len(pieces.opening) - len(pieces.closing) - 1
        return min(self.window, both_sides // 2)

    def seconds_for(self, pieces: np.ndarray) -> np.ndarray:
        inputs_length = np.minimum(pieces + 2, 2 * self.window)
        return super().seconds_for(pieces * inputs_length)

    def notes(self) -> list[str]:
        reach = self._cached("reach", self._reach)
        window = f"It sees at most {reach:,} word pieces on each side of the mask."
        return [*super().notes(), window]


def _hidden_together(item: Alignment) -> Iterator[tuple[int, int]]:
    """Yield the spans of pieces that lie within one word, both for the tokeniser and the item."""
    start = 0
    for _, run in groupby(zip(item.tokenizer_words, item.owners, strict=True)):
        stop = start + len(list(run))
        yield start, stop
        start = stop


def _context(pieces: Pieces, text: str, is_first: bool) -> list[int]:
    """Cut the text on one side of a blank into pieces.

    A literal `<unk>`, as in the Penn Treebank, stands for a lost word. So it becomes the model's
    unknown piece.
    """
    lost_word = pieces.mask if pieces.unknown is None else pieces.unknown
    first, *others = regex.split(f" ?{UNK}", text)
    context = pieces.cut(first) if is_first else pieces.cut_continuation(first)
    for part in others:
        context.append(lost_word)
        context += pieces.cut_continuation(part)
    return context


def _batches_of_one_length(inputs: Iterable[_Masked]) -> Iterator[dict[int, _Masked]]:
    """Yield batches of equally long inputs, each under its number.

    With no padding, nothing is wasted, and no architecture can mistake it for text.
    """
    numbered = enumerate(inputs)
    while True:
        by_length = defaultdict(list)
        for number, masked in islice(numbered, _INPUTS_SORTED_AT_ONCE):
            length = len(masked.left) + 1 + len(masked.right)
            by_length[length].append((number, masked))
        if not by_length:
            return
        for length, group in by_length.items():
            size = max(1, _PIECES_A_BATCH // length)
            for start in range(0, len(group), size):
                yield dict(group[start : start + size])
