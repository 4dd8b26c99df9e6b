"""A run gathers its tasks and models, has jobs make its cells, and sums up the results."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import PATH_KEYS
from lmcompare.corpus.sources import TextRequirements
from lmcompare.errors import InputError, only_in_train, suggestion, typed_as_keys
from lmcompare.experiment import leaks
from lmcompare.experiment.grid import Grid, JobData, first_item
from lmcompare.experiment.lineup import LineUp, line_up
from lmcompare.experiment.scheduling import Resources, Scheduler
from lmcompare.experiment.settings import Entry, Experiment, files_named_by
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
from lmcompare.training.single import has_pretrained

# Scoring takes time in step with the vocabulary, so these runs have fewer models than `slots` has.
_LEFT_TO_RIGHT_MODELS = ("kn2", "kn3", "gt3")
# These visit every word of the vocabulary at each token, so they are left out of large tasks.
_TWO_SIDED_MODELS = ("kn3-both", "logreg-classes")
_MOST_WORDS_FOR_TWO_SIDED = 100_000
_log = logging.getLogger(__name__)


class Run:
    """Making a run reads the text and refuses bad input. Only `finish` trains or writes."""

    def __init__(self, experiment: Experiment, has_flags: bool = False) -> None:
        """Prepare a run. With `has_flags`, errors name the tasks' settings as flags."""
        tasks = _read_tasks(experiment, has_flags)
        columns = [entry for entry in experiment.models if entry.is_column]
        experiment = experiment.with_models_opened()
        self._paths = _paths_in(experiment, tasks)
        self._tasks = _by_label(tasks, self._paths)

        has_default_models = "models" not in experiment.model_fields_set
        experiment = _suited_to_tasks(experiment, tasks)
        self._models = line_up(experiment, self._paths)
        for entry in columns:
            self._models.add_column(entry)
            for task in tasks:
                task.take_column(entry.name.source)
        experiment = _read_as_models_were(experiment, self._models)
        self.experiment = _with_short_labels(experiment, self._paths)

        needs = _needs_of(experiment, self._models, tasks)
        # In a task's command, these flags are for the task's file, and not for the corpus.
        with only_in_train(["text_field", "sheet", "encoding"] if has_flags else []):
            self.dataset = load_dataset(self.experiment, needs)
        self._load_items(has_flags)
        if has_default_models:
            _cut_down(self._models, tasks)

        self._settle_sizes()
        self._data_by_seed = [self._data_for(seed) for seed in experiment.run_seeds]
        self._grid = self._new_grid()
        self._require_a_model_for_each_task()
        self._require_known_labels()
        leaks.check_imported_files(self._grid.cells, self._tasks, self.dataset, needs)
        tuned = [entry for entry in self._models.entries.values() if entry.tune]
        self._searches = [Search(entry, self._data_by_seed[0]) for entry in tuned]

    def finish(
        self, folder: Path, resources: Resources, title: str = "Training and scoring"
    ) -> Results:
        """Make every result that is not stored yet. The caller locks the folder, and publishes."""
        self._introduce()
        release_freed_memory()  # Reading a large text leaves much, and the jobs need it.
        with closing(resources.start(self.experiment, folder)) as workers:
            scheduler = Scheduler(workers, Store(folder), resources.quiet)
            grid = self._tuned_grid(scheduler) if self._searches else self._grid
            failures = scheduler.run(grid.cells, title)
        summing_up = SummingUp(
            folder, self.experiment, self.dataset, self._tasks, self._models, self._paths
        )
        return Results(folder, summing_up.results(grid, failures, self._searches))

    def _load_items(self, has_flags: bool) -> None:
        for task in self._tasks.values():
            with _in_the_users_words(task, has_flags):
                task.items = task.load(self.dataset)

    def _settle_sizes(self) -> None:
        """Give each entry its sizes as numbers, now that the training text's length is known."""
        entries = self._models.entries
        for label, entry in entries.items():
            sizes = self.experiment.sizes_within(len(self.dataset.train), entry.sizes)
            entries[label] = entry.with_settings({}, sizes=sizes)

    def _data_for(self, seed: int) -> JobData:
        train = self.dataset.ordered(seed)
        return JobData(train, self.dataset.dev, self._tasks, self.experiment.tokenizer, seed)

    def _new_grid(self) -> Grid:
        models = self._models
        grid = Grid(self.experiment.modes)
        for data in self._data_by_seed:
            for label in models.labels:
                if label in models.trained:
                    grid.add_trained(label, models.trained[label], data)
                elif label in models.columns:
                    grid.add_column(label, data)
                else:
                    entry = models.with_members(models.entries[label])
                    grid.add_entry(entry, data)
        return grid

    def _require_a_model_for_each_task(self) -> None:
        for task, reasons in self._grid.left_out.items():
            if len(reasons) == len(self._models.labels):
                label, reason = next(iter(reasons.items()))
                raise InputError(
                    f"no model in the line-up can do the task {task} ({label}: {reason})"
                )

    def _require_known_labels(self) -> None:
        """Refuse a baseline or a contrast that names no result."""
        names = {cell.name for cell in self._grid.cells} | set(self._models.columns)
        named = [self.experiment.baseline]
        for pair in self.experiment.contrasts:
            named += pair
        for name in named:
            if name and name not in names:
                raise InputError(f"no result will have the label {name!r}{suggestion(name, names)}")

    def _introduce(self) -> None:
        """Log how the text and the items were read."""
        for choice in self._paths.throughout(self.dataset.choices):
            _log.info(choice)
        for label, task in self._tasks.items():
            first = as_first_seen(first_item(task, self._grid.cells))
            _log.info(f"{label}: read {task.items.summary or 'its items'}.{first}")

    def _tuned_grid(self, scheduler: Scheduler) -> Grid:
        """Make the searches, and return the grid of the settings that they chose."""
        scheduler.unfinished(self._grid.cells)  # refuses now what it would after the tuning
        for search in self._searches:
            search.run(scheduler, self._models)
        failed = [search.entry.label for search in self._searches if search.failure]
        grid = self._new_grid()
        grid.cells = [cell for cell in grid.cells if cell.label not in failed]
        return grid


