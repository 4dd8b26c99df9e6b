"""The content of results.json."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import WHOLE, Metric
from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.abilities import Scoring
from lmcompare.models.contract import Context
from lmcompare.paths import named_briefly
from lmcompare.storage import digest
from lmcompare.tasks.contract import Plot
from lmcompare.tasks.findings import Findings, Listing, Published, RegionText

VERDICTS = "right by item"

_SIGNED = {"train", "dev", "test", "vocabulary", "preprocessing"}
_RUN_SETTINGS = {
    "sizes",
    "seed",
    "seeds",
    "baseline",
    "contrasts",
    "vocab_size",
    "test_sentences",
    "shuffle_test",
}


def result_name(label: str, mode: Mode) -> str:
    """Name a result as users write it in `baseline`, `contrasts` and orderings."""
    return label if mode == "frozen" else f"{label} (online)"


def as_first_seen(first_item: Mapping[str, str]) -> str:
    """Say how the models see a task's first item, so that a misread file is noticed at once."""
    sentences = ""
    for label, seen in first_item.items():
        viewer = "the models see" if len(first_item) == 1 else f"{label} sees"
        sentences += f" The first, as {viewer} it: {seen}"
    return sentences


def totals_name(row: "ResultRow", group: str, name: str) -> str:
    """Return the key in the totals file of a row's array for a metric, or for VERDICTS."""
    return digest(row.job, row.task, group, name)


class MetricValue(BaseModel):
    """One metric on one group of items, with its 95% interval if it has one."""

    model_config = ConfigDict(allow_inf_nan=False)

    group: str
    metric: str
    items: int
    value: float
    low: float | None
    high: float | None


class ResultRow(BaseModel):
    """The result of one model, at one size, seed and mode, on one task."""

    task: str
    model: str
    context: Context = "left"
    mode: Mode = "frozen"
    seed: int
    train_sentences: int = 0
    train_tokens: int = 0
    values: list[MetricValue] = Field(default_factory=list, alias="figures")
    unknown_share: float | None = None
    #: Whether the model was spared the text's capitals, in a task where others pay for them.
    folds_case: bool = False
    parameters: int | None = None
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    job: str
    signature: str = ""
    notes: list[str] = []
    warnings: list[str] = []
    findings: Findings = Field(default_factory=Findings)

    @property
    def name(self) -> str:
        return result_name(self.model, self.mode)

    def value(self, metric: str, group: str = WHOLE) -> MetricValue | None:
        found = (one for one in self.values if one.metric == metric and one.group == group)
        return next(found, None)

    def estimate(self, metric: str, group: str = WHOLE) -> Estimate:
        """Return a value and its interval, with NaN for whatever is absent."""
        found = self.value(metric, group)
        if found is None:
            return Estimate.bare(math.nan)
        low = math.nan if found.low is None else found.low
        high = math.nan if found.high is None else found.high
        return Estimate(found.value, low, high)


class TaskRecord(BaseModel):
    settings: dict[str, str] = {}
    #: The task's name, or for public data that of the task which reads its like.
    kind: str
    #: Whether its items are the test split of the run's text.
    is_on_test_split: bool
    aim: str
    description: str
    scoring: Scoring = "words"
    #: Its own sentences for the methods.
    methods: list[str] = []
    summary: str
    #: Each way in which the first item was seen, by the label of the first model to see it so.
    first_item: dict[str, str] = {}
    #: How many items were left out, by the label of the model that was trained on them.
    repeats: dict[str, int] = {}
    signature: str | None  # None in a run from before there were tasks
    metrics: list[Metric] = Field(min_length=1)
    groups: list[str] = [WHOLE]
    categories: list[str] = []
    plots: list[Plot] = []
    #: In a run of release 0.2, the kind of a task that was bootstrapped then, and is not now.
    bootstrapped_as: Literal["pairs", "suites", "human"] | None = None
    passages: int
    independent: int
    footnote: str = ""
    credit: str = ""
    chance: float | None = None
    published: list[Published] = []
    listings: list[Listing] = []
    region_texts: list[RegionText] = []
    #: By label, why a model has no row.
    left_out: dict[str, str] = {}
    #: For slots, the key of the stored test text.
    test_text: str | None = None
    #: Whether these are the slots of the test split, whose rows are results.csv.
    is_main_slots: bool = False

    @property
    def main_groups(self) -> list[str]:
        """Return the groups that rank the models: the whole task, or each if there is no whole."""
        if not self.directed_metrics:
            return []
        return [WHOLE] if WHOLE in self.groups else self.groups

    @property
    def directed_metrics(self) -> list[Metric]:
        """Return the metrics on which one value can be better than another."""
        return [metric for metric in self.metrics if metric.better]

    @property
    def pinned_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.better or metric.pinned_both_ways]


