"""What all plots share: the canvas, colours, fonts and axes."""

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

# Okabe and Ito's palette, less yellow. Markers and labels at the lines' ends repeat what colour says.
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
    """What an axis shows."""

    label: str
    scale: Scale = "ratio"

    @classmethod
    def of(cls, metric: Metric) -> "Quantity":
        return cls(
            metric.title + (f" ({metric.better} is better)" if metric.better else ""), metric.scale
        )

    @property
    def axis_scale(self) -> str:
        return "log" if self.scale == "ratio" else "linear"


SLOT_PERPLEXITY = Quantity("Slot perplexity (lower is better)")


@contextmanager
def canvas(height_inches: float) -> Iterator[Figure]:
    """A figure in the house style, whatever the user's own Matplotlib settings."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE):
        yield Figure((_WIDTH_INCHES, height_inches), layout="constrained")


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=150)
    return stream.getvalue()


def short(label: str) -> str:
    half = _LABEL_CHARACTERS // 2
    return legible(
        label if len(label) <= _LABEL_CHARACTERS else f"{label[: half - 1]}…{label[-half:]}"
    )


def legible(text: str) -> str:
    """Call up an installed font for each character that needs one. Where there is none, its code stands in."""
    shown = []
    for character in text:
        family = _family_with(character)
        if family and family not in matplotlib.rcParams["font.family"]:
            matplotlib.rcParams["font.family"] = [*matplotlib.rcParams["font.family"], family]
        shown.append(character if family else f"[{ord(character):X}]")
    return "".join(shown)


@cache
def _family_with(character: str) -> str | None:
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(upright, key=lambda font: (font.name != _FONT, font.name)):
        # Last Resort has every character, as a box.
        if not font.name.startswith("Last Resort") and font_manager.get_font(
            font.fname
        ).get_char_index(ord(character)):
            return font.name
    return None


def number(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}"


def ticks(axis: Axis, quantity: Quantity, sparse: bool = False) -> None:
    if quantity.scale == "share":
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    if quantity.scale != "ratio":
        return
    low, high = axis.get_view_interval()
    steps = (1, 1.5, 2, 3, 5, 7) if high / low < 50 else (1, 2, 5) if high / low < 2000 else (1,)
    if sparse:
        steps = (1, 2, 5) if high / low < 30 else (1,)
    axis.set_major_locator(
        MaxNLocator(3 if sparse else 6) if high / low < 3 else LogLocator(subs=steps)
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(number))
