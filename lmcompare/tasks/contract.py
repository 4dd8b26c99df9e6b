"""What every task provides. Intervals, paired tests, tables, curves, resuming and `check` then come from the frame."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lmcompare.corpus.dataset import Dataset
from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import Layout, Metric
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text
from lmcompare.text.items import Item
from lmcompare.trained.model import TrainedModel

PUBLISHED_ON_ALL_ITEMS = "This run scored part of the items. The published figures are for all of them."


class Published(NamedTuple):
    """Someone else's figure for the whole task."""

    model: str
    metric: str
    value: float


@dataclass(frozen=True)
class Items:
    """What the frame needs to know of a task's items."""

    layout: Layout
    #: A hash of all that decides the scores, the same on every machine. It signs the results.
    fingerprint: str
    _: KW_ONLY
    #: The first item's sentences, which a run shows as each model will see them.
    first: Sequence[Item] = ()
    #: How many were left out, by the label of the model that was trained on them.
    repeats: Mapping[str, int] = field(default_factory=dict)
    #: Their number and kind, for a caption.
    summary: str = ""
    #: About how many tokens a model must score.
    tokens: int = 1
    #: Their text, where they are sentences in the run's vocabulary.
    text: Text | None = None
    notices: Sequence[str] = ()
    #: What must be said beside its table.
    footnote: str = ""
    credit: str = ""
    chance: float | None = None
    published: Sequence[Published] = ()
    #: The groups that are worth a plot.
    categories: Sequence[str] = ()
    #: Each item in words. With a statistic called `right`, the report shows some that two models disagree on.
    examples: Sequence[str] = ()


@dataclass
class Scores:
    """One model's answers."""

    #: By name, a number or an array for each item. NaN throughout if the model cannot give that one.
    statistics: Mapping[str, np.ndarray]
    #: Other arrays to store, for the report.
    details: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The share of items that hold a word which the model does not know.
    unknown_share: float | None = None
    #: Whether the model was spared the text's capitals, in a task where others pay for them.
    folds_case: bool = False
    # The job fills these in.
    parameters: int | None = None
    fit_seconds: float = 0.0
    score_seconds: float = 0.0


class Contender(NamedTuple):
    """A model, which may be untrained, as a task judges whether it can take part."""

    label: str
    model: Model
    on_run_vocabulary: bool
    folds_case: bool


@dataclass(kw_only=True)
class Task(ABC):
    """The constructor's arguments are its settings, as with a model. Its docstring explains it in reports."""

    label: str = ""

    #: What a model does when it wins, as in "kn3 ... best".
    aim: ClassVar[str] = "does"
    modes: ClassVar[tuple[Mode, ...]] = ("frozen",)
    #: Settings that an experiment file gives relative to itself.
    file_settings: ClassVar[tuple[str, ...]] = ()
    #: Whether a pretrained model's scores depend on the training text, as they do on its counts in `slots`.
    uses_training_counts: ClassVar[bool] = False

    #: Whether its `details` are `SlotScores`, which the report then breaks down by kind of slot.
    scores_slots: ClassVar[bool] = False

    #: What `load` returned. The runner sets it.
    items: Items = field(init=False, repr=False, compare=False)

    @property
    def needs_test_split(self) -> bool:
        return False

    @property
    def test_files(self) -> list[str]:
        """Test text of its own, which is kept out of training."""
        return []

    def settings(self) -> dict[str, Any]:
        """Those that are set, less the label."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.init and f.name != "label"}
        return {name: value for name, value in values.items() if value is not None}

    @classmethod
    def description(cls) -> str:
        """The nearest docstring that was written by a person, and not by `dataclass`."""
        owners = takewhile(lambda owner: owner is not Task, cls.__mro__)
        written = (o.__doc__ for o in owners if o.__doc__ and not o.__doc__.startswith(f"{o.__name__}("))
        return " ".join(next(written, "").split())

    @abstractmethod
    def metrics(self) -> Sequence[Metric]:
        """The first that every model has is the one that ranks them."""

    @abstractmethod
    def load(self, dataset: Dataset) -> Items:
        """Read the items, and keep what `score` needs. It runs before any training, and refuses with InputError."""

    def unable(self, contender: Contender) -> str | None:
        """Why this model gets no row. It raises InputError where the user must choose."""
        return None

    @abstractmethod
    def score(self, trained: TrainedModel, mode: Mode) -> Scores: ...
