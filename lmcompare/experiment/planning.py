"""From unfinished cells to jobs."""

from collections import defaultdict
from collections.abc import Sequence

from lmcompare.experiment.grid import Cell, Material
from lmcompare.experiment.jobs import Job, by_model
from lmcompare.models.ngram.contract import Estimated
from lmcompare.text.encoded import Text
from lmcompare.training.memory import require_memory
from lmcompare.training.recipe import FinishedRecipe, Recipe

_SECONDS_A_TOKEN = 1e-4  # for a model that needs no training


def make_jobs(cells: Sequence[Cell], materials: Sequence[Material], memory: float) -> list[Job]:
    """Longest first. Raises InputError if one of them cannot fit in `memory` bytes."""
    first_of_each_key = {cell.key: cell for cell in reversed(cells)}
    curves: dict[tuple[str, str, int], list[Cell]] = defaultdict(list)
    by_size: dict[tuple[str, int], list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell is not first_of_each_key[cell.key]:
            continue
        if cell.curve_size:
            curves[cell.material, cell.recipe.key, cell.curve_size].append(cell)
        else:
            by_size[cell.material, cell.size].append(cell)
    groups = [
        *curves.values(),
        *(group for same_size in by_size.values() for group in _sharing_groups(same_size)),
    ]
    by_key = {material.key: material for material in materials}
    jobs = [_job(group, by_key[group[0].material], memory) for group in groups]
    return sorted(jobs, key=lambda job: (not job.runs_alone, -job.seconds))


def _sharing_groups(cells: list[Cell]) -> list[list[Cell]]:
    """Models go together if one is a member of another, or if both are n-grams, which share tables."""
    groups: list[tuple[set[str], list[Cell]]] = []
    for own in by_model(cells):
        tags = {_sharing_tag(recipe) for recipe in own[0].recipe.family()}
        together = []
        for group in [group for group in groups if group[0] & tags]:
            groups.remove(group)
            tags |= group[0]
            together += group[1]
        groups.append((tags, together + own))
    # Members come first. By name, `kn3-both` follows `kn3`, whose table it reuses.
    return [
        sorted(group, key=lambda c: (len(c.recipe.family()), c.recipe.spec.name))
        for _, group in groups
    ]


def _sharing_tag(recipe: Recipe) -> str:
    is_to_be_estimated = isinstance(recipe.model, Estimated) and not isinstance(
        recipe, FinishedRecipe
    )
    return "n-gram tables" if is_to_be_estimated else recipe.key


def _job(cells: list[Cell], material: Material, memory: float) -> Job:
    size = cells[0].curve_size or cells[0].size
    train = material.prefix(size)
    seconds = 0.0
    peak = 0.0
    runs_alone = False
    for own in by_model(cells):
        recipe = own[0].recipe
        # Scoring is paid for again for each task, and at each point of a curve.
        scorings = [
            material.tasks[task].items
            for task, _ in dict.fromkeys((cell.task, cell.size) for cell in own)
        ]
        if isinstance(recipe, FinishedRecipe):
            seconds += _SECONDS_A_TOKEN * sum(items.tokens for items in scorings)
            continue
        first, *further = (items.text or _stand_in(train, items.tokens) for items in scorings)
        online = any(cell.mode == "online" for cell in own)
        peak = max(peak, require_memory(own[0].label, recipe, train, first, memory, online))
        costs = [relative.model.cost(train, first) for relative in recipe.family()]
        seconds += sum(cost.seconds for cost in costs)
        runs_alone |= any(cost.runs_alone for cost in costs)
        seconds += sum(recipe.model.cost(train[:1], test).seconds for test in further)
    return Job(size, cells, seconds, peak, runs_alone)


def _stand_in(train: Text, tokens: int) -> Text:
    """Text of about a task's size, for estimates."""
    return next(train.batches(tokens), train)
