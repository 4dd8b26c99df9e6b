"""A run gathers its tasks and models, has jobs make its cells, and sums up the results."""

import logging
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, closing
from itertools import chain, product
from pathlib import Path

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import PATH_KEYS
from lmcompare.corpus.sources import TextRequirements
from lmcompare.errors import InputError, only_in_train, suggestion, typed_as_keys
from lmcompare.experiment import leaks
from lmcompare.experiment.grid import Grid, JobData, first_item
from lmcompare.experiment.lineup import line_up, with_members
from lmcompare.experiment.scheduling import Resources, Scheduler
from lmcompare.experiment.settings import Entry, Experiment, Sizes, files_named_by
from lmcompare.experiment.summing_up import SummingUp
from lmcompare.experiment.tuning import Search
from lmcompare.models.abilities import is_trained_elsewhere
from lmcompare.models.settings import settings_schema
from lmcompare.numerics.heap import release_freed_memory
from lmcompare.paths import ShortPaths
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import as_first_seen
from lmcompare.results.store import Store
from lmcompare.tasks.contract import Task
from lmcompare.tasks.registry import build_task
from lmcompare.tasks.running_text import TextTask
from lmcompare.training.recipe import Recipe
from lmcompare.training.single import reads_as_typed

# Scoring takes time in step with the vocabulary, so these runs have fewer models than `slots` has.
_LEFT_TO_RIGHT_MODELS = ("kn2", "kn3", "gt3")
# These visit every word of the vocabulary at each token, so they are left out of large tasks.
_TWO_SIDED_MODELS = ("kn3-both", "logreg-classes")
_MOST_WORDS_FOR_TWO_SIDED = 100_000
_log = logging.getLogger(__name__)


class Run:
    """Making a run reads the text and refuses bad input. Only `finish` trains or writes."""

    def __init__(self, experiment: Experiment, has_flags: bool = False) -> None:
        """With `has_flags`, errors name the tasks' settings as flags."""
        tasks = [build_task(task) for task in experiment.tasks]
        for task in tasks:
            with _in_the_users_words(task, has_flags):
                task.read()
        self.experiment = _suited_to_tasks(experiment, tasks)
        self._line_up(tasks)
        needs = self._load_text(has_flags)
        if "models" not in experiment.model_fields_set:
            self._drop_slow_defaults()
        self._plan()
        leaks.check_imported_files(self._grid.cells, self.dataset, needs)

    def _line_up(self, tasks: list[Task]) -> None:
        """Open the models, and give them and the tasks labels that hold no absolute path."""
        entries = self.experiment.models
        labels = {entry.label for entry in entries if entry.label}
        opened = [entry.opened(labels) for entry in entries if not entry.is_column]
        columns = [entry for entry in entries if entry.is_column]
        self._paths = _paths_in(self.experiment, opened, tasks)
        self._tasks = _by_label(tasks, self._paths)
        self._models = line_up(opened + columns, self._paths)
        for entry, task in product(columns, tasks):
            task.take_column(entry.name.source)
        compared = {"baseline": self.experiment.baseline, "contrasts": self.experiment.contrasts}
        self.experiment = self.experiment.model_copy(update=self._paths.throughout(compared))

    def _load_text(self, has_flags: bool) -> TextRequirements:
        """Read the run's text, and then let each task choose its items."""
        self.experiment = _read_as_models_were(self.experiment, self._models)
        needs = _needs_of(self.experiment, self._models, self._tasks.values())
        # In a task's command, these flags are for the task's file, and not for the corpus.
        with only_in_train(["text_field", "sheet", "encoding"] if has_flags else []):
            self.dataset = load_dataset(self.experiment, needs)
        for task in self._tasks.values():
            with _in_the_users_words(task, has_flags):
                task.items = task.load(self.dataset)
        return needs

    def _drop_slow_defaults(self) -> None:
        words = sum(task.items.tokens for task in self._tasks.values() if task.items.text is None)
        if words > _MOST_WORDS_FOR_TWO_SIDED:
            for label in _TWO_SIDED_MODELS:
                del self._models[label]

    def _plan(self) -> None:
        """Give each model its sizes, now that the text's length is known, and then its cells."""
        sentences = len(self.dataset.train)
        for label, entry in self._models.items():
            own: Sizes = ["all"] if entry.trained or entry.is_column else entry.sizes
            self._models[label] = entry.but(sizes=self.experiment.sizes_within(sentences, own))
        self._data_by_seed = []
        for seed in self.experiment.run_seeds:
            train = self.dataset.ordered(seed)
            data = JobData(train, self.dataset.dev, self._tasks, self.experiment.tokenizer, seed)
            self._data_by_seed.append(data)
        self._grid = self._new_grid()
        self._require_results()
        tuned = [entry for entry in self._models.values() if entry.tune]
        self._searches = [Search(entry, self._data_by_seed[0]) for entry in tuned]

    def finish(self, folder: Path, resources: Resources, title: str = "") -> Results:
        """Make every result that is not stored yet. The caller locks the folder, and publishes."""
        has_recipes = any(isinstance(cell.model, Recipe) for cell in self._grid.cells)
        title = title or ("Training and scoring" if has_recipes else "Scoring")
        self._say_what_was_read()
        release_freed_memory()  # Reading a large text leaves much, and the jobs need it.
        with closing(resources.start(self.experiment, folder)) as workers:
            scheduler = Scheduler(workers, Store(folder), resources.quiet)
            grid = self._tuned_grid(scheduler) if self._searches else self._grid
            failures = scheduler.run(grid.cells, title)
        summing_up = SummingUp(
            folder, self.experiment, self.dataset, self._tasks, self._models, self._paths
        )
        return Results(folder, summing_up.results(grid, failures, self._searches))

    def _say_what_was_read(self) -> None:
        for choice in self._paths.throughout(self.dataset.choices):
            _log.info(choice)
        has_vocabulary = any(cell.scorer.vocabulary for cell in self._grid.cells)
        for label, task in self._tasks.items():
            read = task.items.summary or "its items"
            if task.items.text and not has_vocabulary:
                read = f"{len(task.items.text):,} test sentences"
            first = as_first_seen(first_item(task, self._grid.cells))
            _log.info(f"{label}: read {read}.{first}")

    def _new_grid(self) -> Grid:
        grid = Grid(self.experiment.modes)
        for data, entry in product(self._data_by_seed, self._models.values()):
            grid.add(entry, self._models, data)
        return grid

    def _require_results(self) -> None:
        """Refuse a task that no model can do, and a baseline or contrast that names no result."""
        for task, reasons in self._grid.left_out.items():
            if len(reasons) == len(self._models):
                label, reason = next(iter(reasons.items()))
                raise InputError(
                    f"no model in the line-up can do the task {task} ({label}: {reason})"
                )
        names = {cell.name for cell in self._grid.cells}
        names.update(label for label, entry in self._models.items() if entry.is_column)
        for name in chain([self.experiment.baseline], *self.experiment.contrasts):
            if name and name not in names:
                raise InputError(f"no result will have the label {name!r}{suggestion(name, names)}")

    def _tuned_grid(self, scheduler: Scheduler) -> Grid:
        """Make the searches, and return the grid of the settings that they chose."""
        scheduler.unfinished(self._grid.cells)  # refuses now what it would after the tuning
        for search in self._searches:
            search.run(scheduler, self._models)
        failed = [search.entry.label for search in self._searches if search.failure]
        grid = self._new_grid()
        grid.cells = [cell for cell in grid.cells if cell.label not in failed]
        return grid


