"""Users' labels are wrapped for a figure here, and given a font that has their characters."""

import textwrap
from functools import cache

import matplotlib
from matplotlib import font_manager

FONT = "DejaVu Sans"
_LABEL_CHARACTERS = 24
_MOST_LINES = 4


def wrapped(label: str, width: int = _LABEL_CHARACTERS) -> str:
    """Break a label into lines. Only one that is far too long loses its middle."""
    lines = textwrap.wrap(label, width)
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 2], "…", lines[-1]]
    return "\n".join(map(legible, lines))


def line_count(label: str, width: int = _LABEL_CHARACTERS) -> int:
    """Count the lines that `wrapped` makes."""
    return min(_MOST_LINES, len(textwrap.wrap(label, width)) or 1)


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
        if font.name.startswith("Last Resort"):  # it has every character, as a box
            continue
        if font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None
