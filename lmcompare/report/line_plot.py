"""A line plot has panels one above another, and names each line at its end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.lettering import legible, line_count, wrapped
from lmcompare.report.plot_style import (
    LINE_INCHES,
    REFERENCE_LINE,
    SLOT_PERPLEXITY,
    Quantity,
    canvas,
    colour_of,
    marks_of,
    number,
    rough_count,
    ticks,
)

_LEAST_PANEL_INCHES = 1.7
_MOST_MARKED_POINTS = 14
_MOST_NAMED_TICKS = 8
_LABEL_CHARACTERS = 18
_TITLE_CHARACTERS = 42


class Line(NamedTuple):
    label: str
    #: Empty for a level line, whose one estimate holds all the way across.
    x: Sequence[float]
    y: Sequence[Estimate]
    style: int  # lines that share it share a colour and a marker
    dashed: bool = False


class Across(NamedTuple):
    """The horizontal axis."""

    label: str
    log: bool = True
    #: A name for each place, in order, where the places are no numbers to the reader.
    names: Sequence[str] = ()
    #: For an axis of tokens, how many sentences hold so many. They are shown along the top.
    sentences: Mapping[float, int] | None = None


def line_plot(
    panels: Mapping[str, Sequence[Line]],
    across: Across,
    quantity: Quantity = SLOT_PERPLEXITY,
    title: str = "",
) -> Figure:
    """Draw panels of labelled lines, on the same axes."""
    heights = [_panel_inches(lines) for lines in panels.values()]
    margins = 0.4 + 0.22 * len(panels) + 0.3 * bool(across.sentences) + 0.2 * bool(title)
    places = sorted({place for lines in panels.values() for line in lines for place in line.x})
    with canvas(sum(heights) + margins) as figure:
        grid = figure.subplots(
            len(panels), sharex=True, sharey=True, squeeze=False, height_ratios=heights
        )[:, 0]
        for axes, (heading, lines) in zip(grid, panels.items(), strict=True):
            axes.set(yscale=quantity.axis_scale, xscale="log" if across.log else "linear")
            axes.set_title(wrapped(heading, _TITLE_CHARACTERS))
            axes.set_ylabel(quantity.label)
            for line in lines:
                _draw_line(axes, line, band_opacity=min(0.13, 0.4 / len(lines)))
            if quantity.reference is not None:
                axes.axhline(quantity.reference, **REFERENCE_LINE)
        _mark_places(grid[-1], places, across)
        if across.sentences:
            _mark_sentences(grid[0], across.sentences)
        ticks(grid[0].yaxis, quantity)
        for axes, lines, inches in zip(grid, panels.values(), heights, strict=True):
            _label_ends(axes, lines, places[-1], LINE_INCHES / inches)
            if quantity.chance is not None:
                _name_chance(axes, quantity.chance)
        if title:
            figure.suptitle(wrapped(title, _TITLE_CHARACTERS), x=0.01, ha="left")
        return figure


def _panel_inches(lines: Sequence[Line]) -> float:
    text_lines = sum(line_count(line.label, _LABEL_CHARACTERS) for line in lines)
    return max(_LEAST_PANEL_INCHES, 1.25 * LINE_INCHES * text_lines)


def _draw_line(axes: Axes, line: Line, band_opacity: float) -> None:
    value, low, high = np.array(line.y).T
    colour = colour_of(line.style)
    marks = marks_of(line.style, hollow=line.dashed)
    if not len(line.x):
        ends = [value[0], value[0]]
        whole_width = axes.get_yaxis_transform()
        axes.plot(
            [0, 1], ends, transform=whole_width, ls="-.", markevery=[1], clip_on=False, **marks
        )
        bounds = np.fmin(low[0], value[0]), np.fmax(high[0], value[0])
        axes.axhspan(*bounds, color=colour, alpha=band_opacity, linewidth=0)
        return
    if len(value) > _MOST_MARKED_POINTS:
        marks["markevery"] = len(value) // 5
    axes.plot(line.x, value, linestyle="--" if line.dashed else "-", **marks)
    if len(value) > 1:
        axes.fill_between(line.x, low, high, color=colour, alpha=band_opacity, linewidth=0)
    else:
        axes.vlines(line.x, low, high, color=colour, alpha=0.6)


def _mark_places(axes: Axes, places: Sequence[float], across: Across) -> None:
    axes.set_xlabel(legible(across.label))
    axes.xaxis.set_minor_locator(NullLocator())
    written = rough_count if across.sentences or places[-1] >= 1e4 else number
    if across.names:
        axes.set_xticks(places, [wrapped(name, 9) for name in across.names])
    elif len(places) <= _MOST_NAMED_TICKS:
        axes.set_xticks(places, [written(place) for place in places])
    else:
        axes.xaxis.set_major_formatter(FuncFormatter(written))


def _mark_sentences(axes: Axes, sentences: Mapping[float, int]) -> None:
    step = -(-len(sentences) // _MOST_NAMED_TICKS)  # rounded up
    places = sorted(sentences)[::-step]
    top = axes.secondary_xaxis("top")
    top.set_xticks(places, [rough_count(sentences[place]) for place in places])
    top.xaxis.set_minor_locator(NullLocator())
    top.set_xlabel("Training sentences")


def _name_chance(axes: Axes, chance: float) -> None:
    whole_width = axes.get_yaxis_transform()
    colour = REFERENCE_LINE["color"]
    axes.annotate(
        "chance", (0.15, chance), (0, -2), whole_width, "offset points", va="top", color=colour
    )


def _label_ends(axes: Axes, lines: Sequence[Line], last_x: float, gap: float) -> None:
    """Name each line beside the panel. A line of text takes `gap` of the panel's height."""
    ordered = sorted(lines, key=lambda line: line.y[-1].value)
    ends = np.array([line.y[-1].value for line in ordered])
    along_the_axis = axes.yaxis.get_transform().transform
    bottom, top = along_the_axis(np.array(axes.get_ylim()))
    wanted = (along_the_axis(ends) - bottom) / (top - bottom)
    sizes = gap * np.array([line_count(line.label, _LABEL_CHARACTERS) for line in ordered])
    for line, height in zip(ordered, _spread_out(wanted, sizes), strict=True):
        marks = marks_of(line.style, hollow=line.dashed)
        # The marker ties a name to its line, even in greyscale or where the line stops early.
        axes.plot(1.1, height, transform=axes.transAxes, clip_on=False, **marks)
        label = wrapped(line.label, _LABEL_CHARACTERS)
        axes.annotate(label, (1.1, height), (4, 0), "axes fraction", "offset points", va="center")
        if not len(line.x) or line.x[-1] == last_x:
            end = (along_the_axis(np.array([line.y[-1].value]))[0] - bottom) / (top - bottom)
            leader = {"color": marks["color"], "linewidth": 0.4, "clip_on": False}
            axes.plot([1, 1.1], [end, height], transform=axes.transAxes, **leader)


def _spread_out(heights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Move the ascending middles of labels until none overlaps, and all are between 0 and 1."""
    steps = np.cumsum(sizes) - sizes / 2
    pushed_up = np.maximum.accumulate(heights - steps)
    pushed_down = np.minimum.accumulate((heights - steps)[::-1])[::-1]
    return np.clip((pushed_up + pushed_down) / 2, 0, 1 - sizes.sum()) + steps
