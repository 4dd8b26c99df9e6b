"""Flags, each under a heading of the help, and those that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(1)
HEADINGS = ("The file", "The analysis", "Training", "The machine", "The output")
FILE, ANALYSIS, TRAINING, MACHINE, OUTPUT = HEADINGS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Flag(click.Option):
    """With no `metavar` a flag is a switch, which by default is None unless it is typed."""

    def __init__(self, names: list[str], heading: str, metavar: str, **options: Any) -> None:
        if not metavar:
            options = {"is_flag": True, "default": None, **options}
        super().__init__(names, metavar=metavar, **options)
        self.heading = heading

    def get_help_extra(self, ctx: click.Context) -> Any:
        return {"required": "required"} if self.required else {}  # and no range such as x>=1


def flag(heading: str, name: str, metavar: str, help: str, **options: Any) -> Decorator:
    """Add a flag to a command. If its `metavar` ends in `...`, it takes several values."""
    options |= {"heading": heading, "metavar": metavar, "multiple": metavar.endswith("...")}
    return click.option(name, cls=Flag, help=help, **options)


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def given(flags: dict[Any, Any]) -> dict[str, Any]:
    """Return only the flags that were typed, so that the rest do not override other settings."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


training_flags = together(
    flag(
        TRAINING,
        "--corpus",
        "NAME|PATH ...",
        "The text that models such as kn3 learn from: sotu, ptb, novels, clauses, or your own "
        "files, folders and globs.  [default: sotu]",
    ),
    flag(TRAINING, "--keep-case/--lower-case", "", "Keep capitals or not.  [default: lower-case]"),
    flag(TRAINING, "--lines/--no-lines", "", "Each line is a sentence, or not.  [default: detect]"),
    flag(TRAINING, "--keep-repeats", "", "Also score what is in the training text."),
    flag(
        TRAINING,
        "--vocab-size",
        "N|all|twice",
        "Keep the N most frequent words, all, or those seen at least twice.  "
        "[default: 1000 for slots alone, otherwise twice]",
    ),
    flag(TRAINING, "--pieces", "N", "Use N subword pieces in place of whole words.", type=int),
    flag(TRAINING, "--vocab", "FILE ...", "Also keep every word of these files."),
    flag(TRAINING, "--seed", "N", "Seeds the training and the bootstrap.  [default: 0]", type=int),
    flag(FILE, "--language", "CODE", "The text's language, such as de.  [default: en]"),
)

corpus_flags = together(
    training_flags,
    flag(TRAINING, "--train", "PATH ...", "Training text, used whole, in place of --corpus."),
    flag(TRAINING, "--test", "PATH ...", "Test text, with --train."),
    flag(TRAINING, "--dev", "PATH ...", "Development text, with --train."),
    flag(FILE, "--tokenized/--raw", "", "The text is split at spaces, or prose.  [default: raw]"),
    flag(FILE, "--encoding", "NAME", "The text's encoding.  [default: utf-8]"),
    flag(FILE, "--text-field", "COLUMN", "A table's column of text.  [default: text]"),
    flag(FILE, "--sheet", "NAME", "The sheet of a workbook that has several."),
)

sample_flag = flag(ANALYSIS, "--test-sentences", "N", "Score only a sample of the text.", type=int)
jobs_flag = flag(MACHINE, "--jobs", "N", "How many cores to use.  [default: all]", type=COUNT)
quiet_flag = flag(OUTPUT, "--quiet", "", "Show no progress.", default=False)

where_flags = together(
    jobs_flag,
    flag(MACHINE, "--memory-gb", "GB", "How much memory to use.  [default: all free]", type=float),
    flag(MACHINE, "--scheduler", "ADDRESS", "Run the jobs on this Dask cluster."),
    flag(OUTPUT, "--out", "DIR", "The folder of results.  [default: in reports/]", type=PATH),
    quiet_flag,
)
