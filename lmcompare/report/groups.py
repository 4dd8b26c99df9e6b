"""These blocks look inside a task: at its groups, its items, and its fit against perplexity."""

import math
from collections import defaultdict

import numpy as np

from lmcompare.evaluation.metrics import WHOLE
from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import numbers, summary
from lmcompare.report.charts import MOST_SERIES, OVERALL
from lmcompare.report.dot_plots import Point, scatter_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import Row

_DOTS_IN_A_FIGURE = 140  # so that it fits on a page
_CATEGORIES_IN_A_FIGURE = 40
_DISAGREEMENTS = 5  # each way


def group_table(ranking: Ranking) -> list[Block]:
    """Tabulate each model's figure on each of the task's groups."""
    if ranking.group != WHOLE or len(ranking.task.groups) < 2:
        return []
    metric = ranking.metric
    models = summary.in_table_order(ranking)
    rows = []
    for group in ranking.task.groups:
        figures = [row.figure(metric.name, group) for row in models]
        items = max((figure.items for figure in figures if figure), default=0)
        values = [row.estimate(metric.name, group).value for row in models]
        cells = [numbers.figure(metric, value) for value in values]
        rows.append([group or OVERALL, f"{items:,}", *cells])
    names = [row.name for row in models]
    return [
        "metrics.csv has the intervals.",
        Table([numbers.heading(metric), "Items", *names], rows),
    ]


def category_pictures(ranking: Ranking) -> list[Picture]:
    """Plot the best models' figures by category, in as many figures as stay legible."""
    categories = ranking.task.categories
    if "categories" not in ranking.task.plots or len(categories) < 2:
        return []
    charts = summary.charts(ranking)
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


def fit_pictures(results: Results, label: str) -> list[Picture]:
    """Plot each model's fit to a task's measures against each kind of perplexity in the run."""
    fits = [ranking for ranking in results.rankings if ranking.label == label]
    if "fit" not in fits[0].task.plots:
        return []
    pictures = []
    for against in _perplexity_rankings(results):
        rows = summary.measured(against, against.at_size())
        frozen = [row for row in rows if row.mode == "frozen"]
        panels = {fit.group: _fit_points(fit, against, frozen) for fit in fits}
        if not any(panels.values()):
            continue
        figure = scatter_plot(panels, Quantity.of(against.metric), Quantity.of(fits[0].metric))
        kind = numbers.in_a_sentence(against.metric)
        caption = f"Fit to people against {kind} (task {against.title}), with 95% intervals."
        pictures.append(Picture.of(figure, caption))
    return pictures


def residual_picture(ranking: Ranking) -> Picture | None:
    """Plot what the controls leave of each measure, against each model's binned surprisal."""
    panels: dict[str, list[Point]] = defaultdict(list)
    for row in summary.best_first(ranking)[:MOST_SERIES]:
        style = summary.style_of(ranking, row.model)
        for words in row.findings.residuals:
            residual = Estimate(words.value, words.low, words.high)
            panels[words.measure].append(Point(row.model, words.surprisal, residual, style))
    if not panels:
        return None
    across = Quantity("Surprisal (bits)", "signed")
    up = Quantity("Residual after the controls\n(in the measure's units)", "signed")
    caption = (
        "The residual measure against surprisal, in up to ten bins of as many words each. "
        "The 95% intervals take the words of a bin as independent."
    )
    return Picture.of(scatter_plot(panels, across, up, joined=True), caption)


def _perplexity_rankings(results: Results) -> list[Ranking]:
    """Return the first ranking for each kind of perplexity, among those that do not mix cases."""
    by_kind: dict[str, Ranking] = {}
    for ranking in results.rankings:
        if ranking.metric.scale == "ratio" and not ranking.mixes_cases:
            by_kind.setdefault(ranking.metric.title, ranking)
    return list(by_kind.values())


def _fit_points(fit: Ranking, against: Ranking, rows: list[Row]) -> list[Point]:
    """Return a point for each of these rows of `against` whose model also has a fit."""
    points = []
    for row in rows:
        fitted = fit.find(row.model)
        if fitted:
            perplexity = against.estimate(row).value
            style = summary.style_of(fit, row.model)
            points.append(Point(row.model, perplexity, fit.estimate(fitted), style))
    return points
