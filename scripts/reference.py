"""Write the pages of the manual that are made from the code's own help and docstrings."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

import lmcompare
from lmcompare.cli import program
from lmcompare.cli.catalogue import Profile, model_profiles, task_profiles
from lmcompare.models import registry

FOLDER = Path(__file__).parent.parent / "docs/reference"
MARK = "<!-- scripts/reference.py writes this page. Edit the code, then run `make docs`. -->"

_HELP_WIDTH = 100
_FUNCTIONS = ("evaluate", "compare", "plot", "train", "load")
_TRAINED_METHODS = ("score", "fill", "save", "save_arpa")

_COMMANDS_OPENING = """# Commands

This page is what `lmcompare COMMAND --help` prints. `python -m lmcompare` is the same program.
Results go to standard output, and progress and notices go to standard error.

A flag that is shown with `...` takes all the values that follow it, so put your file first. If you
repeat a flag of one value, the last counts. [Experiments](experiments.md) says how to name a model.

| Exit status | Meaning |
| --- | --- |
| 0 | Done |
| 1 | A check or a model failed. The other models' results are kept. |
| 2 | Bad input or usage, with the cause in one line |
| 130 | Interrupted. The same command resumes a run. |"""

_MODELS_OPENING = """# Models

Name a model with any settings after a colon, and `+` between the items of a list, as in
`sp:rate=0.5,decay=1+0.1`. `lmcompare models` prints a short form of this page.
[Pretrained models](pretrained.md) says more about `causal-lm` and `masked-lm`."""

_TASKS_OPENING = """# Task settings

Name a task with any settings after a colon, as in `pairs:path=pairs.csv,per=word`.
`lmcompare tasks` prints these settings too, and [Tasks](tasks.md) gives the metrics and rules."""

_PYTHON_OPENING = """# Python

[Compare models on your text](../guides/compare.md#in-a-notebook) shows these functions at work.
The names on this page are public, and so are `Text`, `__version__` and the two errors. Bad input
raises `lmcompare.InputError`, and a model that fails raises `lmcompare.ModelError`. Notices go to
the logger `lmcompare`."""


def pages() -> dict[str, str]:
    """Return each page's text, by the name of its file."""
    paragraphs = {
        "commands.md": [_COMMANDS_OPENING, *_commands()],
        "models.md": [_MODELS_OPENING, *map(_section, model_profiles(registry.BUILT_IN))],
        "task-settings.md": [_TASKS_OPENING, *map(_section, task_profiles())],
        "python.md": [_PYTHON_OPENING, *_python()],
    }
    return {name: "\n\n".join([*parts, MARK]) + "\n" for name, parts in paragraphs.items()}


def _commands() -> Iterator[str]:
    parent = click.Context(program, info_name="lmcompare", terminal_width=_HELP_WIDTH)
    for name, command in program.commands.items():
        context = click.Context(command, parent, info_name=name, help_option_names=[])
        yield f"## `{name}`"
        yield f"```text\n{command.get_help(context)}\n```"


def _section(profile: Profile) -> str:
    first, *others = profile.names
    heading = f"## `{first}` to `{others[-1]}`" if others else f"## `{first}`"
    parts = [heading, profile.summary, profile.details]
    if profile.settings:
        rows = ["| Setting | Default | Meaning |", "| --- | --- | --- |"]
        for name, default, meaning in profile.settings:
            as_text = meaning.replace("<unk>", "`<unk>`")
            capitalised = as_text[:1].upper() + as_text[1:]
            rows.append(f"| `{name}` | {default} | {capitalised} |")
        parts.append("\n".join(rows))
    return "\n\n".join(part for part in parts if part)


def _python() -> Iterator[str]:
    for name in _FUNCTIONS:
        yield f"## `{name}`"
        yield _described(f"lmcompare.{name}", getattr(lmcompare, name))
    yield f"## `TrainedModel`\n\n{inspect.getdoc(lmcompare.TrainedModel)}"
    for name in _TRAINED_METHODS:
        yield _described(f"trained.{name}", getattr(lmcompare.TrainedModel, name))
    yield f"## `Model`\n\n{inspect.getdoc(lmcompare.Model)}"
    for name, member in vars(lmcompare.Model).items():
        if isinstance(member, property):
            yield f"```python\nmodel.{name}\n```\n\n{inspect.getdoc(member)}"
        elif not name.startswith("_"):
            yield _described(f"model.{name}", member)
    yield f"## `Cost`\n\n{inspect.getdoc(lmcompare.Cost)}"


def _described(name: str, function: Callable[..., Any]) -> str:
    """Give a call with its defaults, and then its docstring."""
    signature = inspect.signature(function)
    parameters = []
    for parameter in signature.parameters.values():
        if parameter.name != "self":
            parameters.append(parameter.replace(annotation=parameter.empty))
    call = f"{name}{inspect.Signature(parameters)}"
    return f"```python\n{call}\n```\n\n{inspect.getdoc(function)}"


if __name__ == "__main__":
    for file, text in pages().items():
        (FOLDER / file).write_bytes(text.encode())
