"""A class's settings, which are its constructor's arguments: typing them as a SPEC, and validating them."""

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
from lmcompare.files.opening import user_path

#: Marks a setting that is a folder if there is one, and otherwise a name.
PATH_OR_NAME = "a path or a name"


def parse_spec(spec: str, built_in: Container[str]) -> tuple[str, dict[str, str]]:
    """`name`, `name:a=1,b=2+3`, `module:Class` or `module:Class:a=1`."""
    name, _, rest = spec.strip().partition(":")
    class_name, _, after = rest.partition(":")
    if class_name.isidentifier() and name not in built_in:
        name, rest = f"{name}:{class_name}", after
    settings: dict[str, str] = {}
    # A comma separates settings only where a name and = follow it, so paths may hold commas.
    for item in re.split(r",\s*(?=[\w-]+=)", rest) if rest else []:
        key, equals, value = item.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in settings:
            raise InputError(
                f"{spec}: write each setting once, as name:setting=value,setting=value"
            )
        settings[key] = value
    return name, settings


def setting_text(value: Any) -> str:
    """A setting's value as it is typed in a SPEC."""
    if isinstance(value, list | tuple):
        return "+".join(map(setting_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return str(value.get("name"))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def constructor_parameters(owner: type[Any]) -> list[inspect.Parameter]:
    if hasattr(owner, "__signature__"):
        return list(inspect.signature(owner).parameters.values())
    if owner.__init__ is object.__init__:
        return []
    return list(inspect.signature(owner.__init__, eval_str=True).parameters.values())[1:]


@cache
def settings_schema(owner: type) -> type[BaseModel]:
    """The constructor's arguments, with their types, limits and defaults."""
    declared = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    factories = {
        field.name: field.default_factory for field in declared if callable(field.default_factory)
    }
    fields: dict[str, Any] = {}
    for parameter in constructor_parameters(owner):
        if parameter.name in factories:
            fields[parameter.name] = (
                _type_of(parameter),
                Field(default_factory=factories[parameter.name]),
            )
        elif parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[parameter.name] = _type_of(parameter), default
    config = ConfigDict(allow_inf_nan=False, protected_namespaces=(), arbitrary_types_allowed=True)
    return create_model(owner.__name__, __config__=config, **fields)


def _type_of(parameter: inspect.Parameter) -> Any:
    """With no annotation the default tells, so that `flat=false` in a SPEC does not arrive as a true string."""
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    by_default: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
    return by_default.get(type(parameter.default), Annotated[Any, BeforeValidator(_literal)])


def _literal(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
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
    schema, values = settings_schema(owner), dict(settings)
    for setting, value in settings.items():
        if _is_a_list(schema.model_fields[setting].annotation) and not isinstance(
            value, list | tuple | None
        ):
            values[setting] = re.split(r"(?<!\de)\+", value) if isinstance(value, str) else [value]
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{name}: {first_problem(error)}") from error


def _is_a_list(annotation: Any) -> bool:
    if get_origin(annotation) in (Union, UnionType):
        return all(option is NoneType or _is_a_list(option) for option in get_args(annotation))
    return (get_origin(annotation) or annotation) in (tuple, list)


def paths_beside(folder: Path, owner: type, settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that name files, with their paths taken from `folder`.

    A user's class may open its paths from anywhere, and a name may be a model's id. So those move
    only if the folder has them.
    """
    moved = {}
    for name, field in settings_schema(owner).model_fields.items():
        value = settings.get(name)
        is_path = field.annotation in (Path, Path | None)
        if isinstance(value, str) and (is_path or PATH_OR_NAME in field.metadata):
            path = folder / user_path(value)
            if path.exists() or (is_path and owner.__module__.startswith("lmcompare.")):
                moved[name] = str(path)
    return moved
