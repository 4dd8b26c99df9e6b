"""Estimates as dots with intervals: in rows, by category, or against another quantity."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, FigureBase

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.lettering import line_count, wrapped
from lmcompare.report.plot_style import (
    COLUMN_INCHES,
    GREY,
    LINE_INCHES,
    PAGE_INCHES,
    REFERENCE_LINE,
    Quantity,
    canvas,
    colour_of,
    marks_of,
    ticks,
)

_TITLE_CHARACTERS = 48
_LEGEND_CHARACTERS = 56  # across all of its columns
_ENTRY_CHARACTERS = 22
_ROW_GAP = 0.35  # in lines of text


class Dot(NamedTuple):
    label: str
    estimate: Estimate
    printed: str
    style: int
    hollow: bool = False


class Series(NamedTuple):
    label: str
    estimates: Sequence[Estimate]  # by category
    style: int


class Point(NamedTuple):
    label: str
    x: float
    y: Estimate
    style: int


def dot_plot(groups: Mapping[str, Sequence[Dot]], quantity: Quantity, title: str = "") -> Figure:
    """Draw a row for each dot, under its group's heading, with its value at the right."""
    rows: list[Dot | str] = []
    for heading, dots in groups.items():
        rows += [heading, *dots] if heading else dots
    labels = [row if isinstance(row, str) else row.label for row in rows]
    heights = np.array([line_count(label) + _ROW_GAP for label in labels])
    middles = np.cumsum(heights) - heights / 2
    with canvas(0.6 + _title_inches(title) + LINE_INCHES * heights.sum()) as figure:
        axes = figure.subplots()
        axes.set(xscale=quantity.axis_scale, xlabel=quantity.label, ylim=(heights.sum(), 0))
        axes.set_yticks(middles, [wrapped(label) for label in labels])
        for row, middle, tick in zip(rows, middles, axes.get_yticklabels(), strict=True):
            if isinstance(row, str):
                tick.set_fontweight("bold")
            else:
                _draw_dot(axes, middle, row)
        _draw_reference(axes, quantity)
        axes.margins(x=0.08)
        _finish_rows(figure, axes, quantity, title)
        return figure


def _draw_dot(axes: Axes, height: float, dot: Dot) -> None:
    value, low, high = dot.estimate
    axes.hlines(height, low, high, color=colour_of(dot.style), linewidth=1.1)
    axes.plot(value, height, **marks_of(dot.style, dot.hollow))
    whole_width = axes.get_yaxis_transform()
    axes.annotate(dot.printed, (1, height), (4, 0), whole_width, "offset points", va="center")


def _draw_reference(axes: Axes, quantity: Quantity) -> None:
    if quantity.reference is not None:
        axes.axvline(quantity.reference, **REFERENCE_LINE)
    if quantity.chance is not None:
        whole_height = axes.get_xaxis_transform()
        axes.text(
            quantity.chance,
            1,
            "chance",
            transform=whole_height,
            color=GREY,
            ha="center",
            va="bottom",
        )


def _title_inches(title: str) -> float:
    return 0.1 + LINE_INCHES * line_count(title, _TITLE_CHARACTERS)


def _finish_rows(figure: Figure, axes: Axes, quantity: Quantity, title: str) -> None:
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    ticks(axes.xaxis, quantity, sparse=True)
    if title:
        figure.suptitle(wrapped(title, _TITLE_CHARACTERS), x=0.01, ha="left")


def category_plot(
    categories: Sequence[str], series: Sequence[Series], quantity: Quantity, title: str
) -> Figure:
    """Draw a band for each category, with a dot for each series."""
    heights = _band_heights(categories, len(series))
    margins = 0.6 + _title_inches(title) + _legend_inches([one.label for one in series])
    with canvas(margins + LINE_INCHES * heights.sum()) as figure:
        axes = figure.subplots()
        dots = _draw_bands(axes, heights, series, quantity)
        axes.set_xlabel(quantity.label)
        axes.set_yticks(np.cumsum(heights) - heights / 2, [wrapped(name) for name in categories])
        _finish_rows(figure, axes, quantity, title)
        _draw_legend(figure, dots, "outside lower center")
        return figure


def forest_plot(
    rows: Sequence[str],
    headings: Collection[int],
    panels: Mapping[str, Sequence[Series]],
    quantity: Quantity,
) -> Figure:
    """Draw panels side by side on one scale. They share their rows, of which some are headings."""
    labels = [one.label for one in next(iter(panels.values()))]
    heights = _band_heights(rows, len(labels))
    width = COLUMN_INCHES if len(panels) == 1 else PAGE_INCHES
    title_width = 70 // max(2, len(panels))
    title_lines = max(line_count(title, title_width) for title in panels)
    margins = 0.6 + _legend_inches(labels)
    with canvas(margins + LINE_INCHES * (heights.sum() + title_lines), width) as figure:
        grid = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
        for axes, (title, series) in zip(grid, panels.items(), strict=True):
            dots = _draw_bands(axes, heights, series, quantity)
            axes.set(title=wrapped(title, title_width), xlabel=quantity.label, yticks=[])
            _finish_rows(figure, axes, quantity, title="")
        grid[0].set_yticks(np.cumsum(heights) - heights / 2, [wrapped(name) for name in rows])
        for number, label in enumerate(grid[0].get_yticklabels()):
            label.set_fontweight("bold" if number in headings else "normal")
        _draw_legend(figure, dots, "outside lower center")
        return figure


