"""`lmcompare.plot` draws the table that `evaluate` returned.

The table's `attrs` hold what its columns do not, such as the metrics' titles. A table that was read
from metrics.csv has none, so then its columns must do.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from lmcompare.errors import InputError
from lmcompare.evaluation.metrics import WHOLE, Metric
from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import columns
from lmcompare.report.charts import Charted, Charts
from lmcompare.report.region_plot import region_plot
from lmcompare.results.short_names import short_model_names, short_task_names
from lmcompare.tasks.findings import RegionText

KINDS = ("curves", "comparison", "groups", "regions")
_BETWEEN_PARTS = " | "  # of the name of a region's group
_PLAIN_METRICS = (
    Metric("perplexity", "Perplexity", better="lower", scale="ratio"),
    Metric("perplexity_no_oov", "Perplexity without <unk>", better="lower", scale="ratio"),
    Metric("chain_perplexity", "Left-to-right perplexity", better="lower", scale="ratio"),
    Metric("word_perplexity", "Perplexity per word", better="lower", scale="ratio"),
    Metric("bits_per_byte", "Bits per byte", better="lower", scale="ratio"),
    Metric("top1", "Top-1"),
    Metric("top10", "Top-10"),
    Metric("accuracy", "Accuracy"),
    Metric("ties", "Ties", better=None),
    Metric("held_out_delta", "Held-out gain per word", scale="signed"),
    Metric("total_slope", "Total slope per bit", better=None, scale="signed"),
    Metric("correlation", "Correlation", better="larger", scale="signed"),
    Metric("delta_log_likelihood", "Gain in log-likelihood", scale="signed"),
)


def plot_table(table: Any, kind: str | None, task: str | None, metric: str | None) -> Figure:
    if kind not in (None, *KINDS):
        raise InputError(f"kind is {kind!r}; choose from {', '.join(KINDS)}")
    if not isinstance(table, pd.DataFrame) or not set(columns.METRICS) <= set(table.columns):
        raise InputError("plot takes the table that evaluate returns, or the rows of metrics.csv")
    if table.empty:
        raise InputError("the table has no rows to plot")
    drawings = _TaskTable(table, task, metric).drawings()
    if kind is None:
        kind = next(iter(drawings))
    if kind not in drawings:
        raise InputError(f"this task has no {kind} to plot; it has {', '.join(drawings)}")
    return drawings[kind]()


class _TaskTable:
    """This holds one task's rows on one metric, at the first seed."""

    def __init__(self, table: pd.DataFrame, task: str | None, metric: str | None) -> None:
        self._facts = table.attrs.get(columns.FACTS, {})
        table = table.assign(group=table.group.fillna(WHOLE))
        table = table.astype({"task": str, "model": str, "group": str})
        table.attrs = {}
        labels = [*self._facts.get("models", ()), *table.model]
        self._model_names = short_model_names(dict.fromkeys(labels))
        task_names = short_task_names(table.task.unique())
        label = _chosen("task", task, task_names)
        self._title = task_names[label]
        self._task_facts = self._facts.get("tasks", {}).get(label, {})
        rows = table[table.task == label]
        rows = rows[rows.seed == rows.seed.iloc[0]]
        models_with = rows.groupby("metric", sort=False).model.nunique()
        commonest_first = models_with.sort_values(ascending=False, kind="stable").index
        self._metric = self._described(
            _chosen("metric", metric, {one: one for one in commonest_first})
        )
        self._rows = rows[rows.metric == self._metric.name].sort_values(
            "train_tokens", kind="stable"
        )
        if self._rows.duplicated(["model", "mode", "train_sentences", "group"]).any():
            raise InputError(
                "a model has two rows at one size; give each run's models their own labels"
            )

    def _described(self, name: str) -> Metric:
        stored = self._task_facts.get("metrics", {}).get(name)
        if stored:
            return Metric(name, **stored)
        plain = Metric(name, name.capitalize(), better=None, scale="signed")
        return next((metric for metric in _PLAIN_METRICS if metric.name == name), plain)

    def drawings(self) -> dict[str, Any]:
        """Map each kind of plot that suits these rows to what draws it, the fittest first."""
        groups = list(self._rows.group.unique())
        drawings: dict[str, Any] = {}
        if self._metric.name == "surprisal":
            drawings["regions"] = self._regions
        # A task with no figure as a whole, such as `human`, is ranked by its first group.
        leading = WHOLE if WHOLE in groups else groups[0]
        charts = self._charts(leading, self._title)
        if self._metric.better or len(groups) == 1:
            of_leading = self._charts(leading, ": ".join(filter(None, [self._title, leading])))
            if of_leading.has_curves:
                drawings["curves"] = of_leading.curves
            drawings["comparison"] = of_leading.comparison
        if len(groups) > 1:
            categories = self._task_facts.get("categories") or groups
            shown = [group for group in groups if group == WHOLE or group in categories]
            drawings["groups"] = lambda: charts.groups(shown or groups)
        return drawings

    def _charts(self, group: str, title: str) -> Charts:
        results = []
        for _, rows in self._rows.groupby(["model", "mode", "train_sentences"], sort=False):
            result = self._charted(rows)
            if group in result.by_group:
                results.append(result)
        chance = self._task_facts.get("chance")
        return Charts(title, self._metric, results, group, chance, each_at_own_size=True)

    def _charted(self, rows: pd.DataFrame) -> Charted:
        first = rows.iloc[0]
        guessed = {
            "learned_here": first.train_tokens > 0 and not self._is_level(first.model),
            "origin": "",
        }
        model = self._facts.get("models", {}).get(first.model, guessed)
        return Charted(
            model=self._model_names[first.model],
            style=list(self._model_names).index(first.model),
            context=first.context,
            is_online=first["mode"] == "online",
            case=self._task_facts.get("cases", {}).get(first.model, ""),
            learned_here=model["learned_here"],
            origin=model["origin"],
            sentences=int(first.train_sentences),
            tokens=int(first.train_tokens),
            by_group=_estimates(rows),
        )

    def _is_level(self, model: str) -> bool:
        """Tell whether a model has the very same figures at several sizes."""
        own = self._rows[self._rows.model == model]
        return own.train_tokens.nunique() > 1 and own.groupby("group").value.nunique().max() == 1

    def _regions(self) -> Figure:
        """Draw the conditions' means in the table's first group of items."""
        places = {group: _place(group) for group in self._rows.group.unique()}
        first_group, _, _ = next(iter(places.values()))
        places = {name: place for name, place in places.items() if place[0] == first_group}
        panels = {}
        for model, rows in self._rows.groupby("model", sort=False):
            estimates = _estimates(rows)  # those of the largest size come last
            means = {places[name][1:]: estimates[name] for name in estimates if name in places}
            panels[": ".join(filter(None, [self._model_names[str(model)], first_group]))] = means
        stored = [RegionText(*text) for text in self._task_facts.get("region_texts", ())]
        example = [text for text in stored if text[:3] in places.values()]
        return region_plot(panels, example or _wordless(list(places.values())))


def _chosen(setting: str, wanted: str | None, names: dict[str, str]) -> str:
    """Return the label that is wanted, by itself or by its short name. The default is the first."""
    for label, name in names.items():
        if wanted in (None, label, name):
            return label
    raise InputError(f"the table has no {setting} {wanted!r}; it has {', '.join(names.values())}")


def _estimates(rows: pd.DataFrame) -> dict[str, Estimate]:
    return {row.group: Estimate(row.value, row.low, row.high) for row in rows.itertuples()}


def _place(name: str) -> tuple[str, str, str]:
    """Split a group's name into a group of items, a region and a condition."""
    if _BETWEEN_PARTS not in name:
        raise InputError(
            f"the group {name!r} should read 'region | condition', as evaluate gave it"
        )
    *group, region, condition = name.rsplit(_BETWEEN_PARTS, 2)
    return "".join(group), region, condition


def _wordless(places: Sequence[tuple[str, str, str]]) -> list[RegionText]:
    return [RegionText(*place, "", {"Condition": place[2]}) for place in places]
