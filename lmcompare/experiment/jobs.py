"""A job's cells are trained and scored together. This module is all that runs in a worker."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from lmcompare.errors import explain
from lmcompare.experiment.grid import Cell, Material
from lmcompare.models.abilities import notes_of, warnings_of
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.progress import showing_progress
from lmcompare.numerics.threads import thread_allowance
from lmcompare.tasks.contract import Scores, Task
from lmcompare.trained.model import TrainedModel
from lmcompare.training.cache import ModelCache
from lmcompare.training.trainer import Trainer


@dataclass(frozen=True, eq=False)
class Job:
    size: int  # training sentences; for a one-pass curve, the most
    cells: list[Cell]
    seconds: float  # estimated
    bytes: float  # estimated, at the peak
    runs_alone: bool = False

    @property
    def title(self) -> str:
        labels = list(dict.fromkeys(cell.label for cell in self.cells))
        names = ", ".join(labels)
        if len(labels) > 3:
            names = f"{labels[-1]} and {len(labels) - 1} more"
        is_pretrained = all(isinstance(cell.recipe.model, Pretrained) for cell in self.cells)
        if is_pretrained or not self.size:
            return names
        up_to = "up to " if self.cells[0].curve_size else ""
        return f"{names} ({up_to}{self.size:,} sentences)"


@dataclass
class Finished:
    """A finished job has either scores or a reason for failure under each cell's key."""

    scores: dict[str, Scores] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def by_model(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Group the cells that have the same recipe."""
    grouped: dict[str, list[Cell]] = {}
    for cell in cells:
        grouped.setdefault(cell.recipe.key, []).append(cell)
    return list(grouped.values())


def run_job(
    job: Job,
    material: Material,
    threads: Callable[[], int],
    cache: ModelCache | None = None,
    quiet: bool = True,
) -> Finished:
    """Train and score the job's models in turn. `threads` gives its share of the cores just now."""
    trainer = Trainer(material.prefix(job.size), material.dev, material.tokenizer, cache)
    finished = Finished()
    waiting = by_model(job.cells)
    with (
        thread_allowance(threads),
        threadpool_limits(threads()),
        showing_progress(not quiet, line=1),
    ):
        while waiting:
            _train_and_score(waiting.pop(0), trainer, material, finished)
            trainer.keep_only([cells[0].recipe for cells in waiting])
    finished.notices = cache.notices if cache else []
    return finished


def _train_and_score(
    cells: Sequence[Cell], trainer: Trainer, material: Material, finished: Finished
) -> None:
    """Train the one model that these cells share, and put their outcomes in `finished`."""
    recipe = cells[0].recipe
    try:
        if cells[0].curve_size is None:
            _score_each(cells, trainer.trained(recipe), material, finished)
        else:
            sizes = sorted({cell.size for cell in cells})
            for trained in trainer.curve(recipe, sizes):
                at_size = [cell for cell in cells if cell.size == trained.train_sentences]
                _score_each(at_size, trained, material, finished)
    except Exception as error:
        for cell in cells:
            if cell.key not in finished.scores:
                finished.failures[cell.key] = explain(error)


def _score_each(
    cells: Sequence[Cell], trained: TrainedModel, material: Material, finished: Finished
) -> None:
    for cell in cells:
        try:
            finished.scores[cell.key] = _score(trained, material.tasks[cell.task], cell)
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
