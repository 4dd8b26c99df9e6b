"""The experiment file, and the flags that override it."""

import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from lmcompare.errors import InputError, first_problem
from lmcompare.evaluation.evaluator import Mode
from lmcompare.models.specs import parse_spec
from lmcompare.text.dataset import BUILT_IN, PATH_KEYS, DataSettings, Seed
from lmcompare.text.files import read_lines

DEFAULT_MODELS = ("sp", "logreg", "kn1", "kn2", "kn3", "gt1", "gt2", "gt3", "kn3-both", "gt3-both", "kn5-both")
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
    space: Annotated[dict[str, Range | Annotated[list[Any], Field(min_length=1)]], Field(min_length=1)]
    size: PositiveInt | None = None


class ModelTable(Strict):
    name: Any  # a SPEC; from Python, also a class or an instance
    label: str | None = None
    settings: dict[str, Any] = {}
    sweep: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Field(max_length=1)] = {}
    tune: Tuning | None = None
    sizes: Sizes = []


def _as_tables(models: Any) -> Any:
    return [model if isinstance(model, Mapping | ModelTable) else {"name": model} for model in _listed(models)]


class Experiment(DataSettings):
    models: Annotated[list[ModelTable], BeforeValidator(_as_tables), Field(min_length=1)] = [
        ModelTable(name=name) for name in DEFAULT_MODELS
    ]
    sizes: Sizes = []
    modes: Annotated[list[Mode], BeforeValidator(_listed), Field(min_length=1)] = ["frozen", "online"]
    seeds: list[Seed] = []
    baseline: str | None = None
    contrasts: list[tuple[str, str]] = []
    memory_gb: PositiveFloat | None = None

    @property
    def run_seeds(self) -> list[int]:
        """`seed` fixes the splits and the bootstrap. These fix the training order and initial weights."""
        return list(dict.fromkeys(self.seeds)) or [self.seed]

    def sizes_within(self, sentences: int, own: list[int | Literal["all"]] | None = None) -> list[int]:
        """Training sizes, ascending. By default the largest is halved four times."""
        if not (sizes := own or self.sizes):
            largest = min(sentences, _SOTU_LARGEST_DEFAULT_SIZE) if self.built_in == "sotu" else sentences
            return sorted({max(1, largest >> halvings) for halvings in range(_CURVE_POINTS)})
        resolved = sorted({sentences if size == "all" else size for size in sizes})
        if resolved[-1] > sentences:
            raise InputError(f"the size {resolved[-1]} is larger than the training text's {sentences} sentences")
        return resolved


def load_experiment(file: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """Paths in a file are relative to it, and so are the modules of its `module:Class` models."""
    overrides = overrides or {}
    values = _read_file(file) if file else {}
    if file:
        _validate(values, f"{file}: ")
    replaced = {
        "corpus": ("train", "dev", "test"),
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


def _read_file(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads("".join(read_lines(file, remedy="save it as UTF-8")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: not a TOML experiment file: {error}") from error
    if not values:
        raise InputError(f"{file}: the experiment file is empty")

    def beside(path: Any) -> Any:
        return str(file.parent / Path(path).expanduser()) if isinstance(path, str) else path

    for key in set(PATH_KEYS) & set(values):
        if not (key == "corpus" and str(values[key]) in BUILT_IN):
            values[key] = [beside(path) for path in _listed(values[key])]
    values["models"] = [_anchored(table, file.parent) for table in _as_tables(values.get("models", DEFAULT_MODELS))]
    sys.path.append(str(file.parent.resolve()))
    return values


def _anchored(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The model's table, with the paths of ARPA files and local models taken from the file's folder."""
    if not isinstance(table.get("name"), str):
        return table
    name, typed = parse_spec(table["name"])
    setting = {"arpa": "path", "masked-lm": "name", "mixture": "members"}.get(name, "")

    def anchored(value: Any) -> Any:
        if name == "mixture":
            return [_anchored_member(member, folder) for member in value] if isinstance(value, list) else value
        is_path = isinstance(value, str) and (name == "arpa" or (folder / value).is_dir())
        return str(folder / Path(value).expanduser()) if is_path else value

    table, settings, sweep = dict(table), table.get("settings", {}), table.get("sweep")
    if isinstance(settings, dict) and setting in (given := typed | settings):
        table["settings"] = settings | {setting: anchored(given[setting])}
    if isinstance(sweep, dict) and isinstance(sweep.get(setting), list):
        table["sweep"] = sweep | {setting: list(map(anchored, sweep[setting]))}
    return table


def _anchored_member(member: Any, folder: Path) -> Any:
    """One with no path stays as typed, since it may be another model's label."""
    table = member if isinstance(member, dict) else {"name": member}
    is_spec = isinstance(table.get("name"), str) and table["name"].startswith(("arpa", "masked-lm", "mixture"))
    return moved if is_spec and (moved := _anchored(table, folder)) != table else member
