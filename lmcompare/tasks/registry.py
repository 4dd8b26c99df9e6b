"""The tasks' names. A TASK is written as a model's spec is."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

from lmcompare.errors import InputError, suggestion
from lmcompare.models.registry import import_class
from lmcompare.models.settings import parse_spec, paths_beside, require_known, validated
from lmcompare.tasks.contract import Task

BUILT_IN = {
    "slots": "slots:Slots",
    "left-to-right": "left_to_right:LeftToRight",
    "perplexity": "perplexity:Perplexity",
    "pairs": "pairs:Pairs",
    "blimp": "pairs:Blimp",
    "suites": "suites:Suites",
    "syntaxgym": "suites:SyntaxGym",
    "human": "human:Human",
    "ucl": "human:Ucl",
    "effects": "effects:Effects",
}


def find(name: str) -> type[Task]:
    if name not in BUILT_IN:
        hint = suggestion(name, BUILT_IN)
        raise InputError(f"unknown task {name!r}{hint}; the tasks are {', '.join(BUILT_IN)}")
    return import_class(f"lmcompare.tasks.{BUILT_IN[name]}", Task)


def build_task(typed: str | Mapping[str, Any] | Task, folder: Path | None = None) -> Task:
    """Build a task from a TASK, or from a table with its `name`. Its paths start at `folder`.

    A table has the task's settings beside the name, or under `settings`.
    """
    if isinstance(typed, Task):
        return copy(typed)
    table: dict[str, Any] = dict(typed) if isinstance(typed, Mapping) else {"name": typed}
    spec = table.pop("name", None)
    nested = table.pop("settings", {})
    if not (isinstance(spec, str) and isinstance(nested, Mapping)):
        raise InputError("a task is a TASK, or a table with its `name` and its settings")
    name, in_spec = parse_spec(spec, BUILT_IN)
    task_class = find(name)
    label_first = {"label": table.pop("label", spec)}
    settings = {**label_first, **in_spec, **table, **nested}
    require_known(name, task_class, settings)
    if folder:
        settings |= paths_beside(folder, task_class, settings)
    task = task_class(**dict(validated(name, task_class, settings)))
    if not (task.label.strip() and task.label.isprintable()):
        raise InputError(f"the label {task.label!r} is empty or holds an invisible character")
    return task
