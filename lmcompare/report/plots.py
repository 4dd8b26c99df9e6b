"""There are four kinds of plot: lines, dots, categories, and one figure against another."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.plot_style import (
    SLOT_PERPLEXITY,
    Quantity,
    canvas,
    colour_of,
    legible,
    marker_of,
    number,
    png,
    short,
    ticks,
)

_LABEL_INCHES = 0.165
_GREY = "#5b6670"
_LEGEND_STYLE: dict[str, Any] = {"ncols": 5, "frameon": False, "fontsize": 9}


class Point(NamedTuple):
    label: str
    x: float
    y: Estimate
    style: int


class Line(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[Estimate]
    style: int  # lines that share it share a colour and a marker
    dashed: bool = False


def line_plot(
    panels: Mapping[str, Sequence[Line]],
    x_label: str,
    quantity: Quantity = SLOT_PERPLEXITY,
    log_x: bool = True,
    x_names: Sequence[str] = (),
) -> bytes:
    """Draw panels of labelled lines side by side, on one y axis."""
    most_lines = max(len(lines) for lines in panels.values())
    least_inches = 4.4 if most_lines > 3 else 3.6
    inches_for_labels = 1.5 + 1.3 * _LABEL_INCHES * most_lines
    with canvas(max(least_inches, inches_for_labels)) as figure:
        grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, lines) in zip(grid, panels.items(), strict=True):
            axes.set(
                title=legible(title),
                xlabel=x_label,
                yscale=quantity.axis_scale,
                xscale="log" if log_x else "linear",
            )
            _draw_lines(axes, lines, log_x, x_names)
        grid[0].set_ylabel(quantity.label)
        ticks(grid[0].yaxis, quantity)
        panel_inches = figure.get_figheight() - 0.9
        for axes, lines in zip(grid, panels.values(), strict=True):
            _label_ends(axes, lines, _LABEL_INCHES / panel_inches)
        return png(figure)


def _draw_lines(axes: Axes, lines: Sequence[Line], log_x: bool, x_names: Sequence[str]) -> None:
    """Draw one panel's lines and the ticks of its x axis."""
    distinct_places: set[float] = set()
    for line in lines:
        distinct_places.update(line.x)
    places = sorted(distinct_places)
    if len(places) == 1:
        only = places[0]
        axes.set_xlim((only / 2, only * 2) if log_x else (only - 1, only + 1))
    for line in lines:
        _draw_line(axes, line)
    axes.xaxis.set_minor_locator(NullLocator())
    if x_names:
        axes.set_xticks(places, [legible(name) for name in x_names])
    elif len(places) <= 8:
        axes.set_xticks(places, [number(place) for place in places])
    else:
        axes.xaxis.set_major_formatter(FuncFormatter(number))


def _draw_line(axes: Axes, line: Line) -> None:
    value, low, high = np.array(line.y).T
    colour = colour_of(line.style)
    axes.plot(
        line.x,
        value,
        color=colour,
        marker=marker_of(line.style) if len(value) < 15 else None,
        markersize=4.5,
        markerfacecolor="white" if line.dashed else colour,
        linestyle="--" if line.dashed else "-",
        linewidth=1.4,
    )
    if len(value) > 1:
        axes.fill_between(line.x, low, high, color=colour, alpha=0.13, linewidth=0)
    else:
        axes.vlines(line.x, low, high, color=colour, alpha=0.6)


def _label_ends(axes: Axes, lines: Sequence[Line], gap: float) -> None:
    """Name each line at its end, at least `gap` of the panel's height from its neighbours."""
    last_x = max(line.x[-1] for line in lines)
    ordered = sorted(lines, key=lambda line: line.y[-1].value)
    ends = np.array([line.y[-1].value for line in ordered])
    along_the_axis = axes.yaxis.get_transform().transform
    bottom, top = along_the_axis(np.array(axes.get_ylim()))
    wanted = (along_the_axis(ends) - bottom) / (top - bottom)
    for line, height in zip(ordered, _spread_out(wanted, gap), strict=True):
        colour = colour_of(line.style)
        stops_early = line.x[-1] < last_x  # a leader to the edge would read as more of the curve
        leader = {
            "arrowstyle": "-",
            "color": colour,
            "linewidth": 0.6,
            "linestyle": ":",
            "relpos": (0, 0.5),
        }
        axes.annotate(
            short(line.label),
            (line.x[-1], line.y[-1].value),
            (14 if stops_early else 1.04, height),
            textcoords=("offset points" if stops_early else "axes fraction", "axes fraction"),
            color=colour,
            fontsize=9.5,
            va="center",
            arrowprops=leader,
        )


def _spread_out(heights: np.ndarray, gap: float) -> np.ndarray:
    """Move ascending heights until they are at least `gap` apart, and between 0 and 1."""
    steps = gap * np.arange(len(heights))
    pushed_up = np.maximum.accumulate(heights - steps)
    pushed_down = np.minimum.accumulate((heights - steps)[::-1])[::-1]
    return np.clip((pushed_up + pushed_down) / 2, 0, 1 - steps[-1]) + steps


