"""What `stored_formats` cannot migrate file by file: old runs' differences, and old pins' labels.

Release 0.2 bootstrapped `pairs` and `suites`, which gives too small a p-value on few items, so
their differences are made anew from the stored scores. Values and intervals stay as stored.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmcompare.evaluation.evaluator import SlotScores
from lmcompare.evaluation.methods import difference, measure
from lmcompare.evaluation.metrics import (
    WHOLE,
    Difference,
    Layout,
    Metric,
    same_passage_if_equal,
    share_of,
)
from lmcompare.evaluation.slot_metrics import SLOT_METRICS, slot_statistics, text_layout
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.results.layout import ResultRow, TaskRecord
from lmcompare.tasks.contract import Scores
from lmcompare.text.encoded import Text

_SLASH = r"[/\\]"
_SHARES = (share_of("accuracy", "Accuracy", "right"), share_of("ties", "Ties", "tie"))


def resampled_slots(
    text: Text, scores: Scores, metric: str, bootstrap: Bootstrap
) -> np.ndarray | None:
    """Return a value on every resample, for a run of release 0.1, which stored no totals."""
    arrays = {name: scores.details[name] for name in SlotScores._fields}
    slots = SlotScores(**arrays)
    measured = measure(SLOT_METRICS, text_layout(text), slot_statistics(text, slots), bootstrap)
    return next((one.values for one in measured if one.metric == metric), None)


@dataclass
class OutdatedTask:
    """One table of a run of release 0.2. Its layout is worked out from its values."""

    task: TaskRecord
    rows: Sequence[ResultRow]
    scores: Callable[[ResultRow], Scores]
    examples: Sequence[str]

    def difference(
        self,
        metric: Metric,
        rows: Sequence[ResultRow],
        resampled: Sequence[np.ndarray],
    ) -> Difference:
        """Compare two rows, whose values on the bootstrap's resamples are `resampled`."""
        if self._paradigms is not None:
            return self._exact_difference(metric, rows, self._paradigms)
        # Each item's weight is lost. The test that weighs them alike still bounds the bootstrap's.
        alike = self._exact_difference(metric, rows, np.zeros(len(self.examples), int))
        as_stored = replace(metric, method="bootstrap")
        stored = difference(as_stored, resampled[0], resampled[1], self.task.independent)
        return alike._replace(gap=Estimate.bare(stored.gap.value), p=max(alike.p, stored.p))

    def _exact_difference(
        self, metric: Metric, rows: Sequence[ResultRow], paradigms: np.ndarray
    ) -> Difference:
        # A suite's further predictions have no example, and are no part of the total.
        has_example = np.array(self.examples) != ""
        counted = np.unique(paradigms[has_example]).tolist()
        layout = Layout(same_passage_if_equal(self.examples), paradigms, {WHOLE: counted})
        wanted = [share for share in _SHARES if share.name == metric.name]
        never_drawn = Bootstrap(np.arange(1), seed=0)
        (first,), (second,) = (
            measure(wanted, layout, self.scores(row).statistics, never_drawn) for row in rows
        )
        return difference(metric, first.values, second.values, first.values.shape[1])

    @cached_property
    def _paradigms(self) -> np.ndarray | None:
        """Return each item's paradigm, or one of the same weight, or None if it cannot be told."""
        groups = [group for group in self.task.groups if group != WHOLE]
        is_pairs = self.task.bootstrapped_as == "pairs"
        if is_pairs:
            groups = [group for group in groups if group not in self.task.categories] or groups
        items = {one.group: one.items for row in self.rows for one in reversed(row.values)}
        sizes = [items[group] for group in groups]
        if sum(sizes) != len(self.examples):  # the pairs had no paradigms
            sizes = [len(self.examples)]
        paradigms = np.repeat(np.arange(len(sizes)), sizes)
        if not is_pairs or len(set(sizes)) == 1:
            return paradigms
        # A file usually keeps each paradigm's pairs together. Every stored value must agree.
        for row in self.rows:
            right = self.scores(row).statistics["right"]
            stored = [row.estimate("accuracy", group).value for group in groups]
            accuracies = np.bincount(paradigms, right) / sizes
            if not np.allclose(accuracies, stored, rtol=0, atol=1e-8):
                return None
        return paradigms


class OlderLabels:
    """Matches a run's labels to those of pins, which before release 0.3 held absolute paths."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = sorted(labels, key=len, reverse=True)
        with_paths = [label for label in self._labels if "=" in label]
        self._patterns = {label: _with_longer_paths(label) for label in with_paths}

    def current(self, pinned: str) -> str:
        if pinned in self._labels:
            return pinned
        matches = (label for label, form in self._patterns.items() if re.fullmatch(form, pinned))
        return next(matches, pinned)

    def in_ordering(self, ordering: str) -> str:
        any_label = "|".join(self._patterns.values())
        return re.sub(any_label, lambda found: self.current(found[0]), ordering)


def _with_longer_paths(label: str) -> str:
    """Return a pattern for a label with any folders before its paths, and with either slash."""
    parts = [_SLASH.join(map(re.escape, re.split(_SLASH, part))) for part in label.split("=")]
    return f"=(?:[^=]*{_SLASH})?".join(parts) + "/?"
