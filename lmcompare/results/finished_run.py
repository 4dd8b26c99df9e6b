"""Reports, checks and studies read a finished run through these classes."""

import math
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from lmcompare.errors import InputError
from lmcompare.evaluation.methods import METHODS, difference
from lmcompare.evaluation.metrics import WHOLE, Difference, Metric
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.results import older_runs
from lmcompare.results.folder import RESULTS_FILE
from lmcompare.results.layout import VERDICTS, ResultRow, RunRecord, totals_name
from lmcompare.results.short_names import short_model_names, short_task_names
from lmcompare.results.store import Store, Totals
from lmcompare.stored_formats import RESULTS
from lmcompare.tasks.contract import Scores
from lmcompare.text.encoded import Text


class Results:
    """The results in a finished run's folder, with a ranking for each of its tables."""

    def __init__(self, folder: Path, encoded: bytes = b"", short_names: bool = False) -> None:
        """Read the folder's results.json, or else results that are `encoded` and yet to go there.

        With `short_names`, models and tasks go by the names that pages and pictures show.
        """
        path = folder / RESULTS_FILE
        if not (encoded or path.exists()):
            raise InputError(
                f"{folder}: there is no {RESULTS_FILE} here; give the folder of a finished run"
            )
        with RESULTS.reading(path):
            self.encoded = encoded or path.read_bytes()
            self.record = RunRecord.model_validate(RESULTS.decoded(path, self.encoded))
        #: By each model's name here, its full label.
        self.labels = {label: label for label in self.record.models}
        self.task_names = {label: label for label in self.record.tasks}
        if short_names:
            model_names = short_model_names(self.record.models)
            self.labels = {name: label for label, name in model_names.items()}
            self.record.rename_models(model_names)
            self.task_names = _task_names(self.record)
        self.folder = folder
        self.rows = self.record.results
        self.store = Store(folder)
        self.rankings: list[Ranking] = []
        for label, task in self.record.tasks.items():
            kind = SlotRanking if task.test_text else Ranking
            self.rankings += [kind(self, label, group) for group in task.main_groups]

    def of_task(self, label: str) -> "Ranking":
        """Return a task's first ranking. For a task that ranks nothing, it only holds the rows."""
        own = (ranking for ranking in self.rankings if ranking.label == label)
        return next(own, None) or Ranking(self, label, WHOLE)

    @property
    def main_slots(self) -> "SlotRanking":
        """Return the slots of the test split, in a run that is known to have them."""
        of_slots = [ranking for ranking in self.rankings if isinstance(ranking, SlotRanking)]
        return next(ranking for ranking in of_slots if ranking.task.is_main_slots)

    @cached_property
    def totals(self) -> Totals:
        """Load what the paired tests need. A run of release 0.1 stored none of it."""
        if not self.record.totals:
            return Totals(arrays={}, examples={})
        return self.store.load_totals(self.record.totals)


def _task_names(record: RunRecord) -> dict[str, str]:
    """Shorten the tasks' labels. A command such as `pairs` labels its task with no file's name."""
    specs = {}
    for label, task in record.tasks.items():
        is_a_commands = len(record.tasks) == 1 and label == task.kind and "path" in task.settings
        specs[label] = f"{label}:path={task.settings['path']}" if is_a_commands else label
    names = short_task_names(specs.values())
    return {label: names[spec] for label, spec in specs.items()}


