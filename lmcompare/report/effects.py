"""A factorial experiment's report has its figures, its effects and its conditions' means."""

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
from lmcompare.tasks.findings import Effect, RegionMean

_HEADINGS = ("Region", "Effect", "Bits", "95% interval", "t", "df", "p")
_PANELS_IN_A_FIGURE = 4
_REGIONS_IN_A_FIGURE = 6
_MOST_GROUPS_DRAWN_ALONE = 8
_GROUPS_IN_A_GRID = 20


def has_effects(ranking: Ranking) -> bool:
    return any(row.findings.effects for row in ranking.at_size())


def effects_table(ranking: Ranking) -> Table:
    """Tabulate each model's effects at the largest size."""
    rows: list[list[str] | str] = []
    for row in ranking.at_size():
        heading = summary.marked_label(ranking, row)
        if row.unknown_share:
            heading += f"; {row.unknown_share:.0%} of the items hold a word that it does not know"
        rows.append(heading)
        varying = [effect for effect in row.findings.effects if not _is_always_0(effect)]
        rows += [_effect_cells(effect) for effect in varying]
    return Table(_HEADINGS, rows, text_columns=2)


def _is_always_0(effect: Effect) -> bool:
    return effect.low == effect.high == 0


def caption(ranking: Ranking) -> str:
    """Return the caption of the table of effects."""
    for row in ranking.at_size():
        if any(map(_is_always_0, row.findings.effects)):
            return f"{summary.caption(ranking)}. Effects that are 0 in every item are not listed"
    return summary.caption(ranking)


def _effect_cells(effect: Effect) -> list[str]:
    t = numbers.ABSENT if math.isnan(effect.t) else f"{effect.t:.2f}"
    return [
        place(effect),
        effect.term,
        f"{effect.value:.3f}",
        _interval(effect),
        t,
        str(effect.df),
        numbers.p_value(effect.p),
    ]


def place(found: Effect | RegionMean) -> str:
    return f"{found.group} | {found.region}" if found.group else found.region


def _interval(found: Effect | RegionMean) -> str:
    if math.isnan(found.low):
        return numbers.ABSENT
    return f"{found.low:.3f} to {found.high:.3f}"


def means_table(ranking: Ranking) -> Table:
    """Tabulate the points of the figure."""
    rows: list[list[str] | str] = []
    for row in ranking.at_size():
        rows.append(row.model)
        for mean in row.findings.region_means:
            rows.append([place(mean), mean.condition, f"{mean.value:.3f}", _interval(mean)])
    return Table(["Region", "Condition", "Bits", "Within-item interval"], rows, text_columns=2)


def group_pictures(ranking: Ranking) -> Iterator[Picture]:
    """Yield the figure of each group's effects, with a panel for each region that has any."""
    by_model = {}
    for row in ranking.at_size():
        by_model[row.model] = {
            (one.term, one.group, one.region): one for one in row.findings.effects
        }
    effects = [effect for own in by_model.values() for effect in own.values() if effect.group]
    varying = {effect.region for effect in effects if not _is_always_0(effect)}
    regions = list(dict.fromkeys(effect.region for effect in effects if effect.region in varying))

    rows: list[tuple[str, str]] = []  # a term with no group is a heading
    for term in dict.fromkeys(effect.term for effect in effects):
        groups = dict.fromkeys(effect.group for effect in effects if effect.term == term)
        rows += [(term, group) for group in ["", *groups]]
    names = [group or term for term, group in rows]
    headings = {number for number, (_, group) in enumerate(rows) if not group}

    for shown in _in_figures(regions, _REGIONS_IN_A_FIGURE):
        panels = defaultdict(list)
        for region, (model, own) in product(shown, by_model.items()):
            estimates = [_estimate(own.get((term, group, region))) for term, group in rows]
            panels[region].append(Series(model, estimates, summary.style_of(ranking, model)))
        figure = forest_plot(names, headings, panels, Quantity("Effect (bits)", "signed"))
        yield Picture.of(figure, "Each group's effects by region, with 95% intervals over items.")


def region_pictures(ranking: Ranking) -> Iterator[Picture]:
    """Yield the figure of each group of items. Many groups share their figures."""
    texts = ranking.task.region_texts
    by_group: dict[str, dict[str, Means]] = defaultdict(dict)
    for row in ranking.at_size():
        for group, means in groupby(row.findings.region_means, lambda mean: mean.group):
            title = f"{row.model}: {group}" if group else row.model
            by_group[group][title] = {(one.region, one.condition): _estimate(one) for one in means}
    caption = (
        "Mean surprisal by region and condition. The bars are 95% within-item intervals "
        "(Cousineau and Morey)."
    )
    if len(by_group) <= _MOST_GROUPS_DRAWN_ALONE:
        for group, panels in by_group.items():
            example = [text for text in texts if text.group == group]
            for titles in _in_figures(list(panels), _PANELS_IN_A_FIGURE):
                figure = region_plot({title: panels[title] for title in titles}, example)
                yield Picture.of(figure, caption)
        return
    for groups in _in_figures(list(by_group), _GROUPS_IN_A_GRID):
        panels = {title: means for group in groups for title, means in by_group[group].items()}
        figure = region_grid(panels, [text for text in texts if text.group in groups])
        yield Picture.of(figure, caption)


def _estimate(found: Effect | RegionMean | None) -> Estimate:
    return Estimate(found.value, found.low, found.high) if found else Estimate.bare(math.nan)


def _in_figures(names: list[str], most: int) -> list[list[str]]:
    return [names[first : first + most] for first in range(0, len(names), most)]
