"""The experiment file, and the flags that override it."""

import sys
import tomllib
from collections.abc import Mapping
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

from lmcompare.corpus.settings import BUILT_IN, PATH_KEYS, DataSettings, Seed
from lmcompare.errors import InputError, first_problem, unreadable_input
from lmcompare.evaluation.evaluator import Mode
from lmcompare.files.opening import read_lines, user_path
from lmcompare.models.settings import paths_beside
from lmcompare.models.specs import ModelSpec
from lmcompare.tasks.registry import build_task
from lmcompare.trained.model import TrainedModel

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
_SOTU_LARGEST_DEFAULT_SIZE = 8000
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

    name: Any  # a SPEC; from Python, also a class, an instance or a trained model
    label: str | None = None
    settings: dict[str, Any] = {}
    sweep: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Field(max_length=1)] = {}
    tune: Tuning | None = None
    sizes: Sizes = []
    #: Once a sweep is spelt out, each entry has one of its values, and this is the label that they came from.
    swept_from: str | None = None

    @property
    def spec(self) -> ModelSpec:
        if isinstance(self.name, TrainedModel):
            return self.name.spec
        return ModelSpec.of(self.name).with_settings(self.settings)

    def with_settings(self, settings: Mapping[str, Any], **changes: Any) -> "Entry":
        return self.model_copy(update={"settings": {**self.settings, **settings}, **changes})


def _as_tables(models: Any) -> Any:
    return [
        model if isinstance(model, Mapping | Entry) else {"name": model}
        for model in _listed(models)
    ]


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
        """`seed` fixes the splits and the bootstrap. These fix the training order and initial weights."""
        return list(dict.fromkeys(self.seeds)) or [self.seed]

    def sizes_within(
        self, sentences: int, own: list[int | Literal["all"]] | None = None
    ) -> list[int]:
        """Training sizes, ascending. By default the largest is halved four times."""
        if sentences == 0:
            return [0]
        if not (sizes := own or self.sizes):
            if self.built_in == "ptb":
                return [sentences]
            largest = (
                min(sentences, _SOTU_LARGEST_DEFAULT_SIZE) if self.built_in == "sotu" else sentences
            )
            return sorted({max(1, largest >> halvings) for halvings in range(_CURVE_POINTS)})
        resolved = sorted({sentences if size == "all" else size for size in sizes})
        if resolved[-1] > sentences:
            raise InputError(
                f"the size {resolved[-1]} is larger than the training text's {sentences} sentences"
            )
        return resolved


def load_experiment(
    file: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> Experiment:
    """Paths in a file are relative to it, and so are the modules of its `module:Class` models."""
    overrides = overrides or {}
    values = _read_file(file, overrides) if file else {}
    replaced = {
        "corpus": ("train", "dev", "test"),
        "texts": ("corpus", "train", "dev", "test"),
        "train": ("corpus",),
        "models": ("baseline", "contrasts"),
        "seed": ("seeds",),
    }
    for flag in overrides:
        for key in replaced.get(flag, ()):
            values.pop(key, None)
    return _validate({**values, **overrides}, "")


def _validate(values: Mapping[str, Any], source: str) -> Experiment:
    try:
        return Experiment.model_validate(values)
    except ValidationError as error:
        problem = first_problem(error)
        if problem.startswith("unknown key 'models."):
            problem += "; a model's own settings go in its `settings` table"
        raise InputError(source + problem) from error


def _read_file(file: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    with unreadable_input(file, "not a TOML experiment file"):
        values = tomllib.loads("".join(read_lines(file, remedy="save it as UTF-8")))
    if not values:
        raise InputError(f"{file}: the experiment file is empty")
    experiment, folder = _validate(values, f"{file}: "), file.parent
    sys.path.append(str(folder.resolve()))
    for key in set(PATH_KEYS) & set(values):
        paths = getattr(experiment, key)
        is_a_name = key == "corpus" and " ".join(paths) in BUILT_IN
        if not is_a_name or (paths == ["ptb"] and (folder / "ptb").exists()):
            values[key] = [str(folder / user_path(path)) for path in paths]
    if "models" in values and "models" not in overrides:
        labels = {entry.label or str(entry.name) for entry in experiment.models}
        values["models"] = [_anchored(entry, folder, labels) for entry in experiment.models]
    if "tasks" not in overrides:
        values["tasks"] = [build_task(task, folder) for task in experiment.tasks]
    return values


def _anchored(entry: Entry, folder: Path, labels: set[str]) -> Entry:
    """With the files that it or its members name taken from the experiment file's folder."""

    def moved(settings: Mapping[str, Any]) -> dict[str, Any]:
        spec = entry.spec.with_settings(settings)
        changed: dict[str, Any] = paths_beside(folder, spec.model_class, spec.given)
        if members := spec.members():
            changed["members"] = [_anchored_member(member, folder, labels) for member in members]
        return changed

    sweep = {
        name: [moved({name: v}).get(name, v) for v in values]
        for name, values in entry.sweep.items()
    }
    return entry.with_settings(moved({}), sweep=sweep)


def _anchored_member(member: Any, folder: Path, labels: set[str]) -> Any:
    """One that is another entry's label, or that names no file, stays as typed."""
    if isinstance(member, str) and member in labels:
        return member
    spec = ModelSpec.of(member)
    settings = _anchored(Entry(name=spec), folder, labels).settings
    name = member["name"] if isinstance(member, Mapping) else member
    return {"name": name, "settings": {**spec.given, **settings}} if settings else member
