"""What a report says of the fit to people: the verdict, the coefficients and two figures."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from lmcompare.errors import in_a_list
from lmcompare.evaluation.statistics import LEVEL, Estimate
from lmcompare.report import numbers, summary
from lmcompare.report.charts import MOST_SERIES
from lmcompare.report.dot_plots import Series, scatter_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import ResultRow
from lmcompare.tasks.findings import Coefficient

_FEWEST_MODELS_FOR_A_TREND = 3


def verdict(ranking: Ranking, rows: Sequence[ResultRow]) -> Iterator[str]:
    """Say whose surprisal adds to the controls, by the test of its total slope."""
    slopes = {}
    for row in rows:
        for slope in row.findings.total_slopes:
            if slope.measure == ranking.group:
                slopes[row.model] = slope
    if not slopes:
        return
    adding = [model for model, slope in slopes.items() if slope.p < LEVEL]
    first, *others = adding or slopes
    described = _described(slopes[first])
    if not adding and others:
        yield f"No model's surprisal is shown to add to the controls. For {first}, {described}."
        return
    adds = "adds" if adding else "is not shown to add"
    yield f"The surprisal of {first} {adds} to the controls: {described}."
    if others:
        yield f"So does that of {in_a_list(others)}."
    not_adding = [model for model in slopes if model not in (first, *others)]
    if not_adding:
        yield f"That of {in_a_list(not_adding)} is not shown to add."


def _described(slope: Coefficient) -> str:
    if math.isnan(slope.value):
        return "it has no slope, since it is constant or follows from the controls"
    size = f"the total slope is {_number(slope.value)} a bit"
    if math.isnan(slope.p):
        return f"{size}, which rests on a single cluster and cannot be tested"
    p = numbers.p_value(slope.p)
    relation = "" if p.startswith("<") else "= "
    interval = numbers.ends(slope.low, slope.high, _number)
    return f"{size} (95% interval {interval}, p {relation}{p})"


def _number(value: float) -> str:
    """Print three significant digits or more, since a slope on a logarithm is small."""
    if math.isnan(value):
        return numbers.ABSENT
    return f"{value:,.2f}" if abs(value) >= 1 else f"{value:#.3g}"


def coefficients(ranking: Ranking) -> list[Block]:
    """Tabulate each model's regression with surprisal on the ranking's measure."""
    rows: list[list[str] | str] = []
    for row in summary.best_first(ranking):
        terms = [term for term in row.findings.coefficients if term.measure == ranking.group]
        if terms:
            rows.append(row.model)
        for term in terms:
            cells = [
                _number(term.value),
                _number(term.se),
                numbers.ends(term.low, term.high, _number),
            ]
            rows.append([term.term, *cells, numbers.p_value(term.p)])
    headings = ["Term", "Coefficient", "Standard error", "95% interval", "p"]
    return [Table(headings, rows)] if rows else []


def fit_pictures(rankings: Sequence[Ranking]) -> list[Picture]:
    """Plot the left-to-right models' fit to each measure against their perplexity on its words."""
    panels = defaultdict(list)
    for ranking in rankings:
        for row in summary.best_first(ranking):
            perplexity = row.value("word_perplexity", ranking.group)
            if perplexity and row.context != "both" and "fit" in ranking.task.plots:
                style = summary.style_of(ranking, row.model)
                point = Series(row.model, [ranking.estimate(row)], style, [perplexity.value])
                panels[ranking.group].append(point)
    if max(map(len, panels.values()), default=0) < _FEWEST_MODELS_FOR_A_TREND:
        return []
    across = Quantity("Perplexity per fitted word\n(log scale; lower is better)")
    figure = scatter_plot(panels, across, Quantity.of(rankings[0].metric))
    caption = "Fit to people against perplexity, on the words that were fitted."
    return [Picture(figure, caption, "fit")]


def residual_pictures(ranking: Ranking) -> list[Picture]:
    """Plot what the controls leave of each measure, against each model's binned surprisal."""
    panels = defaultdict(list)
    has_bars = False
    for row in summary.best_first(ranking)[:MOST_SERIES]:
        style = summary.style_of(ranking, row.model)
        for measure, bins in groupby(row.findings.residuals, lambda one: one.measure):
            points = {one.surprisal: Estimate(one.value, one.low, one.high) for one in bins}
            panels[measure].append(Series(row.model, list(points.values()), style, list(points)))
        has_bars |= any(not math.isnan(one.low) for one in row.findings.residuals)
    if not panels:
        return []
    across = Quantity("Surprisal (bits)", "signed")
    up = Quantity("Residual after the controls\n(in the measure's units)", "signed")
    caption = "The residual measure against surprisal, in up to ten bins of as many words each."
    if has_bars:
        caption += " The bars are 95% intervals."
    return [Picture(scatter_plot(panels, across, up), caption, "residuals")]
