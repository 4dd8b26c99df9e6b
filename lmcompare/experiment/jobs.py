"""A job is the cells that are trained and scored together: how they are grouped, and made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from lmcompare.errors import explain
from lmcompare.experiment.grid import Cell, JobData
from lmcompare.models.abilities import is_trained_elsewhere, notes_of, warnings_of
from lmcompare.models.ngram.contract import Estimated
from lmcompare.models.progress import showing_progress
from lmcompare.numerics.threads import thread_allowance
from lmcompare.tasks.contract import Scores, Task
from lmcompare.text.encoded import Text
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.state import is_built_in
from lmcompare.training.cache import ModelCache
from lmcompare.training.memory import require_memory
from lmcompare.training.recipe import FinishedRecipe, Recipe
from lmcompare.training.trainer import Trainer

_SECONDS_A_TOKEN = 1e-4  # for a model that needs no training


@dataclass(frozen=True, eq=False)
class Job:
    size: int  # training sentences; for a one-pass curve, the most
    cells: list[Cell]
    seconds: float  # estimated
    bytes: float  # estimated, at the peak
    runs_alone: bool = False
    in_this_process: bool = False

    @property
    def trains(self) -> bool:
        return not all(_is_trained(cell.recipe) for cell in self.cells)

    @property
    def has_users_code(self) -> bool:
        return any(_has_users_code(cell.recipe) for cell in self.cells)

    @property
    def title(self) -> str:
        labels = list(dict.fromkeys(cell.label for cell in self.cells))
        names = ", ".join(labels)
        if len(labels) > 3:
            names = f"{labels[-1]} and {len(labels) - 1} more"
        if not self.trains:
            return names
        up_to = "up to " if self.cells[0].curve_size else ""
        return f"{names} ({up_to}{self.size:,} sentences)"


@dataclass
class Finished:
    """A finished job has either scores or a reason for failure under each cell's key."""

    scores: dict[str, Scores] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def _by_model(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Group the cells that have the same recipe."""
    grouped: dict[str, list[Cell]] = {}
    for cell in cells:
        grouped.setdefault(cell.recipe.key, []).append(cell)
    return list(grouped.values())


def _is_trained(recipe: Recipe) -> bool:
    return isinstance(recipe, FinishedRecipe) or is_trained_elsewhere(recipe.spec.model_class)


def _has_users_code(model: Recipe | TrainedModel) -> bool:
    if isinstance(model, FinishedRecipe):
        model = model.trained
    members: Sequence[Recipe | TrainedModel] = model.members
    return not is_built_in(model.model) or any(_has_users_code(one) for one in members)


def make_jobs(cells: Sequence[Cell], memory: float) -> list[Job]:
    """Return the jobs that run alone and then the rest, each with the longest first.

    Raises InputError if one of them cannot fit in `memory` bytes.
    """
    first_of_each_key: dict[str, Cell] = {}
    for cell in cells:
        first_of_each_key.setdefault(cell.key, cell)

    curves: dict[tuple[str, str, int], list[Cell]] = defaultdict(list)
    by_size: dict[tuple[str, int], list[Cell]] = defaultdict(list)
    for cell in first_of_each_key.values():
        if cell.curve_size:
            curves[cell.data.key, cell.recipe.key, cell.curve_size].append(cell)
        else:
            by_size[cell.data.key, cell.size].append(cell)
    groups = list(curves.values())
    for same_size in by_size.values():
        groups += _sharing_groups(same_size)
    jobs = [_job(group, memory) for group in groups]
    return sorted(jobs, key=lambda job: (not job.runs_alone, -job.seconds))


def _sharing_groups(cells: list[Cell]) -> list[list[Cell]]:
    """Put a model with its members, and the n-gram models together, since they share tables."""
    by_shared_work: dict[frozenset[str], list[Cell]] = {}
    for of_model in _by_model(cells):
        work = frozenset(map(_shared_work, of_model[0].recipe.family()))
        together = []
        for other in [other for other in by_shared_work if other & work]:
            together += by_shared_work.pop(other)
            work |= other
        by_shared_work[work] = together + of_model
    return [sorted(group, key=_training_order) for group in by_shared_work.values()]


def _training_order(cell: Cell) -> tuple[int, str]:
    """Sort members first. By name, `kn3-both` then follows `kn3`, whose table it reuses."""
    return len(cell.recipe.family()), cell.recipe.spec.name


def _shared_work(recipe: Recipe) -> str:
    if isinstance(recipe.model, Estimated) and not isinstance(recipe, FinishedRecipe):
        return "n-gram tables"
    return recipe.key


def _job(cells: list[Cell], memory: float) -> Job:
    """Make one job of these cells, with estimates of its time and memory."""
    size = cells[0].curve_size or cells[0].size
    data = cells[0].data
    train = data.prefix(size)
    seconds = 0.0
    peak = 0.0
    runs_alone = False
    for of_model in _by_model(cells):
        recipe = of_model[0].recipe
        runs_alone |= any(map(_is_on_a_gpu, recipe.family()))
        # A model scores each task's items again at each point of its curve.
        tasks_and_sizes = dict.fromkeys((cell.task, cell.size) for cell in of_model)
        scorings = [data.tasks[task].items for task, _ in tasks_and_sizes]
        if isinstance(recipe, FinishedRecipe):
            seconds += _SECONDS_A_TOKEN * sum(items.tokens for items in scorings)
            continue
        first, *further = [items.text or _stand_in(train, items.tokens) for items in scorings]
        online = any(cell.mode == "online" for cell in of_model)
        peak = max(peak, require_memory(of_model[0].label, recipe, train, first, memory, online))
        costs = [relative.model.cost(train, first) for relative in recipe.family()]
        seconds += sum(cost.seconds for cost in costs)
        seconds += sum(recipe.model.cost(train[:1], test).seconds for test in further)
        runs_alone |= any(cost.runs_alone for cost in costs)
    return Job(size, cells, seconds, peak, runs_alone)


def _is_on_a_gpu(recipe: Recipe) -> bool:
    return str(recipe.spec.given.get("device", "cpu")) != "cpu"


def _stand_in(train: Text, tokens: int) -> Text:
    """Return text of about a task's size, for estimates."""
    return next(train.batches(tokens), train)


def run_job(
    job: Job,
    data: JobData,
    threads: Callable[[], int],
    cache: ModelCache | None = None,
    quiet: bool = True,
) -> Finished:
    """Train and score the job's models in turn. `threads` gives its share of the cores just now."""
    trainer = Trainer(data.prefix(job.size), data.dev, data.tokenizer, cache)
    finished = Finished()
    waiting = _by_model(job.cells)
    with (
        thread_allowance(threads),
        threadpool_limits(threads()),
        showing_progress(not quiet, line=1),
    ):
        while waiting:
            _train_and_score(waiting.pop(0), trainer, data, finished)
            trainer.keep_only([cells[0].recipe for cells in waiting])
    if cache:
        finished.notices, cache.notices = cache.notices, []
    return finished


def _train_and_score(
    cells: Sequence[Cell], trainer: Trainer, data: JobData, finished: Finished
) -> None:
    """Train the one model that these cells share, and put their outcomes in `finished`."""
    recipe = cells[0].recipe
    try:
        if cells[0].curve_size is None:
            _score_each(cells, trainer.trained(recipe), data, finished)
        else:
            sizes = sorted({cell.size for cell in cells})
            for trained in trainer.curve(recipe, sizes):
                at_size = [cell for cell in cells if cell.size == trained.train_sentences]
                _score_each(at_size, trained, data, finished)
    except Exception as error:
        for cell in cells:
            if cell.key not in finished.scores:
                finished.failures[cell.key] = explain(error)


def _score_each(
    cells: Sequence[Cell], trained: TrainedModel, data: JobData, finished: Finished
) -> None:
    for cell in cells:
        try:
            finished.scores[cell.key] = _score(trained, data.tasks[cell.task], cell)
        except Exception as error:  # one task's failure need not cost the others
            finished.failures[cell.key] = explain(error)


def _score(trained: TrainedModel, task: Task, cell: Cell) -> Scores:
    started = perf_counter()
    scores = task.score(trained, cell.mode)
    statistics = {name: np.asarray(values, float) for name, values in scores.statistics.items()}
    parameters = trained.model.parameters()
    return replace(
        scores,
        statistics=statistics,
        details={**scores.details, "trace": trained.trace},
        notes=notes_of(trained.model) + scores.notes,
        warnings=warnings_of(trained.model) + scores.warnings,
        parameters=None if parameters is None else int(parameters),
        fit_seconds=trained.fit_seconds,
        score_seconds=perf_counter() - started,
    )
