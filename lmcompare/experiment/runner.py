"""One experiment from start to finish: settings, then tasks and models, then cells and jobs, then scores."""

import logging
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import PATH_KEYS
from lmcompare.errors import InputError, ModelError, flags_as_settings, suggestion
from lmcompare.experiment import leaks
from lmcompare.experiment.defaults import affordable, needs_of, settled
from lmcompare.experiment.grid import Cell, Material, cells_of
from lmcompare.experiment.introduction import introduction
from lmcompare.experiment.lineup import line_up, with_members_resolved
from lmcompare.experiment.scheduling import Resources, Scheduler
from lmcompare.experiment.settings import Experiment
from lmcompare.experiment.summing_up import Recorder
from lmcompare.experiment.tuning import Search
from lmcompare.models.settings import settings_schema
from lmcompare.paths import ShortPaths
from lmcompare.results.finished_run import Results
from lmcompare.results.folder import Sources, text_sources
from lmcompare.results.layout import require_readable_results
from lmcompare.results.store import Store
from lmcompare.tasks.contract import Task
from lmcompare.tasks.registry import build_task
from lmcompare.training.single import is_cased

_log = logging.getLogger(__name__)


class Run:
    """Making one reads the text and refuses bad input. Nothing is trained or written until `finish`."""

    def __init__(self, experiment: Experiment) -> None:
        tasks = [build_task(task) for task in experiment.tasks]
        self._paths = _paths_in(experiment, tasks)
        has_own_line_up = "models" in experiment.model_fields_set
        names = {"baseline": experiment.baseline, "contrasts": experiment.contrasts}
        experiment = settled(experiment, tasks).model_copy(update=self._paths.throughout(names))
        self.experiment = experiment
        self._entries = line_up(experiment, self._paths)
        self._tasks = _by_label(tasks, self._paths)
        self._needs = needs_of(experiment, self._entries, self._tasks)
        self.dataset = dataset = load_dataset(experiment, self._needs)
        for task in tasks:
            with flags_as_settings(settings_schema(type(task)).model_fields):
                task.items = task.load(dataset)
        if not has_own_line_up:
            self._entries = affordable(self._entries, tasks)
        self._notices: list[str] = []
        for label, entry in self._entries.items():
            if entry.ready:
                self._notices += leaks.doubts(label, entry.ready)
            else:
                sizes = experiment.sizes_within(len(dataset.train), entry.sizes)
                self._entries[label] = entry.with_settings({}, sizes=sizes)
        self._materials = [
            Material(dataset.ordered(seed), dataset.dev, self._tasks, experiment.tokenizer, seed)
            for seed in experiment.run_seeds
        ]
        self._cells, self._left_out = self._grid()
        self._check_grid()
        self._check_imported_files()
        self._searches = [Search(e, e.tune, self._materials[0]) for e in self._entries.values() if e.tune]

    def finish(self, folder: Path, resources: Resources, title: str = "Training and scoring") -> Results:
        """The caller holds the folder."""
        require_readable_results(folder)
        introductions = {label: introduction(task, self._cells, self.dataset) for label, task in self._tasks.items()}
        for line in [*self.dataset.choices, *introductions.values()]:
            _log.info(self._paths.throughout(line))
        tuning: list[dict[str, Any]] = []
        failed_searches: dict[str, str] = {}
        with closing(resources.start(self.experiment, folder)) as workers:
            scheduler, cells = Scheduler(workers, Store(folder), resources.quiet), self._cells
            if self._searches:
                scheduler.unfinished(cells, self._materials)  # refuse now what would be refused after tuning
                tuning, failed_searches = self._tune(scheduler)
                cells = [cell for cell in self._grid()[0] if cell.label not in failed_searches]
            failures = scheduler.run(cells, self._materials, title)
        recorder = Recorder(
            folder, self.experiment, self.dataset, self._materials, self._notices, tuning, failed_searches
        )
        recorder.write(self._entries, cells, failures, self._left_out, introductions, self._paths)
        return Results(folder)

    def sources(self) -> Sources:
        """The paths that it reads, by their role."""
        task_files = [
            file
            for task in self._tasks.values()
            for name, file in task.settings().items()
            if name in task.file_settings
        ]
        return {**text_sources(self.experiment.model_dump(include=set(PATH_KEYS))), "tasks": task_files}

    def _grid(self) -> tuple[list[Cell], dict[str, dict[str, str]]]:
        """Every cell, and by task and label, why a model has none."""
        cells: list[Cell] = []
        left_out: dict[str, dict[str, str]] = defaultdict(dict)
        for material in self._materials:
            for label, entry in self._entries.items():
                own, reasons = cells_of(with_members_resolved(entry, self._entries), material, self.experiment.modes)
                cells += own
                for task, reason in reasons.items():
                    left_out[task][label] = reason
        return cells, left_out

    def _check_grid(self) -> None:
        for task, reasons in self._left_out.items():
            if len(reasons) == len(self._entries):
                label, reason = next(iter(reasons.items()))
                raise InputError(f"no model in the line-up can do the task {task} ({label}: {reason})")
        names = {cell.name for cell in self._cells}
        for name in (self.experiment.baseline, *(name for pair in self.experiment.contrasts for name in pair)):
            if name and name not in names:
                raise InputError(f"no result will have the label {name!r}{suggestion(name, names)}")

    def _check_imported_files(self) -> None:
        recipes = {cell.label: cell.recipe for cell in self._cells}
        for label, recipe in recipes.items():
            words = None if recipe.ready else recipe.outside.vocabulary
            if words and is_cased(words) and not (self.dataset.train or self.experiment.keep_case):
                raise InputError(f"{label}: it has words with capitals; give --keep-case")
            tasks = {cell.task: self._tasks[cell.task] for cell in self._cells if cell.label == label}
            leaks.refuse_files_of_the_test_text(recipe, tasks.values(), self.dataset, self._needs)

    def _tune(self, scheduler: Scheduler) -> tuple[list[dict[str, Any]], dict[str, str]]:
        """Give the entries their chosen settings. Returns the searches' records, and why any search failed."""
        records, failures = [], {}
        for search in self._searches:
            label = str(search.entry.label)
            search.run(scheduler, self._entries)
            try:
                self._entries[label] = search.tuned_entry()
                records.append(search.record())
            except ModelError as error:
                failures[label] = str(error)
        return records, failures


def _paths_in(experiment: Experiment, tasks: list[Task]) -> ShortPaths:
    text = [getattr(experiment, key) for key in PATH_KEYS]
    models = [(entry.name, entry.spec.given, entry.sweep) for entry in experiment.models]
    return ShortPaths([text, models, [(task.label, task.settings()) for task in tasks]])


def _by_label(tasks: list[Task], paths: ShortPaths) -> dict[str, Task]:
    by_label: dict[str, Task] = {}
    for task in tasks:
        task.label = paths.throughout(task.label)
        if by_label.setdefault(task.label, task) is not task:
            raise InputError(f"two tasks have the label {task.label!r}")
    return by_label
