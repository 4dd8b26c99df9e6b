"""Users' labels are wrapped for a figure here, and given a font that has their characters."""

import re
from functools import cache

import matplotlib
from matplotlib import font_manager

FONT = "DejaVu Sans"
_LABEL_CHARACTERS = 24
_MOST_LINES = 8
_OVERHANG = 3  # characters that a word may stick out, rather than be broken
_AFTER_A_BREAK = re.compile(r"(?<=[ _/:+-])|(?<=,)(?![\d ])")
# These have every character, but only as a box. The last two are as macOS names them.
_FONTS_OF_BOXES = ("Last Resort", "LastResort", ".LastResort")


def wrapped(label: str, width: int = _LABEL_CHARACTERS) -> str:
    """Break a label into lines. Only one that is far too long loses its middle."""
    return "\n".join(map(legible, lines_of(label, width)))


def line_count(label: str, width: int = _LABEL_CHARACTERS) -> int:
    """Count the lines that `wrapped` makes."""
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
