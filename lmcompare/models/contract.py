"""What every model provides. Only `fit` and `log_probs` are required."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np

from lmcompare.text.encoded import Text

Context = Literal["none", "left", "both"]


class Cost(NamedTuple):
    """Estimates for a whole job. Seconds order the jobs and drive the progress bar; bytes are a limit."""

    seconds: float
    bytes: float
    remedy: str = "use less text or a smaller --vocab-size"


class Model(ABC):
    """A predictor of hidden words.

    The constructor's arguments are the settings: it only stores them, under the same names (a dataclass does
    this). A setting called `seed` follows the run's seed. What `fit` learns goes in attributes that end in
    an underscore; those that are arrays or JSON values are saved and loaded with no more code.
    """

    #: A few words shown beside the model's name wherever it is not on equal terms with the rest.
    caveat = ""
    #: If true and there is no development text, `fit` is called twice: first with the last 5% of the
    #: training text as `dev`, then with all of it and `dev=None`, when it keeps what it has tuned.
    needs_dev = False

    @property
    def context(self) -> Context:
        """Which other words of the sentence a prediction depends on. The audit holds the model to this."""
        return "both"

    @abstractmethod
    def fit(self, train: Text, dev: Text | None) -> None:
        """Learn from `train`, starting afresh. `dev` is for choosing settings only."""

    @abstractmethod
    def log_probs(self, sentences: Text) -> np.ndarray:
        """Natural logs shaped (tokens, vocabulary): row i is the distribution of token i when it is hidden.

        The columns are `sentences.vocabulary`, `<unk>` included. Sentence markers are neither slots nor
        candidates. Nothing may be learned here.
        """

    def prepare(self, train: Text) -> str:
        """Runs before any training: refuse with InputError, or load outside files and return their hash."""
        return ""

    def cost(self, train: Text, test: Text) -> Cost:
        return Cost(1e-5 * (len(train.tokens) + len(test.tokens)), 0)

    def parameters(self) -> int | None:
        """How many numbers were learned."""
        return None

    def notes(self) -> list[str]:
        """What a reader of the results must know about this fit."""
        return []

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
