"""A factorial experiment's report has its figure, its effects and its conditions' means."""

import math
from collections.abc import Iterator

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import numbers, summary
from lmcompare.report.page import Picture
from lmcompare.report.region_plot import region_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking
from lmcompare.tasks.findings import Effect, RegionMean

_HEADINGS = ("Region", "Effect", "Bits", "95% interval", "t", "df", "p")
_PANELS_IN_A_FIGURE = 4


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


def place(figure: Effect | RegionMean) -> str:
    return f"{figure.group} | {figure.region}" if figure.group else figure.region


def _interval(figure: Effect | RegionMean) -> str:
    if math.isnan(figure.low):
        return numbers.ABSENT
    return f"{figure.low:.3f} to {figure.high:.3f}"


def means_table(ranking: Ranking) -> Table:
    """Tabulate the points of the figure."""
    rows: list[list[str] | str] = []
    for row in ranking.at_size():
        rows.append(row.model)
        for mean in row.findings.region_means:
            rows.append([place(mean), mean.condition, f"{mean.value:.3f}", _interval(mean)])
    return Table(["Region", "Condition", "Bits", "Within-item interval"], rows, text_columns=2)


def region_pictures(ranking: Ranking) -> Iterator[Picture]:
    """Yield the figure of each group of items."""
    texts = ranking.task.region_texts
    for group in dict.fromkeys(text.group for text in texts):
        example = [text for text in texts if text.group == group]
        panels = {}
        for row in ranking.at_size():
            means = {}
            for mean in row.findings.region_means:
                if mean.group == group:
                    means[mean.region, mean.condition] = Estimate(mean.value, mean.low, mean.high)
            panels[f"{row.model}: {group}" if group else row.model] = means
        caption = (
            "Mean surprisal by region and condition, with an example item beneath. The bars are "
            "95% within-item intervals (Cousineau and Morey)."
        )
        titles = list(panels)
        for first in range(0, len(titles), _PANELS_IN_A_FIGURE):
            shown = {title: panels[title] for title in titles[first : first + _PANELS_IN_A_FIGURE]}
            yield Picture.of(region_plot(shown, example), caption)
