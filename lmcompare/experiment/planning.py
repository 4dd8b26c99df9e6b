"""Planning gathers unfinished cells into jobs, and estimates what each job will take."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lmcompare.experiment.grid import Cell, Material
from lmcompare.experiment.jobs import Job, by_model
from lmcompare.models.ngram.contract import Estimated
from lmcompare.tasks.contract import Items
from lmcompare.text.encoded import Text
from lmcompare.training.memory import require_memory
from lmcompare.training.recipe import FinishedRecipe, Recipe

_SECONDS_A_TOKEN = 1e-4  # for a model that needs no training


class _Group(NamedTuple):
    """These cells go together. The tags name the work that their models can share."""

    tags: set[str]
    cells: list[Cell]


def make_jobs(cells: Sequence[Cell], materials: Sequence[Material], memory: float) -> list[Job]:
    """Return the jobs that run alone and then the rest, each with the longest first.

    It raises InputError if one of them cannot fit in `memory` bytes.
    """
    first_of_each_key: dict[str, Cell] = {}
    for cell in cells:
        first_of_each_key.setdefault(cell.key, cell)

    curves: dict[tuple[str, str, int], list[Cell]] = defaultdict(list)
    by_size: dict[tuple[str, int], list[Cell]] = defaultdict(list)
    for cell in first_of_each_key.values():
        if cell.curve_size:
            curves[cell.material, cell.recipe.key, cell.curve_size].append(cell)
        else:
            by_size[cell.material, cell.size].append(cell)
    groups = list(curves.values())
    for same_size in by_size.values():
        groups += _sharing_groups(same_size)

    by_key = {material.key: material for material in materials}
    jobs = [_job(group, by_key[group[0].material], memory) for group in groups]
    return sorted(jobs, key=lambda job: (not job.runs_alone, -job.seconds))


def _sharing_groups(cells: list[Cell]) -> list[list[Cell]]:
    """Put a model with its members, and the n-gram models together, since they share tables."""
    groups: list[_Group] = []
    for of_model in by_model(cells):
        tags = {_sharing_tag(recipe) for recipe in of_model[0].recipe.family()}
        overlapping = [group for group in groups if group.tags & tags]
        together = []
        for group in overlapping:
            groups.remove(group)
            tags |= group.tags
            together += group.cells
        groups.append(_Group(tags, together + of_model))
    return [sorted(group.cells, key=_training_order) for group in groups]


def _training_order(cell: Cell) -> tuple[int, str]:
    """Sort members first. By name, `kn3-both` then follows `kn3`, whose table it reuses."""
    return len(cell.recipe.family()), cell.recipe.spec.name


def _sharing_tag(recipe: Recipe) -> str:
    if isinstance(recipe.model, Estimated) and not isinstance(recipe, FinishedRecipe):
        return "n-gram tables"
    return recipe.key


def _job(cells: list[Cell], material: Material, memory: float) -> Job:
    """Make one job of these cells, with estimates of its time and memory."""
    size = cells[0].curve_size or cells[0].size
    train = material.prefix(size)
    seconds = 0.0
    peak = 0.0
    runs_alone = False
    for of_model in by_model(cells):
        recipe = of_model[0].recipe
        scorings = _scorings(of_model, material)
        if isinstance(recipe, FinishedRecipe):
            seconds += _SECONDS_A_TOKEN * sum(items.tokens for items in scorings)
            continue
        first, *further = [items.text or _stand_in(train, items.tokens) for items in scorings]
        online = any(cell.mode == "online" for cell in of_model)
        needed = require_memory(of_model[0].label, recipe, train, first, memory, online)
        peak = max(peak, needed)
        costs = [relative.model.cost(train, first) for relative in recipe.family()]
        seconds += sum(cost.seconds for cost in costs)
        runs_alone |= any(cost.runs_alone for cost in costs)
        seconds += sum(recipe.model.cost(train[:1], test).seconds for test in further)
    return Job(size, cells, seconds, peak, runs_alone)


def _scorings(cells: list[Cell], material: Material) -> list[Items]:
    """Return the items that one model scores: each task's, again at each point of a curve."""
    tasks_and_sizes = dict.fromkeys((cell.task, cell.size) for cell in cells)
    return [material.tasks[task].items for task, _ in tasks_and_sizes]


def _stand_in(train: Text, tokens: int) -> Text:
    """Return text of about a task's size, for estimates."""
    return next(train.batches(tokens), train)
