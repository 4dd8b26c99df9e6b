"""What a model may also do. It gains an ability by having the method."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from lmcompare.models.specs import ModelSpec


@runtime_checkable
class LearnsOnline(Protocol):
    def partial_fit(self, sentences: Text) -> None:
        """Learn from sentences that have just been scored. It is only ever called on a copy."""


@runtime_checkable
class OnePass(Protocol):
    """A model that gives a whole learning curve from one pass through the text."""

    @property
    def in_one_pass(self) -> bool:
        """Whether that is so with these settings."""

    def fit_curve(self, train: Text, sizes: Sequence[int]) -> Iterator[Model]:
        """For each size, ascending, the model trained on that many sentences. Valid until the next."""

    def training_trace(self) -> np.ndarray:
        """The natural log-probability of each training token, just before it was learned."""


@runtime_checkable
class GivesChain(Protocol):
    def chain_log_probs(self, sentences: Text) -> np.ndarray:
        """The true words' values alone, as natural logs: each sentence's words, then its end."""


@runtime_checkable
class CrossChecked(Protocol):
    def checked_chain_log_probs(self, sentences: Text) -> tuple[np.ndarray, str]:
        """The same from an independent scorer where there is one, and a note on how they agreed."""


class WordScores(NamedTuple):
    """One value for each white-space-separated word of an item."""

    log_probs: np.ndarray  # natural logs; NaN for a word that gets no score
    unknown: np.ndarray


class Pretrained(Model):
    """A model that reads text as typed, in pieces of its own, and learns nothing from ours.

    This one is inherited, since it changes what is stored and scored, and no method's name may do that by chance.
    """

    @property
    def folds_case(self) -> bool:
        return False

    @property
    def scores_first_word(self) -> bool:
        return True

    @abstractmethod
    def word_scores(self, items: Sequence[str], plain: bool = False) -> list[WordScores]:
        """With `plain`, a word is the sum of its pieces, with no correction for where it ends."""

    @abstractmethod
    def blank_log_probs(self, before: str, after: str) -> dict[str, float]:
        """Its own whole words, as fillers of the blank between these two texts."""

    def rounding_hint(self) -> str:
        """A remedy to append where a check finds that scores are unsteady, if rounding may be why."""
        return ""


@runtime_checkable
class Composite(Protocol):
    """A model built on others. The runner trains them and sets `trained_members` before `fit`."""

    trained_members: list[Model]

    def member_specs(self) -> list["ModelSpec"]: ...


@runtime_checkable
class OwnVocabulary(Protocol):
    """A model that was trained elsewhere, on words of its own, and is mapped onto ours for the slots."""

    def on_own_vocabulary(self) -> tuple[Model, Vocabulary]: ...

    def share_of_ngrams(self, text: Text, other: Text | None = None) -> float:
        """The share of a text's longest n-grams that the model holds, or that another text does.

        Both are in the model's own vocabulary. It is 0 where that would show nothing.
        """


@runtime_checkable
class WritesArpa(Protocol):
    def write_arpa(self, stream: IO[bytes]) -> None: ...


@runtime_checkable
class HasParadigmaticLayer(Protocol):
    paradigmatic_words_: np.ndarray

    def paradigmatic_patterns(self, sentences: Text) -> np.ndarray: ...


@runtime_checkable
class Paraphrases(Protocol):
    def paraphrase(self, sentence: str) -> Any: ...
