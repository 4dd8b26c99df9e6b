"""A search chooses settings with Optuna. Nothing here is ever handed the test text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import InputError
from lmcompare.experiment.grid import Cell, Grid, JobData
from lmcompare.experiment.jobs import make_jobs
from lmcompare.experiment.lineup import LineUp
from lmcompare.experiment.scheduling import Scheduler
from lmcompare.experiment.settings import Entry, Range
from lmcompare.results.layout import Failure
from lmcompare.tasks.running_text import text_items
from lmcompare.tasks.slots import Slots

# Fixed, so that what is tried does not depend on the number of workers.
_TRIALS_A_ROUND = 2


@dataclass
class _Trial:
    """A trial that is under way has either a cell to score or a reason why it was refused."""

    asked: Any  # Optuna's own trial; None for the first, which keeps the entry's settings
    settings: dict[str, Any]
    cell: Cell | None = None
    refusal: str | None = None


class Search:
    """A search tunes one entry.

    Its first trial keeps the entry's own settings, so on the text that judges the trials,
    tuning can only help.
    """

    def __init__(self, entry: Entry, data: JobData) -> None:
        assert entry.tune is not None
        self.entry = entry
        self.trials: list[dict[str, Any]] = []
        self.failure: Failure | None = None
        self._tuning = entry.tune
        self._source = "the development text" if data.dev else "the last 5% of the training text"
        self._data = self._trial_data(data)
        self._distributions = {}
        for name, space in self._tuning.space.items():
            self._distributions[name] = self._distribution(name, space)
        self._study = _new_study(data.seed, self._tuning.trials)

    def _trial_data(self, data: JobData) -> JobData:
        """Return the text that trials train on, with one task: the slots that judge them."""
        size = self._tuning.size
        if size and size > len(data.train):
            raise InputError(
                f"{self.entry.label}: the tuning size {size} is larger than the training text"
            )
        train = data.train[: size or int(self.entry.sizes[-1])]
        if data.dev:
            target = data.dev
        else:
            train, target = hold_out_tail(train)
        slots = Slots(label="slots")
        slots.items = text_items(target)
        # With no `dev` of its own, a mixture cannot fit its weights on the text that judges it.
        return JobData(train, None, {slots.label: slots}, data.tokenizer, data.seed)

    def _distribution(self, name: str, space: Range | list[Any]) -> Any:
        """Return Optuna's distribution for a setting. For a list, it draws an index."""
        from optuna import distributions

        must_build = [space.low, space.high] if isinstance(space, Range) else space
        for value in must_build:
            self.entry.spec.with_settings({name: value}).build()
        if not isinstance(space, Range):
            return distributions.CategoricalDistribution(range(len(space)))
        is_whole = self._takes_only_whole_numbers(name, space)
        kind = distributions.IntDistribution if is_whole else distributions.FloatDistribution
        try:
            return kind(space.low, space.high, log=space.log)
        except ValueError as error:
            raise InputError(f"{self.entry.label}: the range of {name}: {error}") from error

    def _takes_only_whole_numbers(self, name: str, space: Range) -> bool:
        """Try a fraction, since many annotations mean whole numbers: `int | None` is one."""
        if space.low % 1 or space.high % 1:
            return False
        try:
            self.entry.spec.with_settings({name: space.low + 0.5}).build()
        except InputError:
            return True
        return False

    def run(self, scheduler: Scheduler, models: LineUp) -> None:
        """Make the trials, a round at a time, and put the tuned entry into the line-up."""
        budget = self._tuning.trials
        for first in range(0, budget, _TRIALS_A_ROUND):
            numbers = range(first, min(first + _TRIALS_A_ROUND, budget))
            trials = [self._ask(number, scheduler, models) for number in numbers]
            cells = [trial.cell for trial in trials if trial.cell]
            failures = scheduler.run(cells, f"Tuning {self.entry.label}")
            for trial in trials:
                self._tell(trial, failures, scheduler, models)
        label = str(self.entry.label)
        if all(trial["failure"] for trial in self.trials):
            reason = f"every tuning trial failed; the first: {self.trials[0]['failure']}"
            self.failure = Failure(model=label, reason=reason)
        else:
            models.entries[label] = self.entry.with_settings(self._chosen())

    def _ask(self, number: int, scheduler: Scheduler, models: LineUp) -> _Trial:
        """Draw a trial's settings, and see whether its model accepts the text and would fit."""
        asked = self._study.ask(self._distributions) if number else None
        settings = self._settings(asked.params) if asked else {}
        try:
            cell = self._cell(number, settings, models)
            make_jobs([cell], scheduler.workers.job_memory)
        except InputError as error:  # a failed trial, and not the end of the run
            return _Trial(asked, settings, refusal=str(error))
        return _Trial(asked, settings, cell)

    def _tell(
        self, trial: _Trial, failures: dict[str, str], scheduler: Scheduler, models: LineUp
    ) -> None:
        """Report a trial's loss to Optuna, and record the trial."""
        failure = failures.get(trial.cell.key) if trial.cell else trial.refusal
        loss = np.inf
        perplexity = None
        if trial.cell and not failure:
            scores = scheduler.store.load(trial.cell.key)
            loss = -scores.details["log_prob"].mean()
            perplexity = float(np.exp(loss))
        if trial.asked:
            self._study.tell(trial.asked, loss)
        settings = self._own_settings(models) | trial.settings
        self.trials.append({"settings": settings, "perplexity": perplexity, "failure": failure})

    def _own_settings(self, models: LineUp) -> dict[str, Any]:
        """Return the values that the entry itself gives to the settings that are searched."""
        spec = models.with_members(self.entry).spec
        own = spec.seeded(self._data.seed).settings()
        return {name: own[name] for name in self._tuning.space}

    def _settings(self, drawn: dict[str, Any]) -> dict[str, Any]:
        """Turn what Optuna drew into the model's settings."""
        settings = {}
        for name, value in drawn.items():
            space = self._tuning.space[name]
            if not isinstance(space, Range):
                settings[name] = space[value]
            elif isinstance(value, int):
                settings[name] = value
            else:
                # Three digits are enough, and can be typed again.
                rounded = float(f"{value:.3g}")
                settings[name] = min(max(rounded, space.low), space.high)
        return settings

    def _cell(self, number: int, settings: dict[str, Any], models: LineUp) -> Cell:
        sizes = [len(self._data.train)]
        trial = self.entry.with_settings(settings, label=f"trial {number + 1}", sizes=sizes)
        grid = Grid(modes=["frozen"])
        grid.add_entry(models.with_members(trial), self._data)
        return grid.cells[0]

    def _chosen(self) -> dict[str, Any]:
        finished = [trial for trial in self.trials if trial["failure"] is None]
        return min(finished, key=lambda trial: trial["perplexity"])["settings"]

    def record(self) -> dict[str, Any]:
        """Describe the search for results.json."""
        return {
            "model": self.entry.label,
            "budget": self._tuning.trials,
            "space": self._tuning.model_dump(mode="json")["space"],
            "train_sentences": len(self._data.train),
            "scored_on": self._source,
            "trials": self.trials,
            "chosen": self._chosen(),
        }


def _new_study(seed: int, trials: int) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(2, trials // 3))
    return optuna.create_study(sampler=sampler)
