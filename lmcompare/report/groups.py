"""Looking inside a task: its groups, items that the best two models disagree on, and fit against perplexity."""

import numpy as np

from lmcompare.evaluation.metrics import WHOLE
from lmcompare.report import numbers, summary
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.plots import Point, category_plot, scatter_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results

_OVERALL = "Overall"
_MOST_CATEGORIES = 40
_MOST_MODELS = 9  # a plot has this many markers
_DISAGREEMENTS = 5  # each way


def group_table(ranking: Ranking) -> list[Block]:
    if ranking.group != WHOLE or len(ranking.task.groups) < 2:
        return []
    metric, models = ranking.metric, summary.in_table_order(ranking)
    rows = []
    for group in ranking.task.groups:
        items = max(
            (figure.items for row in models if (figure := row.figure(metric.name, group))),
            default=0,
        )
        values = (numbers.figure(metric, row.estimate(metric.name, group).value) for row in models)
        rows.append([group or _OVERALL, f"{items:,}", *values])
    return [
        "metrics.csv has the intervals.",
        Table([metric.title, "Items", *(row.name for row in models)], rows),
    ]


def category_picture(ranking: Ranking) -> Picture | None:
    task, metric = ranking.task, ranking.metric
    if "categories" not in task.plots or not 2 <= len(task.categories) <= _MOST_CATEGORIES:
        return None
    best = ranking.ranked(summary.measured(ranking, ranking.at_size()))[:_MOST_MODELS]
    groups = [WHOLE, *task.categories]
    series = {row.name: [row.estimate(metric.name, group) for group in groups] for row in best}
    published = {
        figure.model: figure.value for figure in task.published if figure.metric == metric.name
    }
    image = category_plot(
        [group or _OVERALL for group in groups], series, Quantity.of(metric), task.chance, published
    )
    shown = (
        f" The best {_MOST_MODELS} models are shown."
        if len(ranking.at_size()) > _MOST_MODELS
        else ""
    )
    return Picture(
        image, f"{metric.title} on {ranking.title} by category, with 95% intervals.{shown}"
    )


def disagreements(ranking: Ranking) -> list[Block]:
    examples = np.array(ranking.results.totals[1].get(ranking.label, []), object)
    best = ranking.ranked(ranking.at_size())[:2]
    if len(best) < 2 or not len(examples) or ranking.verdicts(best[0]) is None:
        return []
    rows: list[list[str] | str] = []
    for winner, loser in (best, best[::-1]):
        right = np.asarray(ranking.verdicts(winner))
        other = np.asarray(ranking.verdicts(loser))
        items = np.flatnonzero((right == 1) & (other < 1) & (examples != ""))
        rows.append(f"Only {winner.name} is right on {len(items):,}")
        rows += [
            [examples[item]]
            for item in np.sort(np.random.RandomState(0).permutation(items)[:_DISAGREEMENTS])
        ]
    return [Table(["A seeded sample of the items"], rows)]


def fit_pictures(results: Results, label: str) -> list[Picture]:
    """For a task of several measures: each model's fit against each kind of perplexity that the run has."""
    fits = [ranking for ranking in results.rankings if ranking.label == label]
    if "fit" not in fits[0].task.plots:
        return []
    perplexities: dict[str, Ranking] = {}
    for ranking in results.rankings:
        if ranking.metric.scale == "ratio" and not ranking.mixes_cases:
            perplexities.setdefault(ranking.metric.title, ranking)
    pictures, styles = [], {model: style for style, model in enumerate(results.record.models)}
    for against in perplexities.values():
        rows = [row for row in summary.measured(against, against.at_size()) if row.mode == "frozen"]
        panels = {
            fit.group: [
                Point(row.model, against.estimate(row).value, fit.estimate(own), styles[row.model])
                for row in rows
                if (own := fit.find(row.model))
            ]
            for fit in fits
        }
        if any(panels.values()):
            image = scatter_plot(panels, Quantity.of(against.metric), Quantity.of(fits[0].metric))
            kind = numbers.in_a_sentence(against.metric)
            pictures.append(
                Picture(
                    image,
                    f"Fit to people against {kind} (task {against.label}), with 95% intervals.",
                )
            )
    return pictures
