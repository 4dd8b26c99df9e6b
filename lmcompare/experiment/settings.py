"""The experiment file, and the flags that override it."""

import sys
import tomllib
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from lmcompare.corpus.settings import BUILT_IN, DOWNLOADED, PATH_KEYS, DataSettings, Seed
from lmcompare.errors import InputError, first_problem, unreadable_input
from lmcompare.evaluation.evaluator import Mode
from lmcompare.files.opening import find_files, read_lines, user_path
from lmcompare.models.settings import paths_beside
from lmcompare.models.specs import ModelSpec
from lmcompare.tasks.contract import Task
from lmcompare.tasks.registry import build_task
from lmcompare.trained.model import TrainedModel
from lmcompare.training.naming import ModelName, opened_member, parse_name

DEFAULT_MODELS = (
    "sp",
    "logreg",
    "kn1",
    "kn2",
    "kn3",
    "gt1",
    "gt2",
    "gt3",
    "kn3-both",
    "gt3-both",
    "kn5-both",
)
_LARGEST_DEFAULT_SIZE = 8000
_CURVE_POINTS = 5


def _listed(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


Sizes = Annotated[list[PositiveInt | Literal["all"]], BeforeValidator(_listed)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Range(Strict):
    low: int | float
    high: int | float
    log: bool = False


class Tuning(Strict):
    trials: PositiveInt
    space: Annotated[
        dict[str, Range | Annotated[list[Any], Field(min_length=1)]], Field(min_length=1)
    ]
    size: PositiveInt | None = None


class Entry(Strict):
    """A model as the experiment lists it."""

    #: A spec or a ModelName. From Python, it may be a class, an instance or a trained model.
    name: Any
    label: str | None = None
    settings: dict[str, Any] = {}
    sweep: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Field(max_length=1)] = {}
    tune: Tuning | None = None
    sizes: Sizes = []
    #: A sweep is spelt out as an entry for each value. This is the label that they came from.
    swept_from: str | None = None

    @property
    def trained(self) -> TrainedModel | None:
        return self.name if isinstance(self.name, TrainedModel) else None

    @property
    def spec(self) -> ModelSpec:
        model = self.trained.spec if self.trained else self.name
        return ModelSpec.of(model).with_settings(self.settings)

    @property
    def is_column(self) -> bool:
        """Whether it is no model, but a column of surprisal in a task's table."""
        return isinstance(self.name, ModelName) and self.name.kind == "column"

    def but(self, **changes: Any) -> "Entry":
        return self.model_copy(update=changes)

    def with_settings(self, settings: Mapping[str, Any]) -> "Entry":
        return self.but(settings={**self.settings, **settings})

    def named_from(self, folder: Path) -> "Entry":
        """Return the entry with its typed name understood. A path in it starts at `folder`."""
        if not isinstance(self.name, str | Path):
            return self
        name, label = parse_name(self.name, folder)
        if isinstance(name, str):
            return self.but(name=name, label=self.label or label)
        name = replace(name, settings={**name.settings, **self.settings})
        return self.but(name=name, label=self.label or label or name.label, settings={})

    def opened(self, labels: Container[str] = ()) -> "Entry":
        """Return the entry with the models that paths and ids name. `labels` are the run's own."""
        if isinstance(self.name, ModelName):
            return self.but(name=self.name.opened())
        members = [] if self.trained else self.spec.members()
        opened = [opened_member(member, labels) for member in members]
        return self.with_settings({"members": opened}) if opened != members else self


def _as_tables(models: Any) -> Any:
    return [one if isinstance(one, Mapping | Entry) else {"name": one} for one in _listed(models)]


class Experiment(DataSettings):
    # Pydantic 2.9 would warn that `model_cache_gb` begins as its own names do.
    model_config = ConfigDict(protected_namespaces=())

    models: Annotated[list[Entry], BeforeValidator(_as_tables), Field(min_length=1)] = [
        Entry(name=name) for name in DEFAULT_MODELS
    ]
    tasks: Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)] = ["slots"]
    sizes: Sizes = []
    modes: Annotated[list[Mode], BeforeValidator(_listed), Field(min_length=1)] = [
        "frozen",
        "online",
    ]
    seeds: list[Seed] = []
    baseline: str | None = None
    contrasts: list[tuple[str, str]] = []
    memory_gb: PositiveFloat | None = None
    model_cache_gb: NonNegativeFloat = 4.0

    @property
    def memory_bytes(self) -> float | None:
        return self.memory_gb * 1e9 if self.memory_gb else None

    @property
    def run_seeds(self) -> list[int]:
        """Return the seeds of the training order and weights. `seed` fixes everything else."""
        return list(dict.fromkeys(self.seeds)) or [self.seed]

    def sizes_within(
        self, sentences: int, own: list[int | Literal["all"]] | None = None
    ) -> list[int]:
        """Return the training sizes, ascending. By default the largest is halved four times."""
        if sentences == 0:
            return [0]
        sizes = own or self.sizes
        if not sizes:
            return self._default_sizes(sentences)
        resolved = sorted({sentences if size == "all" else size for size in sizes})
        if resolved[-1] > sentences:
            raise InputError(
                f"the size {resolved[-1]} is larger than the training text's {sentences} sentences"
            )
        return resolved

    def _default_sizes(self, sentences: int) -> list[int]:
        # The default line-up has models for which all of `novels` is far too much.
        has_own_models = "models" in self.model_fields_set
        if self.built_in == "ptb" or (self.built_in == "novels" and has_own_models):
            return [sentences]
        largest = sentences
        if self.built_in in ("sotu", "novels"):
            largest = min(sentences, _LARGEST_DEFAULT_SIZE)
        return sorted({max(1, largest // 2**halvings) for halvings in range(_CURVE_POINTS)})

    def input_files(self) -> Iterator[Path]:
        """Yield the files of the text, the tasks and the models, without reading any."""
        sources = [path for key in PATH_KEYS for path in getattr(self, key)]
        for task in map(build_task, self.tasks):
            sources += files_named_by(task)
        for source in sources:
            with suppress(InputError):  # a built-in corpus, or a fault that reading will report
                yield from find_files(source)
        for entry in self.models:
            if not isinstance(entry.name, ModelName):
                yield from (user_path(str(value)) for value in entry.spec.given.values())
            elif not entry.is_column:
                yield Path(entry.name.source)


def files_named_by(task: Task) -> list[str]:
    return [str(value) for value in task.settings().values() if isinstance(value, Path)]


def load_experiment(file: Path | None, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """Paths in a file are relative to it, and so are the modules of its `module:Class` models."""
    overrides = overrides or {}
    values = _read_file(file, overrides) if file else {}
    replaced = {
        "corpus": ("train", "dev", "test"),
        "texts": ("corpus", "train", "dev", "test"),
        "train": ("corpus",),
        "pieces": ("vocab_size", "vocab"),
        "vocab_size": ("pieces",),
        "models": ("baseline", "contrasts"),
        "seed": ("seeds",),
    }
    for flag in overrides:
        for key in replaced.get(flag, ()):
            values.pop(key, None)
    experiment = _validate({**values, **overrides}, "")
    if "models" not in overrides:
        return experiment
    models = [entry.named_from(Path()) for entry in experiment.models]
    return experiment.model_copy(update={"models": models})


def _validate(values: Mapping[str, Any], source: str) -> Experiment:
    try:
        return Experiment.model_validate(values)
    except ValidationError as error:
        problem = first_problem(error)
        first = error.errors()[0]
        if first["type"] == "extra_forbidden" and first["loc"][0] == "models":
            problem += "; a model's own settings go in its `settings` table"
        raise InputError(source + problem) from error


def _read_file(file: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    hint = "" if file.suffix.lower() == ".toml" else "; a text goes after --corpus"
    with unreadable_input(file, f"not a TOML experiment file{hint}"):
        values = tomllib.loads("".join(read_lines(file, remedy="save it as UTF-8")))
    if not values:
        raise InputError(f"{file}: the experiment file is empty")
    experiment = _validate(values, f"{file}: ")
    folder = file.parent
    sys.path.append(str(folder.resolve()))
    for key in set(PATH_KEYS) & set(values):
        paths = getattr(experiment, key)
        name = " ".join(paths)
        is_a_name = key == "corpus" and name in BUILT_IN
        if not is_a_name or (name in DOWNLOADED and (folder / name).exists()):
            values[key] = [str(folder / user_path(path)) for path in paths]
    if "models" in values and "models" not in overrides:
        entries = [entry.named_from(folder) for entry in experiment.models]
        labels = {entry.label or str(entry.name) for entry in entries}
        values["models"] = [_anchored(entry, folder, labels) for entry in entries]
    if "tasks" not in overrides:
        values["tasks"] = [build_task(task, folder) for task in experiment.tasks]
    return values


def _anchored(entry: Entry, folder: Path, labels: set[str]) -> Entry:
    """Take the files that an entry or its members name from the experiment file's folder."""
    if isinstance(entry.name, ModelName):
        return entry

    def moved(settings: Mapping[str, Any]) -> dict[str, Any]:
        spec = entry.spec.with_settings(settings)
        changed: dict[str, Any] = paths_beside(folder, spec.model_class, spec.given)
        members = spec.members()
        if members:
            changed["members"] = [_anchored_member(member, folder, labels) for member in members]
        return changed

    sweep = {}
    for name, values in entry.sweep.items():
        sweep[name] = [moved({name: value}).get(name, value) for value in values]
    return entry.with_settings(moved({})).but(sweep=sweep)


def _anchored_member(member: Any, folder: Path, labels: set[str]) -> Any:
    """A member that is another entry's label, or that names no file, stays as typed."""
    if isinstance(member, str) and member in labels:
        return member
    member = opened_member(member, labels, folder)
    spec = ModelSpec.of(member)
    settings = _anchored(Entry(name=spec), folder, labels).settings
    name = member["name"] if isinstance(member, Mapping) else member
    return {"name": name, "settings": {**spec.given, **settings}} if settings else member
