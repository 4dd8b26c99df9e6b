"""A job: models that are trained and scored together. This is all that runs in a worker."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from lmcompare.errors import InputError, ModelError
from lmcompare.evaluation.evaluator import Mode, SlotScores, evaluate
from lmcompare.models.abilities import LeftToRight, OnePass
from lmcompare.models.contract import Model
from lmcompare.models.training import Recipe, Trainer
from lmcompare.numerics.threads import thread_allowance
from lmcompare.storage import digest, source_digest
from lmcompare.text.encoded import Text

TRACE_WINDOW = 1000  # tokens
_DIVERGED_NATS = 100  # much further, and perplexities overflow


def shared_code_version() -> str:
    """The code that every model's numbers pass through."""
    modules = ("contract", "abilities", "training", "unseen")
    return source_digest(
        "numerics/*.py",
        "evaluation/*.py",
        "text/encoded.py",
        "text/splits.py",
        "experiment/jobs.py",
        *(f"models/{m}.py" for m in modules),
    )


def text_key(text: Text | None) -> str | None:
    """A signature leaves the document boundaries out, but a user's model may read them."""
    return digest(text.fingerprint, text.documents) if text else None


@dataclass(frozen=True)
class Material:
    """The text that jobs work on, with `train` in training order."""

    train: Text
    dev: Text | None
    test: Text

    @cached_property
    def key(self) -> str:
        return digest([text_key(text) for text in (self.train, self.dev, self.test)])


class Cell(NamedTuple):
    """One result: a model at one size in one mode. Its key names its file."""

    key: str
    size: int
    mode: Mode


class Task(NamedTuple):
    label: str
    recipe: Recipe
    cells: list[Cell]


class Outcome(NamedTuple):
    scores: SlotScores
    facts: dict[str, Any]
    trace: np.ndarray  # mean training log-probability by window, counted back from the end; may be empty


@dataclass(frozen=True)
class Job:
    """With `curve`, its one task gets all of its sizes from one pass over `size` sentences."""

    material: str
    size: int
    tasks: list[Task]
    curve: bool
    seconds: float
    bytes: float

    @property
    def title(self) -> str:
        labels = [task.label for task in self.tasks]
        names = ", ".join(labels) if len(labels) <= 3 else f"{labels[-1]} and {len(labels) - 1} more"
        return f"{names} ({'up to ' if self.curve else ''}{self.size:,} sentences)"


Outcomes = dict[str, Outcome | str]  # by cell key; a string says why the cell failed


def run_job(packed_job: bytes, packed_material: bytes, threads: Callable[[], int]) -> Outcomes:
    """Both come pickled, so that each job gets text of its own, which no other model can have changed."""
    job: Job = cloudpickle.loads(packed_job)
    material: Material = cloudpickle.loads(packed_material)
    train = material.train[: job.size]
    trainer = Trainer(train, material.dev)
    outcomes: Outcomes = {}
    with thread_allowance(threads), threadpool_limits(threads()):
        for done, task in enumerate(job.tasks, 1):
            try:
                outcomes.update(_run_task(task, job.curve, trainer, train, material.test))
            except Exception as error:  # a user's model can fail in any way
                outcomes |= {cell.key: explain(error) for cell in task.cells if cell.key not in outcomes}
            trainer.keep_only([later.recipe for later in job.tasks[done:]])
    return outcomes


def _run_task(task: Task, curve: bool, trainer: Trainer, train: Text, test: Text) -> Iterator[tuple[str, Outcome]]:
    if not curve:
        model = trainer.trained(task.recipe)
        yield from ((cell.key, _score(model, test, cell.mode, trainer.seconds[task.recipe.key])) for cell in task.cells)
        return
    assert isinstance(task.recipe.blank, OnePass)
    sizes = sorted({cell.size for cell in task.cells})
    points, fit_seconds = task.recipe.blank.fit_curve(train, sizes), 0.0
    for size in sizes:
        started = perf_counter()
        model = next(points)
        fit_seconds += perf_counter() - started
        yield from ((cell.key, _score(model, test, cell.mode, fit_seconds)) for cell in task.cells if cell.size == size)


def _score(model: Model, test: Text, mode: Mode, fit_seconds: float) -> Outcome:
    started = perf_counter()
    scores = evaluate(model, test, mode)
    if scores.log_prob.mean() < -_DIVERGED_NATS:
        raise ModelError(f"it has diverged: its perplexity is above e^{_DIVERGED_NATS}; try a lower learning rate")
    parameters = model.parameters()
    facts: dict[str, Any] = {
        "score_seconds": perf_counter() - started,
        "fit_seconds": fit_seconds,
        "parameters": None if parameters is None else int(parameters),
        "chain_perplexity": None,
        "notes": [str(note) for note in model.notes()],
    }
    if isinstance(model, LeftToRight):
        chain, note = model.checked_chain_log_probs(test)
        facts["chain_perplexity"] = float(f"{np.exp(-chain.mean()):.8g}")
        facts["notes"].append(note)
    trace = model.training_trace() if isinstance(model, OnePass) else np.zeros(0)
    return Outcome(scores, facts, trace[len(trace) % TRACE_WINDOW :].reshape(-1, TRACE_WINDOW).mean(1, float))


def explain(error: Exception) -> str:
    if isinstance(error, ModelError | InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    file = place.name if place.filename.startswith("<") else Path(place.filename).name  # sent code has no file
    return " ".join(f"{type(error).__name__}: {error} ({file}:{place.lineno})".split())
