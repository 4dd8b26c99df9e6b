"""The grid of a run: a cell for each model, size, task and mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import Mode
from lmcompare.experiment.settings import Entry
from lmcompare.models.abilities import LearnsOnline, OnePass
from lmcompare.results.layout import result_name
from lmcompare.storage import digest
from lmcompare.tasks.contract import Contender, Task
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import folds_case
from lmcompare.training.keys import content_key, stored_key, text_key
from lmcompare.training.recipe import Recipe


@dataclass(frozen=True)
class Material:
    """What jobs work on under one seed: the text, with `train` in training order, and the loaded tasks."""

    train: Text
    dev: Text | None
    tasks: Mapping[str, Task]
    tokenizer: Tokenizer
    seed: int
    _prefixes: dict[int, Text] = field(default_factory=dict, init=False)

    def prefix(self, size: int) -> Text:
        """The same object each time, since it remembers its hash."""
        if size not in self._prefixes:
            self._prefixes[size] = self.train[:size] if size < len(self.train) else self.train
        return self._prefixes[size]

    @cached_property
    def task_keys(self) -> dict[str, str]:
        reading = self.tokenizer.saved(), self.train.vocabulary.words
        return {
            label: content_key(
                type(task),
                type(task).__name__,
                repr(task.settings()),
                task.items.fingerprint,
                text_key(task.items.text),
                reading,
            )
            for label, task in self.tasks.items()
        }

    @cached_property
    def key(self) -> str:
        return digest(text_key(self.train), text_key(self.dev), self.task_keys)


@dataclass(frozen=True)
class Cell:
    """One result. Its key names its file."""

    key: str
    label: str
    recipe: Recipe
    material: str
    seed: int
    size: int
    #: The largest size of its curve, if all of that comes from one pass.
    curve_size: int | None
    task: str
    mode: Mode

    @property
    def name(self) -> str:
        return result_name(self.label, self.mode)


def cells_of(entry: Entry, material: Material, modes: Sequence[Mode]) -> tuple[list[Cell], dict[str, str]]:
    """An entry's cells, and by task, why it has none there. Raises InputError if the model refuses the text."""
    recipe = Recipe(entry.ready or entry.spec, material.train, material.seed)
    model, label = recipe.blank, str(entry.label)
    sizes = [len(material.train)] if entry.ready else [int(size) for size in entry.sizes]
    if not entry.ready and sizes[0] < 2 and not material.dev and any(r.blank.needs_dev for r in recipe.family()):
        raise InputError(f"{label}: one training sentence leaves none to tune on; give --dev or larger --sizes")
    curve_size = sizes[-1] if isinstance(model, OnePass) and model.in_one_pass and len(sizes) > 1 else None
    whole_curve = material.prefix(curve_size) if curve_size else None
    on_run_vocabulary = not entry.ready or entry.ready.vocabulary == material.train.vocabulary
    tokenizer = entry.ready.tokenizer if entry.ready else material.tokenizer
    contender = Contender(label, model, on_run_vocabulary, folds_case(model, tokenizer))
    cells, left_out = [], {}
    for name, task in material.tasks.items():
        if reason := task.unable(contender):
            left_out[name] = reason
            continue
        has_modes = "online" in task.modes and isinstance(model, LearnsOnline)
        own_modes: Sequence[Mode] = list(dict.fromkeys(modes)) if has_modes else ["frozen"]
        for size, mode in product(sizes, own_modes):
            scoring = material.task_keys[name], mode
            key = stored_key(
                recipe, material.prefix(size), material.dev, whole_curve, scoring, task.uses_training_counts
            )
            cells.append(Cell(key, label, recipe, material.key, material.seed, size, curve_size, name, mode))
    return cells, left_out
