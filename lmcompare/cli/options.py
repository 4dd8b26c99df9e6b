"""Flags that several commands share."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
_log = logging.getLogger(__name__)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Command(click.Command):
    """Lets a repeatable option take several values at once, as in `--models kn3 sp`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {name for option in self.params if option.multiple for name in option.opts}
        self._warn_of_repeats(args[: args.index("--")] if "--" in args else args)
        spelt_out: list[str] = []
        current = None
        for index, argument in enumerate(args):
            if argument == "--":
                return super().parse_args(ctx, spelt_out + args[index:])
            if argument.startswith("--") or argument == "-h":
                current = name if (name := argument.partition("=")[0]) in repeatable else None
            elif current and args[index - 1] != current:
                spelt_out.append(current)
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)

    def _warn_of_repeats(self, args: list[str]) -> None:
        typed = Counter(argument.partition("=")[0] for argument in args)
        for option in self.params:
            names = [*option.opts, *option.secondary_opts]
            if (
                isinstance(option, click.Option)
                and not option.multiple
                and sum(typed[name] for name in names) > 1
            ):
                _log.warning(f"{'/'.join(names)} was given more than once; the last counts")


def _together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Only the flags that were typed, so that the rest do not override an experiment file."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def many(name: str, metavar: str, help: str) -> Decorator:
    return click.option(name, multiple=True, metavar=f"{metavar} ...", help=help)


file_flags = _together(
    click.option("--encoding", metavar="E", help="The files' encoding.  [default: utf-8]"),
    click.option(
        "--text-field",
        metavar="F",
        help="The CSV column or JSON field with the text.  [default: text]",
    ),
)

corpus_flags = _together(
    many(
        "--corpus",
        "NAME|PATH",
        "sotu, ptb, clauses, or files, folders and globs to be split.  [default: sotu]",
    ),
    many("--train", "PATH", "Training text, used whole and in order."),
    many("--test", "PATH", "Test text, with --train."),
    many("--dev", "PATH", "Development text, with --train."),
    click.option(
        "--tokenized/--raw",
        default=None,
        help="One sentence a line, split on white space; or prose.  [default: raw]",
    ),
    click.option("--keep-case/--lower-case", default=None, help="[default: lower-case]"),
    click.option(
        "--lines/--no-lines",
        default=None,
        help="In prose, whether a line is a sentence.  [default: judged for each file]",
    ),
    click.option(
        "--language", metavar="L", help="ISO 639 code, for splitting sentences.  [default: en]"
    ),
    file_flags,
    click.option(
        "--keep-repeats",
        is_flag=True,
        default=None,
        help="Also score the sentences and items that are in the training text.",
    ),
    click.option(
        "--vocab-size",
        metavar="N|all|twice",
        help="Keep the N most frequent words, all, or those seen at least twice.  "
        "[default: 1000 for slots alone, otherwise twice]",
    ),
    many("--vocab", "FILE", "Also keep every word of this file."),
    click.option(
        "--seed",
        type=int,
        metavar="N",
        help="For the training order, weights and bootstrap.  [default: 0]",
    ),
)

grid_flags = _together(
    click.option(
        "--test-sentences", type=int, metavar="N", help="Score only a seeded sample of passages."
    ),
    click.option(
        "--jobs", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask scheduler."),
    click.option(
        "--memory-gb",
        type=float,
        metavar="GB",
        help="Memory for the jobs.  [default: what is free]",
    ),
    click.option(
        "--out", type=PATH, metavar="DIR", help="Where results go.  [default: under reports/]"
    ),
    click.option("--quiet", is_flag=True, help="Show no progress."),
)
