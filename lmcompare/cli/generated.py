"""Flags that are made from a class's settings, so that none is written twice."""

from collections.abc import Callable, Iterator
from functools import cached_property
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

import click

from lmcompare.cli.options import Command

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

# The command gives these itself.
_NOT_FLAGS = ("label", "path")
_OPPOSITES = {"raw": "tokenized", "lines": "no-lines"}
_METAVARS = {"drop": "TEXT", "encoding": "E", "language": "L", "reference": "LEVEL"}
_METAVARS |= {"region_mark": "MARK", "sheet": "NAME", "leave_out": "COLUMN=VALUE"}
_METAVARS |= {"range": "LOW HIGH"}


class CommandWithSettings(Command):
    """A command with a flag for each setting of a class, which is imported only when needed."""

    def __init__(self, *arguments: Any, owner: Callable[[], type], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._owner = owner

    @cached_property
    def _generated(self) -> list[click.Parameter]:
        return list(_flags_of(self._owner()))

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        written = super().get_params(ctx)
        return [*self._generated, *written]

    def take_settings(self, flags: dict[str, Any]) -> dict[str, Any]:
        """Take the class's own flags out of `flags`, and return those of them that were typed."""
        settings = {}
        for flag in self._generated:
            value = flags.pop(str(flag.name))
            # Elsewhere a plus may be part of a name, as in the level +wh or the region verb+1.
            if flag.name == "item_field":
                value = tuple(part for typed in value for part in typed.split("+"))
            if value is not None and value != ():
                settings[str(flag.name)] = value
        return settings


def _flags_of(owner: type) -> Iterator[click.Option]:
    from lmcompare.models.settings import settings_schema

    settings = settings_schema(owner).model_fields
    required_first = sorted(settings, key=lambda name: not settings[name].is_required())
    for name in required_first:
        if name not in _NOT_FLAGS:
            yield _flag(name, settings[name])


def _flag(name: str, setting: "FieldInfo") -> click.Option:
    flag = "--" + name.replace("_", "-")
    kind = _without_none(setting.annotation)
    help = setting.description or ""
    if kind is bool:
        names = f"{flag}/--{_OPPOSITES[name]}" if name in _OPPOSITES else flag
        return click.Option([names], is_flag=True, default=None, help=help)
    is_a_list = get_origin(kind) is tuple
    if setting.default and not setting.is_required():
        help += f"  [default: {' '.join(setting.default) if is_a_list else setting.default}]"
    metavar = _metavar(name, get_args(kind)[0] if is_a_list else kind)
    return click.Option(
        [flag],
        multiple=is_a_list,
        required=setting.is_required(),
        metavar=f"{metavar} ..." if is_a_list and name != "range" else metavar,
        help=help,
    )


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        return next(option for option in get_args(annotation) if option is not NoneType)
    return annotation


def _metavar(name: str, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind))
    return "N" if kind is int else _METAVARS.get(name, "COLUMN")
