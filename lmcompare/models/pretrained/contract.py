"""All that the rest of the program knows of a pretrained model. No PyTorch is imported."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.models.abilities import Explained, Rounding
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.word_scores import DocumentScores, WordScores
from lmcompare.text.word_search import BestWords

# In float32, the shape of a batch moves GPT-2's scores by 0.0006 nats, and Pythia's by 0.002.
ROUNDING_NATS = 0.01


class PieceScore(NamedTuple):
    piece: str  # as the tokeniser spells it
    word: str  # the one in which it starts
    word_number: int  # from 0
    #: With no start token, a first piece has NaN, and None for its rank.
    log_prob: float
    rank: int | None
    entropy: float  # in nats
    is_unknown: bool


class Pretrained(Explained):
    """A model that reads text as typed, in its own pieces, and learns nothing from ours."""

    caveat = "pretrained on other text"
    trained_elsewhere = True

    @abstractmethod
    def word_scores(self, items: Sequence[Item], uncorrected: bool = False) -> list[WordScores]:
        """Score each item's words.

        An `uncorrected` word is the sum of its pieces, with no boundary correction. Only the last
        word of an open-ended item still pays for its end.
        """

    @abstractmethod
    def best_words(self, frame: Frame, top: int) -> BestWords:
        """Return the `top` likeliest whole words for the frame's blank."""

    @abstractmethod
    def expectations(
        self, blanks: Sequence[tuple[str, str]], count: int
    ) -> Iterator[tuple[int, np.ndarray, dict[str, float]]]:
        """Yield each blank's number, every piece's log-probability, and its likeliest words."""

    def make_room(self) -> None:
        """Drop the other models that were put on a GPU."""

    def score_key(self) -> str | None:
        """Hash all that decides its scores, apart from the text. With None, none are stored."""
        return None

    def seconds_for(self, pieces: np.ndarray) -> np.ndarray:
        """Estimate how long it takes to score items that have so many pieces."""
        return np.zeros(len(pieces))

    def piece_scores(self, items: Sequence[Item]) -> list[list[PieceScore]]:
        """Score each item's own pieces, with no correction for where a word ends."""
        raise NotImplementedError

    def document_scores(self, texts: Sequence[str]) -> list[DocumentScores]:
        """Score each piece of whole documents. Only a left-to-right model can."""
        raise NotImplementedError

    @property
    def folds_case(self) -> bool:
        return False

    @property
    def scores_first_word(self) -> bool:
        return True

    def rounding(self) -> Rounding:
        return Rounding(ROUNDING_NATS)
