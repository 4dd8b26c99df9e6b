"""Users' labels in a figure: wrapped, in a font that has their characters, and in legends."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

FONT = "DejaVu Sans"
LINE_INCHES = 0.125  # of text
CHARACTERS_AN_INCH = 16
_LEGEND_ENTRY_CHARACTERS = 36
_LABEL_CHARACTERS = 24
_MOST_LINES = 8
_OVERHANG = 3  # characters that a word may stick out, rather than be broken
_AFTER_A_BREAK = re.compile(r"(?<=[ _/:+-])|(?<=,)(?![\d ])")
# Fonts that have every character, but only as a box. The last two are as macOS names them.
_FONTS_OF_BOXES = ("Last Resort", "LastResort", ".LastResort")


def wrapped(label: str, width: int = _LABEL_CHARACTERS) -> str:
    """Break a label into lines. Only one that is far too long loses its middle."""
    return "\n".join(map(legible, lines_of(label, width)))


def line_count(label: str, width: int = _LABEL_CHARACTERS) -> int:
    return len(lines_of(label, width))


def lines_of(label: str, width: int) -> list[str]:
    lines = [""]
    for part in _AFTER_A_BREAK.split(label):
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
        while len(lines[-1].rstrip()) > width + _OVERHANG:
            lines[-1:] = [lines[-1][:width], lines[-1][width:]]
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 2], "…", lines[-1]]
    return [line.strip() for line in lines]


def legible(text: str) -> str:
    """Call up an installed font for each character that needs one, or else show its code."""
    shown = []
    for character in text:
        family = _family_with(character) if character.isprintable() else None
        if family and family not in matplotlib.rcParams["font.family"]:
            matplotlib.rcParams["font.family"] = [*matplotlib.rcParams["font.family"], family]
        shown.append(character if family else f"[{ord(character):X}]")
    return "".join(shown)


@cache
def _family_with(character: str) -> str | None:
    """Return the name of an installed font that has the character, ours if possible."""
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    ours_first = sorted(upright, key=lambda font: (font.name != FONT, font.name))
    for font in ours_first:
        if font.name.startswith(_FONTS_OF_BOXES):
            continue
        if font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


class Legend:
    """A legend whose height is known before its figure is made, given that figure's width."""

    def __init__(self, styles: Mapping[str, dict[str, Any]], width: float, title: str = "") -> None:
        self._styles = styles
        self._title = title
        widest = min(_LEGEND_ENTRY_CHARACTERS, max(map(len, styles))) + 6  # with its marker
        rows = math.ceil(len(styles) / max(1, CHARACTERS_AN_INCH * width // widest))
        self._columns = math.ceil(len(styles) / rows)
        lines = max(line_count(label, _LEGEND_ENTRY_CHARACTERS) for label in styles)
        self.inches = 0.1 + 0.15 * bool(title) + rows * (0.03 + LINE_INCHES * lines)

    def draw(self, figure: Figure, place: Any = "outside upper center") -> None:
        legend = figure.legend(
            [Line2D([], [], **style) for style in self._styles.values()],
            [" "] * len(self._styles),
            title=wrapped(self._title, 48),
            loc=place,
            ncols=self._columns,
            handlelength=2.5,
        )
        # Given to `legend` itself, a label that starts with an underscore may be left out.
        for text, label in zip(legend.get_texts(), self._styles, strict=True):
            text.set_text(wrapped(label, _LEGEND_ENTRY_CHARACTERS))
