"""Commands whose flags take several values, stand under headings, and may come from a class."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from lmcompare.cli.options import ANALYSIS, FILE, HEADINGS, Flag, given

# The command gives these itself.
_NOT_FLAGS = ("label", "path")
_OPPOSITES = {"raw": "tokenized", "lines": "no-lines"}
_METAVARS = {"drop": "TEXT", "encoding": "NAME", "language": "CODE", "reference": "LEVEL"}
_METAVARS |= {"region_mark": "MARK", "sheet": "NAME", "leave_out": "COLUMN=VALUE"}
# A class's other settings describe its file.
_OF_THE_ANALYSIS = {"factors", "reference", "group_field", "sample", "per", "by", "columns"}
_OF_THE_ANALYSIS |= {"measures", "zeros", "range", "log", "exclude"}
_OF_THE_ANALYSIS |= {"controls", "only_controls", "spillover"}
_log = logging.getLogger(__name__)


class Command(click.Command):
    """A command whose repeatable flags take several values at once, as in `--models kn3 sp`.

    If `settings` returns a class, each of its settings is a flag too. Those that were typed reach
    the callback as `settings`.
    """

    def __init__(self, *arguments: Any, settings: Callable[[], type] | None = None, **options: Any):
        super().__init__(*arguments, **options)
        self._settings = settings

    @cached_property
    def _generated(self) -> list[Flag]:
        if self._settings is None:
            return []
        from lmcompare.models.settings import settings_schema

        fields = settings_schema(self._settings()).model_fields
        return [_flag(name, field) for name, field in fields.items() if name not in _NOT_FLAGS]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._generated, *super().get_params(ctx)]

    def invoke(self, ctx: click.Context) -> Any:
        if self._settings:
            settings = {flag.name: ctx.params.pop(str(flag.name)) for flag in self._generated}
            # Elsewhere a plus may be part of a name, as in the level +wh or the region verb+1.
            if settings.get("item_field"):
                settings["item_field"] = tuple("+".join(settings["item_field"]).split("+"))
            ctx.params["settings"] = given(settings)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [flag for flag in self.get_params(ctx) if isinstance(flag, Flag)]
        flags.sort(key=lambda flag: not flag.required)
        for heading in HEADINGS:
            rows: list[Any] = [
                flag.get_help_record(ctx) for flag in flags if flag.heading == heading
            ]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags_end = args.index("--") if "--" in args else len(args)
        self._warn_of_repeats(ctx, args[:flags_end])
        spelt_out = self._spelt_out(ctx, args[:flags_end]) + args[flags_end:]
        # Where that leaves an argument with no value, a flag stood before the arguments.
        if self._lacks_an_argument(ctx, spelt_out) and not self._lacks_an_argument(ctx, args):
            return super().parse_args(ctx, args)
        return super().parse_args(ctx, spelt_out)

    def _spelt_out(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Return the arguments with a repeatable flag before each of its values."""
        options = [option for option in self.get_params(ctx) if option.multiple]
        repeatable = {name for option in options for name in option.opts}
        spelt_out: list[str] = []
        current = None
        for argument in args:
            if argument.startswith("--") or argument == "-h":
                name = argument.partition("=")[0]
                current = name if name in repeatable else None
            elif current and spelt_out[-1] != current:
                spelt_out.append(current)
            spelt_out.append(argument)
        return spelt_out

    def _lacks_an_argument(self, ctx: click.Context, args: list[str]) -> bool:
        values, _, _ = self.make_parser(ctx).parse_args(list(args))
        for argument in self.get_params(ctx):
            if isinstance(argument, click.Argument) and argument.required:
                value = values.get(str(argument.name))
                if not (isinstance(value, str | tuple) and len(value) > 0):
                    return True
        return False

    def _warn_of_repeats(self, ctx: click.Context, args: list[str]) -> None:
        typed = Counter(argument.partition("=")[0] for argument in args)
        for option in self.get_params(ctx):
            names = [*option.opts, *option.secondary_opts]
            takes_one_value = isinstance(option, click.Option) and not option.multiple
            if takes_one_value and sum(typed[name] for name in names) > 1:
                _log.warning(f"{'/'.join(names)} was given more than once; the last counts")


def _flag(name: str, setting: Any) -> Flag:
    """Make a flag from a setting's pydantic field."""
    flag = "--" + name.replace("_", "-")
    if name in _OPPOSITES:
        flag += f"/--{_OPPOSITES[name]}"
    kind = setting.annotation
    if get_origin(kind) in (Union, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    is_a_list = get_origin(kind) is tuple
    metavar = f"{_metavar(name, get_args(kind)[0])} ..." if is_a_list else _metavar(name, kind)
    help = setting.description or ""
    if setting.default and not setting.is_required():
        help += f"  [default: {' '.join(setting.default) if is_a_list else setting.default}]"
    return Flag(
        [flag],
        heading=ANALYSIS if name in _OF_THE_ANALYSIS else FILE,
        metavar="LOW HIGH" if name == "range" else metavar,
        multiple=is_a_list,
        required=setting.is_required(),
        help=help,
    )


def _metavar(name: str, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind))
    return {bool: "", int: "N"}.get(kind, _METAVARS.get(name, "COLUMN"))
