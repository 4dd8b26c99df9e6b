"""The charts that a report and `lmcompare.plot` both draw from the table of metrics."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.contract import Context
from lmcompare.report import columns, numbers, summary
from lmcompare.report.dot_plots import Dot, Series, dot_plot, forest_plot
from lmcompare.report.line_plot import Line, XAxis, line_plot
from lmcompare.report.plot_style import COLUMN_INCHES, PAGE_INCHES, Quantity
from lmcompare.report.summary import CONTEXTS
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import ResultRow

OVERALL = "Overall"
MOST_SERIES = 8
_CONTEXT_MARKS = {"both": "both sides", "left": "left only", "none": "no context"}


@dataclass
class ModelCurve:
    """One model's results in one mode, at each of its training sizes."""

    name: str
    style: int
    context: Context
    is_online: bool
    #: Words to add to a heading, where only some of the models fold case.
    case: str
    #: Whether the run trained it. If not, its values have nothing to do with the run's sizes.
    learned_here: bool
    #: What it learned from instead, in a word or two.
    origin: str
    #: Each size's sentences, by its tokens.
    sizes: dict[float, int] = field(default_factory=dict)
    #: By group, and then by the size's tokens in ascending order.
    estimates: dict[str, dict[float, Estimate]] = field(default_factory=dict)

    def label(self, *remarks: str) -> str:
        said = ", ".join(filter(None, ["online" if self.is_online else "", *remarks]))
        return f"{self.name} ({said})" if said else self.name

    def final(self, group: str) -> Estimate:
        """Return the group's estimate at the largest size."""
        return self.estimates.get(group, {}).get(max(self.sizes), Estimate.bare(math.nan))


class Charts(NamedTuple):
    title: str
    metric: Metric
    #: Each has a value for `group`.
    models: Sequence[ModelCurve]
    group: str
    quantity: Quantity

    @property
    def has_curves(self) -> bool:
        return any(model.learned_here and len(model.sizes) > 1 for model in self.models)

    def _best_first(self) -> list[ModelCurve]:
        return sorted(self.models, key=lambda one: self.metric.loss(one.final(self.group).value))

    def _origin(self, model: ModelCurve) -> str:
        """Say what a model learned from, unless that is the same for all."""
        return model.origin if len({other.origin for other in self.models}) > 1 else ""

    def _shared_size(self) -> float:
        """Return the training tokens, if every model's final result is after as many, or 0."""
        sizes = {max(model.sizes) if model.learned_here else 0 for model in self.models}
        return sizes.pop() if len(sizes) == 1 else 0

    def _title_with_size(self) -> str:
        tokens = self._shared_size()
        return f"{self.title}, after {tokens:,} tokens" if tokens else self.title

    def _name_with_size(self, model: ModelCurve) -> str:
        is_own_size = model.learned_here and not self._shared_size()
        size = f"{numbers.count(int(max(model.sizes)))} tokens" if is_own_size else ""
        return model.label(self._origin(model) or size)

    def comparison(self) -> Figure:
        """Draw each model's final value as a dot, among those that see the same context."""
        dots = defaultdict(list)
        for model in sorted(self._best_first(), key=lambda one: list(CONTEXTS).index(one.context)):
            estimate = model.final(self.group)
            printed = numbers.formatted(self.metric, estimate.value)
            dot = Dot(self._name_with_size(model), estimate, printed, model.style, model.is_online)
            dots[CONTEXTS[model.context] + model.case].append(dot)
        return dot_plot(dots, self.quantity, self._title_with_size())

    def curves(self, is_wide: bool = False) -> Figure:
        """Draw values against training size. A model that the run did not train is level.

        A column has room for a panel for each context. A wide figure has them on one pair of axes.
        """
        contexts = {model.context for model in self.models}
        sizes: dict[float, int] = {}
        panels = defaultdict(list)
        for model in sorted(self.models, key=lambda one: one.context != "both"):
            # Models that see no context are too few to earn a panel.
            panel = "left" if model.context == "none" and "left" in contexts else model.context
            heading = CONTEXTS[panel] + model.case
            is_among_others = panel != model.context
            if is_wide:
                heading = model.case.removeprefix(", and ").capitalize()
                is_among_others = len(contexts) > 1
            is_named_so = model.name.endswith(f"-{model.context}")
            context = _CONTEXT_MARKS[model.context] if is_among_others and not is_named_so else ""
            label = model.label(self._origin(model), context)
            line = Line(label, [], [model.final(self.group)], model.style)
            if model.learned_here:
                points = model.estimates[self.group]
                is_dotted = is_among_others and model.context != "both"
                linestyle = "--" if model.is_online else ":" if is_dotted else "-"
                line = Line(label, list(points), list(points.values()), model.style, linestyle)
                sizes |= model.sizes
            panels[heading].append(line)
        across = XAxis("Training tokens (log scale)", sentences=sizes)
        title, width = ("", PAGE_INCHES) if is_wide else (self.title, COLUMN_INCHES)
        return line_plot(panels, across, self.quantity, title, width)

    def groups(self, groups: Sequence[str]) -> Figure:
        """Draw the best models' final values on each of these groups."""
        series = []
        for model in self._best_first()[:MOST_SERIES]:
            estimates = [model.final(group) for group in groups]
            series.append(Series(self._name_with_size(model), estimates, model.style))
        title = self._title_with_size()
        if len(self.models) > MOST_SERIES:
            title += f": the first {MOST_SERIES} models"
        names = [group or OVERALL for group in groups]
        return forest_plot(names, {"": series}, self.quantity, title)


def charts_of(ranking: Ranking, rows: Iterable[ResultRow]) -> Charts:
    """Return the charts of these results on the ranking's metric, at the first seed."""
    facts = columns.plotting_facts(ranking.results)
    cells = []
    for row in columns.metrics_rows(rows):
        if row["metric"] == ranking.metric.name and row["seed"] == ranking.first_seed:
            cells.append(row)
    curves = model_curves(cells, facts["models"], facts["tasks"][ranking.label]["cases"])
    ranked = [curve for curve in curves if ranking.group in curve.estimates]
    quantity = Quantity.of(ranking.metric, ranking.task.chance)
    return Charts(summary.heading(ranking), ranking.metric, ranked, ranking.group, quantity)


def model_curves(
    rows: Iterable[Mapping[str, Any]], models: Mapping[str, Any], cases: Mapping[str, str]
) -> list[ModelCurve]:
    """Gather rows of metrics.csv for one task, metric and seed.

    `models` and `cases` are as `columns.plotting_facts` gives them.
    """
    curves: dict[tuple[str, str], ModelCurve] = {}
    for row in sorted(rows, key=lambda row: row["train_sentences"]):
        label = row["model"]
        curve = ModelCurve(
            name=models[label]["name"],
            style=list(models).index(label),
            context=row["context"],
            is_online=row["mode"] == "online",
            case=cases.get(label, ""),
            learned_here=models[label]["learned_here"],
            origin=models[label]["origin"],
        )
        curve = curves.setdefault((label, row["mode"]), curve)
        estimate = Estimate(*np.array([row["value"], row["low"], row["high"]], float))
        curve.sizes[row["train_tokens"]] = row["train_sentences"]
        curve.estimates.setdefault(row["group"], {})[row["train_tokens"]] = estimate
    return list(curves.values())
