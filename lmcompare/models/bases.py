"""Base classes that several of our own families share. They are not in the public contract."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text


class Rounding(NamedTuple):
    """How far rounding alone may move a model's scores from one batch to another."""

    nats: float = 1e-4  # of float32
    #: What to add to the message of a check that finds them further apart.
    hint: str = ""


#: What a task asks of a model. Words are "uncorrected" if their boundaries are left alone.
Scoring = Literal["slots", "words", "uncorrected words", "documents"]


class Usage(NamedTuple):
    """How a finished run used a model."""

    settings: Mapping[str, Any]
    details: Mapping[str, str]
    #: The names of the tasks in which it has a result.
    tasks: Mapping[Scoring, Sequence[str]]


class Explained(Model):
    """A model with something to tell the reader of its results."""

    #: A few words that stand beside its name wherever it is not on equal terms with the rest.
    caveat = ""
    #: Whether it came trained, with tokens of its own, so that our text teaches it nothing.
    trained_elsewhere = False
    #: The family's sentence for a paper, in which `{names}` stands for its models in the run, and
    #: `{s}` for a plural ending. It cites works by their short forms in `report/references.bib`.
    description: ClassVar[str]

    @classmethod
    def methods(cls, usage: Usage) -> Iterator[str]:
        """Yield the description and any further sentences. Models share those that are equal."""
        yield cls.description

    @classmethod
    def paper(cls, usage: Usage) -> str:
        """Return the work to cite for this one model, as opposed to its family."""
        return ""

    def rounding(self) -> Rounding:
        return Rounding()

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
    """A model that gives a whole learning curve from one pass through the text."""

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
    """A left-to-right model that can score the true tokens without whole distributions."""

    @abstractmethod
    def chain_log_probs(self, sentences: Text) -> np.ndarray:
        """Return natural logs for each sentence's tokens, and then for its end."""


class Composite(Explained):
    """A model that is built on others.

    The trainer gives it trained members, and then calls `fit` with development text. Where there
    is none, that is done on the first 95% of the training text and the last 5%. The model is then
    given the members of the whole text, and keeps what it has fitted.
    """

    #: The setting that names the members, as SPECs or tables.
    members: Sequence[Any]
    trained_members: list[Model]

    @abstractmethod
    def take_members(self, members: list[Model], train: Text) -> None:
        """Build on these members, which were trained on this text."""

    @property
    @abstractmethod
    def members_predict_next(self) -> bool:
        """Say whether the members go from left to right, so that `next_log_probs` can be used."""

    def rounding(self) -> Rounding:
        return max(rounding_of(member) for member in self.trained_members)


def rounding_of(model: Model) -> Rounding:
    return model.rounding() if isinstance(model, Explained) else Rounding()
