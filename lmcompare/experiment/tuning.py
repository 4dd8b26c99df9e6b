"""A search chooses settings with Optuna. Nothing here is ever handed the test text."""

from typing import Any

import numpy as np

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import InputError
from lmcompare.experiment.grid import Grid, JobData
from lmcompare.experiment.jobs import make_jobs
from lmcompare.experiment.lineup import with_members
from lmcompare.experiment.scheduling import Scheduler
from lmcompare.experiment.settings import Entry, Range
from lmcompare.results.layout import Failure
from lmcompare.tasks.running_text import text_items
from lmcompare.tasks.slots import Slots

# Fixed, so that what is tried does not depend on the number of workers.
_TRIALS_A_ROUND = 2


class Search:
    """Tunes one entry. The first trial keeps its own settings, so tuning can only help."""

    def __init__(self, entry: Entry, data: JobData) -> None:
        assert entry.tune is not None
        self.entry = entry
        self.trials: list[dict[str, Any]] = []
        self.failure: Failure | None = None
        self._tuning = entry.tune
        self._source = "the development text" if data.dev else "the last 5% of the training text"
        self._data = self._trial_data(data)
        self._distributions = {name: self._distribution(name) for name in self._tuning.space}

    def _trial_data(self, data: JobData) -> JobData:
        """Return the text that trials train on, with one task: the slots that judge them."""
        size = self._tuning.size
        if size and size > len(data.train):
            raise InputError(
                f"{self.entry.label}: the tuning size {size} is larger than the training text"
            )
        train = data.train[: size or int(self.entry.sizes[-1])]
        train, target = (train, data.dev) if data.dev else hold_out_tail(train)
        slots = Slots(label="slots")
        slots.items = text_items(target)
        # With no `dev` of its own, a mixture cannot fit its weights on the text that judges it.
        return JobData(train, None, {slots.label: slots}, data.tokenizer, data.seed)

    def _distribution(self, name: str) -> Any:
        """Return Optuna's distribution for a setting. For a list, it draws an index."""
        from optuna import distributions

        space = self._tuning.space[name]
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

    def run(self, scheduler: Scheduler, models: dict[str, Entry]) -> None:
        """Make the trials, a round at a time, and put the tuned entry among the `models`."""
        import optuna

        budget = self._tuning.trials
        seed = self._data.seed
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(2, budget // 3))
        study = optuna.create_study(sampler=sampler)
        own = with_members(self.entry, models).spec.seeded(seed).settings()
        searched = {name: own[name] for name in self._tuning.space}
        for first in range(0, budget, _TRIALS_A_ROUND):
            numbers = range(first, min(first + _TRIALS_A_ROUND, budget))
            asked = {number: study.ask(self._distributions) for number in numbers if number}
            drawn = {number: self._settings(asked.get(number)) for number in numbers}
            losses, failures = self._try(drawn, scheduler, models)
            for number, settings in drawn.items():
                if number in asked:
                    study.tell(asked[number], losses.get(number, np.inf))
                perplexity = float(np.exp(losses[number])) if number in losses else None
                trial = {"settings": searched | settings, "perplexity": perplexity}
                self.trials.append(trial | {"failure": failures.get(number)})
        label = str(self.entry.label)
        if all(trial["failure"] for trial in self.trials):
            reason = f"every tuning trial failed; the first: {self.trials[0]['failure']}"
            self.failure = Failure(model=label, reason=reason)
        else:
            models[label] = self.entry.with_settings(self._chosen())

    def _try(
        self, drawn: dict[int, dict[str, Any]], scheduler: Scheduler, models: dict[str, Entry]
    ) -> tuple[dict[int, float], dict[int, str]]:
        """Return by its number each trial's loss, or else why it was refused or failed."""
        failures = {}
        cells = {}
        for number, settings in drawn.items():
            trial = self.entry.but(label=f"trial {number + 1}", sizes=[len(self._data.train)])
            grid = Grid(modes=["frozen"])
            try:
                grid.add(trial.with_settings(settings), models, self._data)
                make_jobs(grid.cells, scheduler.workers.job_memory)
                cells[number] = grid.cells[0]
            except InputError as error:  # a failed trial, and not the end of the run
                failures[number] = str(error)
        reasons = scheduler.run(list(cells.values()), f"Tuning {self.entry.label}")
        losses = {}
        for number, cell in cells.items():
            if cell.key in reasons:
                failures[number] = reasons[cell.key]
            else:
                losses[number] = -scheduler.store.load(cell.key).details["log_prob"].mean()
        return losses, failures

    def _settings(self, trial: Any) -> dict[str, Any]:
        """Turn what Optuna drew for a trial, if it drew anything, into the model's settings."""
        settings = {}
        for name, value in trial.params.items() if trial else ():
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

    def _chosen(self) -> dict[str, Any]:
        finished = [trial for trial in self.trials if trial["failure"] is None]
        return min(finished, key=lambda trial: trial["perplexity"])["settings"]

    def record(self) -> dict[str, Any]:
        return {
            "model": self.entry.label,
            "budget": self._tuning.trials,
            "space": self._tuning.model_dump(mode="json")["space"],
            "train_sentences": len(self._data.train),
            "scored_on": self._source,
            "trials": self.trials,
            "chosen": self._chosen(),
        }
