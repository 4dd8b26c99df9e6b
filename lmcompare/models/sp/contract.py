"""`fill --paradigmatic` knows the SP models only by this class."""

from abc import abstractmethod

import numpy as np

from lmcompare.models.bases import Explained
from lmcompare.text.encoded import Text


class Paradigmatic(Explained):
    """A model with a layer of units that stand for frequent words."""

    #: The id of each unit's word.
    paradigmatic_words_: np.ndarray

    @abstractmethod
    def paradigmatic_patterns(self, sentences: Text) -> np.ndarray:
        """Return the layer's activations, shaped (tokens, units)."""
