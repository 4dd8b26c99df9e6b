"""A run introduces each task before it scores, so that a misread file is seen at once."""

from collections.abc import Sequence

from lmcompare.errors import shortened
from lmcompare.experiment.grid import Cell
from lmcompare.tasks.contract import Task
from lmcompare.text.items import as_seen


def introduction(task: Task, cells: Sequence[Cell]) -> str:
    """Say how many items and groups were read, and how each model will see the first item."""
    line = f"{task.label}: read {task.items.summary or 'its items'}."
    if not task.items.first:
        return line
    cell_of_model = {cell.label: cell for cell in cells if cell.task == task.label}
    first_to_see: dict[str, str] = {}
    for label, cell in cell_of_model.items():
        first_to_see.setdefault(_first_as_seen(task, cell), label)
    for seen, label in first_to_see.items():
        viewer = "the models see" if len(first_to_see) == 1 else f"{label} sees"
        line += f" The first, as {viewer} it: {seen}"
    return line


def _first_as_seen(task: Task, cell: Cell) -> str:
    vocabulary = cell.recipe.scorer(cell.tokenizer).own_vocabulary
    known = vocabulary.whole_tokens if vocabulary and not task.items.text else None
    cutter = vocabulary.cutter if vocabulary else None
    tokenizer = cell.tokenizer.for_model(known, task.settings().get("raw"), cutter)
    seen = [as_seen(item, tokenizer, vocabulary) for item in task.items.first]
    return " / ".join(shortened(text) for text in seen)
