"""The three charts that a report and `lmcompare.plot` both draw from the table of metrics."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from lmcompare.evaluation.metrics import WHOLE, Metric
from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.contract import Context
from lmcompare.report import columns, numbers
from lmcompare.report.dot_plots import Dot, Series, category_plot, dot_plot
from lmcompare.report.line_plot import Across, Line, line_plot
from lmcompare.report.plot_style import Quantity
from lmcompare.report.summary import CONTEXTS
from lmcompare.results.finished_run import Ranking

OVERALL = "Overall"
MOST_SERIES = 8
_MOST_SIZES_NAMED = 3


class Charted(NamedTuple):
    """One model's result at one size and in one mode."""

    model: str
    style: int
    context: Context
    is_online: bool
    #: Words to add to a heading, where only some of the models fold case.
    case: str
    #: Whether the run trained it. If not, its values have nothing to do with the run's sizes.
    learned_here: bool
    #: What it learned from instead, in a word or two.
    origin: str
    sentences: int
    tokens: int
    by_group: dict[str, Estimate]

    @property
    def name(self) -> str:
        return f"{self.model} (online)" if self.is_online else self.model

    @property
    def marked_name(self) -> str:
        return f"{self.name} ({self.origin})" if self.origin else self.name


@dataclass
class Charts:
    title: str
    metric: Metric
    #: In order of size. Each has a value for `group`.
    results: Sequence[Charted]
    group: str = WHOLE
    chance: float | None = None
    #: If false, a model that stops short of the largest size is only in the curves.
    each_at_own_size: bool = False

    @property
    def _quantity(self) -> Quantity:
        return Quantity.of(self.metric, self.chance)

    @property
    def _sizes(self) -> dict[float, int]:
        """Map the tokens of each training size to its sentences."""
        return {one.tokens: one.sentences for one in self.results if one.learned_here}

    @property
    def has_curves(self) -> bool:
        sizes_of = Counter(one.name for one in self.results if one.learned_here)
        return max(sizes_of.values(), default=0) > 1

    def best_first(self) -> list[Charted]:
        """Return the results at the largest size, and those that the run did not train."""
        largest = max(self._sizes, default=0)
        shown = [one for one in self.results if one.tokens == largest or not one.learned_here]
        last_of_each = {one.name: one for one in (self.results if self.each_at_own_size else shown)}
        return sorted(last_of_each.values(), key=self._loss)

    def _loss(self, result: Charted) -> float:
        return self.metric.loss(result.by_group[self.group].value)

    @property
    def _names_sizes(self) -> bool:
        """Say whether each model's size goes by its name, rather than in the title."""
        learners = [one for one in self.best_first() if one.learned_here]
        if len({one.tokens for one in learners}) > 1:
            return True
        return len(learners) < len(self.best_first()) and len(learners) <= _MOST_SIZES_NAMED

    def _title_with_size(self) -> str:
        if self._names_sizes:
            return self.title
        title = f"{self.title}, after {max(self._sizes):,} training tokens"
        is_mixed = not all(one.learned_here for one in self.results)
        return f"{title} unless marked" if is_mixed else title

    def _name_with_size(self, result: Charted) -> str:
        if result.learned_here and not result.origin and self._names_sizes:
            return f"{result.name} ({numbers.count(result.tokens)} tokens)"
        return result.marked_name

    def comparison(self) -> Figure:
        """Draw each model's value as a dot, among those that see the same context."""
        dots = defaultdict(list)
        by_context = sorted(self.best_first(), key=lambda one: list(CONTEXTS).index(one.context))
        for one in by_context:
            estimate = one.by_group[self.group]
            printed = numbers.formatted(self.metric, estimate.value)
            dot = Dot(self._name_with_size(one), estimate, printed, one.style, one.is_online)
            dots[CONTEXTS[one.context] + one.case].append(dot)
        return dot_plot(dots, self._quantity, self._title_with_size())

    def curves(self) -> Figure:
        """Draw values against training size. A model that the run did not train is level."""
        by_name = defaultdict(list)
        for one in sorted(self.results, key=lambda one: one.context != "both"):
            by_name[one.name].append(one)
        contexts = {one.context for one in self.results}
        panels = defaultdict(list)
        for points in by_name.values():
            last = points[-1]
            label = last.marked_name
            context = last.context
            if context == "none" and "left" in contexts:  # too few to earn a panel
                context = "left"
                label += " (no context)"
            tokens = [one.tokens for one in points if one.learned_here]
            estimates = [one.by_group[self.group] for one in (points if tokens else [last])]
            line = Line(label, tokens, estimates, last.style, dashed=last.is_online)
            panels[CONTEXTS[context] + last.case].append(line)
        across = Across("Training tokens (log scale)", sentences=self._sizes)
        return line_plot(panels, across, self._quantity, self.title)

    def groups(self, groups: Sequence[str]) -> Figure:
        """Draw the first models' values on each of these groups."""
        absent = Estimate.bare(math.nan)
        series = []
        for one in self.best_first()[:MOST_SERIES]:
            estimates = [one.by_group.get(group, absent) for group in groups]
            series.append(Series(self._name_with_size(one), estimates, one.style))
        title = self._title_with_size()
        if len(self.best_first()) > MOST_SERIES:
            title += f": the first {MOST_SERIES} models"
        names = [group or OVERALL for group in groups]
        return category_plot(names, series, self._quantity, title)


def charts_of(ranking: Ranking) -> Charts:
    """Return the charts of a ranking's metric, at the first seed."""
    facts = columns.plotting_facts(ranking.results)
    rows = []
    for row in columns.metrics_rows(ranking.rows):
        if row["metric"] == ranking.metric.name and row["seed"] == ranking.first_seed:
            rows.append(row)
    points = points_in(rows, facts["models"], facts["tasks"][ranking.label]["cases"])
    ranked = [one for one in points if ranking.group in one.by_group]
    return Charts(ranking.title, ranking.metric, ranked, ranking.group, ranking.task.chance)


def points_in(
    rows: Iterable[Mapping[str, Any]], models: Mapping[str, Any], cases: Mapping[str, str]
) -> list[Charted]:
    """Gather rows of metrics.csv for one task, metric and seed, in order of size.

    `models` and `cases` are as `columns.plotting_facts` gives them.
    """
    points: dict[tuple[str, str, int], Charted] = {}
    for row in sorted(rows, key=lambda row: row["train_sentences"]):
        label = row["model"]
        point = Charted(
            model=models[label]["name"],
            style=list(models).index(label),
            context=row["context"],
            is_online=row["mode"] == "online",
            case=cases.get(label, ""),
            learned_here=models[label]["learned_here"],
            origin=models[label]["origin"],
            sentences=row["train_sentences"],
            tokens=row["train_tokens"],
            by_group={},
        )
        point = points.setdefault((label, row["mode"], point.sentences), point)
        estimate = np.array([row["value"], row["low"], row["high"]], float)
        point.by_group[row["group"]] = Estimate(*estimate)
    return list(points.values())
