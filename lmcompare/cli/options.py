"""Flags that several commands share."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
MODEL_HELP = "A spec, a saved model, an ARPA file, or a Hugging Face folder or id."

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_log = logging.getLogger(__name__)


class Command(click.Command):
    """A command whose repeatable flags take several values at once, as in `--models kn3 sp`."""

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


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Return only the flags that were typed, so that the rest do not override other settings."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def many(name: str, metavar: str, help: str, required: bool = False) -> Decorator:
    return click.option(name, multiple=True, required=required, metavar=f"{metavar} ...", help=help)


def _switch(names: str, help: str) -> Decorator:
    """Return a flag that is None unless it is typed."""
    return click.option(names, is_flag=True, default=None, help=help)


quiet_flag = click.option("--quiet", is_flag=True, help="Show no progress.")

#: The flags of the training text that every command with one takes.
training_flags = together(
    many(
        "--corpus",
        "NAME|PATH",
        "The text that models are trained on: sotu, ptb, novels, clauses, or files, folders and "
        "globs.  [default: sotu]",
    ),
    _switch("--keep-case/--lower-case", "Whether capitals count.  [default: lower-case]"),
    _switch("--lines/--no-lines", "Whether a line is a sentence.  [default: judged for each file]"),
    click.option("--language", metavar="L", help="An ISO 639 code.  [default: en]"),
    _switch("--keep-repeats", "Also score the sentences and items that are in the training text."),
    click.option(
        "--vocab-size",
        metavar="N|all|twice",
        help="Keep the N most frequent words, all, or those seen at least twice.  "
        "[default: 1000 for slots alone, otherwise twice]",
    ),
    click.option(
        "--pieces",
        type=int,
        metavar="N",
        help="In place of --vocab-size, cut tokens into N learned pieces, so that none is unknown.",
    ),
    many("--vocab", "FILE", "Also keep every word of this file."),
    click.option(
        "--seed",
        type=int,
        metavar="N",
        help="For the training order, the weights and the bootstrap.  [default: 0]",
    ),
)

corpus_flags = together(
    training_flags,
    many("--train", "PATH", "Training text, used whole and in order, in place of --corpus."),
    many("--test", "PATH", "Test text, with --train."),
    many("--dev", "PATH", "Development text, with --train."),
    _switch("--tokenized/--raw", "A sentence a line, split at spaces; or prose.  [default: raw]"),
    click.option("--encoding", metavar="E", help="The files' encoding.  [default: utf-8]"),
    click.option("--text-field", metavar="F", help="A table's column of text.  [default: text]"),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
)

jobs_flag = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Cores.  [default: all]"
)

where_flags = together(
    jobs_flag,
    click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask scheduler."),
    click.option(
        "--memory-gb",
        type=float,
        metavar="GB",
        help="Memory for the jobs.  [default: what is free]",
    ),
    click.option(
        "--out", type=PATH, metavar="DIR", help="Where results go.  [default: in reports/]"
    ),
    quiet_flag,
)

sample_flag = click.option(
    "--test-sentences", type=int, metavar="N", help="Score only a seeded sample of passages."
)
