"""The pictures of a ranking: its table, learning curves, categories and sweeps."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from lmcompare.evaluation.metrics import WHOLE
from lmcompare.models.settings import setting_text
from lmcompare.report import summary
from lmcompare.report.charts import MOST_SERIES, charts_of
from lmcompare.report.line_plot import Line, XAxis, line_plot
from lmcompare.report.page import Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import ResultRow

_DOTS_IN_A_FIGURE = 140  # so that it fits on a page
_CATEGORIES_IN_A_FIGURE = 40


def comparison(ranking: Ranking) -> list[Picture]:
    figure = charts_of(ranking, ranking.at_size()).comparison()
    caption = f"{ranking.metric.title} of each model{summary.with_intervals(ranking)}"
    return [Picture(figure, caption, "comparison")]


def learning_curves(ranking: Ranking) -> list[Picture]:
    """Return the curves, if the run trained some model at more than one size."""
    charts = charts_of(ranking, ranking.rows)
    if not charts.has_curves:
        return []
    caption = f"{ranking.metric.title} against training size{summary.with_intervals(ranking)}"
    if not all(model.learned_here for model in charts.models):
        caption += " A model that this run did not train is a level line."
    return [Picture(charts.curves(), caption, "learning-curves", charts.curves(is_wide=True))]


def categories(ranking: Ranking) -> list[Picture]:
    """Plot the best models' values by category, in as many figures as stay legible."""
    names = ranking.task.categories
    if "categories" not in ranking.task.plots or len(names) < 2:
        return []
    charts = charts_of(ranking, ranking.at_size())
    series = min(len(charts.models), MOST_SERIES)
    most_in_a_figure = min(_CATEGORIES_IN_A_FIGURE, _DOTS_IN_A_FIGURE // series)
    parts = np.array_split(np.array(names, object), math.ceil(len(names) / most_in_a_figure))
    caption = f"{ranking.metric.title} by category{summary.with_intervals(ranking)}"
    return [Picture(charts.groups([WHOLE, *part]), caption, "categories") for part in parts]


def sweeps(ranking: Ranking) -> dict[tuple[str, str], Picture]:
    """Plot each sweep at its largest size. The key is the swept model's label and the setting."""
    swept_rows = defaultdict(list)
    for row in summary.measured(ranking, ranking.rows):
        sweep = ranking.record.models[row.model].sweep
        if sweep and row.seed == ranking.first_seed:
            swept_rows[sweep["model"], sweep["setting"]].append(row)
    return {key: _sweep(ranking, *key, rows) for key, rows in swept_rows.items()}


def _sweep(ranking: Ranking, swept: str, setting: str, rows: list[ResultRow]) -> Picture:
    size = max(row.train_sentences for row in rows)
    rows = [row for row in rows if row.train_sentences == size]
    finished = {row.model for row in rows}
    places: dict[str, Any] = {}
    for label, model in ranking.record.models.items():
        if model.sweep and label in finished:
            places[label] = model.sweep["value"]
    values = list(places.values())
    if all(type(value) in (int, float) for value in values):
        is_log = 0 < 8 * min(values) <= max(values)
        across = XAxis(f"{setting} (log scale)" if is_log else setting, is_log)
    else:
        across = XAxis(setting, log=False, names=[setting_text(value) for value in values])
        places = {label: index for index, label in enumerate(places)}

    lines = []
    style = summary.style_of(ranking, rows[0].model)
    rows.sort(key=lambda row: places[row.model])
    for mode in sorted({row.mode for row in rows}):
        x = [places[row.model] for row in rows if row.mode == mode]
        y = [ranking.estimate(row) for row in rows if row.mode == mode]
        lines.append(Line(mode, x, y, style, "--" if mode == "online" else "-"))
    heading = f"{swept}, {size:,} training sentences" if ranking.learned_here(rows[0]) else swept
    figure = line_plot({heading: lines}, across, Quantity.of(ranking.metric, ranking.task.chance))
    caption = f"{ranking.metric.title} of {swept} against {setting}"
    return Picture(figure, caption + summary.with_intervals(ranking), "sweep")
