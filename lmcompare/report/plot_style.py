"""The canvas, colours, markers and axes that all plots share.

A figure is as wide as a journal's column, so its text is legible there without scaling.
"""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from lmcompare.evaluation.metrics import Metric, Scale
from lmcompare.report import numbers
from lmcompare.report.lettering import FONT

COLUMN_INCHES = 3.4
PAGE_INCHES = 7.0
GREY = "#5b6670"
# Okabe and Ito's palette less yellow, then four of Tol's. Markers and labels say what colour says.
_OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B87D00", "#3A9AD0", "#222222")
_COLOURS = (*_OKABE_ITO, "#882255", "#332288", "#999933", "#117733")
_MARKERS = "osD^vPX<>*"
_FILLS = ("full", "left", "top")
_BETTER = {"lower": "lower is better", "higher": "higher is better", "larger": "its size counts"}
_PNG_DOTS_AN_INCH = 300
#: Without a date, the same figure is the same file.
_METADATA: dict[str, Any] = {"png": None, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_STYLE: dict[Any, Any] = {
    "font.family": [FONT],
    "text.parse_math": False,  # a label such as $x$ is text
    "font.size": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 7.5,
    "axes.titleweight": "bold",
    "figure.labelsize": 7,
    "figure.titlesize": 7.5,
    "figure.titleweight": "bold",
    "grid.color": "#e6e9eb",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.3,
    "lines.linewidth": 1.0,
    "lines.markeredgewidth": 0.6,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    # Text stays text, which a reader can search and an author can edit.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "lmcompare",
}


class Quantity(NamedTuple):
    """What an axis shows."""

    label: str
    scale: Scale = "ratio"
    #: What a model that knows nothing would get, where that is not 0.
    chance: float | None = None

    @classmethod
    def of(cls, metric: Metric, chance: float | None = None) -> "Quantity":
        scale = "log scale" if metric.scale == "ratio" else ""
        better = _BETTER[metric.better] if metric.better else ""
        said = "; ".join(filter(None, [numbers.unit(metric), scale, better]))
        label = f"{metric.title}\n({said})" if said else metric.title
        return cls(label, metric.scale, chance if metric.better else None)

    @property
    def axis_scale(self) -> str:
        return "log" if self.scale == "ratio" else "linear"

    @property
    def reference(self) -> float | None:
        """Return the value at which a line is drawn: zero for a signed value, or else chance."""
        return 0.0 if self.scale == "signed" else self.chance


SLOT_PERPLEXITY = Quantity("Slot perplexity\n(log scale; lower is better)")
REFERENCE_LINE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": (0, (1, 1.5))}


class ShownFigure(Figure):
    """A figure that a notebook shows even if it has never imported `pyplot`."""

    def _repr_png_(self) -> bytes:
        return as_file(self, "png", dpi=150)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save in the house style, with real text in PDF and SVG files."""
        with _house_style():
            super().savefig(*arguments, **{"dpi": _PNG_DOTS_AN_INCH, **options})


def _house_style() -> AbstractContextManager[None]:
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    return matplotlib.rc_context(defaults | _STYLE)


@contextmanager
def canvas(height_inches: float, width_inches: float = COLUMN_INCHES) -> Iterator[Figure]:
    """Yield a figure in the house style, whatever the user's own Matplotlib settings."""
    with _house_style():
        figure = ShownFigure((width_inches, height_inches), layout="constrained")
        yield figure
        # `legible` may have called up a font after some of the texts were made.
        for text in figure.findobj(Text):
            text.set_fontfamily(matplotlib.rcParams["font.family"])


def as_file(figure: Figure, extension: str, **options: Any) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=extension, metadata=_METADATA[extension], **options)
    return stream.getvalue()


def as_files(figure: Figure) -> dict[str, bytes]:
    files = {}
    for extension in _METADATA:
        files[extension] = as_file(figure, extension)
        figure.set_layout_engine("none")  # once is enough, and it is most of the work
    return files


def colour_of(style: int) -> str:
    return _COLOURS[style % len(_COLOURS)]


def marks_of(style: int, hollow: bool = False) -> dict[str, Any]:
    """Return a style's colour and marker. The first thirty markers differ even in greyscale."""
    round_of_markers, marker = divmod(style, len(_MARKERS))
    return {
        "color": colour_of(style),
        "marker": _MARKERS[marker],
        "markersize": 5.5 if _MARKERS[marker] == "*" else 3.6,  # a star looks small
        "fillstyle": _FILLS[round_of_markers % len(_FILLS)],
        "markerfacecolor": "white" if hollow else "auto",
        "markerfacecoloralt": "white",
    }


def number(value: float, _: object = None) -> str:
    """Print a tick's value. Matplotlib also passes the tick's position, which is ignored."""
    printed = f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 10):zg}"
    return printed.replace("-", "−")


def ticks(axis: Axis, quantity: Quantity, sparse: bool = False) -> None:
    """Place and print an axis's ticks to suit its quantity. A narrow panel wants them sparse."""
    low, high = axis.get_view_interval()
    if quantity.scale == "ratio" and high / low >= (4 if sparse else 2.5):
        axis.set_major_locator(LogLocator(subs=_steps_in_a_decade(high / low, sparse), numticks=9))
    else:
        axis.set_major_locator(MaxNLocator(4 if sparse else 6, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(PercentFormatter(1) if quantity.scale == "share" else number)


def _steps_in_a_decade(span: float, sparse: bool) -> tuple[float, ...]:
    """Choose the ticks of a logarithmic axis whose top is `span` times its bottom."""
    if span < 12 and not sparse:
        return (1, 1.5, 2, 3, 5, 7)
    if span < (20 if sparse else 300):
        return (1, 2, 5)
    return (1, 3) if span < 100 else (1,)