def _read_tasks(experiment: Experiment, has_flags: bool) -> list[Task]:
    """Build the tasks, and have each read its own file."""
    tasks = [build_task(task) for task in experiment.tasks]
    for task in tasks:
        with _in_the_users_words(task, has_flags):
            task.read()
    return tasks


def _in_the_users_words(task: Task, has_flags: bool) -> AbstractContextManager[None]:
    """Have errors name a task's settings as they were typed: as flags, or as settings."""
    return typed_as_keys(() if has_flags else settings_schema(type(task)).model_fields)


def _with_short_labels(experiment: Experiment, paths: ShortPaths) -> Experiment:
    """Shorten the paths in the baseline and the contrasts, as they are in the models' labels."""
    labels = {"baseline": experiment.baseline, "contrasts": experiment.contrasts}
    return experiment.model_copy(update=paths.throughout(labels))


def _paths_in(experiment: Experiment, tasks: list[Task]) -> ShortPaths:
    of_text = [getattr(experiment, key) for key in PATH_KEYS]
    of_models = [(entry.name, entry.spec.given, entry.sweep) for entry in experiment.models]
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


def _suited_to_tasks(experiment: Experiment, tasks: Sequence[Task]) -> Experiment:
    """Return the experiment with the vocabulary and the models that suit its tasks."""
    if all(task.scores_slots for task in tasks):
        return experiment
    models = [Entry(name=name) for name in _LEFT_TO_RIGHT_MODELS + _TWO_SIDED_MODELS]
    return experiment.for_word_scores().with_defaults(models=models)


def _cut_down(default_models: LineUp, tasks: Sequence[Task]) -> None:
    """Keep the default models that can score the loaded tasks within a few minutes."""
    words = sum(task.items.tokens for task in tasks if task.items.text is None)
    if words > _MOST_WORDS_FOR_TWO_SIDED:
        for label in _TWO_SIDED_MODELS:
            default_models.remove(label)


def _read_as_models_were(experiment: Experiment, models: LineUp) -> Experiment:
    """Return the experiment with the tokenising of its first model that is already trained."""
    if not models.trained:
        return experiment
    tokenizer = next(iter(models.trained.values())).tokenizer
    inherited = {
        "keep_case": tokenizer.keep_case,
        "language": tokenizer.language,
        "tokenizer_version": tokenizer.version,
    }
    if not experiment.built_in:
        inherited["tokenized"] = tokenizer.tokenized
    return experiment.with_defaults(**inherited)


def _needs_of(experiment: Experiment, models: LineUp, tasks: Sequence[Task]) -> TextRequirements:
    entries = [models.with_members(entry) for entry in models.entries.values()]
    learns = not all(is_trained_elsewhere(entry.spec.model_class) for entry in entries)
    tuned = [entry.spec for entry in entries if entry.tune or entry.spec.members()]
    uses_counts = any(task.scores_slots for task in tasks)
    has_test_split = any(task.needs_test_split for task in tasks)
    further_tests = [file for task in tasks for file in task.test_files]
    vocabulary = None
    has_own_vocabulary = experiment.pieces or {"vocab_size", "vocab"} & experiment.model_fields_set
    if models.trained and not has_own_vocabulary:
        vocabulary = next(iter(models.trained.values())).vocabulary
    origins = {label: model.origin for label, model in models.trained.items() if model.origin}
    return TextRequirements(
        test_split=has_test_split or not (experiment.train or experiment.test),
        scores_test=has_test_split,
        training=learns or (uses_counts and bool(entries)),
        any_text=learns or any(isinstance(task, TextTask) for task in tasks),
        typed_training=any(map(has_pretrained, tuned)),
        further_tests=further_tests,
        vocabulary=vocabulary,
        trained_on={label: origin.memory for label, origin in origins.items()},
        languages=[model.tokenizer.language for model in models.trained.values()],
    )
