"""One experiment from start to finish: check it, tune, train and score, and record the results."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from lmcompare.errors import ModelError
from lmcompare.experiment.jobs import Material
from lmcompare.experiment.lineup import Entry, line_up, with_members_resolved
from lmcompare.experiment.planning import Planned, make_jobs, plan
from lmcompare.experiment.recording import record_results
from lmcompare.experiment.results import RESULTS_FILE, Results
from lmcompare.experiment.scheduling import Resources, Scheduler
from lmcompare.experiment.settings import Experiment
from lmcompare.experiment.store import Store
from lmcompare.experiment.tuning import Search
from lmcompare.text.dataset import load_dataset


class Run:
    """Making one reads the text and refuses bad input. Nothing is trained or written until `finish`."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        for entry in line_up(experiment, sentences=2**62):  # misspelt models need not wait for the text
            entry.spec.build()
        self.dataset = dataset = load_dataset(experiment)
        assert dataset.test is not None
        self._materials = {
            seed: Material(dataset.ordered(seed), dataset.dev, dataset.test) for seed in experiment.run_seeds
        }
        self._entries = line_up(experiment, len(dataset.train))
        self._planned = self._plan(self._entries)
        seed = experiment.run_seeds[0]
        self._searches = [
            Search(entry, entry.tuning, self._materials[seed].train, dataset.dev, seed)
            for entry in self._entries
            if entry.tuning
        ]

    def _plan(self, entries: list[Entry]) -> list[Planned]:
        resolved = [replace(entry, spec=with_members_resolved(entry.spec, entries)) for entry in entries]
        modes = self.experiment.modes
        return [item for seed, material in self._materials.items() for item in plan(resolved, material, modes, seed)]

    def finish(self, folder: Path, resources: Resources, title: str = "Training and scoring") -> Results:
        """The caller holds the folder."""
        if (folder / RESULTS_FILE).exists():
            Results(folder)  # refuses to replace a newer release's results
        store = Store(folder)
        with closing(resources.start(self.experiment.memory_gb)) as workers:
            scheduler = Scheduler(workers, store, resources.quiet)
            planned = self._planned
            tuning: list[dict[str, Any]] = []
            untuned: dict[str, str] = {}
            if self._searches:
                make_jobs(planned, store.has, workers.job_memory)  # refuse now what would be refused after tuning
                entries, tuning, untuned = self._tune(scheduler, self._searches)
                planned = [item for item in self._plan(entries) if item.entry.label not in untuned]
            failures = scheduler.run(planned, title)
        return record_results(folder, self.experiment, self.dataset, planned, failures, tuning, untuned)

    def _tune(self, scheduler: Scheduler, searches: Sequence[Search]) -> tuple[list[Entry], list[Any], dict[str, str]]:
        """The entries with their chosen settings, the searches' records, and why any search failed."""
        entries = {entry.label: entry for entry in self._entries}
        records, failures = [], {}
        for search in searches:
            search.run(scheduler, list(entries.values()))
            try:
                entries[search.entry.label] = search.tuned_entry()
                records.append(search.record())
            except ModelError as error:
                failures[search.entry.label] = str(error)
        return list(entries.values()), records, failures