def _band_heights(names: Sequence[str], series: int) -> np.ndarray:
    """Return each band's height in lines of text."""
    return np.array([max(line_count(name), 0.42 * series) + _ROW_GAP for name in names])


def _draw_bands(
    axes: Axes, heights: np.ndarray, series: Sequence[Series], quantity: Quantity
) -> dict[str, Artist]:
    """Draw each series' dot and interval in each band, and return the dots for the legend."""
    tops = np.cumsum(heights) - heights
    dots: dict[str, Artist] = {}
    for number, (label, estimates, style) in enumerate(series):
        places = tops + heights * (0.1 + 0.8 * (number + 0.5) / len(series))
        value, low, high = np.array(estimates).T
        axes.hlines(places, low, high, color=colour_of(style), linewidth=0.7, alpha=0.7)
        (dots[label],) = axes.plot(value, places, ls="", **marks_of(style))
    whole_width = axes.get_yaxis_transform()
    shaded = []
    for top, bottom in zip(tops[::2], (tops + heights)[::2], strict=True):
        shaded.append([(0, top), (1, top), (1, bottom), (0, bottom)])
    shading = PolyCollection(shaded, transform=whole_width, color="#f1f4f6", zorder=0)
    axes.add_collection(shading, autolim=False)
    axes.set(xscale=quantity.axis_scale, ylim=(heights.sum(), 0))
    _draw_reference(axes, quantity)
    return dots


def _legend_columns(labels: Sequence[str]) -> int:
    widest = min(_ENTRY_CHARACTERS, max(map(len, labels))) + 6  # with its marker
    return _LEGEND_CHARACTERS // widest


def _legend_inches(labels: Sequence[str]) -> float:
    rows = math.ceil(len(labels) / _legend_columns(labels))
    further_lines = sum(line_count(label, _ENTRY_CHARACTERS) - 1 for label in labels)
    return 0.1 + LINE_INCHES * (1.25 * rows + min(further_lines, 3 * rows))


def _draw_legend(figure: FigureBase, dots: Mapping[str, Artist], place: Any) -> None:
    blanks = [" "] * len(dots)
    legend = figure.legend(dots.values(), blanks, loc=place, ncols=_legend_columns(list(dots)))
    # Given to `legend` itself, a label that starts with an underscore may be left out.
    for text, label in zip(legend.get_texts(), dots, strict=True):
        text.set_text(wrapped(label, _ENTRY_CHARACTERS))


def scatter_plot(
    panels: Mapping[str, Sequence[Point]], across: Quantity, up: Quantity, joined: bool = False
) -> Figure:
    """Draw panels of points, two in a row. Those of one style may be `joined` by a line."""
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    labels = list(dict.fromkeys(point.label for points in panels.values() for point in points))
    panel_inches = 1.9 if columns == 1 else 1.4
    heights = [0.4 + panel_inches * rows, _legend_inches(labels)]
    with canvas(sum(heights)) as figure:
        # A legend at the foot of the whole figure would lie over the shared label of the axis.
        halves = figure.add_gridspec(2, height_ratios=heights)
        body = figure.add_subfigure(halves[0])
        foot = figure.add_subfigure(halves[1])
        dots: dict[str, Artist] = {}
        for index, (title, points) in enumerate(panels.items(), 1):
            axes = body.add_subplot(rows, columns, index, xscale=across.axis_scale)
            axes.set_title(wrapped(title, 40 // columns), fontsize=7)
            for point in points:
                dots[point.label] = _draw_point(axes, point)
            if joined:
                _join(axes, points)
            if across.scale == "ratio":
                places = [point.x for point in points] or [1]
                axes.set_xlim(min(places) / 1.3, max(places) * 1.3)
            axes.axhline(0, **REFERENCE_LINE)
            ticks(axes.xaxis, across, sparse=columns > 1)
        body.supylabel(up.label, ha="left", multialignment="center")
        body.supxlabel(across.label)
        _draw_legend(foot, dots, "upper center")
        return figure


def _join(axes: Axes, points: Sequence[Point]) -> None:
    for style in {point.style for point in points}:
        x, y = np.array([(point.x, point.y.value) for point in points if point.style == style]).T
        axes.plot(x, y, color=colour_of(style), linewidth=0.7)


def _draw_point(axes: Axes, point: Point) -> Artist:
    """Draw a point with its interval, and return its dot for the legend."""
    value, low, high = point.y
    axes.vlines(point.x, low, high, color=colour_of(point.style), linewidth=0.7, alpha=0.5)
    (dot,) = axes.plot(point.x, value, ls="", **marks_of(point.style))
    return dot
