"""The two kinds of plot: labelled lines with bands, and dots with intervals."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from lmcompare.evaluation.statistics import Estimate

# Okabe and Ito's palette, less yellow. Markers and labels at the lines' ends repeat what colour says.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B87D00", "#3A9AD0", "#222222")
_MARKERS = "osD^vPX<>"
_WIDTH_INCHES = 10
_LABEL_INCHES = 0.165
_LABEL_CHARACTERS = 34
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as $x$ is text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "grid.color": "#e6e9eb",
}


class Line(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[Estimate]
    style: int  # lines that share it share a colour and a marker
    dashed: bool = False


@contextmanager
def canvas(height_inches: float) -> Iterator[Figure]:
    """A figure in the house style, whatever the user's own Matplotlib settings."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((_WIDTH_INCHES, height_inches), layout="constrained")


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=150)
    return stream.getvalue()


def _short(label: str) -> str:
    half = _LABEL_CHARACTERS // 2
    return label if len(label) <= _LABEL_CHARACTERS else f"{label[: half - 1]}…{label[-half:]}"


def _number(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}"


def _log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    steps = (1, 1.5, 2, 3, 5, 7) if high / low < 50 else (1, 2, 5) if high / low < 2000 else (1,)
    axis.set_major_locator(MaxNLocator(6) if high / low < 3 else LogLocator(subs=steps))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_number))


def line_plot(
    panels: Mapping[str, Sequence[Line]],
    x_label: str,
    y_label: str = "Perplexity (lower is better)",
    log_x: bool = True,
    x_names: Sequence[str] = (),
) -> bytes:
    """Panels side by side, on one logarithmic y axis."""
    most = max(map(len, panels.values()))
    with canvas(max(4.4 if most > 3 else 3.6, 1.5 + 1.3 * _LABEL_INCHES * most)) as figure:
        grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, lines) in zip(grid, panels.items(), strict=True):
            axes.set(title=title, xlabel=x_label, yscale="log", xscale="log" if log_x else "linear")
            points = sorted({x for line in lines for x in line.x})
            if len(points) == 1:
                axes.set_xlim((points[0] / 2, points[0] * 2) if log_x else (points[0] - 1, points[0] + 1))
            for line in lines:
                _draw(axes, line)
            axes.xaxis.set_minor_locator(NullLocator())
            if x_names or len(points) <= 8:
                axes.set_xticks(points, list(x_names) or [_number(x) for x in points])
            else:
                axes.xaxis.set_major_formatter(FuncFormatter(_number))
        grid[0].set_ylabel(y_label)
        _log_ticks(grid[0].yaxis)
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
        marker=_MARKERS[line.style % len(_MARKERS)] if len(value) < 15 else None,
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
    bottom, top = np.log(axes.get_ylim())
    ordered = sorted(lines, key=lambda line: line.y[-1].value)
    wanted = (np.log([line.y[-1].value for line in ordered]) - bottom) / (top - bottom)
    steps = gap * np.arange(len(ordered))
    pushed_up = np.maximum.accumulate(wanted - steps)
    pushed_down = np.minimum.accumulate((wanted - steps)[::-1])[::-1]
    heights = np.clip((pushed_up + pushed_down) / 2, 0, 1 - steps[-1]) + steps
    for line, height in zip(ordered, heights, strict=True):
        colour = COLOURS[line.style % len(COLOURS)]
        stops_early = line.x[-1] < last_x  # a leader to the edge would read as more of the curve
        axes.annotate(
            _short(line.label),
            (line.x[-1], line.y[-1].value),
            (14 if stops_early else 1.04, height),
            textcoords=("offset points" if stops_early else "axes fraction", "axes fraction"),
            color=colour,
            fontsize=9.5,
            va="center",
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.6, "linestyle": ":", "relpos": (0, 0.5)},
        )


def dot_plot(groups: Mapping[str, Sequence[tuple[str, Estimate, str]]], x_label: str, title: str = "") -> bytes:
    """A row for each (label, estimate, printed value), under its group's heading, on a logarithmic axis."""
    with canvas(1.0 + 0.25 * sum(len(rows) + 1 for rows in groups.values())) as figure:
        axes = figure.subplots()
        labels: list[str] = []
        for index, (heading, rows) in enumerate(groups.items()):
            labels.append(heading)
            for label, (value, low, high), printed in rows:
                colour = COLOURS[index % len(COLOURS)]
                axes.hlines(len(labels), low, high, color=colour, linewidth=1.6)
                axes.plot(value, len(labels), _MARKERS[index % len(_MARKERS)], color=colour, markersize=5)
                axes.annotate(printed, (high, len(labels)), (7, 0), textcoords="offset points", va="center", fontsize=9)
                labels.append(_short(label))
        axes.set(xscale="log", xlabel=x_label, title=title, ylim=(len(labels) - 0.3, -0.7))
        axes.margins(x=0.09)
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(axis="y", length=0)
        for tick in axes.get_yticklabels():
            tick.set_fontweight("bold" if tick.get_text() in groups else "normal")
        _log_ticks(axes.xaxis)
        return png(figure)
