"""The grid of a run has a cell for each model, size, task and mode."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from lmcompare.errors import InputError, shortened
from lmcompare.evaluation.evaluator import Mode
from lmcompare.experiment.lineup import with_members
from lmcompare.experiment.settings import Entry
from lmcompare.models.abilities import OnePass, learns_online
from lmcompare.results.layout import result_name
from lmcompare.storage import digest
from lmcompare.tasks.contract import Task
from lmcompare.text.encoded import Text
from lmcompare.text.items import as_seen
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import Scorer
from lmcompare.training.keys import content_key, model_key, text_key
from lmcompare.training.recipe import Recipe
from lmcompare.training.single import off_the_shelf, reads_as_typed

_COLUMN_LEFT_OUT = "is a column of surprisal, which only `human` takes"


@dataclass(frozen=True, eq=False)
class JobData:
    """What jobs work on: the text, in one seed's training order, and the loaded tasks."""

    train: Text
    dev: Text | None
    tasks: Mapping[str, Task]
    tokenizer: Tokenizer
    seed: int
    _prefixes: dict[int, Text] = field(default_factory=dict, init=False)

    def prefix(self, size: int) -> Text:
        """Return the first sentences. It is the same object each time, which remembers its hash."""
        if size not in self._prefixes:
            self._prefixes[size] = self.train[:size] if size < len(self.train) else self.train
        return self._prefixes[size]

    @cached_property
    def task_keys(self) -> dict[str, str]:
        """Map each task's label to a hash of all that the task asks of a model."""
        keys = {}
        for label, task in self.tasks.items():
            content = task.question(), text_key(task.items.text), self.tokenizer.saved()
            keys[label] = content_key(Task, content)
        return keys

    @cached_property
    def key(self) -> str:
        return digest(text_key(self.train), text_key(self.dev), self.task_keys)


@dataclass(frozen=True)
class Cell:
    """One result to make. Its key names the file of its scores."""

    key: str
    label: str
    model: Recipe | TrainedModel
    #: Before training, this only knows what the model sees.
    scorer: Scorer
    data: JobData
    #: Its place on the learning curve, in training sentences.
    size: int
    #: The largest size of its curve, if all of that comes from one pass.
    curve_size: int | None
    task: str
    mode: Mode

    def __getstate__(self) -> dict[str, Any]:
        """Leave the data out of each job that is sent, since a cluster gets it only once."""
        return {name: value for name, value in vars(self).items() if name not in ("data", "scorer")}

    @property
    def name(self) -> str:
        return result_name(self.label, self.mode)


@dataclass
class Grid:
    modes: Sequence[Mode]
    cells: list[Cell] = field(default_factory=list)
    #: By task and label, why a model has no cell.
    left_out: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, entry: Entry, models: Mapping[str, Entry], data: JobData) -> None:
        """Add an entry's cells. Raise InputError if its model refuses the text."""
        label = str(entry.label)
        if entry.is_column:  # A task that takes one already holds its scores.
            for name, task in data.tasks.items():
                if not task.takes_columns:
                    self.left_out[name][label] = _COLUMN_LEFT_OUT
            return
        sizes = [int(size) for size in entry.sizes]
        for name, model in _models_by_task(entry, models, data).items():
            task = data.tasks[name]
            scorer = _scorer(model, task, data, label)
            reason = task.unable(scorer)
            if reason:
                self.left_out[name][label] = reason
                continue
            in_one_pass = isinstance(model.model, OnePass) and model.model.in_one_pass
            curve_size = sizes[-1] if in_one_pass and len(sizes) > 1 else None
            has_modes = task.scoring == "slots" and learns_online(type(model.model))
            modes: list[Mode] = list(dict.fromkeys(self.modes)) if has_modes else ["frozen"]
            for size, mode in product(sizes, modes):
                key = digest(_key(model, data, size, curve_size), data.task_keys[name], mode)
                cell = Cell(key, label, model, scorer, data, size, curve_size, name, mode)
                self.cells.append(cell)


def _models_by_task(
    entry: Entry, models: Mapping[str, Entry], data: JobData
) -> Mapping[str, Recipe | TrainedModel]:
    """Give each task the trained model, or its recipe if the run's text bears on the result."""
    if entry.trained:
        return dict.fromkeys(data.tasks, entry.trained)
    spec = with_members(entry, models).spec
    if reads_as_typed(spec) and not spec.members():
        # It takes nothing from the run's text but the slots' candidates.
        trained = off_the_shelf(spec, data.tokenizer)
        return {
            name: Recipe(spec, data.train, data.seed) if task.scoring == "slots" else trained
            for name, task in data.tasks.items()
        }
    if spec.members() and int(entry.sizes[0]) < 2 and not data.dev:
        raise InputError(
            f"{entry.label}: one training sentence leaves none to tune on; "
            "give --dev or larger --sizes"
        )
    return dict.fromkeys(data.tasks, Recipe(spec, data.train, data.seed))


def _scorer(model: Recipe | TrainedModel, task: Task, data: JobData, label: str) -> Scorer:
    if isinstance(model, Recipe):
        vocabulary = data.train.vocabulary if model.takes_our_vocabulary else None
        model = TrainedModel(model.spec, model.model, vocabulary, data.tokenizer)
    return model.scorer(task.settings().get("raw"), label)


def _key(model: Recipe | TrainedModel, data: JobData, size: int, curve_size: int | None) -> str:
    if isinstance(model, TrainedModel):
        return model_key(model.spec, model.key)  # so it is scored once, for every size and seed
    whole_curve = data.prefix(curve_size) if curve_size else None
    return model.trained_key(data.prefix(size), data.dev, whole_curve)


def first_item(task: Task, cells: Sequence[Cell]) -> dict[str, str]:
    """Return each way in which models see a task's first item, by the first model's label."""
    scorers = {cell.label: cell.scorer for cell in cells if cell.task == task.label}
    first_to_see: dict[str, str] = {}
    for label, scorer in scorers.items():
        vocabulary = scorer.own_vocabulary
        known = vocabulary.whole_tokens if vocabulary and not task.items.text else None
        cutter = vocabulary.cutter if vocabulary else None
        tokenizer = scorer.training_tokenizer.for_model(known, scorer.raw, cutter)
        seen = [shortened(as_seen(item, tokenizer, vocabulary)) for item in task.items.first]
        first_to_see.setdefault(" / ".join(seen), label)
    return {label: seen for seen, label in first_to_see.items() if seen}
