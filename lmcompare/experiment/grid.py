"""The grid of a run has a cell for each model, size, task and mode."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from lmcompare.errors import InputError, shortened
from lmcompare.evaluation.evaluator import Mode
from lmcompare.experiment.settings import Entry
from lmcompare.models.abilities import learns_online
from lmcompare.models.bases import OnePass
from lmcompare.results.layout import result_name
from lmcompare.storage import digest
from lmcompare.tasks.contract import Task
from lmcompare.text.encoded import Text
from lmcompare.text.items import as_seen
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import TrainedModel
from lmcompare.training.keys import content_key, text_key
from lmcompare.training.recipe import FinishedRecipe, Recipe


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
    recipe: Recipe
    tokenizer: Tokenizer
    data: JobData
    #: How many of the run's sentences its job trains on.
    size: int
    #: The largest size of its curve, if all of that comes from one pass.
    curve_size: int | None
    task: str
    mode: Mode

    def __getstate__(self) -> dict[str, Any]:
        """Leave the data out of each job that is sent, since a worker gets it only once."""
        return {name: value for name, value in vars(self).items() if name != "data"}

    @property
    def name(self) -> str:
        return result_name(self.label, self.mode)


@dataclass
class Grid:
    modes: Sequence[Mode]
    cells: list[Cell] = field(default_factory=list)
    #: By task and label, why a model has no cell.
    left_out: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def add_entry(self, entry: Entry, data: JobData) -> None:
        """Add the cells of a model that the run trains. Raise InputError if it refuses the text."""
        recipe = Recipe(entry.spec, data.train, data.seed)
        sizes = [int(size) for size in entry.sizes]
        if recipe.members and sizes[0] < 2 and not data.dev:
            raise InputError(
                f"{entry.label}: one training sentence leaves none to tune on; "
                "give --dev or larger --sizes"
            )
        self._add(str(entry.label), recipe, data.tokenizer, sizes, data)

    def add_trained(self, label: str, trained: TrainedModel, data: JobData) -> None:
        """Add the cells of a model that is already trained."""
        sizes = [len(data.train)]
        self._add(label, FinishedRecipe(trained), trained.tokenizer, sizes, data)

    def add_column(self, label: str, data: JobData) -> None:
        """A column of surprisal has no cells, since its task already holds the scores."""
        for name, task in data.tasks.items():
            if not task.takes_columns:
                self.left_out[name][label] = "is a column of surprisal, which only `human` takes"

    def _add(
        self, label: str, recipe: Recipe, tokenizer: Tokenizer, sizes: list[int], data: JobData
    ) -> None:
        model = recipe.model
        in_one_pass = isinstance(model, OnePass) and model.in_one_pass and len(sizes) > 1
        curve_size = sizes[-1] if in_one_pass else None
        whole_curve = data.prefix(curve_size) if curve_size else None
        for name, task in data.tasks.items():
            scorer = recipe.scorer(tokenizer, task.settings().get("raw"), label)
            reason = task.unable(scorer)
            if reason:
                self.left_out[name][label] = reason
                continue
            has_modes = task.scores_slots and learns_online(type(model))
            modes: list[Mode] = list(dict.fromkeys(self.modes)) if has_modes else ["frozen"]
            for size, mode in product(sizes, modes):
                if scorer.is_pretrained and not task.scores_slots:
                    model_key = recipe.key  # so it is scored once, for every size and seed
                else:
                    model_key = recipe.trained_key(data.prefix(size), data.dev, whole_curve)
                cell = Cell(
                    key=digest(model_key, data.task_keys[name], mode),
                    label=label,
                    recipe=recipe,
                    tokenizer=tokenizer,
                    data=data,
                    size=size,
                    curve_size=curve_size,
                    task=name,
                    mode=mode,
                )
                self.cells.append(cell)


def first_item(task: Task, cells: Sequence[Cell]) -> dict[str, str]:
    """Return each way in which models see a task's first item, by the first model's label."""
    cell_of_model = {cell.label: cell for cell in cells if cell.task == task.label}
    first_to_see: dict[str, str] = {}
    for label, cell in cell_of_model.items():
        first_to_see.setdefault(_first_as_seen(task, cell), label)
    return {label: seen for seen, label in first_to_see.items() if seen}


def _first_as_seen(task: Task, cell: Cell) -> str:
    vocabulary = cell.recipe.scorer(cell.tokenizer).own_vocabulary
    known = vocabulary.whole_tokens if vocabulary and not task.items.text else None
    cutter = vocabulary.cutter if vocabulary else None
    tokenizer = cell.tokenizer.for_model(known, task.settings().get("raw"), cutter)
    seen = [as_seen(item, tokenizer, vocabulary) for item in task.items.first]
    return " / ".join(shortened(text) for text in seen)
