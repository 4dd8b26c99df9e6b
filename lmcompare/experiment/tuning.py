"""Choosing settings with Optuna. Nothing here is ever handed the test text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.jobs import Material
from lmcompare.experiment.lineup import Entry, with_members_resolved
from lmcompare.experiment.planning import Planned, make_jobs, plan
from lmcompare.experiment.scheduling import Scheduler
from lmcompare.experiment.settings import Range, Tuning
from lmcompare.models.specs import settings_schema
from lmcompare.text.encoded import Text
from lmcompare.text.splits import hold_out_tail

# Fixed, so that what is tried does not depend on the number of workers.
_TRIALS_A_ROUND = 2


class Search:
    """One entry's search. Its first trial keeps the entry's own settings, so tuning can only help there."""

    def __init__(self, entry: Entry, tuning: Tuning, train: Text, dev: Text | None, seed: int) -> None:
        import optuna

        self.entry, self._tuning, self._seed = entry, tuning, seed
        if tuning.size and tuning.size > len(train):
            raise InputError(f"{entry.label}: the tuning size {tuning.size} is larger than the training text")
        train = train[: tuning.size or entry.sizes[-1]]
        train, self._target = (train, dev) if dev else hold_out_tail(train)
        self._source = "the development text" if dev else "the last 5% of the training text"
        # With no `dev` of its own, a mixture cannot fit its weights on the text that judges it.
        self._material = Material(train, None, self._target)
        self._distributions = {name: self._distribution(name, space) for name, space in tuning.space.items()}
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
        is_whole = settings_schema(self.entry.spec.model_class).model_fields[name].annotation is int
        kind = distributions.IntDistribution if is_whole else distributions.FloatDistribution
        try:
            return kind(space.low, space.high, log=space.log)
        except ValueError as error:
            raise InputError(f"{self.entry.label}: the range of {name}: {error}") from error

    def run(self, scheduler: Scheduler, entries: Sequence[Entry]) -> None:
        while (left := self._tuning.trials - len(self.trials)) > 0:
            numbers = range(len(self.trials), len(self.trials) + min(left, _TRIALS_A_ROUND))
            asked = [self._study.ask(self._distributions) if number else None for number in numbers]
            tried = [self._settings(trial.params) if trial else {} for trial in asked]
            planned = [self._plan(number, settings, entries) for number, settings in zip(numbers, tried, strict=True)]
            failures = _too_large(planned, scheduler.workers.job_memory)
            runnable = [item for item in planned if item.cells[0].key not in failures]
            failures |= scheduler.run(runnable, f"Tuning {self.entry.label}")
            for trial, settings, item in zip(asked, tried, planned, strict=True):
                key = item.cells[0].key
                loss = np.inf if key in failures else -scheduler.store.load(key).scores.log_prob.mean()
                if trial:
                    self._study.tell(trial, loss)
                shown = {name: item.recipe.spec.settings()[name] for name in self._tuning.space} | settings
                perplexity = None if key in failures else float(np.exp(loss))
                self.trials.append({"settings": shown, "perplexity": perplexity, "failure": failures.get(key)})

    def _settings(self, drawn: dict[str, Any]) -> dict[str, Any]:
        """Three digits of a number are enough, and can be typed again."""
        settings = {}
        for name, value in drawn.items():
            space = self._tuning.space[name]
            if isinstance(space, Range):
                settings[name] = (
                    value if isinstance(value, int) else min(max(float(f"{value:.3g}"), space.low), space.high)
                )
            else:
                settings[name] = space[value]
        return settings

    def _plan(self, number: int, settings: dict[str, Any], entries: Sequence[Entry]) -> Planned:
        spec = with_members_resolved(self.entry.spec.with_settings(settings), list(entries))
        trial = Entry(f"trial {number + 1}", spec, [len(self._material.train)])
        return plan([trial], self._material, ["frozen"], self._seed)[0]

    def chosen(self) -> dict[str, Any]:
        if not (finished := [trial for trial in self.trials if trial["failure"] is None]):
            raise ModelError(f"every tuning trial failed; the first: {self.trials[0]['failure']}")
        return min(finished, key=lambda trial: trial["perplexity"])["settings"]

    def tuned_entry(self) -> Entry:
        return replace(self.entry, spec=self.entry.spec.with_settings(self.chosen()))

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


def _too_large(planned: Sequence[Planned], memory: float) -> dict[str, str]:
    """A trial that cannot fit is a failed trial, not the end of the run."""
    failures = {}
    for item in planned:
        try:
            make_jobs([item], lambda key: False, memory)
        except InputError as error:
            failures[item.cells[0].key] = str(error)
    return failures
