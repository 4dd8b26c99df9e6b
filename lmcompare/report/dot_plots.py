"""Estimates as dots with intervals: in rows, in bands, or against another quantity."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.lettering import LINE_INCHES, Legend, line_count, wrapped
from lmcompare.report.plot_style import (
    COLUMN_INCHES,
    GREY,
    PAGE_INCHES,
    REFERENCE_LINE,
    Quantity,
    canvas,
    colour_of,
    marks_of,
    ticks,
)

_TITLE_CHARACTERS = 48
_LEAST_PANEL_LINES = 11
_ROW_GAP = 0.35  # in lines of text


class Dot(NamedTuple):
    label: str
    estimate: Estimate
    printed: str
    style: int
    hollow: bool = False


class Series(NamedTuple):
    """One model's dots in a panel."""

    label: str
    estimates: Sequence[Estimate]
    style: int
    #: In a scatter plot, each estimate's place on the horizontal axis.
    x: Sequence[float] = ()


Panels = Mapping[str, Sequence[Series]]  # by title


def dot_plot(groups: Mapping[str, Sequence[Dot]], quantity: Quantity, title: str = "") -> Figure:
    """Draw a row for each dot, under its group's heading, with its value at the right."""
    rows: list[Dot | str] = []
    for heading, dots in groups.items():
        rows += [heading, *dots]
    labels = [row if isinstance(row, str) else row.label for row in rows]
    headings = [number for number, row in enumerate(rows) if isinstance(row, str)]
    heights = np.array([line_count(label) + _ROW_GAP for label in labels])
    lines = heights.sum() + line_count(title, _TITLE_CHARACTERS)
    with canvas(0.7 + LINE_INCHES * lines) as figure:
        axes = figure.subplots()
        for row, middle in zip(rows, np.cumsum(heights) - heights / 2, strict=True):
            if isinstance(row, Dot):
                _draw_dot(axes, middle, row)
        axes.margins(x=0.08)
        _finish_panel(axes, heights, quantity)
        _name_rows(axes, heights, labels, headings)
        _write_title(figure, title)
        return figure


def _draw_dot(axes: Axes, height: float, dot: Dot) -> None:
    value, low, high = dot.estimate
    axes.hlines(height, low, high, color=colour_of(dot.style), linewidth=1.1)
    axes.plot(value, height, **marks_of(dot.style, dot.hollow))
    whole_width = axes.get_yaxis_transform()
    axes.annotate(dot.printed, (1, height), (4, 0), whole_width, "offset points", va="center")


def forest_plot(
    rows: Sequence[str],
    panels: Panels,
    quantity: Quantity,
    title: str = "",
    headings: Collection[int] = (),
) -> Figure:
    """Draw panels side by side on one scale, with a band of dots for each of their rows.

    The rows whose numbers are in `headings` are bold.
    """
    styles = _legend_styles(panels)
    heights = np.array([max(line_count(row), 0.42 * len(styles)) + _ROW_GAP for row in rows])
    heights *= max(1, _LEAST_PANEL_LINES / heights.sum())
    width = COLUMN_INCHES if len(panels) == 1 else PAGE_INCHES
    legend = Legend(styles, width)
    name_width = 70 // max(2, len(panels))
    name_lines = max(line_count(name, name_width) for name in panels)
    lines = heights.sum() + name_lines + line_count(title, _TITLE_CHARACTERS)
    with canvas(0.6 + legend.inches + LINE_INCHES * lines, width) as figure:
        grid = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
        for axes, (name, series) in zip(grid, panels.items(), strict=True):
            _draw_bands(axes, heights, series)
            axes.set_title(wrapped(name, name_width))
            _finish_panel(axes, heights, quantity)
        _name_rows(grid[0], heights, rows, headings)
        _write_title(figure, title)
        legend.draw(figure, "outside lower center")
        return figure


def _draw_bands(axes: Axes, heights: np.ndarray, series: Sequence[Series]) -> None:
    tops = np.cumsum(heights) - heights
    for number, one in enumerate(series):
        places = tops + heights * (0.1 + 0.8 * (number + 0.5) / len(series))
        value, low, high = np.array(one.estimates).T
        axes.hlines(places, low, high, color=colour_of(one.style), linewidth=0.7, alpha=0.7)
        axes.plot(value, places, ls="", **marks_of(one.style))
    # One collection, since a patch for each band takes seconds at fifty groups.
    shaded = []
    for top, bottom in zip(tops[::2], (tops + heights)[::2], strict=True):
        shaded.append([(0, top), (1, top), (1, bottom), (0, bottom)])
    whole_width = axes.get_yaxis_transform()
    shading = PolyCollection(shaded, transform=whole_width, color="#f1f4f6", zorder=0)
    axes.add_collection(shading, autolim=False)


def _finish_panel(axes: Axes, heights: np.ndarray, quantity: Quantity) -> None:
    axes.set(xscale=quantity.axis_scale, xlabel=quantity.label, ylim=(heights.sum(), 0), yticks=[])
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    if quantity.reference is not None:
        axes.axvline(quantity.reference, **REFERENCE_LINE)
    if quantity.chance is not None:
        top = (quantity.chance, 1)
        whole_height = axes.get_xaxis_transform()
        axes.annotate("chance", top, (0, 3), whole_height, "offset points", color=GREY, ha="center")
    ticks(axes.xaxis, quantity, sparse=True)


def _name_rows(
    axes: Axes, heights: np.ndarray, names: Sequence[str], headings: Collection[int]
) -> None:
    axes.set_yticks(np.cumsum(heights) - heights / 2, [wrapped(name) for name in names])
    for number, label in enumerate(axes.get_yticklabels()):
        label.set_fontweight("bold" if number in headings else "normal")


def _write_title(figure: Figure, title: str) -> None:
    if title:
        width = round(_TITLE_CHARACTERS * figure.get_figwidth() / COLUMN_INCHES)
        figure.suptitle(wrapped(title, width), x=0.01, ha="left")


def _legend_styles(panels: Panels) -> dict[str, dict[str, Any]]:
    styles = {one.label: one.style for series in panels.values() for one in series}
    return {label: {"linestyle": "", **marks_of(style)} for label, style in styles.items()}


def scatter_plot(panels: Panels, across: Quantity, up: Quantity) -> Figure:
    """Draw panels of points, two in a row. A line joins the points of one series."""
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    legend = Legend(_legend_styles(panels), COLUMN_INCHES)
    panel_inches = 2.0 if columns == 1 else 1.4
    with canvas(0.4 + panel_inches * rows + legend.inches) as figure:
        for index, (title, series) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, index, xscale=across.axis_scale)
            axes.set_title(wrapped(title, 40 // columns), fontsize=7)
            for one in series:
                value, low, high = np.array(one.estimates).T
                axes.vlines(one.x, low, high, color=colour_of(one.style), linewidth=0.7, alpha=0.4)
                axes.plot(one.x, value, linewidth=0.7, **marks_of(one.style))
            axes.margins(0.08)
            axes.axhline(0, **REFERENCE_LINE)
            ticks(axes.xaxis, across, sparse=columns > 1)
        figure.supylabel(up.label, ha="left", multialignment="center")
        figure.supxlabel(across.label)
        legend.draw(figure)
        return figure
