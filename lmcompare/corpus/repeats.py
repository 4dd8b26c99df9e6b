"""What a model was trained on is kept out of what it is tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from lmcompare.errors import InputError, option, shortened
from lmcompare.text.encoded import Text
from lmcompare.text.hashes import hashes_of_strings, hashes_of_text

#: A shorter sentence, such as "Thank you.", recurs in any text by chance.
LONG_SENTENCE_TOKENS = 10
#: Stands for the run's own training text, where a trained model's label would.
THIS_RUN = ""
_MOST_REPEATED = 0.5
_EXAMPLE_CHARACTERS = 60


class TrainingSentences(Protocol):
    """The sentences of one training text, or a sample of them."""

    @property
    def coverage(self) -> float:
        """Return the share of the text's sentences that are held."""

    def holds(self, sentences: Sequence[str]) -> np.ndarray:
        """Mark the sentences that are held."""


@dataclass(frozen=True, eq=False)
class SentenceSet:
    hashes: np.ndarray  # ascending, each once
    coverage = 1.0

    @classmethod
    def of(cls, text: Text) -> "SentenceSet":
        """Hold every sentence of a text, which must still have every spelling."""
        return cls(np.unique(hashes_of_text(text)))

    def holds(self, sentences: Sequence[str]) -> np.ndarray:
        asked = hashes_of_strings(sentences)
        return self.hashes.searchsorted(asked, "right") > self.hashes.searchsorted(asked, "left")


class Leakage(NamedTuple):
    """Which sentences or items may be scored."""

    kept: np.ndarray
    #: How many were left out, by the label of the model that was trained on them.
    left_out: dict[str, int]
    notices: tuple[str, ...]


class CheckedText(NamedTuple):
    """A `Leakage`, with the sentences that were kept in place of their marks."""

    text: Text
    repeats: dict[str, int]
    notices: tuple[str, ...]


@dataclass(frozen=True)
class LeakageCheck:
    """Leaves repeats out for all models alike, and refuses text that is mostly repeats."""

    trained_on: Mapping[str, TrainingSentences] = field(default_factory=dict)  # by a model's label
    keep_repeats: bool = False

    def sentences(self, text: Text, name: str, kind: str) -> CheckedText:
        """Check a text, which must still have every spelling. Its short repeats are kept."""
        sentences = [[sentence] for sentence in spelt_sentences(text)]
        is_long = text.lengths >= LONG_SENTENCE_TOKENS
        described = f"{kind} sentences of {LONG_SENTENCE_TOKENS} tokens or more"
        leakage = self._checked(sentences, text.lengths, is_long, name, described, f"{kind} text")
        return CheckedText(text.only(leakage.kept), leakage.left_out, leakage.notices)

    def items(self, items: Sequence[Sequence[str]], name: str, kind: str) -> Leakage:
        """Check items, each of which is some sentences. One repeat leaves its whole item out."""
        words = np.array([len(" ".join(item).split()) for item in items])
        may_go = np.ones(len(items), bool)
        return self._checked(items, words, may_go, name, kind, kind)

    def _checked(
        self,
        items: Sequence[Sequence[str]],
        weights: np.ndarray,
        may_go: np.ndarray,
        name: str,
        kind: str,
        whole: str,
    ) -> Leakage:
        """Leave out the repeats that `may_go`. All repeats' `weights` count towards a refusal.

        Messages call the source `name`, the items that may go `kind`, and all of them `whole`.
        """
        sentences = list(chain.from_iterable(items))
        item_of = np.repeat(np.arange(len(items)), [len(item) for item in items])
        is_repeat = np.zeros(len(items), bool)
        repeated_share = 0.0
        counts = {}
        notices = []
        for label, training in self.trained_on.items():
            is_new = np.zeros(len(items), bool)
            is_new[item_of[training.holds(sentences)]] = True
            is_new &= ~is_repeat
            is_repeat |= is_new
            source = f"the training text of {label}" if label else "the training text"
            repeated_share += weights[is_new].sum() / weights.sum() / training.coverage
            if repeated_share > _MOST_REPEATED and not self.keep_repeats:
                raise InputError(
                    f"{name}: {min(repeated_share, 1):.0%} of the {whole} is also in {source}, so "
                    "the scores would measure memory; test on other text, "
                    f"or give {option('keep_repeats', True)}"
                )
            going = np.flatnonzero(is_new & may_go)
            if len(going):
                counts[label] = len(going)
                example = shortened(" / ".join(items[going[0]]), _EXAMPLE_CHARACTERS)
                found = f"that are also in {source}: {len(going):,}, such as {example!r}"
                notices.append(f"{'Kept' if self.keep_repeats else 'Left out'} the {kind} {found}.")
        if self.keep_repeats:
            return Leakage(np.ones(len(items), bool), {}, tuple(notices))
        return Leakage(~(is_repeat & may_go), counts, tuple(notices))


def spelt_sentences(text: Text) -> list[str]:
    """Return each sentence as its tokens, with spaces between them."""
    words = np.array(text.vocabulary.words, object)
    return [" ".join(words[sentence]) for sentence in text]
