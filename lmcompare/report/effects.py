"""A factorial experiment's figures, its effects and its conditions' means."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, product

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import numbers, summary
from lmcompare.report.dot_plots import Series, forest_plot
from lmcompare.report.page import Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.region_plot import Means, region_grid, region_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import ResultRow
from lmcompare.tasks.findings import Effect, RegionMean

_PANELS_IN_A_FIGURE = 4
_REGIONS_IN_A_FIGURE = 6
_MOST_GROUPS_DRAWN_ALONE = 8
_GROUPS_IN_A_GRID = 20


def has_effects(ranking: Ranking) -> bool:
    return any(row.findings.effects for row in ranking.at_size())


def listed(row: ResultRow) -> list[Effect]:
    """Return a model's effects, but for those that are 0 in every item."""
    return [effect for effect in row.findings.effects if not effect.low == effect.high == 0]


def unlisted(ranking: Ranking) -> str:
    has_all = all(listed(row) == row.findings.effects for row in ranking.at_size())
    return "" if has_all else "Effects that are 0 in every item are not listed."


def caption(ranking: Ranking) -> str:
    return f"{summary.caption(ranking)}. {unlisted(ranking)}".rstrip()


def effects_table(ranking: Ranking) -> Table:
    rows: list[list[str] | str] = []
    for row in ranking.at_size():
        heading = summary.marked_label(ranking, row)
        if row.unknown_share:
            heading += f"; {row.unknown_share:.0%} of the items hold a word that it does not know"
        rows.append(heading)
        for effect in listed(row):
            t = numbers.ABSENT if math.isnan(effect.t) else f"{effect.t:.2f}"
            test = [t, str(effect.df), numbers.p_value(effect.p)]
            rows.append([effect.group, effect.region, effect.term, *_bits(effect), *test])
    headings = ["Group", "Region", "Effect", "Bits", "95% interval", "t", "df", "p"]
    return Table(headings, rows, text_columns=3).without_empty_columns()


def means_table(ranking: Ranking) -> Table:
    rows: list[list[str] | str] = []
    for row in ranking.at_size():
        rows.append(row.model)
        for mean in row.findings.region_means:
            rows.append([mean.group, mean.region, mean.condition, *_bits(mean)])
    headings = ["Group", "Region", "Condition", "Bits", "Within-item interval"]
    return Table(headings, rows, text_columns=3).without_empty_columns()


def _bits(found: Effect | RegionMean) -> list[str]:
    return [f"{found.value:.3f}", numbers.ends(found.low, found.high, "{:.3f}".format)]


def group_pictures(ranking: Ranking) -> Iterator[Picture]:
    """Yield the figure of each group's effects, with a panel for each region that has any."""
    results = ranking.at_size()
    effects = [effect for row in results for effect in row.findings.effects if effect.group]
    found: dict[tuple[str, ...], Effect] = {}
    for row in results:
        found |= {(row.model, one.term, one.group, one.region): one for one in row.findings.effects}
    varying = {effect.region for row in results for effect in listed(row)}
    regions = list(dict.fromkeys(effect.region for effect in effects if effect.region in varying))

    terms = list(dict.fromkeys(effect.term for effect in effects))
    title = terms[0] if len(terms) == 1 else ""
    rows: list[tuple[str, str]] = []  # a term with no group is a heading
    for term in terms:
        groups = list(dict.fromkeys(effect.group for effect in effects if effect.term == term))
        rows += [(term, group) for group in (groups if title else ["", *groups])]
    names = [group or term for term, group in rows]
    headings = {number for number, (_, group) in enumerate(rows) if not group}

    for shown in _in_figures(regions, _REGIONS_IN_A_FIGURE):
        panels = defaultdict(list)
        for region, model in product(shown, [row.model for row in results]):
            estimates = [estimate_of(found.get((model, *place, region))) for place in rows]
            panels[region].append(Series(model, estimates, summary.style_of(ranking, model)))
        figure = forest_plot(names, panels, Quantity("Effect (bits)", "signed"), title, headings)
        caption = "Each group's effects by region, with 95% intervals over items."
        yield Picture(figure, caption, "effects")


def region_pictures(ranking: Ranking) -> Iterator[Picture]:
    """Yield the figure of each group of items. Many groups share their figures."""
    texts = ranking.task.region_texts
    by_group: dict[str, dict[str, Means]] = defaultdict(dict)
    for row in ranking.at_size():
        for group, means in groupby(row.findings.region_means, lambda mean: mean.group):
            title = f"{row.model}: {group}" if group else row.model
            points = {(one.region, one.condition): estimate_of(one) for one in means}
            by_group[group][title] = points
    caption = (
        "Mean surprisal by region and condition. The bars are 95% within-item intervals "
        "(Cousineau and Morey)."
    )
    if len(by_group) <= _MOST_GROUPS_DRAWN_ALONE:
        for group, panels in by_group.items():
            example = [text for text in texts if text.group == group]
            for titles in _in_figures(list(panels), _PANELS_IN_A_FIGURE):
                figure = region_plot({title: panels[title] for title in titles}, example)
                yield Picture(figure, caption, "regions")
        return
    for groups in _in_figures(list(by_group), _GROUPS_IN_A_GRID):
        panels = {title: means for group in groups for title, means in by_group[group].items()}
        figure = region_grid(panels, [text for text in texts if text.group in groups])
        yield Picture(figure, caption, "regions")


def estimate_of(found: Effect | RegionMean | None) -> Estimate:
    return Estimate(found.value, found.low, found.high) if found else Estimate.bare(math.nan)


def _in_figures(names: list[str], most: int) -> list[list[str]]:
    return [names[first : first + most] for first in range(0, len(names), most)]
