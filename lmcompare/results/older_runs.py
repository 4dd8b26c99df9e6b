"""Reading a run from when `pairs`, `suites` and `human` were bootstrapped, as test text still is.

The bootstrap's p-values are too small on few items, so the paired differences of those tasks are
made anew from each item's stored scores. The figures and their intervals stay as they were stored.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lmcompare.evaluation import regression
from lmcompare.evaluation.methods import difference, measure
from lmcompare.evaluation.metrics import (
    WHOLE,
    Difference,
    Layout,
    Metric,
    same_passage_if_equal,
    share_of,
)
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.results.layout import Row, TaskRecord
from lmcompare.tasks.contract import Scores

# A task's kind was not stored, but each kind had its own aim.
_PAIRS_AIM = "tells the pairs apart"
_LEFT_TO_RIGHT_AIM = "predicts the next word"
_AS_TYPED = ("word_perplexity", "bits_per_byte")
_AIMS = (_PAIRS_AIM, "meets the predictions", "predicts people")
_SHARES = (share_of("accuracy", "Accuracy", "right"), share_of("ties", "Ties", "tie"))
_METHODS = {metric.name: metric.method for metric in (*_SHARES, *regression.fit_metrics(1))}
_NOTICE = (
    "an earlier release stored these intervals, which are too narrow where the items are few. The "
    "paired differences are made anew from the stored scores. Run it again for new intervals."
)


def outdated_tasks(content: dict[str, Any]) -> list[str]:
    """Return the labels of the tasks that were bootstrapped then, and would not be now."""
    labels = []
    for label, task in content["tasks"].items():
        if task["aim"] in _AIMS and "method" not in task["metrics"][0]:
            labels.append(label)
    return labels


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Name the method of each outdated metric, and say what that means for the reader."""
    tasks = dict(content["tasks"])
    notes = list(content["notes"])
    for label in outdated_tasks(content):
        task = tasks[label]
        metrics = [metric | {"method": _METHODS[metric["name"]]} for metric in task["metrics"]]
        tasks[label] = task | {"metrics": metrics}
        notes.append(f"{label}: {_NOTICE}")
    return _with_case(content | {"tasks": tasks, "notes": notes})


def _with_case(content: dict[str, Any]) -> dict[str, Any]:
    """Which models fold case was not stored. Those on the run's own tokens did, unless told not to."""
    tasks = dict(content["tasks"])
    marked = set()
    for label, task in content["tasks"].items():
        if task["aim"] == _LEFT_TO_RIGHT_AIM and "depends_on_case" not in task["metrics"][0]:
            marked.add(label)
            metrics = [m | {"depends_on_case": m["name"] in _AS_TYPED} for m in task["metrics"]]
            tasks[label] = task | {"metrics": metrics}
    rows = []
    for row in content["results"]:
        if row["task"] in marked:
            is_pretrained = content["models"][row["model"]]["name"] == "causal-lm"
            row = row | {"folds_case": not (is_pretrained or content["experiment"]["keep_case"])}
        rows.append(row)
    return content | {"tasks": tasks, "results": rows}


class OutdatedTask:
    """One table of such a run. Its layout was not stored, and is worked out from its figures."""

    def __init__(
        self,
        task: TaskRecord,
        group: str,
        rows: Sequence[Row],
        scores: Callable[[Row], Scores],
        examples: Sequence[str],
    ) -> None:
        self._task = task
        self._group = group
        self._rows = rows
        self._scores = scores
        self._examples = examples

    def difference(
        self,
        metric: Metric,
        rows: Sequence[Row],
        resampled: Sequence[np.ndarray],
    ) -> Difference:
        """Compare two rows, whose figures on the bootstrap's resamples are `resampled`."""
        if metric.method != "exact":
            first, second = (self._fit(metric, row) for row in rows)
            return difference(metric, first, second, self._task.independent)
        if self._paradigms is not None:
            return self._exact_difference(metric, rows, self._paradigms)
        # Each item's weight is lost. The test that weighs them alike still bounds the bootstrap's.
        alike = self._exact_difference(metric, rows, np.zeros(len(self._examples), int))
        as_stored = replace(metric, method="bootstrap")
        stored = difference(as_stored, resampled[0], resampled[1], self._task.independent)
        return alike._replace(gap=Estimate.bare(stored.gap.value), p=max(alike.p, stored.p))

    def _exact_difference(
        self,
        metric: Metric,
        rows: Sequence[Row],
        paradigms: np.ndarray,
    ) -> Difference:
        # A suite's further predictions have no example, and are no part of the total.
        counted = np.unique(paradigms[np.array(self._examples) != ""]).tolist()
        layout = Layout(same_passage_if_equal(self._examples), paradigms, {WHOLE: counted})
        first, second = (self._values(metric, _SHARES, layout, row) for row in rows)
        return difference(metric, first, second, first.shape[1])

    @cached_property
    def _paradigms(self) -> np.ndarray | None:
        """Each item's paradigm, or one with the same weight. It is None if that cannot be told."""
        groups = [group for group in self._task.groups if group != WHOLE]
        is_pairs = self._task.aim == _PAIRS_AIM
        if is_pairs:
            groups = [group for group in groups if group not in self._task.categories] or groups
        sizes = [self._items(group) for group in groups]
        if sum(sizes) != len(self._examples):  # the pairs had no paradigms
            sizes = [len(self._examples)]
        paradigms = np.repeat(np.arange(len(sizes)), sizes)
        if not is_pairs or len(set(sizes)) == 1:
            return paradigms
        # A file usually keeps each paradigm's pairs together. Every stored figure must agree.
        for row in self._rows:
            right = self._scores(row).statistics["right"]
            stored = [row.estimate("accuracy", group).value for group in groups]
            if not np.allclose(np.bincount(paradigms, right) / sizes, stored, rtol=0, atol=1e-8):
                return None
        return paradigms

    def _fit(self, metric: Metric, row: Row) -> np.ndarray:
        """Each measure's sentences follow the last one's, and end when its words are used up."""
        words = [self._items(group) for group in self._task.groups]
        words_so_far = np.cumsum(self._scores(row).statistics["count"])
        measures = np.searchsorted(np.cumsum(words), words_so_far)
        groups = {self._group: [self._task.groups.index(self._group)]}
        layout = Layout(np.arange(len(measures)), measures, groups)
        surprisals = 1 + int(self._task.settings.get("spillover", 0))
        return self._values(metric, regression.fit_metrics(surprisals), layout, row)

    def _items(self, group: str) -> int:
        figures = (figure for row in self._rows for figure in row.figures)
        return next(figure.items for figure in figures if figure.group == group)

    def _values(
        self,
        metric: Metric,
        computable: Sequence[Metric],
        layout: Layout,
        row: Row,
    ) -> np.ndarray:
        wanted = [own for own in computable if own.name == metric.name]
        never_drawn = Bootstrap(np.arange(1), seed=0)
        (found,) = measure(wanted, layout, self._scores(row).statistics, never_drawn)
        return found.values