def dot_plot(
    groups: Mapping[str, Sequence[tuple[str, Estimate, str]]], quantity: Quantity, title: str = ""
) -> bytes:
    """Draw a row for each label, estimate and printed value, under its group's heading."""
    row_count = sum(len(rows) + 1 for rows in groups.values())
    with canvas(1.0 + 0.25 * row_count) as figure:
        axes = figure.subplots()
        labels: list[str] = []
        for style, (heading, rows) in enumerate(groups.items()):
            labels.append(heading)
            for label, estimate, printed in rows:
                _draw_dot(axes, len(labels), estimate, printed, style)
                labels.append(short(label))
        axes.set(
            xscale=quantity.axis_scale,
            xlabel=quantity.label,
            title=legible(title),
            ylim=(len(labels) - 0.3, -0.7),
        )
        axes.margins(x=0.09)
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(axis="y", length=0)
        for tick in axes.get_yticklabels():
            tick.set_fontweight("bold" if tick.get_text() in groups else "normal")
        ticks(axes.xaxis, quantity)
        return png(figure)


def _draw_dot(axes: Axes, row: int, estimate: Estimate, printed: str, style: int) -> None:
    value, low, high = estimate
    colour = colour_of(style)
    axes.hlines(row, low, high, color=colour, linewidth=1.6)
    axes.plot(value, row, marker_of(style), color=colour, markersize=5)
    right_end = (np.fmax(value, high), row)
    axes.annotate(printed, right_end, (7, 0), textcoords="offset points", va="center", fontsize=9)


def category_plot(
    categories: Sequence[str],
    series: Mapping[str, Sequence[Estimate]],
    quantity: Quantity,
    chance: float | None,
    published: Mapping[str, float],
) -> bytes:
    """Draw a band for each category, with a dot for each series, below any published figures."""
    band_inches = max(0.25, 0.05 * len(series))
    with canvas(1.7 + band_inches * len(categories)) as figure:
        axes = figure.subplots()
        bands = np.arange(len(categories))
        for style, (label, estimates) in enumerate(series.items()):
            heights = bands + 0.8 * ((style + 0.5) / len(series) - 0.5)
            value, low, high = np.array(estimates).T
            colour = colour_of(style)
            marker = marker_of(style)
            axes.hlines(heights, low, high, color=colour, linewidth=0.9, alpha=0.45)
            axes.plot(value, heights, marker, color=colour, markersize=4, label=short(label))
        for band in bands[::2]:
            axes.axhspan(band - 0.5, band + 0.5, color="#f1f4f6", zorder=0)
        if chance is not None:
            axes.axvline(chance, color=_GREY, linestyle="--", linewidth=1, label="chance")
        _mark_published(axes, published)

        first_on_top = (len(categories) - 0.5, -0.5)
        axes.set(xlabel=quantity.label, xscale=quantity.axis_scale, ylim=first_on_top)
        axes.set_yticks(bands, [short(category) for category in categories])
        axes.get_yticklabels()[0].set_fontweight("bold")
        axes.tick_params(axis="y", length=0)
        axes.grid(False, axis="y")
        ticks(axes.xaxis, quantity)
        figure.legend(loc="outside lower center", **_LEGEND_STYLE)
        return png(figure)


def _mark_published(axes: Axes, published: Mapping[str, float]) -> None:
    """Mark and name each published figure on the top edge of a plot of categories."""
    for index, (model, value) in enumerate(published.items()):
        in_legend = "published" if index == 0 else None
        axes.plot(value, -0.5, "v", color=_GREY, clip_on=False, label=in_legend)
        lift = 7 + 11 * (index % 2)  # so that neighbours' names do not collide
        axes.annotate(
            model,
            (value, -0.5),
            (0, lift),
            textcoords="offset points",
            ha="center",
            color=_GREY,
            size=8.5,
        )


def scatter_plot(
    panels: Mapping[str, Sequence[Point]], across: Quantity, up: Quantity, joined: bool = False
) -> bytes:
    """Draw panels of points, up to four in a row. Those of one style may be `joined` by a line."""
    columns = min(len(panels), 4)
    rows = math.ceil(len(panels) / columns)
    with canvas(0.9 + 2.6 * rows) as figure:
        dots = {}
        for index, (title, points) in enumerate(panels.items(), 1):
            heading = short(title)
            axes = figure.add_subplot(rows, columns, index, title=heading, xscale=across.axis_scale)
            for point in points:
                dots[short(point.label)] = _draw_point(axes, point)
            if joined:
                _join(axes, points)
            if across.scale == "ratio":
                places = [point.x for point in points] or [1]
                axes.set_xlim(min(places) / 1.3, max(places) * 1.3)
            axes.axhline(0, color=_GREY, linewidth=0.8)
            axes.tick_params(labelsize=8.5)
            ticks(axes.xaxis, across, sparse=columns > 2)
        without_direction = up.label.partition(" (")[0]
        figure.supylabel(without_direction, fontsize=10)
        figure.supxlabel(across.label, fontsize=10)
        figure.legend(dots.values(), dots, loc="outside upper center", **_LEGEND_STYLE)
        return png(figure)


def _join(axes: Axes, points: Sequence[Point]) -> None:
    for style in {point.style for point in points}:
        x, y = np.array([(point.x, point.y.value) for point in points if point.style == style]).T
        axes.plot(x, y, color=colour_of(style), linewidth=1)


def _draw_point(axes: Axes, point: Point) -> Line2D:
    """Draw a point with its interval, and return its dot for the legend."""
    value, low, high = point.y
    colour = colour_of(point.style)
    axes.vlines(point.x, low, high, color=colour, linewidth=1, alpha=0.5)
    (dot,) = axes.plot(point.x, value, marker_of(point.style), color=colour, markersize=6)
    return dot
