"""The kinds of plot: labelled lines with bands, dots with intervals, categories, and one figure against another."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.plot_style import (
    COLOURS,
    MARKERS,
    SLOT_PERPLEXITY,
    Quantity,
    canvas,
    legible,
    number,
    png,
    short,
    ticks,
)

_LABEL_INCHES = 0.165
_GREY = "#5b6670"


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
    """Panels side by side, on one y axis."""
    most = max(map(len, panels.values()))
    with canvas(max(4.4 if most > 3 else 3.6, 1.5 + 1.3 * _LABEL_INCHES * most)) as figure:
        grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, lines) in zip(grid, panels.items(), strict=True):
            axes.set(
                title=legible(title),
                xlabel=x_label,
                yscale=quantity.axis_scale,
                xscale="log" if log_x else "linear",
            )
            points = sorted({x for line in lines for x in line.x})
            if len(points) == 1:
                axes.set_xlim(
                    (points[0] / 2, points[0] * 2) if log_x else (points[0] - 1, points[0] + 1)
                )
            for line in lines:
                _draw(axes, line)
            axes.xaxis.set_minor_locator(NullLocator())
            if x_names or len(points) <= 8:
                axes.set_xticks(points, list(map(legible, x_names)) or [number(x) for x in points])
            else:
                axes.xaxis.set_major_formatter(FuncFormatter(number))
        grid[0].set_ylabel(quantity.label)
        ticks(grid[0].yaxis, quantity)
        for axes, lines in zip(grid, panels.values(), strict=True):
            _label_ends(axes, lines, _LABEL_INCHES / (figure.get_figheight() - 0.9))
        return png(figure)


def _draw(axes: Axes, line: Line) -> None:
    value, low, high = np.array(line.y).T
    colour = COLOURS[line.style % len(COLOURS)]
    axes.plot(
        line.x,
        value,
        color=colour,
        marker=MARKERS[line.style % len(MARKERS)] if len(value) < 15 else None,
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
    along = axes.yaxis.get_transform().transform
    bottom, top = along(np.array(axes.get_ylim()))
    wanted = (along(np.array([line.y[-1].value for line in ordered])) - bottom) / (top - bottom)
    steps = gap * np.arange(len(ordered))
    pushed_up = np.maximum.accumulate(wanted - steps)
    pushed_down = np.minimum.accumulate((wanted - steps)[::-1])[::-1]
    heights = np.clip((pushed_up + pushed_down) / 2, 0, 1 - steps[-1]) + steps
    for line, height in zip(ordered, heights, strict=True):
        colour = COLOURS[line.style % len(COLOURS)]
        stops_early = line.x[-1] < last_x  # a leader to the edge would read as more of the curve
        axes.annotate(
            short(line.label),
            (line.x[-1], line.y[-1].value),
            (14 if stops_early else 1.04, height),
            textcoords=("offset points" if stops_early else "axes fraction", "axes fraction"),
            color=colour,
            fontsize=9.5,
            va="center",
            arrowprops={
                "arrowstyle": "-",
                "color": colour,
                "linewidth": 0.6,
                "linestyle": ":",
                "relpos": (0, 0.5),
            },
        )


def dot_plot(
    groups: Mapping[str, Sequence[tuple[str, Estimate, str]]], quantity: Quantity, title: str = ""
) -> bytes:
    """A row for each (label, estimate, printed value), under its group's heading."""
    with canvas(1.0 + 0.25 * sum(len(rows) + 1 for rows in groups.values())) as figure:
        axes = figure.subplots()
        labels: list[str] = []
        for index, (heading, rows) in enumerate(groups.items()):
            labels.append(heading)
            for label, (value, low, high), printed in rows:
                colour = COLOURS[index % len(COLOURS)]
                axes.hlines(len(labels), low, high, color=colour, linewidth=1.6)
                axes.plot(
                    value, len(labels), MARKERS[index % len(MARKERS)], color=colour, markersize=5
                )
                axes.annotate(
                    printed,
                    (np.fmax(value, high), len(labels)),
                    (7, 0),
                    textcoords="offset points",
                    va="center",
                    fontsize=9,
                )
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


def category_plot(
    categories: Sequence[str],
    series: Mapping[str, Sequence[Estimate]],
    quantity: Quantity,
    chance: float | None,
    published: Mapping[str, float],
) -> bytes:
    """A band for each category, with a dot for each series. Published figures are marked above the first."""
    band_inches = max(0.25, 0.05 * len(series))
    with canvas(1.7 + band_inches * len(categories)) as figure:
        axes, bands = figure.subplots(), np.arange(len(categories))
        for style, (label, estimates) in enumerate(series.items()):
            heights = bands + 0.8 * ((style + 0.5) / len(series) - 0.5)
            value, low, high = np.array(estimates).T
            colour = COLOURS[style % len(COLOURS)]
            axes.hlines(heights, low, high, color=colour, linewidth=0.9, alpha=0.45)
            axes.plot(
                value,
                heights,
                MARKERS[style % len(MARKERS)],
                color=colour,
                markersize=4,
                label=short(label),
            )
        for band in bands[::2]:
            axes.axhspan(band - 0.5, band + 0.5, color="#f1f4f6", zorder=0)
        if chance is not None:
            axes.axvline(chance, color=_GREY, linestyle="--", linewidth=1, label="chance")
        for index, (model, value) in enumerate(published.items()):
            axes.plot(
                value, -0.5, "v", color=_GREY, clip_on=False, label=None if index else "published"
            )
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
        axes.set(
            xlabel=quantity.label, xscale=quantity.axis_scale, ylim=(len(categories) - 0.5, -0.5)
        )
        axes.set_yticks(bands, list(map(short, categories)))
        axes.get_yticklabels()[0].set_fontweight("bold")
        axes.tick_params(axis="y", length=0)
        axes.grid(False, axis="y")
        ticks(axes.xaxis, quantity)
        figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)
        return png(figure)


def scatter_plot(panels: Mapping[str, Sequence[Point]], across: Quantity, up: Quantity) -> bytes:
    """Up to four panels a row, with one legend."""
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    with canvas(0.9 + 2.6 * rows) as figure:
        legend = {}
        for index, (title, points) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(
                rows, columns, index, title=short(title), xscale=across.axis_scale
            )
            for label, x, (value, low, high), style in points:
                colour = COLOURS[style % len(COLOURS)]
                axes.vlines(x, low, high, color=colour, linewidth=1, alpha=0.5)
                (legend[short(label)],) = axes.plot(
                    x, value, MARKERS[style % len(MARKERS)], color=colour, markersize=6
                )
            across_values = [point.x for point in points] or [1]
            axes.set_xlim(min(across_values) / 1.3, max(across_values) * 1.3)
            axes.axhline(0, color=_GREY, linewidth=0.8)
            axes.tick_params(labelsize=8.5)
            ticks(axes.xaxis, across, sparse=columns > 2)
        figure.supylabel(up.label.partition(" (")[0], fontsize=10)
        figure.supxlabel(across.label, fontsize=10)
        figure.legend(
            legend.values(), legend, loc="outside upper center", ncols=5, frameon=False, fontsize=9
        )
        return png(figure)
