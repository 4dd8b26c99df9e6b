"""`lmcompare.plot`, which draws the table that `evaluate` returned, or metrics.csv."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from lmcompare.errors import InputError
from lmcompare.evaluation.metrics import WHOLE, Metric
from lmcompare.evaluation.slot_metrics import SLOT_METRICS
from lmcompare.report import columns
from lmcompare.report.charts import Charts, ModelCurve, model_curves
from lmcompare.report.plot_style import Quantity
from lmcompare.report.region_plot import region_plot
from lmcompare.results.short_names import short_model_names, short_task_names
from lmcompare.tasks.findings import RegionText

KINDS = ("curves", "comparison", "groups", "regions")
_BETWEEN_PARTS = " | "  # in the name of a region's group
#: For metrics.csv, which does not describe its metrics.
_KNOWN_METRICS = (
    Metric("perplexity", "Perplexity", better="lower", scale="ratio"),
    Metric("perplexity_no_oov", "Perplexity without <unk>", better="lower", scale="ratio"),
    Metric("word_perplexity", "Perplexity per word", better="lower", scale="ratio"),
    Metric("bits_per_byte", "Bits per byte", better="lower", scale="ratio"),
    Metric("accuracy", "Accuracy"),
    Metric("ties", "Ties", better=None),
    Metric("held_out_delta", "Held-out gain per word", scale="signed"),
    Metric("correlation", "Correlation", better="larger", scale="signed"),
    Metric("delta_log_likelihood", "Gain in log-likelihood", scale="signed"),
    Metric("total_slope", "Total slope per bit", better=None, scale="signed"),
    *SLOT_METRICS,
)


def plot_table(table: Any, kind: str | None, task: str | None, metric: str | None) -> Figure:
    if kind not in (None, *KINDS):
        raise InputError(f"kind is {kind!r}; choose from {', '.join(KINDS)}")
    if not isinstance(table, pd.DataFrame) or not set(columns.METRICS) <= set(table.columns):
        raise InputError("plot takes the table that evaluate returns, or the rows of metrics.csv")
    if table.empty:
        raise InputError("the table has no rows to plot")
    drawings = _drawings(table, task, metric)
    kind = kind or next(iter(drawings))
    if kind not in drawings:
        raise InputError(f"this task has no {kind} to plot; it has {', '.join(drawings)}")
    return drawings[kind]()


def _drawings(
    table: pd.DataFrame, task: str | None, metric: str | None
) -> dict[str, Callable[[], Figure]]:
    """Map each kind of plot that suits a task's rows to what draws it, the fittest first."""
    facts = table.attrs.get(columns.FACTS, {})
    table = table.assign(group=table.group.fillna(WHOLE))
    table = table.astype({"task": str, "model": str, "group": str})
    table.attrs = {}
    task_names = short_task_names(table.task.unique())
    label = _chosen("task", task, task_names)
    of_task = facts.get("tasks", {}).get(label, {})
    rows = _one_metric(table[table.task == label], metric)
    described = _described(rows.metric.iloc[0], of_task)
    models = _models(table, rows, facts.get("models", {}))
    curves = model_curves(rows.to_dict("records"), models, of_task.get("cases", {}))

    groups = list(rows.group.unique())
    # A task with no value as a whole, such as `human`, is ranked by its first group.
    leading = WHOLE if WHOLE in groups else groups[0]
    ranked = [curve for curve in curves if leading in curve.estimates]
    title = of_task.get("title", task_names[label])
    charts = Charts(
        title, described, ranked, leading, Quantity.of(described, of_task.get("chance"))
    )
    drawings: dict[str, Callable[[], Figure]] = {}
    if described.name == "surprisal":
        drawings["regions"] = lambda: _regions(curves, groups, of_task)
    if described.better or len(groups) == 1:
        of_leading = charts._replace(title=f"{title} ({leading})" if leading else title)
        if charts.has_curves:
            drawings["curves"] = of_leading.curves
        drawings["comparison"] = of_leading.comparison
    if len(groups) > 1:
        categories = of_task.get("categories") or groups
        shown = [group for group in groups if group == WHOLE or group in categories]
        drawings["groups"] = lambda: charts.groups(shown or groups)
    return drawings


def _one_metric(rows: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """Keep the first seed, and the metric that is wanted or else that most models have."""
    rows = rows[rows.seed == rows.seed.iloc[0]]
    models_with = rows.groupby("metric", sort=False).model.nunique()
    commonest_first = models_with.sort_values(ascending=False, kind="stable").index
    rows = rows[rows.metric == _chosen("metric", metric, {one: one for one in commonest_first})]
    if rows.duplicated(["model", "mode", "train_sentences", "group"]).any():
        raise InputError(
            "a model has two rows at one size; give each run's models their own labels"
        )
    return rows


def _chosen(setting: str, wanted: str | None, names: dict[str, str]) -> str:
    """Return the label that is wanted, by itself or by its short name. The default is the first."""
    for label, name in names.items():
        if wanted in (None, label, name):
            return label
    raise InputError(f"the table has no {setting} {wanted!r}; it has {', '.join(names.values())}")


def _described(name: str, of_task: Mapping[str, Any]) -> Metric:
    stored = of_task.get("metrics", {}).get(name)
    if stored:
        return Metric(name, **stored)
    unknown = Metric(name, name.capitalize(), better=None, scale="signed")
    return next((metric for metric in _KNOWN_METRICS if metric.name == name), unknown)


def _models(table: pd.DataFrame, rows: pd.DataFrame, known: Mapping[str, Any]) -> dict[str, Any]:
    """Return each model's facts. Those that the table's `attrs` lack are read off its rows."""
    models = {}
    for label, name in short_model_names(dict.fromkeys([*known, *table.model])).items():
        own = rows[rows.model == label]
        is_level = own.train_tokens.nunique() > 1 and own.groupby("group").value.nunique().max() < 2
        learned_here = (own.train_tokens > 0).any() and not is_level
        models[label] = known.get(label, {"name": name, "learned_here": learned_here, "origin": ""})
    return models


def _regions(curves: list[ModelCurve], groups: list[str], of_task: Mapping[str, Any]) -> Figure:
    """Draw the conditions' means in the table's first group of items."""
    stored = [RegionText(*text) for text in of_task.get("region_texts", ())]
    by_name = {_BETWEEN_PARTS.join(filter(None, text[:3])): text for text in stored}
    texts = {name: by_name.get(name) or _from_its_name(name) for name in groups}
    first_group = texts[groups[0]].group
    texts = {name: text for name, text in texts.items() if text.group == first_group}
    panels = {}
    for curve in curves:
        means = {(text.region, text.condition): curve.final(name) for name, text in texts.items()}
        panels[f"{curve.name}: {first_group}" if first_group else curve.name] = means
    return region_plot(panels, list(texts.values()))


def _from_its_name(name: str) -> RegionText:
    """Read a group of metrics.csv, which is all that the file has of a region and a condition."""
    if _BETWEEN_PARTS not in name:
        raise InputError(
            f"the group {name!r} should read 'region | condition', as evaluate gave it"
        )
    *group, region, condition = name.rsplit(_BETWEEN_PARTS, 2)
    return RegionText("".join(group), region, condition, "", {"Condition": condition})