class ModelRecord(BaseModel):
    name: str
    settings: dict[str, Any]
    caveat: str = ""
    sweep: dict[str, Any] | None = None
    #: Such a model has one size, and is shown beside the others at any.
    came_trained: bool = False
    #: What a description of the methods needs beyond the settings, such as a revision.
    details: dict[str, str] = {}

    @property
    def is_pretrained(self) -> bool:
        return self.name in ("causal-lm", "masked-lm")

    @property
    def learned_here(self) -> bool:
        """Say whether this run trained it, so that the run's sizes are its own."""
        return not (self.came_trained or self.is_pretrained or self.name == "arpa")

    @property
    def origin(self) -> str:
        """Say in a word or two what it learned from, unless that is this run's text alone."""
        if self.is_pretrained:
            return "pretrained"
        if self.name == "column":
            return "from the table"
        if self.learned_here:
            return "partly other text" if self.caveat else ""
        return "trained beforehand"


class Failure(BaseModel):
    model: str
    train_sentences: list[int] = []
    reason: str
    tasks: list[str] = []  # empty if it failed in all of its tasks


class Split(BaseModel):
    documents: int
    sentences: int
    tokens: int
    unk_rate: float


class Data(BaseModel):
    name: str
    credit: str | None
    candidates: int
    repeated_train_sentences: int
    test_sentences_in_train: int = 0
    splits: dict[str, Split]
    #: What was done as a matter of course, such as how the files were read.
    choices: list[str] = []
    #: Whether the vocabulary is that of a model which came trained.
    borrowed_vocabulary: bool = False
    #: Whether the splits are passages of the same documents.
    shares_documents: bool = False


class RunRecord(BaseModel):
    experiment: dict[str, Any]
    signature: dict[str, Any]
    versions: dict[str, str]
    data: Data
    #: What needs the user's attention. Routine steps are in `data.choices`.
    notes: list[str]
    tasks: dict[str, TaskRecord] = Field(min_length=1)
    models: dict[str, ModelRecord]
    results: list[ResultRow]
    #: The key of the resampled values. It is None in a run from before there were tasks.
    totals: str | None
    failures: list[Failure]
    tuning: list[dict[str, Any]]

    @field_validator("signature", "experiment")
    @classmethod
    def _is_whole(cls, content: dict[str, Any], about: ValidationInfo) -> dict[str, Any]:
        required = _SIGNED if about.field_name == "signature" else _RUN_SETTINGS
        missing = required - set(content)
        if missing:
            raise ValueError(f"it lacks {min(missing)!r}")
        return content

    @property
    def trained_any(self) -> bool:
        return any(self.models[row.model].learned_here for row in self.results)

    @property
    def has_pieces(self) -> bool:
        return self.experiment["vocab_size"] is None

    @property
    def test_name(self) -> str:
        part = "dev" if self.experiment.get("evaluate_on") == "dev" else "test"
        return named_briefly(self.experiment.get(part) or ()) or self.data.name

    def splits_used(self) -> dict[str, Split]:
        """Return the parts of the run's text that some model learned from or was tested on."""
        used = []
        if self.trained_any:
            used += ["train", "dev"]
        if any(task.is_on_test_split for task in self.tasks.values()):
            used.append("test")
        return {name: split for name, split in self.data.splits.items() if name in used}

    def rename_models(self, names: Mapping[str, str]) -> None:
        """Give the models other names, wherever results are looked up by them."""
        self.models = {names[label]: model for label, model in self.models.items()}
        for row in self.results:
            row.model = names[row.model]
        of_results = dict(names)
        for label, name in names.items():
            of_results[result_name(label, "online")] = result_name(name, "online")
        baseline = self.experiment["baseline"]
        self.experiment["baseline"] = of_results.get(baseline, baseline)
        contrasts = self.experiment["contrasts"]
        self.experiment["contrasts"] = [
            [of_results.get(one, one) for one in pair] for pair in contrasts
        ]
        for search in self.tuning:
            search["model"] = names.get(search["model"], search["model"])
        for failure in self.failures:
            failure.model = names.get(failure.model, failure.model)
        for task in self.tasks.values():
            task.left_out = {names.get(label, label): why for label, why in task.left_out.items()}
            task.first_item = {
                names.get(label, label): seen for label, seen in task.first_item.items()
            }

    def model_post_init(self, _: Any) -> None:
        for row in self.results:
            if row.model not in self.models or row.task not in self.tasks:
                raise ValueError(
                    f"there is a result for {row.model} on {row.task}, which the run does not list"
                )
