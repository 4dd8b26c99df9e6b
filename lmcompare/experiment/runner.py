"""One experiment from start to finish: settings, then tasks and models, then cells and jobs, then scores."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from lmcompare.errors import InputError, ModelError, suggestion
from lmcompare.experiment.grid import Cell, Material, cells_of
from lmcompare.experiment.lineup import line_up, with_members_resolved
from lmcompare.experiment.record import require_readable_results
from lmcompare.experiment.recording import Recorder
from lmcompare.experiment.results import Results
from lmcompare.experiment.scheduling import Resources, Scheduler
from lmcompare.experiment.settings import Experiment
from lmcompare.experiment.store import Store
from lmcompare.experiment.tuning import Search
from lmcompare.tasks.contract import Task
from lmcompare.tasks.registry import build_task
from lmcompare.tasks.running_text import SUSPICIOUS_SHARE
from lmcompare.text.dataset import Dataset, load_dataset
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.training.single import needs_no_training
from lmcompare.training.trained import TrainedModel

_TRAINED_ON_SHARE = 0.9  # of a test text's tokens, in sentences that a model was trained on


class Run:
    """Making one reads the text and refuses bad input. Nothing is trained or written until `finish`."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._entries, self._tasks = line_up(experiment), _tasks_of(experiment)
        self.dataset = dataset = self._load_dataset()
        for task in self._tasks.values():
            task.items = task.load(dataset)
        self._notices = []
        for label, entry in self._entries.items():
            if entry.ready:
                self._notices += self._check_unseen(label, entry.ready)
            else:
                sizes = experiment.sizes_within(len(dataset.train), entry.sizes)
                self._entries[label] = entry.with_settings({}, sizes=sizes)
        self._materials = [
            Material(dataset.ordered(seed), dataset.dev, self._tasks, experiment.tokenizer, seed)
            for seed in experiment.run_seeds
        ]
        self._cells, self._left_out = self._grid()
        self._check_grid()
        self._searches = [Search(e, e.tune, self._materials[0]) for e in self._entries.values() if e.tune]

    def finish(self, folder: Path, resources: Resources, title: str = "Training and scoring") -> Results:
        """The caller holds the folder."""
        require_readable_results(folder)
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
        recorder.write(self._entries, cells, failures, self._left_out)
        return Results(folder)

    def _load_dataset(self) -> Dataset:
        """Unless another is asked for, the run takes the vocabulary of its first model that is already trained."""
        experiment, ready = self.experiment, [entry.ready for entry in self._entries.values() if entry.ready]
        is_chosen = bool({"vocab_size", "vocab"} & experiment.model_fields_set)
        for_testing = not experiment.train or any(task.needs_test_split for task in self._tasks.values())
        uses_counts = any(task.uses_training_counts for task in self._tasks.values())
        needs_training = any(
            not entry.ready and (uses_counts or not needs_no_training(entry.spec)) for entry in self._entries.values()
        )
        vocabulary = ready[0].vocabulary if ready and not is_chosen else None
        return load_dataset(experiment, for_testing, vocabulary, needs_training)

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

    def _check_unseen(self, label: str, trained: TrainedModel) -> list[str]:
        """Refuse to test a trained model on its own training text. Returns notices of lesser doubts."""
        if not (trained.origin and trained.vocabulary):
            return [f"{label} does not record what it was trained on, which may include the test text."]
        notices = []
        for task in self._tasks.values():
            if task.items.text:
                items = (Item(sentence, one_sentence=True) for sentence in task.items.text.as_typed().sentences)
                sentences = [sentence for item in items for sentence in sentences_of(item, trained.tokenizer)]
                share = trained.origin.share_seen(encoded(sentences, trained.vocabulary))
                found = (
                    f"{label} was trained on {trained.origin.name}, which holds {share:.0%} of the text of {task.label}"
                )
                if share >= _TRAINED_ON_SHARE:
                    raise InputError(f"{found}; test it on other text, or give its SPEC to train it on a split")
                if share > SUSPICIOUS_SHARE:
                    notices.append(f"{found}.")
        return notices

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


def _tasks_of(experiment: Experiment) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for task in map(build_task, experiment.tasks):
        if tasks.setdefault(task.label, task) is not task:
            raise InputError(f"two tasks have the label {task.label!r}")
    return tasks
