"""The usual figure of a factorial experiment has regions along its axis and a line a condition."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.lettering import legible, lines_of, wrapped
from lmcompare.report.plot_style import (
    COLUMN_INCHES,
    LINE_INCHES,
    PAGE_INCHES,
    canvas,
    colour_of,
    marks_of,
)
from lmcompare.tasks.findings import RegionText

Means = Mapping[tuple[str, str], Estimate]  # by region and condition
Styles = Mapping[str, dict[str, Any]]  # by condition

_PANEL_INCHES = 1.5
_CHARACTERS_AN_INCH = 15
_MOST_REGIONS_IN_A_COLUMN = 4
_LINE_STYLES = ("-", "--", "-.", ":")


def region_plot(panels: Mapping[str, Means], example: Sequence[RegionText]) -> Figure:
    """Draw a panel for each model, on one scale, above the words of an example item."""
    regions = list(dict.fromkeys(words.region for words in example))
    styles = _styles(example)
    width_inches = COLUMN_INCHES if len(regions) <= _MOST_REGIONS_IN_A_COLUMN else PAGE_INCHES
    characters_across = int(_CHARACTERS_AN_INCH * width_inches)
    cell_width = max(5, characters_across // len(regions) - 1)
    cells: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for words in example:
        if words.text:
            cells[words.condition][regions.index(words.region)] = lines_of(words.text, cell_width)
    example_lines = sum(map(_row_height, cells.values())) or 0.1
    inches = [_PANEL_INCHES] * len(panels) + [LINE_INCHES * example_lines]
    legend_columns = max(1, characters_across // (min(24, max(map(len, styles))) + 1))
    legend_inches = 0.2 * (1 + math.ceil(len(styles) / legend_columns))

    with canvas(sum(inches) + legend_inches + 0.4 * len(panels), width_inches) as figure:
        *grid, beneath = figure.subplots(len(inches), height_ratios=inches)
        for axes in grid[1:]:
            axes.sharey(grid[0])
        for axes, (title, means) in zip(grid, panels.items(), strict=True):
            axes.set(title=wrapped(title, characters_across - 8), ylabel="Surprisal (bits)")
            _draw_conditions(axes, means, regions, styles)
            axes.set_xticks(range(len(regions)), [wrapped(name, cell_width) for name in regions])
        beneath.set_ylim(example_lines, 0)
        _write_example(beneath, cells, styles)
        for axes in [*grid, beneath]:
            axes.set_xlim(-0.5, len(regions) - 0.5)
        lines, blanks = grid[0].get_legend_handles_labels()
        factors = wrapped(", ".join(example[0].levels), characters_across)
        legend = figure.legend(
            lines,
            blanks,
            title=factors,
            loc="outside upper center",
            ncols=legend_columns,
            handlelength=2.5,
        )
        for text, condition in zip(legend.get_texts(), styles, strict=True):
            text.set_text(wrapped(condition))
        return figure


def _styles(example: Sequence[RegionText]) -> Styles:
    """Colour shows the first factor, and dashes the others. Each condition has its own marker."""
    levels = {words.condition: tuple(words.levels.values()) for words in example}
    firsts = list(dict.fromkeys(own[0] for own in levels.values()))
    others = list(dict.fromkeys(own[1:] or own for own in levels.values()))
    styles = {}
    for number, (condition, own) in enumerate(levels.items()):
        dashes = others.index(own[1:] or own)
        styles[condition] = {
            **marks_of(number),
            "markerfacecolor": colour_of(firsts.index(own[0])),
            "color": colour_of(firsts.index(own[0])),
            "linestyle": _LINE_STYLES[dashes % len(_LINE_STYLES)],
        }
    return styles


def _row_height(cells: Mapping[int, Sequence[str]]) -> float:
    """Return how many lines of text one condition's words need, with a gap below them."""
    return max(map(len, cells.values())) + 0.4


def _draw_conditions(axes: Axes, means: Means, regions: Sequence[str], styles: Styles) -> None:
    places = np.arange(len(regions))
    absent = Estimate.bare(np.nan)
    for number, (condition, style) in enumerate(styles.items()):
        estimates = [means.get((region, condition), absent) for region in regions]
        value, low, high = np.array(estimates).T
        # Conditions with the same words have the same surprisal, and would hide each other.
        shifted = places + 0.2 * ((number + 0.5) / len(styles) - 0.5)
        reach = (high - low) / 2
        axes.errorbar(shifted, value, reach, fmt="none", color=style["color"], capsize=1.5, lw=0.7)
        axes.plot(shifted, value, label=str(number), **style)
    axes.grid(False, axis="x")


def _write_example(axes: Axes, rows: Mapping[str, dict[int, list[str]]], styles: Styles) -> None:
    """Write a row of words for each condition, after its marker and in its colour."""
    axes.set_axis_off()
    top = 0.0
    for condition, cells in rows.items():
        style = styles[condition]
        axes.plot(-0.58, top + 0.4, clip_on=False, **style)
        for place, lines in cells.items():
            text = "\n".join(map(legible, lines))
            axes.text(place, top, text, color=style["color"], ha="center", va="top", fontsize=6.5)
        top += _row_height(cells)
