"""Parsing and validating a class's settings, which are its constructor's arguments."""

import dataclasses
import inspect
import json
import re
from collections.abc import Container, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from lmcompare.errors import InputError, first_problem, suggestion
from lmcompare.files.frames import Frame
from lmcompare.files.opening import user_path

#: Marks a setting that is a folder if there is one, and otherwise a name.
PATH_OR_NAME = "a path or a name"

# A comma separates settings only where a name and = follow it, so paths may hold commas.
_BETWEEN_SETTINGS = re.compile(r",\s*(?=[\w-]+=)")
# A plus separates the values of a list, except in a number such as 1e+3.
_BETWEEN_VALUES = re.compile(r"(?<!\de)\+")


def parse_spec(spec: str, built_in: Container[str]) -> tuple[str, dict[str, str]]:
    """Split a spec into its name and its settings.

    The forms are `name`, `name:a=1,b=2+3`, `module:Class` and `module:Class:a=1`.
    """
    name, _, rest = spec.strip().partition(":")
    class_name, _, after_class = rest.partition(":")
    if class_name.isidentifier() and name not in built_in:
        name = f"{name}:{class_name}"
        rest = after_class
    if not rest:
        return name, {}

    settings: dict[str, str] = {}
    for assignment in _BETWEEN_SETTINGS.split(rest):
        key, equals, value = assignment.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in settings:
            remedy = "write each setting once, as name:setting=value,setting=value"
            raise InputError(f"{spec}: {remedy}")
        settings[key] = value
    return name, settings


def setting_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(setting_text(part) for part in value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return str(value.get("name"))
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value)


def constructor_parameters(owner: type[Any]) -> list[inspect.Parameter]:
    # A user's class may come from a library, such as pydantic, that declares them in this way.
    if hasattr(owner, "__signature__"):
        return list(inspect.signature(owner).parameters.values())
    if owner.__init__ is object.__init__:
        return []
    signature = inspect.signature(owner.__init__, eval_str=True)
    return list(signature.parameters.values())[1:]


@cache
def settings_schema(owner: type) -> type[BaseModel]:
    """Describe the constructor's arguments, with their types, limits and defaults."""
    fields: dict[str, Any] = {}
    for parameter in constructor_parameters(owner):
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            fields[parameter.name] = (_type_of(parameter), _default_of(owner, parameter))
    config = ConfigDict(allow_inf_nan=False, protected_namespaces=(), arbitrary_types_allowed=True)
    return create_model(owner.__name__, __config__=config, **fields)


def _default_of(owner: type, parameter: inspect.Parameter) -> Any:
    """Return a setting's default as pydantic takes it, where `...` means that there is none."""
    if dataclasses.is_dataclass(owner):
        for field in dataclasses.fields(owner):
            if field.name == parameter.name and callable(field.default_factory):
                return Field(default_factory=field.default_factory)
    if parameter.default is parameter.empty:
        return ...
    return parameter.default


def _type_of(parameter: inspect.Parameter) -> Any:
    """Return a setting's annotation, or else a type that suits its default.

    Without that, `flat=false` in a spec would arrive as a string, which is true.
    """
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    by_default: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
    any_literal = Annotated[Any, BeforeValidator(_literal)]
    return by_default.get(type(parameter.default), any_literal)


def _literal(value: Any) -> Any:
    """Read text as JSON if it is JSON, and leave anything else as it is."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value


def require_known(
    name: str, owner: type, settings: Mapping[str, Any], fixed: Container[str] = ()
) -> None:
    known = [setting for setting in settings_schema(owner).model_fields if setting not in fixed]
    for setting in settings:
        if setting not in known:
            raise InputError(
                f"{name}: unknown setting {setting!r}{suggestion(setting, known)}; "
                f"it has {', '.join(known) or 'no settings'}"
            )


def validated(name: str, owner: type, settings: Mapping[str, Any]) -> BaseModel:
    """Convert the settings to their types, and refuse any that is outside its limits."""
    schema = settings_schema(owner)
    values = dict(settings)
    for setting, value in settings.items():
        if _is_a_list(schema.model_fields[setting].annotation):
            values[setting] = _as_list(value)
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{name}: {first_problem(error)}") from error


def _as_list(value: Any) -> Any:
    """Split text such as `2+3`, and put any other single value in a list."""
    if isinstance(value, list | tuple | None):
        return value
    if isinstance(value, str):
        return _BETWEEN_VALUES.split(value)
    return [value]


def _is_a_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        return all(option is NoneType or _is_a_list(option) for option in get_args(annotation))
    return (origin or annotation) in (tuple, list)


def paths_beside(folder: Path, owner: type, settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that name files, with their paths taken from `folder`.

    A user's class may open its paths from anywhere, and a name may be a model's id. So those move
    only if the folder has them.
    """
    is_ours = owner.__module__.startswith("lmcompare.")
    moved = {}
    for name, field in settings_schema(owner).model_fields.items():
        value = settings.get(name)
        is_path = field.annotation in (Path, Path | None, Path | Frame)
        may_be_path = is_path or PATH_OR_NAME in field.metadata
        if may_be_path and isinstance(value, str):
            path = folder / user_path(value)
            if path.exists() or (is_path and is_ours):
                moved[name] = str(path)
    return moved
