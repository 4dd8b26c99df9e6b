"""What a model may also do. It gains an ability by having the method; there is nothing to inherit."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np

from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text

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
class LeftToRight(Protocol):
    """A model of whole sentences. Both methods give natural logs: each sentence's words, then its end."""

    def chain_log_probs(self, sentences: Text) -> np.ndarray: ...

    def checked_chain_log_probs(self, sentences: Text) -> tuple[np.ndarray, str]:
        """The same from an independent scorer where there is one, and a note on how they agreed."""


@runtime_checkable
class PredictsNext(Protocol):
    def next_log_probs(self, sentences: Text) -> np.ndarray:
        """Natural logs shaped (tokens + sentences, vocabulary + 1): for each sentence, the distribution of each
        token given those before it, and then of what follows its last. The last column is the sentence's end."""


class WordScores(NamedTuple):
    """One value for each white-space-separated word of an item."""

    log_probs: np.ndarray  # natural logs; NaN for a word that gets no score
    unknown: np.ndarray


@runtime_checkable
class Pretrained(Protocol):
    """A model that reads text as typed, in pieces of its own, and learns nothing from ours."""

    def word_scores(self, items: Sequence[str], plain: bool = False) -> list[WordScores]:
        """With `plain`, a word is the sum of its pieces, with no correction for where it ends."""

    def blank_log_probs(self, before: str, after: str) -> dict[str, float]:
        """Its own whole words, as fillers of the blank between these two texts."""


@runtime_checkable
class Composite(Protocol):
    """A model built on others. The runner trains them and sets `trained_members` before `fit`."""

    trained_members: list[Model]

    def member_specs(self) -> list["ModelSpec"]: ...
