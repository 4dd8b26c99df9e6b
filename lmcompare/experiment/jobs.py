"""A job is the cells that are trained and scored together: how they are grouped, and made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from lmcompare.errors import explain
from lmcompare.experiment.grid import Cell, JobData
from lmcompare.models.abilities import Ngram, is_trained_elsewhere, notes_of, warnings_of
from lmcompare.models.progress import showing_progress
from lmcompare.numerics.threads import thread_allowance
from lmcompare.tasks.contract import Scores, Task
from lmcompare.text.encoded import Text
from lmcompare.text.markers import UNK
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.state import is_built_in
from lmcompare.training.cache import ModelCache
from lmcompare.training.memory import require_memory
from lmcompare.training.recipe import AnyModel, Recipe, family
from lmcompare.training.trainer import Trainer

_SECONDS_A_TOKEN = 1e-4  # for a model that needs no training
_SENTENCE_TOKENS = 20

#: By each cell's key, its scores or the reason why it failed.
Outcomes = dict[str, Scores | str]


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
        recipes = [cell.model for cell in self.cells if isinstance(cell.model, Recipe)]
        return not all(is_trained_elsewhere(recipe.spec.model_class) for recipe in recipes)

    @property
    def users_classes(self) -> set[type]:
        classes = {one.spec.model_class for cell in self.cells for one in family(cell.model)}
        return {model_class for model_class in classes if not is_built_in(model_class)}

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


def _by_model(cells: Iterable[Cell]) -> list[list[Cell]]:
    grouped = defaultdict(list)
    for cell in cells:
        grouped[cell.model.key].append(cell)
    return list(grouped.values())


def make_jobs(cells: Sequence[Cell], memory: float) -> list[Job]:
    """Return the jobs, longest first, or refuse one that cannot fit in `memory` bytes."""
    first_of_each_key: dict[str, Cell] = {}
    for cell in cells:
        first_of_each_key.setdefault(cell.key, cell)

    curves: dict[tuple[str, str, int], list[Cell]] = defaultdict(list)
    by_size: dict[tuple[str, int], list[Cell]] = defaultdict(list)
    for cell in first_of_each_key.values():
        if cell.curve_size:
            curves[cell.data.key, cell.model.key, cell.curve_size].append(cell)
        else:
            by_size[cell.data.key, cell.size].append(cell)
    groups = list(curves.values())
    for same_size in by_size.values():
        groups += _sharing_groups(same_size)
    jobs = [_job(group, memory) for group in groups]
    return sorted(jobs, key=lambda job: (not job.runs_alone, -job.seconds))


def _sharing_groups(cells: list[Cell]) -> list[list[Cell]]:
    """Put a model with its members, and the n-gram models together, which are quick."""
    by_shared_work: dict[frozenset[str], list[Cell]] = {}
    for of_model in _by_model(cells):
        work = frozenset(map(_shared_work, family(of_model[0].model)))
        together = []
        for other in [other for other in by_shared_work if other & work]:
            together += by_shared_work.pop(other)
            work |= other
        by_shared_work[work] = together + of_model
    for group in by_shared_work.values():  # Members come first.
        group.sort(key=lambda cell: (len(family(cell.model)), cell.model.spec.name))
    return list(by_shared_work.values())


def _shared_work(model: AnyModel) -> str:
    is_ngram = isinstance(model, Recipe) and isinstance(model.model, Ngram)
    return "n-grams" if is_ngram and not is_trained_elsewhere(model.spec.model_class) else model.key


def _job(cells: list[Cell], memory: float) -> Job:
    """Make one job of these cells, with estimates of its time and memory."""
    size = cells[0].curve_size or cells[0].size
    data = cells[0].data
    train = data.prefix(size)
    seconds = 0.0
    peak = 0.0
    runs_alone = False
    for of_model in _by_model(cells):
        model = of_model[0].model
        devices = {str(one.spec.given.get("device", "cpu")) for one in family(model)}
        runs_alone |= devices != {"cpu"}
        # A model scores each task's items again at each point of its curve.
        tasks_and_sizes = dict.fromkeys((cell.task, cell.size) for cell in of_model)
        scorings = [data.tasks[task].items for task, _ in tasks_and_sizes]
        if isinstance(model, TrainedModel) and model.vocabulary:  # it is in the memory already
            seconds += _SECONDS_A_TOKEN * sum(items.tokens for items in scorings)
            continue
        first, *further = [one.text or _stand_in(train, one.tokens) for one in scorings]
        online = any(cell.mode == "online" for cell in of_model)
        peak = max(peak, require_memory(of_model[0].label, model, train, first, memory, online))
        costs = [relative.model.cost(train, first) for relative in family(model)]
        seconds += sum(cost.seconds for cost in costs)
        seconds += sum(model.model.cost(train[:1], test).seconds for test in further)
        runs_alone |= any(cost.runs_alone for cost in costs)
    return Job(size, cells, seconds, peak, runs_alone)


def _stand_in(train: Text, tokens: int) -> Text:
    """Return a text of about a task's size, whose cost stands for that of its items."""
    if train:
        return next(train.batches(tokens))
    sentence = [UNK] * _SENTENCE_TOKENS
    return Text.from_words([sentence] * (1 + tokens // _SENTENCE_TOKENS), train.vocabulary)


def run_job(
    job: Job, data: JobData, threads: Callable[[], int], cache: ModelCache | None, quiet: bool
) -> Outcomes:
    """Train and score the job's models in turn. `threads` gives its share of the cores just now."""
    trainer = Trainer(data.prefix(job.size), data.dev, data.tokenizer, cache)
    outcomes: Outcomes = {}
    waiting = _by_model(job.cells)
    with thread_allowance(threads), threadpool_limits(threads()), showing_progress(not quiet, 1):
        while waiting:
            outcomes |= _train_and_score(waiting.pop(0), trainer, data)
            trainer.keep_only({one.key for cells in waiting for one in family(cells[0].model)})
    return outcomes


def _train_and_score(cells: Sequence[Cell], trainer: Trainer, data: JobData) -> Outcomes:
    """Make the cells of one model, which is trained first unless it came so."""
    model = cells[0].model
    outcomes: Outcomes = {}
    try:
        if isinstance(model, TrainedModel) or not cells[0].curve_size:
            trained = model if isinstance(model, TrainedModel) else trainer.trained(model)
            return {cell.key: _score(trained, data.tasks[cell.task], cell) for cell in cells}
        for trained in trainer.curve(model, sorted({cell.size for cell in cells})):
            for cell in cells:
                if cell.size == trained.train_sentences:
                    outcomes[cell.key] = _score(trained, data.tasks[cell.task], cell)
    except Exception as error:  # a user's model can fail in any way
        return {cell.key: explain(error) for cell in cells} | outcomes
    return outcomes


def _score(trained: TrainedModel, task: Task, cell: Cell) -> Scores | str:
    started = perf_counter()
    try:
        trained.scorer().make_room()
        scores = task.score(trained, cell.mode)
        parameters = trained.model.parameters()
        return replace(
            scores,
            statistics={name: np.asarray(own, float) for name, own in scores.statistics.items()},
            details={**scores.details, "trace": trained.trace},
            notes=notes_of(trained.model) + scores.notes,
            warnings=warnings_of(trained.model) + scores.warnings,
            parameters=None if parameters is None else int(parameters),
            fit_seconds=trained.fit_seconds,
            score_seconds=perf_counter() - started,
        )
    except Exception as error:  # one task's failure need not cost the others
        return explain(error)
