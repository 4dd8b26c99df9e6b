"""Several of our own families share these base classes. They are not in the public contract."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text


class Explained(Model):
    """This kind of model has something to tell the reader of its results."""

    #: A few words that stand beside its name wherever it is not on equal terms with the rest.
    caveat = ""

    def details(self, train: Text) -> dict[str, str]:
        """Return what a paper should say beyond the settings, such as a pretrained `revision`."""
        return {}

    def notes(self) -> list[str]:
        """Return what the report should say about this fit."""
        return []

    def slot_notes(self, test: Text) -> list[str]:
        """Return what the report should say about the model's slots in one test text."""
        return []

    def warnings(self) -> list[str]:
        """Return what a user of the model's scores must not miss."""
        return []


class OnePass(Model):
    """This kind of model gives a whole learning curve from one pass through the text."""

    #: Whether each point of its curve is the model that `fit` gives at that size.
    curve_equals_fits = False

    @property
    @abstractmethod
    def in_one_pass(self) -> bool:
        """Say whether one pass is enough with these settings."""

    @abstractmethod
    def fit_curve(self, train: Text, sizes: Sequence[int]) -> Iterator[Model]:
        """Yield the model at each size, ascending. Each is valid until the next is asked for."""

    @abstractmethod
    def training_trace(self) -> np.ndarray:
        """Return the natural log-probability of each training token, just before it was learned."""


class QuickChain(Model):
    """This kind of left-to-right model can score the true tokens without whole distributions."""

    @abstractmethod
    def chain_log_probs(self, sentences: Text) -> np.ndarray:
        """Return natural logs for each sentence's tokens, and then for its end."""
