"""From a line-up to a grid of cells, and from the unfinished cells to jobs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import Mode
from lmcompare.experiment.jobs import Cell, Job, Material, Task, shared_code_version, text_key
from lmcompare.experiment.lineup import Entry
from lmcompare.models.abilities import LearnsOnline, OnePass
from lmcompare.models.training import Recipe
from lmcompare.storage import digest
from lmcompare.text.encoded import Text

_WORKER_BYTES = 3e8  # Python, the libraries and compiled code
_TEXT_BYTES_A_TOKEN = 16


@dataclass(frozen=True)
class Planned:
    """One entry under one seed."""

    entry: Entry
    seed: int
    material: Material
    recipe: Recipe
    cells: list[Cell]
    curve: bool


def plan(entries: Sequence[Entry], material: Material, modes: Sequence[Mode], seed: int) -> list[Planned]:
    """Raises InputError for any model that cannot run, before any has been trained."""
    recipes = [Recipe(entry.spec, material.train, seed) for entry in entries]
    prefix = cache(lambda size: text_key(material.train[:size]))
    held_out = [text_key(material.dev), text_key(material.test)]
    code = shared_code_version(), [version(library) for library in ("numpy", "numba", "scikit-learn")]
    planned = []
    for entry, recipe in zip(entries, recipes, strict=True):
        model = recipe.blank
        if entry.sizes[0] < 2 and not material.dev and any(r.blank.needs_dev for r in recipe.family()):
            raise InputError(
                f"{entry.label}: one training sentence leaves none to tune on; give --dev or larger --sizes"
            )
        curve = isinstance(model, OnePass) and model.in_one_pass and len(entry.sizes) > 1
        own_modes: Sequence[Mode] = list(dict.fromkeys(modes)) if isinstance(model, LearnsOnline) else ["frozen"]
        cells = [
            # A one-pass model may choose its features on all the text of its curve.
            Cell(
                digest(recipe.key, prefix(size), prefix(entry.sizes[-1] if curve else size), held_out, mode, code),
                size,
                mode,
            )
            for size in entry.sizes
            for mode in own_modes
        ]
        planned.append(Planned(entry, seed, material, recipe, cells, curve))
    return planned


def make_jobs(planned: Iterable[Planned], is_done: Callable[[str], bool], memory: float) -> list[Job]:
    """Longest first. Raises InputError if one of them cannot fit in `memory` bytes."""
    jobs, claimed = [], set()
    by_size: dict[tuple[str, int], list[Task]] = defaultdict(list)
    materials = {}
    for item in planned:
        materials[item.material.key] = item.material
        cells = [cell for cell in item.cells if cell.key not in claimed and not is_done(cell.key)]
        claimed |= {cell.key for cell in cells}
        if item.curve and cells:
            task = Task(item.entry.label, item.recipe, cells)
            jobs.append(_job([task], item.material, item.entry.sizes[-1], True, memory))
            continue
        for size in {cell.size for cell in cells}:
            task = Task(item.entry.label, item.recipe, [cell for cell in cells if cell.size == size])
            by_size[item.material.key, size].append(task)
    for (key, size), tasks in by_size.items():
        jobs += [_job(group, materials[key], size, False, memory) for group in _sharing_groups(tasks)]
    return sorted(jobs, key=lambda job: -job.seconds)


def _sharing_groups(tasks: list[Task]) -> list[list[Task]]:
    """Tasks go together if one is a member of another, or their models name the same `shares_work`."""
    groups: list[tuple[set[str], list[Task]]] = []
    for task in tasks:
        family = task.recipe.family()
        tags = {getattr(recipe.blank, "shares_work", recipe.key) for recipe in family}
        joined = [group for group in groups if group[0] & tags]
        groups = [group for group in groups if not group[0] & tags]
        groups.append((tags.union(*(g[0] for g in joined)), [*(t for g in joined for t in g[1]), task]))
    # By name, `kn3-both` follows `kn3`, whose table it reuses.
    return [sorted(group, key=lambda t: (len(t.recipe.family()), t.recipe.spec.name)) for _, group in groups]


def _job(tasks: list[Task], material: Material, size: int, curve: bool, memory: float) -> Job:
    train = material.train[:size]
    seconds, peak = 0.0, 0.0
    for task in tasks:
        needed = require_memory(task.label, task.recipe, train, material.test, memory)
        # Scoring is paid for again at each point of a curve.
        points = len({cell.size for cell in task.cells})
        scored = task.recipe.blank.cost(train[:1], material.test).seconds * (points - 1)
        seconds += scored + sum(relative.blank.cost(train, material.test).seconds for relative in task.recipe.family())
        peak = max(peak, needed)
    return Job(material.key, size, tasks, curve, seconds, peak)


def require_memory(label: str, recipe: Recipe, train: Text, test: Text, memory: float) -> float:
    """The bytes that a model and its members need."""
    costs = [relative.blank.cost(train, test) for relative in {r.key: r for r in recipe.family()}.values()]
    text_bytes = _TEXT_BYTES_A_TOKEN * (len(train.tokens) + 4 * len(test.tokens))
    needed = _WORKER_BYTES + text_bytes + sum(cost.bytes for cost in costs)
    if needed > memory:
        raise InputError(
            f"{label} needs about {needed / 1e9:.1f} GB for {len(train):,} sentences, but {memory / 1e9:.1f} GB is "
            f"available; {max(costs, key=lambda cost: cost.bytes).remedy}"
        )
    return needed
