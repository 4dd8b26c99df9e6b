"""A finished run, as reports, checks and studies read it."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from lmcompare.errors import InputError
from lmcompare.evaluation.methods import METHODS, difference
from lmcompare.evaluation.metrics import WHOLE, Difference, Metric
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.results import older_runs
from lmcompare.results.layout import RESULTS_FILE, VERDICTS, Row, RunRecord, totals_name
from lmcompare.results.store import Store
from lmcompare.stored_formats import RESULTS
from lmcompare.tasks.contract import Scores
from lmcompare.text.encoded import Text


class Results:
    def __init__(self, folder: Path) -> None:
        path = folder / RESULTS_FILE
        if not path.exists():
            raise InputError(
                f"{folder}: there is no {RESULTS_FILE} here; give the folder of a finished run"
            )
        with RESULTS.reading(path):
            self.record = RunRecord.model_validate(RESULTS.read_json(path))
        self.folder, self.rows, self.store = folder, self.record.results, Store(folder)
        self.rankings = [
            (SlotRanking if task.test_text else Ranking)(self, label, group)
            for label, task in self.record.tasks.items()
            for group in task.main_groups
        ]

    @property
    def home(self) -> "SlotRanking":
        """The slots of the test split, in a run that is known to have them."""
        return next(r for r in self.rankings if isinstance(r, SlotRanking) and r.task.is_home)

    @cached_property
    def totals(self) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
        """What the paired tests need of each figure, and each task's items in words."""
        return self.store.load_totals(self.record.totals) if self.record.totals else ({}, {})


class Ranking:
    """The rows of one task; or of one of its groups, such as a measure, if the task has no figure as a whole."""

    def __init__(self, results: Results, label: str, group: str) -> None:
        self.results, self.record, self.label, self.group = results, results.record, label, group
        self.task = results.record.tasks[label]
        self.rows = [row for row in results.rows if row.task == label]
        self.title = label if group == WHOLE else f"{label}: {group}"
        self._scores: dict[str, Scores] = {}

    @property
    def first_seed(self) -> int:
        return int(self.record.experiment["seeds"][0])

    @cached_property
    def sizes(self) -> list[int]:
        """At which the run trained its models, ascending."""
        return sorted(
            {row.train_sentences for row in self.rows if not self.record.models[row.model].ready}
        )

    @property
    def largest_size(self) -> int:
        return max(self.sizes, default=0)

    def at_size(self, size: int | None = None) -> list[Row]:
        """The first seed's rows at one size, by default the largest, and those that came trained."""
        return [
            row
            for row in self.rows
            if row.seed == self.first_seed
            and (
                row.train_sentences == (size or self.largest_size)
                or self.record.models[row.model].ready
            )
        ]

    def find(self, name: str, size: int | None = None) -> Row | None:
        """By label, followed by ` (online)` for that mode."""
        return next((row for row in self.at_size(size) if row.name == name), None)

    def common_metric(self, rows: Iterable[Row]) -> Metric:
        """The task's first metric among those that most of these rows have."""
        rows = list(rows)
        directed = [metric for metric in self.task.metrics if metric.better] or self.task.metrics
        return max(
            directed,
            key=lambda metric: sum(bool(row.figure(metric.name, self.group)) for row in rows),
        )

    @cached_property
    def metric(self) -> Metric:
        """The one that ranks the models."""
        return self.common_metric(self.at_size())

    def estimate(self, row: Row, metric: Metric | None = None) -> Estimate:
        return row.estimate((metric or self.metric).name, self.group)

    def ranked(self, rows: Iterable[Row]) -> list[Row]:
        """Best first."""
        return sorted(
            rows,
            key=lambda row: np.nan_to_num(self.metric.loss(self.estimate(row).value), nan=math.inf),
        )

    def scores(self, row: Row) -> Scores:
        if row.job not in self._scores:
            self._scores[row.job] = self.results.store.load(row.job)
        return self._scores[row.job]

    def difference(
        self, first: Row, second: Row, metric: Metric | None = None
    ) -> Difference | None:
        """None if either lacks the metric, or if it does not compare between them."""
        metric = metric or self.metric
        if not self.are_alike(first, second, metric):
            return None
        ours = self._values(first, metric)
        theirs = self._values(second, metric)
        if ours is None or theirs is None:
            return None
        if self.task.bootstrapped_as:
            return self._outdated.difference(metric, (first, second), (ours, theirs))
        return difference(metric, ours, theirs, self.task.independent)

    def verdicts(self, row: Row) -> np.ndarray | None:
        """Return 1 for each item that the model got right, if the task has such verdicts."""
        if self.task.bootstrapped_as:
            return self.scores(row).statistics.get("right")
        return self.results.totals[0].get(totals_name(row, WHOLE, VERDICTS))

    def are_alike(self, first: Row, second: Row, metric: Metric | None = None) -> bool:
        """A model that folds case pays for no capitals, which flatters it beside one that does."""
        return first.folds_case == second.folds_case or not (metric or self.metric).depends_on_case

    @cached_property
    def mixes_cases(self) -> bool:
        return len({row.folds_case for row in self.rows}) > 1

    def why_no_intervals(self) -> list[str]:
        """Return a sentence for each reason why figures of the main table lack an interval."""
        reasons = []
        for metric in self.task.metrics:
            figures = [row.figure(metric.name, self.group) for row in self.at_size()]
            if any(figure and figure.low is None for figure in figures):
                reasons.append(METHODS[metric.method].why_no_interval)
        return [f"{self.title}: {reason}." for reason in dict.fromkeys(reasons) if reason]

    @cached_property
    def _outdated(self) -> older_runs.OutdatedTask:
        examples = self.results.totals[1].get(self.label, [])
        return older_runs.OutdatedTask(self.task, self.group, self.rows, self.scores, examples)

    def _values(self, row: Row, metric: Metric) -> np.ndarray | None:
        return self.results.totals[0].get(totals_name(row, self.group, metric.name))


class SlotRanking(Ranking):
    """The slots also keep their text and each slot's score."""

    @cached_property
    def _stored_text(self) -> tuple[Text, np.ndarray]:
        return self.results.store.load_test_text(str(self.task.test_text))

    @property
    def test(self) -> Text:
        return self._stored_text[0]

    @cached_property
    def frequency_ranks(self) -> np.ndarray:
        """Each slot's word's rank in the training text, from 1; 0 for `<unk>`."""
        counts = self._stored_text[1].astype(float)
        counts[self.test.vocabulary.unk] = np.inf
        return np.argsort(np.argsort(-counts, kind="stable"))[self.test.tokens]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap.over(self.test, self.record.experiment["seed"])

    def log_probs(self, row: Row) -> np.ndarray:
        return self.scores(row).details["log_prob"]

    def _values(self, row: Row, metric: Metric) -> np.ndarray | None:
        if self.record.totals is None:
            return older_runs.resampled_slots(
                self.test, self.scores(row), metric.name, self.bootstrap
            )
        return super()._values(row, metric)
