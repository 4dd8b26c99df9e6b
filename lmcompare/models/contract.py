"""What every model provides: `fit`, and either `log_probs` or `next_log_probs`."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from lmcompare.models.fitting import Fitting
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary

Context = Literal["none", "left", "both"]


class Cost(NamedTuple):
    """Estimates for a whole job. Seconds order the jobs and drive the progress bar; bytes are a limit."""

    seconds: float
    bytes: float
    remedy: str = "use less text or a smaller --vocab-size"
    online_bytes: float = 0  # more, where it is copied in order to learn online
    is_possible: bool = True  # false where no amount of memory would do


class Outside(NamedTuple):
    """Files that a model depends on: their hash, and whatever it needs of them in order to fit."""

    fingerprint: str
    content: Any = None
    vocabulary: Vocabulary | None = None  # if the files hold a whole model


class Model(ABC):
    """A predictor of words.

    The constructor's arguments are the settings: it only stores them, under the same names (a dataclass does
    this). A setting called `seed` follows the run's seed. What `fit` learns goes in attributes that end in
    an underscore; those that are arrays or JSON values are saved and loaded with no more code.
    """

    #: A few words shown beside the model's name wherever it is not on equal terms with the rest.
    caveat = ""
    #: If true and there is no development text, `fit` is called twice: first with the last 5% of the
    #: training text as `dev`, then with all of it and `dev=None`, when it keeps what it has tuned.
    needs_dev = False
    #: Installed packages whose upgrade makes stored results stale, beyond those that its module imports.
    libraries: tuple[str, ...] = ()
    #: Settings that name files or folders, which an experiment file gives relative to itself.
    file_settings: tuple[str, ...] = ()
    #: If true, its job gets every core and nothing runs beside it.
    uses_all_cores = False
    #: For a `OnePass` model: whether each point of its curve is the model that `fit` gives at that size.
    curve_equals_fits = False
    #: How many arguments an instance was given by position, and which by name: `seed=0` is a choice.
    constructor_call: tuple[int, tuple[str, ...]] = (0, ())

    def __new__(cls, *by_position: Any, **by_name: Any) -> Self:
        model = super().__new__(cls)
        vars(model)["constructor_call"] = len(by_position), tuple(by_name)
        return model

    @property
    def predicts_next(self) -> bool:
        """Whether, with these settings, it has `next_log_probs(sentences)`: natural logs shaped (tokens + sentences,
        vocabulary + 1). For each sentence they give the distribution of each token after those before it, and then
        of what follows its last. The last column is the sentence's end."""
        return hasattr(self, "next_log_probs")

    @property
    def context(self) -> Context:
        """Which other words of the sentence a prediction depends on. The audit holds the model to this."""
        return "left" if type(self).log_probs is Model.log_probs else "both"

    @abstractmethod
    def fit(self, train: Text, dev: Text | None) -> None:
        """Learn from `train`, starting afresh. `dev` is for choosing settings only."""

    def log_probs(self, sentences: Text) -> np.ndarray:
        """Natural logs shaped (tokens, vocabulary): row i is the distribution of token i when it is hidden.

        The columns are `sentences.vocabulary`, `<unk>` included. Sentence markers are neither slots nor
        candidates. Nothing may be learned here. By default this is `next_log_probs`, given that the sentence
        does not end.
        """
        following = np.asarray(self.next_log_probs(sentences))  # type: ignore[attr-defined]
        words = following[~sentences.is_end, :-1]
        words = words - words.max(axis=1, keepdims=True)
        return words - np.log(np.exp(words).sum(axis=1, keepdims=True))

    def fit_with(self, fitting: Fitting) -> None:
        """What the trainer calls, once. Override it to use more of the `fitting` than its two texts."""
        stages = [fitting.for_tuning(), fitting] if self.needs_dev and fitting.dev is None else [fitting]
        for stage in stages:
            if stage.members:
                self.trained_members = stage.members
            self.fit(stage.train, stage.dev)

    def prepare(self, train: Text) -> str:
        """Runs before any training: refuse with InputError, or return a hash of any outside files."""
        return ""

    def read_outside(self, train: Text) -> Outside:
        """`prepare`, for a model that also needs the files' content. That reaches it as `fitting.outside`."""
        return Outside(self.prepare(train))

    def cost(self, train: Text, test: Text) -> Cost:
        return Cost(1e-5 * (len(train.tokens) + len(test.tokens)), 0)

    def parameters(self) -> int | None:
        """How many numbers were learned."""
        return None

    def notes(self) -> list[str]:
        """What a reader of the results should know about this fit."""
        return []

    def notes_on(self, test: Text) -> list[str]:
        """The same, about its slots in this test text."""
        return []

    def warning_notes(self) -> list[str]:
        """What a reader must not miss. By default, the notes that begin with "Warning"."""
        return [note for note in map(str, self.notes()) if note.startswith("Warning")]

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
