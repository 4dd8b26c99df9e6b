"""What a run says of each task before it scores, so that a misread file is seen at once."""

from collections import defaultdict
from collections.abc import Sequence

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import shortened
from lmcompare.experiment.grid import Cell
from lmcompare.models.abilities import Pretrained
from lmcompare.tasks.contract import Task
from lmcompare.text.items import as_seen
from lmcompare.training.recipe import Recipe


def introduction(task: Task, cells: Sequence[Cell], dataset: Dataset) -> str:
    """How many items and groups were read, and the first item as each model will see it."""
    recipes = {cell.label: cell.recipe for cell in cells if cell.task == task.label}
    readers = defaultdict(list)
    for label, recipe in recipes.items():
        readers[_first_as_seen(task, recipe, dataset)].append(label)
    line = f"{task.label}: read {task.items.summary or 'its items'}."
    for seen, labels in readers.items() if task.items.first else ():
        if len(readers) == 1:
            line += f" The first, as the models see it: {seen}"
        else:
            line += f" The first, as {labels[0]} sees it: {seen}"
    return line


def _first_as_seen(task: Task, recipe: Recipe, dataset: Dataset) -> str:
    tokenizer = dataset.settings.tokenizer
    if isinstance(recipe.blank, Pretrained):
        vocabulary = None
    elif recipe.ready:
        tokenizer = recipe.ready.tokenizer
        vocabulary = recipe.ready.on_own_vocabulary()[1]
    else:
        vocabulary = recipe.outside.vocabulary or dataset.train.vocabulary
    known = vocabulary.ids if vocabulary and not task.items.text else None
    reader = tokenizer.for_model(known, task.settings().get("raw"))
    return " / ".join(shortened(as_seen(item, reader, vocabulary)) for item in task.items.first)
