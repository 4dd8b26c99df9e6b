"""What our own families offer beyond the public contract, and how to ask any model for it."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, ClassVar, Literal, NamedTuple

import numpy as np

from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary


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

    @classmethod
    def unused_settings(cls, usage: Usage) -> list[str]:
        """Return the settings that had no bearing on the run, which a paper should not list."""
        return []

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


class Paradigmatic(Explained):
    """A model with a layer of units that stand for frequent words."""

    #: The id of each unit's word.
    paradigmatic_words_: np.ndarray

    @abstractmethod
    def paradigmatic_patterns(self, sentences: Text) -> np.ndarray:
        """Return the layer's activations, shaped (tokens, units)."""


def learns_online(model_class: type[Model]) -> bool:
    return model_class.partial_fit is not Model.partial_fit


def predicts_next(model: Model) -> bool:
    """Say whether the model has `next_log_probs`, with its present settings."""
    if isinstance(model, Composite):
        return model.members_predict_next
    return type(model).next_log_probs is not Model.next_log_probs


def is_trained_elsewhere(model_class: type[Model]) -> bool:
    return issubclass(model_class, Explained) and model_class.trained_elsewhere


def on_own_vocabulary(model: Model, vocabulary: Vocabulary) -> tuple[Model, Vocabulary]:
    """Return the model over the tokens that it really knows, and those tokens."""
    return model.on_own_vocabulary() if isinstance(model, Imported) else (model, vocabulary)


def members_of(model: Model) -> list[Model]:
    return model.trained_members if isinstance(model, Composite) else []


def caveat_of(model: Model) -> str:
    return model.caveat if isinstance(model, Explained) else ""


def details_of(model: Model, train: Text) -> dict[str, str]:
    return model.details(train) if isinstance(model, Explained) else {}


def notes_of(model: Model) -> list[str]:
    return model.notes() if isinstance(model, Explained) else []


def slot_notes_of(model: Model, test: Text) -> list[str]:
    return model.slot_notes(test) if isinstance(model, Explained) else []


def warnings_of(model: Model) -> list[str]:
    return model.warnings() if isinstance(model, Explained) else []


def rounding_of(model: Model) -> Rounding:
    return model.rounding() if isinstance(model, Explained) else Rounding()
