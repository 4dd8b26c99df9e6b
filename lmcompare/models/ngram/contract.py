"""What the rest of the program knows of n-gram models. Importing it compiles nothing."""

from abc import abstractmethod
from typing import IO

import numpy as np

from lmcompare.models.bases import Explained, QuickChain
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary


class Ngram(Explained, QuickChain):
    """Every back-off model can be checked against KenLM, and written as an ARPA file."""

    @abstractmethod
    def checked_chain_log_probs(self, sentences: Text) -> tuple[np.ndarray, str]:
        """Return `chain_log_probs` as KenLM gives them, and a note on how the two agreed."""

    @abstractmethod
    def write_arpa(self, stream: IO[bytes]) -> None:
        """Write the plain text that KenLM and SRILM read."""


class Imported(Ngram):
    """Someone else's file, which `prepare` reads. Slots map it onto our words."""

    caveat = "trained elsewhere"
    trained_elsewhere = True

    @abstractmethod
    def on_own_vocabulary(self) -> tuple[Model, Vocabulary]:
        """Return the model over the file's own words, and those words."""

    @abstractmethod
    def share_of_ngrams(self, text: Text, other: Text | None = None) -> float:
        """Return the share of a text's longest n-grams that the file holds, or that `other` does.

        Both texts are in the file's own vocabulary. The share is 0 where it would show nothing.
        """
