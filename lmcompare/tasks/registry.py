"""Task names. A TASK is written like a model's SPEC."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

from lmcompare.errors import InputError, flags_as_settings, suggestion
from lmcompare.models.registry import import_class
from lmcompare.models.settings import (
    parse_spec,
    paths_beside,
    require_known,
    settings_schema,
    validated,
)
from lmcompare.tasks.contract import Task

BUILT_IN = {
    "slots": "slots:Slots",
    "left-to-right": "left_to_right:LeftToRight",
    "pairs": "pairs:Pairs",
    "blimp": "pairs:Blimp",
    "suites": "suites:Suites",
    "syntaxgym": "suites:SyntaxGym",
    "human": "human:Human",
    "ucl": "human:Ucl",
}
_TABLE_KEYS = {"name", "label", "settings"}


def find(name: str) -> type[Task]:
    if name in BUILT_IN:
        return import_class(f"lmcompare.tasks.{BUILT_IN[name]}", Task)
    raise InputError(
        f"unknown task {name!r}{suggestion(name, BUILT_IN)}; the tasks are {', '.join(BUILT_IN)}"
    )


def build_task(typed: str | Mapping[str, Any] | Task, folder: Path | None = None) -> Task:
    """From a TASK, a table of `name`, `label` and `settings`, or a task that is built. Paths start at `folder`."""
    if isinstance(typed, Task):
        return copy(typed)
    table = typed if isinstance(typed, Mapping) else {"name": typed}
    more: Any = table.get("settings", {})
    if not (
        isinstance(table.get("name"), str)
        and isinstance(more, Mapping)
        and set(table) <= _TABLE_KEYS
    ):
        raise InputError(
            f"a task is a TASK, or a table of its `name`, `label` and `settings`; not {typed!r}"
        )
    name, typed_settings = parse_spec(table["name"], BUILT_IN)
    task_class = find(name)
    settings = {"label": table.get("label", table["name"]), **typed_settings, **more}
    require_known(name, task_class, settings)
    settings |= paths_beside(folder, task_class, settings) if folder else {}
    with flags_as_settings(settings_schema(task_class).model_fields):
        task = task_class(**dict(validated(name, task_class, settings)))
    if not (task.label.strip() and task.label.isprintable()):
        raise InputError(f"the label {task.label!r} is empty or holds an invisible character")
    return task
