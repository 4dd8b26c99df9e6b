"""The public contract of a model: `fit`, one way to predict, and some optional methods."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from lmcompare.text.encoded import Text

Context = Literal["none", "left", "both"]


class Cost(NamedTuple):
    """What it takes to train a model and to score a text with it.

    Write it as `Cost(seconds, bytes)`. Add `runs_alone=True` for a job that needs every core.
    """

    #: The estimate orders the jobs and drives the progress bar.
    seconds: float
    #: A job that needs more memory than there is, is refused before any training.
    bytes: float
    #: That refusal ends with this advice.
    remedy: str = "use less text"
    #: The further memory that a copy needs in order to learn online.
    online_bytes: float = 0
    #: False where no amount of memory would do.
    is_possible: bool = True
    #: If true, the job gets every core, and nothing runs beside it.
    runs_alone: bool = False


class Model(ABC):
    """A model predicts words. A subclass defines `fit`, and `log_probs` or `next_log_probs`.

    The constructor's arguments are the settings. It only stores them, under the same names, as a
    dataclass does. A setting called `seed` follows the run's seed.
    """

    # How many arguments an instance was given by position, and which by name: `seed=0` is a choice.
    _constructor_call: tuple[int, tuple[str, ...]] = (0, ())

    def __new__(cls, *by_position: Any, **by_name: Any) -> Self:
        model = super().__new__(cls)
        vars(model)["_constructor_call"] = len(by_position), tuple(by_name)
        return model

    @abstractmethod
    def fit(self, train: Text, dev: Text | None) -> None:
        """Learn from `train`, starting afresh. `dev` is only for choosing settings."""

    def log_probs(self, sentences: Text) -> np.ndarray:
        """Return natural logs shaped (tokens, vocabulary). Row i is for token i when it is hidden.

        The columns are `sentences.vocabulary`, `<unk>` included. Nothing may be learned here. By
        default this is `next_log_probs`, given that the sentence does not end.
        """
        following = np.asarray(self.next_log_probs(sentences))
        scores = following[~sentences.is_end, :-1]
        scores = scores - scores.max(axis=1, keepdims=True)
        totals = np.exp(scores).sum(axis=1, keepdims=True)
        return scores - np.log(totals)

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        """Return natural logs shaped (tokens + sentences, vocabulary + 1), from left to right.

        For each sentence they give the distribution of each token after those before it, and then
        of what follows its last token. The last column is the sentence's end.
        """
        raise NotImplementedError

    @property
    def context(self) -> Context:
        """Say which other words of the sentence a prediction depends on. The audit checks this."""
        has_own_slots = type(self).log_probs is not Model.log_probs
        return "both" if has_own_slots else "left"

    def partial_fit(self, sentences: Text) -> None:
        """Learn from sentences that have just been scored. Defining this gives the online mode."""
        raise NotImplementedError

    def parameters(self) -> int | None:
        """Return how many numbers were learned, if that is known."""
        return None

    def prepare(self, train: Text) -> str:
        """Run before any training, to refuse with InputError or to return a hash of other files.

        What it reads, it may keep for `fit`.
        """
        return ""

    def cost(self, train: Text, test: Text) -> Cost:
        """Estimate what it takes to learn from one text and to score another."""
        return Cost(1e-5 * (len(train.tokens) + len(test.tokens)), 0)

    def state(self) -> dict[str, Any]:
        """Return what was learned, as arrays and JSON values: by default, what ends in `_`."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` returned, in a model that has just been built."""
        vars(self).update(state)
