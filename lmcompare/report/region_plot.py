"""The usual figure of a factorial experiment has regions along its axis and a line a condition."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.plot_style import canvas, colour_of, legible, marker_of, png, short

Cell = tuple[str, str]  # a region and a condition

_PANEL_INCHES = 2.4
_LINE_INCHES = 0.16
_CHARACTERS_ACROSS = 116
_MOST_LINES_A_CELL = 4
_LINE_STYLES = ("-", "--", "-.", ":")


def region_plot(
    panels: Mapping[str, Mapping[Cell, Estimate]], example: Mapping[Cell, str]
) -> bytes:
    """Draw a panel for each model, above the words of an example item."""
    regions = list(dict.fromkeys(region for region, _ in example))
    conditions = list(dict.fromkeys(condition for _, condition in example))
    width = max(6, _CHARACTERS_ACROSS // len(regions) - 1)
    wrapped = []
    for condition in conditions:
        wrapped.append([_lines(example[region, condition], width) for region in regions])
    heights = [max(map(len, cells)) + 0.4 for cells in wrapped]  # in lines of text
    inches = [_PANEL_INCHES] * len(panels) + [_LINE_INCHES * sum(heights)]
    legend_inches = 0.25 * math.ceil(len(conditions) / 4)

    with canvas(sum(inches) + legend_inches + 0.3) as figure:
        *grid, beneath = figure.subplots(len(inches), height_ratios=inches)
        for axes, (title, means) in zip(grid, panels.items(), strict=True):
            axes.set(title=legible(title), ylabel="Surprisal (bits)")
            _draw_conditions(axes, means, regions, conditions)
        _write_example(beneath, wrapped, heights)
        for axes in [*grid, beneath]:
            axes.set_xlim(-0.5, len(regions) - 0.5)
        lines, _ = grid[0].get_legend_handles_labels()
        names = [short(condition) for condition in conditions]
        figure.legend(lines, names, loc="outside upper center", ncols=4, frameon=False)
        return png(figure)


def _lines(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, max_lines=_MOST_LINES_A_CELL, placeholder=" …") or [""]


def _draw_conditions(
    axes: Axes, means: Mapping[Cell, Estimate], regions: Sequence[str], conditions: Sequence[str]
) -> None:
    places = np.arange(len(regions))
    absent = Estimate.bare(np.nan)
    for style, condition in enumerate(conditions):
        estimates = [means.get((region, condition), absent) for region in regions]
        value, low, high = np.array(estimates).T
        # Conditions with the same words have the same surprisal, and would hide each other.
        shifted = places + 0.2 * ((style + 0.5) / len(conditions) - 0.5)
        colour = colour_of(style)
        axes.vlines(shifted, low, high, color=colour, linewidth=1.1)
        axes.plot(
            shifted,
            value,
            color=colour,
            marker=marker_of(style),
            markersize=4.5,
            linestyle=_LINE_STYLES[style % len(_LINE_STYLES)],
            linewidth=1.4,
            label=str(style),
        )
    axes.set_xticks(places, [short(region) for region in regions])
    axes.grid(False, axis="x")


def _write_example(
    axes: Axes, wrapped: Sequence[Sequence[list[str]]], heights: list[float]
) -> None:
    """Write a row of words for each condition, in its colour."""
    axes.set_axis_off()
    axes.set_ylim(sum(heights), 0)
    for style, cells in enumerate(wrapped):
        top = sum(heights[:style])
        for place, lines in enumerate(cells):
            text = "\n".join(map(legible, lines))
            axes.text(place, top, text, color=colour_of(style), ha="center", va="top", fontsize=9)
