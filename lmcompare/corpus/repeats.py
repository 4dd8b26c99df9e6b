"""Keeping what a model was trained on out of what it is tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from lmcompare.errors import InputError, shortened
from lmcompare.text.encoded import Text
from lmcompare.text.hashes import hashes_of_strings, hashes_of_text

#: A shorter sentence, such as "Thank you.", recurs in any text by chance.
LONG_SENTENCE_TOKENS = 10
#: Stands for the run's own training text, where a trained model's label would.
THIS_RUN = ""
_MOST_REPEATED = 0.5
_EXAMPLE_CHARACTERS = 60


class Memory(Protocol):
    """The sentences of one training text."""

    @property
    def coverage(self) -> float:
        """The share of its sentences that it remembers."""

    def holds(self, sentences: Sequence[str]) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class SentenceSet:
    hashes: np.ndarray  # ascending, each once
    coverage = 1.0

    @classmethod
    def of(cls, text: Text) -> "SentenceSet":
        """The text must still have every spelling."""
        return cls(np.unique(hashes_of_text(text)))

    def holds(self, sentences: Sequence[str]) -> np.ndarray:
        asked = hashes_of_strings(sentences)
        return self.hashes.searchsorted(asked, "right") > self.hashes.searchsorted(asked, "left")


class Screening(NamedTuple):
    """Which sentences or items may be scored."""

    kept: np.ndarray
    #: How many were left out, by the label of the model that was trained on them.
    left_out: dict[str, int]
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Screen:
    """Leaves repeats out for all models alike, and refuses a text that is mostly repeats."""

    memories: Mapping[str, Memory] = field(default_factory=dict)  # by a model's label
    keep_repeats: bool = False

    def sentences(self, text: Text, name: str, kind: str) -> Screening:
        """The text must still have every spelling. Its short repeats are kept."""
        sentences = [[sentence] for sentence in spelt_sentences(text)]
        is_long = text.lengths >= LONG_SENTENCE_TOKENS
        described = f"{kind} sentences of {LONG_SENTENCE_TOKENS} tokens or more"
        return self._screened(sentences, text.lengths, is_long, name, described, f"{kind} text")

    def items(self, items: Sequence[Sequence[str]], name: str, kind: str) -> Screening:
        """An item is some sentences, and is left out whole if one of them is a repeat."""
        words = np.array([sum(len(sentence.split()) for sentence in item) for item in items])
        return self._screened(items, words, np.ones(len(items), bool), name, kind, kind)

    def _screened(
        self,
        items: Sequence[Sequence[str]],
        weights: np.ndarray,
        may_go: np.ndarray,
        name: str,
        kind: str,
        whole: str,
    ) -> Screening:
        sentences = [sentence for item in items for sentence in item]
        item_of = np.repeat(np.arange(len(items)), [len(item) for item in items])
        is_repeat = np.zeros(len(items), bool)
        repeated_share = 0.0
        counts = {}
        notices = []
        for label, memory in self.memories.items():
            is_new = np.zeros(len(items), bool)
            is_new[item_of[memory.holds(sentences)]] = True
            is_new &= ~is_repeat
            is_repeat |= is_new
            source = f"the training text of {label}" if label else "the training text"
            repeated_share += weights[is_new].sum() / weights.sum() / memory.coverage
            if repeated_share > _MOST_REPEATED and not self.keep_repeats:
                raise InputError(
                    f"{name}: {min(repeated_share, 1):.0%} of the {whole} is also in {source}, so "
                    "the scores would measure memory; test on other text, or give --keep-repeats"
                )
            going = np.flatnonzero(is_new & may_go)
            if len(going):
                counts[label] = len(going)
                example = shortened(" / ".join(items[going[0]]), _EXAMPLE_CHARACTERS)
                done = "Kept" if self.keep_repeats else "Left out"
                notices.append(
                    f"{done} the {kind} that are also in {source}: {len(going):,}, such as {example!r}."
                )
        if self.keep_repeats:
            return Screening(np.ones(len(items), bool), {}, tuple(notices))
        return Screening(~(is_repeat & may_go), counts, tuple(notices))


def spelt_sentences(text: Text) -> list[str]:
    """Each sentence as its tokens, with spaces between them."""
    words = np.array(text.vocabulary.words, object)
    return [" ".join(words[sentence]) for sentence in text]
