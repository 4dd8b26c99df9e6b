"""Choosing settings with Optuna. Nothing here is ever handed the test text."""

from typing import Any

import numpy as np

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.grid import Cell, Grid, Material
from lmcompare.experiment.lineup import LineUp
from lmcompare.experiment.planning import make_jobs
from lmcompare.experiment.scheduling import Scheduler
from lmcompare.experiment.settings import Entry, Range
from lmcompare.tasks.running_text import text_items
from lmcompare.tasks.slots import Slots

# Fixed, so that what is tried does not depend on the number of workers.
_TRIALS_A_ROUND = 2


class Search:
    """One entry's search. Its first trial keeps the entry's own settings, so tuning can only help there."""

    def __init__(self, entry: Entry, material: Material) -> None:
        import optuna

        tuning = entry.tune
        assert tuning is not None
        self.entry = entry
        self._tuning = tuning
        train, dev, seed = material.train, material.dev, material.seed
        if tuning.size and tuning.size > len(train):
            raise InputError(
                f"{entry.label}: the tuning size {tuning.size} is larger than the training text"
            )
        train = train[: tuning.size or int(entry.sizes[-1])]
        train, target = (train, dev) if dev else hold_out_tail(train)
        self._source = "the development text" if dev else "the last 5% of the training text"
        # With no `dev` of its own, a mixture cannot fit its weights on the text that judges it.
        slots = Slots(label="slots")
        slots.items = text_items(target)
        self._material = Material(train, None, {slots.label: slots}, material.tokenizer, seed)
        self._distributions = {
            name: self._distribution(name, space) for name, space in tuning.space.items()
        }
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(2, tuning.trials // 3))
        self._study = optuna.create_study(sampler=sampler)
        self.trials: list[dict[str, Any]] = []

    def _distribution(self, name: str, space: Range | list[Any]) -> Any:
        from optuna import distributions

        for value in (space.low, space.high) if isinstance(space, Range) else space:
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
        while (left := self._tuning.trials - len(self.trials)) > 0:
            numbers = range(len(self.trials), len(self.trials) + min(left, _TRIALS_A_ROUND))
            asked = [self._study.ask(self._distributions) if number else None for number in numbers]
            tried = [self._settings(trial.params) if trial else {} for trial in asked]
            cells: dict[int, Cell] = {}
            refusals: dict[int, str] = {}
            for number, settings in zip(numbers, tried, strict=True):
                try:
                    cell = self._cell(number, settings, models)
                    make_jobs([cell], [self._material], scheduler.workers.job_memory)
                    cells[number] = cell
                except InputError as error:  # a failed trial, and not the end of the run
                    refusals[number] = str(error)
            title = f"Tuning {self.entry.label}"
            failures = scheduler.run(list(cells.values()), [self._material], title)
            for number, trial, settings in zip(numbers, asked, tried, strict=True):
                failure = refusals.get(number) or failures.get(cells[number].key)
                loss = np.inf
                if not failure:
                    loss = -scheduler.store.load(cells[number].key).details["log_prob"].mean()
                if trial:
                    self._study.tell(trial, loss)
                shown = self._own_settings(models) | settings
                perplexity = None if failure else float(np.exp(loss))
                self.trials.append(
                    {"settings": shown, "perplexity": perplexity, "failure": failure}
                )

    def _own_settings(self, models: LineUp) -> dict[str, Any]:
        """Return the values that the entry itself gives to the settings that are searched."""
        spec = models.with_members(self.entry).spec
        own = spec.seeded(self._material.seed).settings()
        return {name: own[name] for name in self._tuning.space}

    def _settings(self, drawn: dict[str, Any]) -> dict[str, Any]:
        """Three digits of a number are enough, and can be typed again."""
        settings = {}
        for name, value in drawn.items():
            space = self._tuning.space[name]
            if isinstance(space, Range):
                settings[name] = (
                    value
                    if isinstance(value, int)
                    else min(max(float(f"{value:.3g}"), space.low), space.high)
                )
            else:
                settings[name] = space[value]
        return settings

    def _cell(self, number: int, settings: dict[str, Any], models: LineUp) -> Cell:
        trial = self.entry.with_settings(
            settings, label=f"trial {number + 1}", sizes=[len(self._material.train)]
        )
        grid = Grid(modes=["frozen"])
        grid.add_entry(models.with_members(trial), self._material)
        return grid.cells[0]

    def chosen(self) -> dict[str, Any]:
        if not (finished := [trial for trial in self.trials if trial["failure"] is None]):
            raise ModelError(f"every tuning trial failed; the first: {self.trials[0]['failure']}")
        return min(finished, key=lambda trial: trial["perplexity"])["settings"]

    def tuned_entry(self) -> Entry:
        return self.entry.with_settings(self.chosen())

    def record(self) -> dict[str, Any]:
        return {
            "model": self.entry.label,
            "budget": self._tuning.trials,
            "space": self._tuning.model_dump(mode="json")["space"],
            "train_sentences": len(self._material.train),
            "scored_on": self._source,
            "trials": self.trials,
            "chosen": self.chosen(),
        }
