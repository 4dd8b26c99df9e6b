"""All plots share this canvas, and these colours, fonts and axes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from lmcompare.evaluation.metrics import Metric, Scale

# This is Okabe and Ito's palette, less yellow. Markers and labels repeat what colour says.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B87D00", "#3A9AD0", "#222222")
MARKERS = "osD^vPX<>"
_WIDTH_INCHES = 10
_LABEL_CHARACTERS = 34
_FONT = "DejaVu Sans"
_STYLE: dict[Any, Any] = {
    "font.family": [_FONT],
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


class Quantity(NamedTuple):
    """A quantity is what an axis shows."""

    label: str
    scale: Scale = "ratio"

    @classmethod
    def of(cls, metric: Metric) -> "Quantity":
        direction = f" ({metric.better} is better)" if metric.better else ""
        return cls(metric.title + direction, metric.scale)

    @property
    def axis_scale(self) -> str:
        return "log" if self.scale == "ratio" else "linear"


SLOT_PERPLEXITY = Quantity("Slot perplexity (lower is better)")


@contextmanager
def canvas(height_inches: float) -> Iterator[Figure]:
    """Yield a figure in the house style, whatever the user's own Matplotlib settings."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE):
        yield Figure((_WIDTH_INCHES, height_inches), layout="constrained")


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=150)
    return stream.getvalue()


def colour_of(style: int) -> str:
    return COLOURS[style % len(COLOURS)]


def marker_of(style: int) -> str:
    return MARKERS[style % len(MARKERS)]


def short(label: str) -> str:
    """Make a label legible, and cut out its middle if it is long."""
    if len(label) > _LABEL_CHARACTERS:
        half = _LABEL_CHARACTERS // 2
        label = f"{label[: half - 1]}…{label[-half:]}"
    return legible(label)


def legible(text: str) -> str:
    """Call up an installed font for each character that needs one, or else show its code."""
    shown = []
    for character in text:
        family = _family_with(character)
        if family and family not in matplotlib.rcParams["font.family"]:
            matplotlib.rcParams["font.family"] = [*matplotlib.rcParams["font.family"], family]
        shown.append(character if family else f"[{ord(character):X}]")
    return "".join(shown)


@cache
def _family_with(character: str) -> str | None:
    """Return the name of an installed font that has the character, ours if possible."""
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    ours_first = sorted(upright, key=lambda font: (font.name != _FONT, font.name))
    for font in ours_first:
        if font.name.startswith("Last Resort"):  # it has every character, as a box
            continue
        if font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def number(value: float, _: object = None) -> str:
    """Print a tick's value. Matplotlib also passes the tick's position, which is ignored."""
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}"


def ticks(axis: Axis, quantity: Quantity, sparse: bool = False) -> None:
    """Place and print an axis's ticks to suit its quantity. A narrow panel wants them sparse."""
    if quantity.scale == "share":
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    if quantity.scale != "ratio":
        return
    low, high = axis.get_view_interval()
    span = high / low
    if span < 3:
        axis.set_major_locator(MaxNLocator(3 if sparse else 6))
    else:
        axis.set_major_locator(LogLocator(subs=_steps_in_a_decade(span, sparse)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(number))


def _steps_in_a_decade(span: float, sparse: bool) -> tuple[float, ...]:
    """Choose the ticks of a logarithmic axis whose top is `span` times its bottom."""
    if sparse:
        return (1, 2, 5) if span < 30 else (1,)
    if span < 50:
        return (1, 1.5, 2, 3, 5, 7)
    if span < 2000:
        return (1, 2, 5)
    return (1,)
