"""The one way to name a model: a spec, a saved model, an ARPA file, or a Hugging Face model."""

import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from zipfile import is_zipfile

from lmcompare.errors import InputError
from lmcompare.files.opening import relative_stems, user_path
from lmcompare.models import registry
from lmcompare.models.settings import parse_spec, settings_schema
from lmcompare.models.specs import ModelSpec
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.model_file import read_model
from lmcompare.training.single import off_the_shelf

# The settings start at the first colon that a name and = follow, so `C:\models` is a path.
_NAME_AND_SETTINGS = re.compile(r"(?P<name>.*?)(?::(?P<settings>\s*[\w-]+\s*=.*))?", re.DOTALL)
_CLASS = re.compile(r"[\w.]+:\w+")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_ENDINGS = (".model", ".arpa", ".gz", ".bz2", ".xz")


@dataclass(frozen=True)
class ModelName:
    """A model that a path or an id names. Nothing is loaded until it is opened."""

    kind: Literal["saved", "arpa", "pretrained", "column"]
    source: str
    #: Its label, unless the user gives another.
    label: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def opened(self) -> ModelSpec | TrainedModel:
        if self.kind == "column":
            raise InputError(f"column:{self.source} is no model; only `human` can take a column")
        if self.kind == "arpa":
            settings = {"path": self.source, **self.settings}
            return off_the_shelf(ModelSpec.of("arpa").with_settings(settings))
        if self.kind == "pretrained":
            family = registry.pretrained_family(self.source, self.settings.get("revision", "main"))
            return ModelSpec.of(family).with_settings({"name": self.source, **self.settings})
        if self.settings:
            raise InputError(f"{self.source} is already trained, so it takes no setting but label=")
        return TrainedModel(**vars(read_model(Path(self.source))))


def parse_name(
    typed: str | Path, folder: Path = Path(), files_first: bool = False
) -> tuple[str | ModelName, str | None]:
    """Return the spec or the name of a model, and its `label=` if it has one.

    Paths start at `folder`. A file that has a model's name is taken for that model, unless
    `files_first`, which is for the commands that need a model to be trained already.
    """
    name = str(typed)
    settings: dict[str, str] = {}
    if isinstance(typed, str) and not _exists(folder, typed):
        parts = _NAME_AND_SETTINGS.fullmatch(typed.strip())
        assert parts is not None
        name = parts["name"]
        settings = parse_spec(f"_:{parts['settings'] or ''}", ["_"])[1]
    is_a_file = os.path.isfile(folder / user_path(name))
    if name.startswith("column:") and not is_a_file:
        label = settings.pop("label", None)
        return ModelName("column", name.removeprefix("column:"), name, settings), label
    if isinstance(typed, str) and not (files_first and is_a_file) and _is_a_spec(name, folder):
        if files_first and not _CLASS.fullmatch(name) and name not in registry.names():
            raise _no_such_model(name)
        return _without_label(typed, name, settings)
    label = settings.pop("label", None)
    return _named(name, folder, settings), label


def _exists(folder: Path, name: str) -> bool:
    return bool(name) and os.path.exists(folder / user_path(name))


def _is_a_spec(name: str, folder: Path) -> bool:
    family = name.partition(":")[0]
    if family in registry.BUILT_IN or (name.isidentifier() and name in registry.names()):
        return True
    if _exists(folder, name):
        return False
    looks_like_a_path = "/" in name or "\\" in name or name.lower().endswith(_FILE_ENDINGS)
    return bool(_CLASS.fullmatch(name)) or not looks_like_a_path


def _without_label(typed: str, name: str, settings: dict[str, str]) -> tuple[str, str | None]:
    """A user's class may have a setting of its own that is called `label`."""
    if "label" not in settings or "label" in settings_schema(registry.find(name)[0]).model_fields:
        return typed, None
    label = settings.pop("label")
    rest = ",".join(f"{setting}={value}" for setting, value in settings.items())
    return f"{name}:{rest}" if rest else name, label


def _named(name: str, folder: Path, settings: dict[str, str]) -> ModelName:
    path = folder / user_path(name)
    if os.path.isdir(path):
        return ModelName("pretrained", str(path), path.resolve().name, settings)
    if not os.path.exists(path):
        is_an_id = _HUB_ID.fullmatch(name) and not name.lower().endswith(_FILE_ENDINGS)
        if not is_an_id:
            raise _no_such_model(name)
        return ModelName("pretrained", name, name.rpartition("/")[2], settings)
    (stem,) = relative_stems([path])
    is_arpa = not is_zipfile(path) and registry.is_arpa_file(path)
    return ModelName("arpa" if is_arpa else "saved", str(path), stem, settings)


def _no_such_model(name: str) -> InputError:
    fault = f"{name}: cannot read: there is no such model file or folder"
    hint = registry.pretrained_hint(name)
    return InputError(f"{fault}; {hint}" if hint else fault)


def opened_member(member: Any, labels: Container[str], folder: Path = Path()) -> Any:
    """Return a mixture's member as a model's table, if it is named by a path or an id."""
    if not isinstance(member, str) or member in labels:
        return member
    name, _ = parse_name(member, folder)
    if isinstance(name, str):
        return member
    if name.kind == "saved":
        raise InputError(f"{member} is already trained, so it cannot be a member; give its spec")
    opened = name.opened()
    spec = opened.spec if isinstance(opened, TrainedModel) else opened
    return {"name": spec.name, "settings": dict(spec.given)}


def open_model(model: str | ModelName) -> TrainedModel:
    """Return a model that needs no training, ready to fill and to score."""
    opened = ModelSpec.of(model) if isinstance(model, str) else model.opened()
    return opened if isinstance(opened, TrainedModel) else off_the_shelf(opened)
