"""What every task provides. Intervals, tests, tables, curves, resuming and `check` then follow."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import Layout, Metric
from lmcompare.files.frames import Frame
from lmcompare.models.abilities import Scoring
from lmcompare.tasks.findings import Findings, Listing, Published, RegionText, ScoredTexts
from lmcompare.text.encoded import Text
from lmcompare.text.items import Item
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import Scorer

#: The plots that a task may ask for, beside its table and its learning curves.
Plot = Literal["categories", "fit", "regions", "residuals"]

PUBLISHED_ON_ALL_ITEMS = (
    "This run scored part of the items. The published values are for all of them."
)


def _wrapped(source: Any) -> Any:
    is_a_data_frame = hasattr(source, "iloc") and hasattr(source, "columns")
    return Frame(source) if is_a_data_frame else source


#: A task's table is a path, or from Python a DataFrame.
Source = Annotated[Path | Frame, BeforeValidator(_wrapped), Field(description="The items' file.")]


@dataclass(frozen=True)
class EvaluationSet:
    """A task's items, as a run resamples, signs and describes them."""

    layout: Layout
    #: A hash of all that decides the results, the same on every machine. It signs the results.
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
    #: What must be said beside the task's table.
    footnote: str = ""
    credit: str = ""
    chance: float | None = None
    published: Sequence[Published] = ()
    #: The groups that the plot of categories shows.
    categories: Sequence[str] = ()
    #: Each item in words, so that the report can show some that two models disagree on.
    examples: Sequence[str] = ()
    listings: Sequence[Listing] = ()
    region_texts: Sequence[RegionText] = ()
    #: The user's rows, which are written out again with each model's `Analysis.columns`.
    own_rows: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass
class Scores:
    """One model's answers to a task's question, as a job stores them."""

    #: By name, a number or an array for each item. It is NaN where the model cannot give that one.
    statistics: Mapping[str, np.ndarray] = field(default_factory=dict)
    #: Other arrays: each slot's scores, or each word's.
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


@dataclass
class Analysis:
    """What a task makes of one model's stored scores."""

    #: By name, a number or an array for each item. The metrics sum them.
    statistics: Mapping[str, np.ndarray]
    #: The share of items that hold a word which the model does not know.
    unknown_share: float | None = None
    #: By name, a cell for each of the task's `own_rows`.
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    findings: Findings = field(default_factory=Findings)


@dataclass(kw_only=True)
class Task(ABC):
    """The constructor's arguments are a task's settings. Its docstring explains it in reports.

    A task has two halves. `score` asks a model the task's `question`, in a worker, and the answer
    is stored. `analysed` makes that answer into the statistics that the metrics sum.
    """

    label: Annotated[str, Field(description="The task's name in the results.")] = ""

    #: The task's name, or for public data that of the task which reads its like.
    kind: ClassVar[str] = ""
    #: What a model does when it wins, as in "kn3 ... best".
    aim: ClassVar[str] = "does"
    plots: ClassVar[tuple[Plot, ...]] = ()
    #: The statistic that is 1 for each item that a model gets right, if there is one.
    verdict: ClassVar[str | None] = None
    #: Only the slots have an online mode, and depend on the training text's counts in any model.
    scoring: ClassVar[Scoring] = "words"
    #: Whether a column of its table can stand for a model, as `column:NAME`.
    takes_columns: ClassVar[bool] = False

    #: What `load` returned. The run sets it.
    items: EvaluationSet = field(init=False, repr=False, compare=False)

    @abstractmethod
    def metrics(self) -> Sequence[Metric]:
        """Return the task's metrics. The first that every model has is the one that ranks them."""

    def read(self) -> None:  # noqa: B027
        """Read the task's own file. This comes before any model is loaded, to refuse it early."""

    @abstractmethod
    def load(self, dataset: Dataset) -> EvaluationSet:
        """Choose the items, given the run's text. It may refuse with InputError."""

    @abstractmethod
    def question(self) -> Any:
        """Return all that decides a model's scores, as JSON values. Equal ones share scores."""

    @abstractmethod
    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        """Answer the `question` for one model, in a worker."""

    def analysed(self, scores: Scores) -> Analysis:
        """Work out the statistics from the stored scores. This calls no model."""
        return Analysis(scores.statistics, scores.unknown_share)

    def take_column(self, name: str) -> None:  # noqa: B027
        """Read a column of surprisal, if the task `takes_columns`. This comes before `load`."""

    def analysed_column(self, name: str) -> Analysis:
        raise NotImplementedError

    def methods(self) -> Iterable[str]:
        """Give a paper's sentences on each step that decides the numbers, once loaded.

        Works are cited by their short forms in `report/references.bib`.
        """
        return ()

    def scored_texts(self) -> ScoredTexts | None:
        """Return the texts whose word scores `score` stores, so that a report can show them."""
        return None

    def unable(self, scorer: Scorer) -> str | None:
        """Say why a model gets no row, if so. It raises InputError where the user must choose."""
        return None

    @property
    def needs_test_split(self) -> bool:
        return False

    @property
    def test_files(self) -> list[str]:
        """Test text of its own, which is kept out of training."""
        return []

    def settings(self) -> dict[str, Any]:
        """Return the settings that have a value, less the label."""
        names = [setting.name for setting in fields(self) if setting.init]
        values = {name: getattr(self, name) for name in names if name != "label"}
        return {name: value for name, value in values.items() if value not in (None, ())}

    @classmethod
    def description(cls) -> str:
        """Return the nearest docstring that was written by hand, and not by `dataclass`."""
        for owner in cls.__mro__:
            is_written = owner.__doc__ and not owner.__doc__.startswith(f"{owner.__name__}(")
            if is_written:
                return " ".join(str(owner.__doc__).split())
        return ""