class Ranking:
    """The rows of one task, or of one of its groups if it has no value as a whole."""

    def __init__(self, results: Results, label: str, group: str) -> None:
        self.results = results
        self.record = results.record
        self.label = label
        self.group = group
        self.task = results.record.tasks[label]
        self.rows = [row for row in results.rows if row.task == label]
        name = results.task_names[label]
        self.title = name if group == WHOLE else f"{name}: {group}"
        self._load_scores = cache(results.store.load)

    @property
    def first_seed(self) -> int:
        return int(self.record.experiment["seeds"][0])

    @property
    def examples(self) -> list[str]:
        """Return the task's items in words."""
        return self.results.totals.examples.get(self.label, [])

    def caveat(self, row: ResultRow) -> str:
        """Say why the row's model is not on equal terms with the others, if it is not."""
        return self.record.models[row.model].caveat

    def learned_here(self, row: ResultRow) -> bool:
        return self.record.models[row.model].learned_here

    def _came_trained(self, row: ResultRow) -> bool:
        return self.record.models[row.model].came_trained

    @cached_property
    def sizes(self) -> list[int]:
        """Return the sizes at which the run trained its models, ascending."""
        return sorted({row.train_sentences for row in self.rows if not self._came_trained(row)})

    @property
    def largest_size(self) -> int:
        return max(self.sizes, default=0)

    def at_size(self, size: int | None = None) -> list[ResultRow]:
        """Return the first seed's rows at one size, with the models that came trained."""
        size = size or self.largest_size
        rows = [row for row in self.rows if row.seed == self.first_seed]
        return [row for row in rows if row.train_sentences == size or self._came_trained(row)]

    def find(self, name: str, size: int | None = None) -> ResultRow | None:
        """Find a row by its label, which is followed by ` (online)` for that mode."""
        return next((row for row in self.at_size(size) if row.name == name), None)

    def common_metric(self, rows: Iterable[ResultRow]) -> Metric:
        """Return the task's first metric among those that most of these rows have."""
        rows = list(rows)

        def rows_with(metric: Metric) -> int:
            return sum(row.value(metric.name, self.group) is not None for row in rows)

        return max(self.task.directed_metrics or self.task.metrics, key=rows_with)

    @cached_property
    def metric(self) -> Metric:
        """Return the metric that ranks the models."""
        return self.common_metric(self.at_size())

    def estimate(self, row: ResultRow, metric: Metric | None = None) -> Estimate:
        return row.estimate((metric or self.metric).name, self.group)

    def ranked(self, rows: Iterable[ResultRow]) -> list[ResultRow]:
        """Sort rows with the best first, and those that lack the metric last."""
        return sorted(rows, key=self._loss)

    def _loss(self, row: ResultRow) -> float:
        loss = self.metric.loss(self.estimate(row).value)
        return math.inf if math.isnan(loss) else loss

    def scores(self, row: ResultRow) -> Scores:
        return self._load_scores(row.job)

    def difference(
        self, first: ResultRow, second: ResultRow, metric: Metric | None = None
    ) -> Difference | None:
        """Compare two rows. It is None if either lacks the metric, or if they are not alike."""
        metric = metric or self.metric
        if not self.are_alike(first, second, metric):
            return None
        ours = self._values(first, metric)
        theirs = self._values(second, metric)
        if ours is None or theirs is None:
            return None
        if self.task.bootstrapped_as and metric.method == "exact":
            outdated = older_runs.OutdatedTask(self.task, self.rows, self.scores, self.examples)
            return outdated.difference(metric, (first, second), (ours, theirs))
        return difference(metric, ours, theirs, self.task.independent)

    def is_ahead(self, first: ResultRow, second: ResultRow) -> bool:
        """Say whether the first has a significant lead over the second."""
        difference = self.difference(first, second)
        is_significant = difference is not None and difference.significant
        return is_significant and self._loss(first) < self._loss(second)

    def verdicts(self, row: ResultRow) -> np.ndarray | None:
        """Return 1 for each item that the model got right, if the task has such verdicts."""
        if self.task.bootstrapped_as:
            return self.scores(row).statistics.get("right")
        return self.results.totals.arrays.get(totals_name(row, WHOLE, VERDICTS))

    def are_alike(self, first: ResultRow, second: ResultRow, metric: Metric | None = None) -> bool:
        """Say whether the metric compares between two rows."""
        has_same_terms = self.terms(first) == self.terms(second)
        return has_same_terms or not (metric or self.metric).depends_on_case

    def terms(self, row: ResultRow) -> str:
        """Say what a model pays for in text as typed, where the models differ in that.

        Folding case flatters a model, and so does paying for no sentence end.
        """
        phrases = []
        if len({other.folds_case for other in self.rows}) > 1:
            phrases.append("folds case" if row.folds_case else "keeps case")
        kinds = {self.record.models[other.model].is_pretrained for other in self.rows}
        if len(kinds) > 1 and any(metric.depends_on_case for metric in self.task.metrics):
            is_pretrained = self.record.models[row.model].is_pretrained
            phrases.append("reads text as typed" if is_pretrained else "pays for sentence ends")
        return " and ".join(phrases)

    def why_no_intervals(self) -> list[str]:
        """Return a sentence for each reason why values of the main table lack an interval."""
        reasons = []
        for metric in self.task.metrics:
            values = [row.value(metric.name, self.group) for row in self.at_size()]
            if any(one and one.low is None for one in values):
                reasons.append(METHODS[metric.method].why_no_interval)
        return [f"{self.title}: {reason}." for reason in dict.fromkeys(reasons) if reason]

    def _values(self, row: ResultRow, metric: Metric) -> np.ndarray | None:
        return self.results.totals.arrays.get(totals_name(row, self.group, metric.name))


class SlotRanking(Ranking):
    """A ranking of slots, with their text and each slot's score."""

    @cached_property
    def _stored_text(self) -> tuple[Text, np.ndarray]:
        return self.results.store.load_test_text(str(self.task.test_text))

    @property
    def test(self) -> Text:
        text, _ = self._stored_text
        return text

    @cached_property
    def frequency_ranks(self) -> np.ndarray:
        """Return each slot's token's rank in the training text, from 1. It is 0 for `<unk>`."""
        text, train_counts = self._stored_text
        counts = train_counts.astype(float)
        counts[text.vocabulary.unk] = np.inf
        commonest_first = np.argsort(-counts, kind="stable")
        ranks = np.argsort(commonest_first)
        return ranks[text.tokens]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap.over(self.test, self.record.experiment["seed"])

    def log_probs(self, row: ResultRow) -> np.ndarray:
        return self.scores(row).details["log_prob"]

    def _values(self, row: ResultRow, metric: Metric) -> np.ndarray | None:
        if self.record.totals is None:
            scores = self.scores(row)
            return older_runs.resampled_slots(self.test, scores, metric.name, self.bootstrap)
        return super()._values(row, metric)
