"""Blocks that look inside a task, at its groups and its items."""

import math

import numpy as np

from lmcompare.evaluation.metrics import WHOLE
from lmcompare.report import numbers, summary
from lmcompare.report.charts import MOST_SERIES, OVERALL, charts_of
from lmcompare.report.page import Block, Picture
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking

_DOTS_IN_A_FIGURE = 140  # so that it fits on a page
_CATEGORIES_IN_A_FIGURE = 40
_DISAGREEMENTS = 5  # each way


def group_table(ranking: Ranking) -> list[Block]:
    """Tabulate each model's value on each of the task's groups."""
    if ranking.group != WHOLE or len(ranking.task.groups) < 2:
        return []
    metric = ranking.metric
    models = summary.in_table_order(ranking)
    rows = []
    for group in ranking.task.groups:
        figures = [row.value(metric.name, group) for row in models]
        items = max((figure.items for figure in figures if figure), default=0)
        values = [row.estimate(metric.name, group).value for row in models]
        cells = [numbers.formatted(metric, value) for value in values]
        rows.append([group or OVERALL, f"{items:,}", *cells])
    names = [row.name for row in models]
    return [
        "metrics.csv has the intervals.",
        Table([numbers.heading(metric), "Items", *names], rows),
    ]


def category_pictures(ranking: Ranking) -> list[Picture]:
    """Plot the best models' values by category, in as many figures as stay legible."""
    categories = ranking.task.categories
    if "categories" not in ranking.task.plots or len(categories) < 2:
        return []
    charts = charts_of(ranking)
    series = min(len(charts.best_first()), MOST_SERIES)
    most_in_a_figure = min(_CATEGORIES_IN_A_FIGURE, _DOTS_IN_A_FIGURE // series)
    figures = math.ceil(len(categories) / most_in_a_figure)
    pictures = []
    for part in np.array_split(np.array(categories, object), figures):
        caption = f"{ranking.metric.title} on {ranking.title} by category, with 95% intervals."
        pictures.append(Picture.of(charts.groups([WHOLE, *part]), caption))
    return pictures


def disagreements(ranking: Ranking) -> list[Block]:
    """List some items that only one of the best two models gets right, with no word scores."""
    examples = np.array(ranking.examples, object)
    ranked = ranking.ranked(ranking.at_size())
    if len(ranked) < 2 or not len(examples) or ranking.verdicts(ranked[0]) is None:
        return []
    best, second = ranked[:2]
    rows: list[list[str] | str] = []
    for winner, loser in ((best, second), (second, best)):
        winner_is_right = np.asarray(ranking.verdicts(winner)) == 1
        loser_is_wrong = np.asarray(ranking.verdicts(loser)) < 1
        items = np.flatnonzero(winner_is_right & loser_is_wrong & (examples != ""))
        sample = np.random.RandomState(0).permutation(items)[:_DISAGREEMENTS]
        rows.append(f"Only {winner.name} is right on {len(items):,}")
        rows += [[examples[item]] for item in np.sort(sample)]
    return [Table(["A seeded sample of the items"], rows)]
