"""The usual figure of a factorial experiment has regions along its axis and a line a condition."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.plot_style import canvas, colour_of, legible, marker_of, png, short
from lmcompare.tasks.findings import RegionText

Means = Mapping[tuple[str, str], Estimate]  # by region and condition
Styles = Mapping[str, dict[str, Any]]  # by condition

_PANEL_INCHES = 2.4
_LINE_INCHES = 0.16
_CHARACTERS_ACROSS = 116
_MOST_LINES_A_CELL = 4
_LEGEND_COLUMNS = 4
_LINE_STYLES = ("-", "--", "-.", ":")


def region_plot(panels: Mapping[str, Means], example: Sequence[RegionText]) -> bytes:
    """Draw a panel for each model, on one scale, above the words of an example item."""
    regions = list(dict.fromkeys(words.region for words in example))
    styles = _styles(example)
    width = max(6, _CHARACTERS_ACROSS // len(regions) - 1)
    wrapped: dict[str, list[list[str]]] = {condition: [] for condition in styles}
    for words in example:
        wrapped[words.condition].append(_lines(words.text, width))
    example_lines = sum(map(_row_height, wrapped.values()))
    inches = [_PANEL_INCHES] * len(panels) + [_LINE_INCHES * example_lines]
    legend_inches = 0.25 * (1 + math.ceil(len(styles) / _LEGEND_COLUMNS))

    with canvas(sum(inches) + legend_inches + 0.3) as figure:
        *grid, beneath = figure.subplots(len(inches), height_ratios=inches)
        for axes in grid[1:]:
            axes.sharey(grid[0])
        for axes, (title, means) in zip(grid, panels.items(), strict=True):
            axes.set(title=legible(title), ylabel="Surprisal (bits)")
            _draw_conditions(axes, means, regions, styles)
        beneath.set_ylim(example_lines, 0)
        _write_example(beneath, wrapped, styles)
        for axes in [*grid, beneath]:
            axes.set_xlim(-0.5, len(regions) - 0.5)
        lines, _ = grid[0].get_legend_handles_labels()
        figure.legend(
            lines,
            [short(condition) for condition in styles],
            title=legible(", ".join(example[0].levels)),
            loc="outside upper center",
            ncols=_LEGEND_COLUMNS,
            frameon=False,
            handlelength=3,
        )
        return png(figure)


def _styles(example: Sequence[RegionText]) -> Styles:
    """Colour shows the first factor, and dashes the others. Each condition has its own marker."""
    levels = {words.condition: tuple(words.levels.values()) for words in example}
    firsts = list(dict.fromkeys(own[0] for own in levels.values()))
    others = list(dict.fromkeys(own[1:] or own for own in levels.values()))
    styles = {}
    for number, (condition, own) in enumerate(levels.items()):
        dashes = others.index(own[1:] or own)
        styles[condition] = {
            "color": colour_of(firsts.index(own[0])),
            "linestyle": _LINE_STYLES[dashes % len(_LINE_STYLES)],
            "marker": marker_of(number),
            "markersize": 4,
            "linewidth": 1.4,
        }
    return styles


def _lines(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, max_lines=_MOST_LINES_A_CELL, placeholder=" …") or [""]


def _row_height(cells: Sequence[Sequence[str]]) -> float:
    """Return how many lines of text one condition's words need, with a gap below them."""
    return max(map(len, cells)) + 0.4


def _draw_conditions(axes: Axes, means: Means, regions: Sequence[str], styles: Styles) -> None:
    places = np.arange(len(regions))
    absent = Estimate.bare(np.nan)
    for number, (condition, style) in enumerate(styles.items()):
        estimates = [means.get((region, condition), absent) for region in regions]
        value, low, high = np.array(estimates).T
        # Conditions with the same words have the same surprisal, and would hide each other.
        shifted = places + 0.2 * ((number + 0.5) / len(styles) - 0.5)
        reach = (high - low) / 2
        axes.errorbar(shifted, value, reach, fmt="none", color=style["color"], capsize=3, lw=1)
        axes.plot(shifted, value, label=str(number), **style)
    axes.set_xticks(places, [short(region) for region in regions])
    axes.grid(False, axis="x")


def _write_example(axes: Axes, wrapped: Mapping[str, list[list[str]]], styles: Styles) -> None:
    """Write a row of words for each condition, after its marker and in its colour."""
    axes.set_axis_off()
    top = 0.0
    for condition, cells in wrapped.items():
        style = styles[condition]
        axes.plot(-0.52, top + 0.4, clip_on=False, **style)
        for place, lines in enumerate(cells):
            text = "\n".join(map(legible, lines))
            axes.text(place, top, text, color=style["color"], ha="center", va="top", fontsize=9)
        top += _row_height(cells)
