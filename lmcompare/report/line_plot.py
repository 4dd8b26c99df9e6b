"""Line plots, with panels one above another, and each line named at its end."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.lettering import LINE_INCHES, legible, line_count, wrapped
from lmcompare.report.plot_style import (
    COLUMN_INCHES,
    GREY,
    REFERENCE_LINE,
    SLOT_PERPLEXITY,
    Quantity,
    canvas,
    marks_of,
    number,
    ticks,
)

_MOST_MARKED_POINTS = 14
_MOST_NAMED_TICKS = 8
_TITLE_CHARACTERS = 42


class Line(NamedTuple):
    label: str
    #: Empty for a level line, whose one estimate holds all the way across.
    x: Sequence[float]
    y: Sequence[Estimate]
    style: int  # lines that share it share a colour and a marker
    linestyle: str = "-"  # a dashed line has hollow markers


class XAxis(NamedTuple):
    label: str
    log: bool = True
    #: A name for each place, in order, where the places are no numbers to the reader.
    names: Sequence[str] = ()
    #: For an axis of tokens, how many sentences hold so many. They are shown along the top.
    sentences: Mapping[float, int] | None = None


def line_plot(
    panels: Mapping[str, Sequence[Line]],
    across: XAxis,
    quantity: Quantity = SLOT_PERPLEXITY,
    title: str = "",
    width: float = COLUMN_INCHES,
) -> Figure:
    """Draw panels that share their axes, each under its heading."""
    label_width = round(8 + 3 * width)  # in characters
    heights = []
    for lines in panels.values():
        text_lines = sum(line_count(line.label, label_width) for line in lines)
        heights.append(max(1.7, 0.45 * width / len(panels), 1.25 * LINE_INCHES * text_lines))
    margins = 0.4 + 0.22 * len(panels) + 0.3 * bool(across.sentences) + 0.2 * bool(title)
    places = sorted({place for lines in panels.values() for line in lines for place in line.x})
    with canvas(sum(heights) + margins, width) as figure:
        grid = figure.subplots(
            len(panels), sharex=True, sharey=True, squeeze=False, height_ratios=heights
        )[:, 0]
        for axes, (heading, lines) in zip(grid, panels.items(), strict=True):
            axes.set(yscale=quantity.axis_scale, xscale="log" if across.log else "linear")
            axes.set(title=wrapped(heading, _TITLE_CHARACTERS), ylabel=quantity.label)
            for line in lines:
                _draw_line(axes, line, band_opacity=min(0.13, 0.55 / len(lines)))
            _draw_reference(axes, quantity)
        _mark_places(grid[-1], places, across)
        if across.sentences:
            _mark_sentences(grid[0], across.sentences)
        ticks(grid[0].yaxis, quantity)
        for axes, lines, inches in zip(grid, panels.values(), heights, strict=True):
            _label_ends(axes, lines, places[-1], label_width, LINE_INCHES / inches)
        if title:
            figure.suptitle(wrapped(title, _TITLE_CHARACTERS), x=0.01, ha="left")
        return figure


def _draw_line(axes: Axes, line: Line, band_opacity: float) -> None:
    value, low, high = np.array(line.y).T
    marks = marks_of(line.style, hollow=line.linestyle == "--")
    band = {"color": marks["color"], "alpha": band_opacity, "linewidth": 0}
    if not len(line.x):
        marks |= {"transform": axes.get_yaxis_transform(), "markevery": [1], "clip_on": False}
        axes.plot([0, 1], value[[0, 0]], linestyle="-.", **marks)
        axes.axhspan(np.fmin(low[0], value[0]), np.fmax(high[0], value[0]), **band)
        return
    step = math.ceil(len(value) / _MOST_MARKED_POINTS)
    axes.plot(line.x, value, linestyle=line.linestyle, markevery=step, **marks)
    axes.fill_between(line.x, low, high, **band)
    if len(value) == 1:
        axes.vlines(line.x, low, high, color=marks["color"], alpha=0.6)


def _draw_reference(axes: Axes, quantity: Quantity) -> None:
    if quantity.reference is not None:
        axes.axhline(quantity.reference, **REFERENCE_LINE)
    if quantity.chance is not None:
        left = (0.15, quantity.chance)
        whole_width = axes.get_yaxis_transform()
        axes.annotate("chance", left, (0, -2), whole_width, "offset points", color=GREY, va="top")


def _rough_count(value: float, _: object = None) -> str:
    """Print a count to two digits, as in 2M or 850k."""
    return EngFormatter(sep="")(float(f"{value:.2g}")) if value >= 1000 else number(value)


def _mark_places(axes: Axes, places: Sequence[float], across: XAxis) -> None:
    axes.set_xlabel(legible(across.label))
    axes.xaxis.set_minor_locator(NullLocator())
    written = _rough_count if across.sentences or places[-1] >= 1e4 else number
    axes.xaxis.set_major_formatter(written)
    if across.names:
        axes.set_xticks(places, [wrapped(name, 9) for name in across.names])
    elif len(places) <= _MOST_NAMED_TICKS:
        axes.set_xticks(places)


def _mark_sentences(axes: Axes, sentences: Mapping[float, int]) -> None:
    step = math.ceil(len(sentences) / _MOST_NAMED_TICKS)
    places = sorted(sentences)[::-step]
    top = axes.secondary_xaxis("top", xlabel="Training sentences")
    top.set_xticks(places, [_rough_count(sentences[place]) for place in places])
    top.xaxis.set_minor_locator(NullLocator())


def _label_ends(
    axes: Axes, lines: Sequence[Line], last_x: float, label_width: int, gap: float
) -> None:
    """Name each line beside the panel. A line of text takes `gap` of the panel's height."""
    ordered = sorted(lines, key=lambda line: line.y[-1].value)
    along_the_axis = axes.yaxis.get_transform().transform
    bottom, top = along_the_axis(np.array(axes.get_ylim()))
    values = along_the_axis(np.array([line.y[-1].value for line in ordered]))
    ends = (values - bottom) / (top - bottom)
    sizes = gap * np.array([line_count(line.label, label_width) for line in ordered])
    beside = 1 + 0.26 * axes.figure.dpi / axes.bbox.width  # about a sixth of an inch outside
    outside: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    for line, end, height in zip(ordered, ends, _spread_out(ends, sizes), strict=True):
        marks = marks_of(line.style, hollow=line.linestyle == "--")
        # The marker ties a name to its line, even in greyscale or where the line stops early.
        axes.plot(beside, height, **outside, **marks)
        label = wrapped(line.label, label_width)
        axes.annotate(label, (beside, height), (4, 0), axes.transAxes, "offset points", va="center")
        if not len(line.x) or line.x[-1] == last_x:
            axes.plot([1, beside], [end, height], color=marks["color"], linewidth=0.4, **outside)


def _spread_out(heights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Move the ascending middles of labels until none overlaps, and all are between 0 and 1."""
    steps = np.cumsum(sizes) - sizes / 2
    pushed_up = np.maximum.accumulate(heights - steps)
    pushed_down = np.minimum.accumulate((heights - steps)[::-1])[::-1]
    return np.clip((pushed_up + pushed_down) / 2, 0, 1 - sizes.sum()) + steps