def _in_the_users_words(task: Task, has_flags: bool) -> AbstractContextManager[None]:
    """Have errors name a task's settings as they were typed: as flags, or as settings."""
    return typed_as_keys(() if has_flags else settings_schema(type(task)).model_fields)


def _suited_to_tasks(experiment: Experiment, tasks: list[Task]) -> Experiment:
    """Return the experiment with the default vocabulary and models that suit its tasks."""
    if all(task.scoring == "slots" for task in tasks):
        return experiment
    models = [Entry(name=name) for name in _LEFT_TO_RIGHT_MODELS + _TWO_SIDED_MODELS]
    return experiment.for_word_scores().with_defaults(models=models)


def _paths_in(experiment: Experiment, models: list[Entry], tasks: list[Task]) -> ShortPaths:
    of_text = [getattr(experiment, key) for key in PATH_KEYS]
    of_models = [(entry.name, entry.spec.given, entry.sweep) for entry in models]
    of_tasks = [files_named_by(task) for task in tasks]
    return ShortPaths([of_text, of_models, of_tasks])


def _by_label(tasks: list[Task], paths: ShortPaths) -> dict[str, Task]:
    by_label: dict[str, Task] = {}
    for task in tasks:
        task.label = paths.throughout(task.label)
        if task.label in by_label:
            raise InputError(f"two tasks have the label {task.label!r}")
        by_label[task.label] = task
    return by_label


def _read_as_models_were(experiment: Experiment, models: Mapping[str, Entry]) -> Experiment:
    """Return the experiment with the tokenising of its first model that is already trained."""
    tokenizer = next((entry.trained.tokenizer for entry in models.values() if entry.trained), None)
    if tokenizer is None:
        return experiment
    inherited = {
        "keep_case": tokenizer.keep_case,
        "language": tokenizer.language,
        "tokenizer_version": tokenizer.version,
    }
    if not experiment.built_in:
        inherited["tokenized"] = tokenizer.tokenized
    return experiment.with_defaults(**inherited)


def _needs_of(
    experiment: Experiment, models: Mapping[str, Entry], tasks: Collection[Task]
) -> TextRequirements:
    trained = {label: entry.trained for label, entry in models.items() if entry.trained}
    untrained = [entry for entry in models.values() if not (entry.trained or entry.is_column)]
    entries = [with_members(entry, models) for entry in untrained]
    learns = not all(is_trained_elsewhere(entry.spec.model_class) for entry in entries)
    tuned = [entry.spec for entry in entries if entry.tune or entry.spec.members()]
    uses_counts = any(task.scoring == "slots" for task in tasks)
    has_test_split = any(task.needs_test_split for task in tasks)
    further_tests = [file for task in tasks for file in task.test_files]
    vocabulary = None
    has_own_vocabulary = experiment.pieces or {"vocab_size", "vocab"} & experiment.model_fields_set
    if trained and not has_own_vocabulary:
        vocabulary = next(iter(trained.values())).vocabulary
    origins = {label: model.origin for label, model in trained.items() if model.origin}
    return TextRequirements(
        test_split=has_test_split or not (experiment.train or experiment.test),
        scores_test=has_test_split,
        training=learns or (uses_counts and bool(entries)),
        any_text=learns or any(isinstance(task, TextTask) for task in tasks),
        typed_training=any(map(reads_as_typed, tuned)),
        further_tests=further_tests,
        vocabulary=vocabulary,
        trained_on={label: origin.sentences for label, origin in origins.items()},
        languages=[model.tokenizer.language for model in trained.values()],
    )
