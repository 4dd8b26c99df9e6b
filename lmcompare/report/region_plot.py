"""The usual figure of a factorial experiment: regions along the axis, and a line a condition."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report.lettering import (
    CHARACTERS_AN_INCH,
    LINE_INCHES,
    Legend,
    legible,
    line_count,
    lines_of,
    wrapped,
)
from lmcompare.report.plot_style import COLUMN_INCHES, PAGE_INCHES, canvas, colour_of, marks_of
from lmcompare.tasks.findings import RegionText

Means = Mapping[tuple[str, str], Estimate]  # by region and condition
Styles = Mapping[str, dict[str, Any]]  # by condition
Example = Mapping[str, Mapping[int, list[str]]]  # lines of words, by condition and region's place

_AXIS_INCHES = 0.5  # taken by the label and the numbers of the vertical axis
_UPRIGHT_NAME_CHARACTERS = 20
_FEW_REGIONS = 4
_FEW_CONDITIONS = 8
_FEW_POINTS = 150
_MOST_EXAMPLE_LINES = 30
_GRID_COLUMNS = 4
_WORD = re.compile("[!-\u0dff]+")  # Thai and the scripts after it may be broken anywhere
_LINE_STYLES = ("-", "--", "-.", ":")


def region_plot(panels: Mapping[str, Means], texts: Sequence[RegionText]) -> Figure:
    """Draw a panel for each model, on one scale, above an example item's words if they fit."""
    regions = list(dict.fromkeys(words.region for words in texts))
    styles = _styles(texts)
    narrow_cell = _cell_width(COLUMN_INCHES - _AXIS_INCHES, regions)
    is_crowded = len(styles) > _FEW_CONDITIONS or len(regions) * len(styles) > _FEW_POINTS
    is_small = len(regions) <= _FEW_REGIONS and not is_crowded
    is_narrow = is_small and all(_fits(words.text, narrow_cell) for words in texts)
    width = COLUMN_INCHES if is_narrow else PAGE_INCHES
    cell_width = _cell_width(width - _AXIS_INCHES, regions)
    example = _example(texts, regions, cell_width)
    example_lines = sum(map(_row_height, example.values())) or 0.1
    inches = [2.8 if is_crowded else 1.5] * len(panels) + [LINE_INCHES * example_lines]
    legend = Legend(styles, width, ", ".join(texts[0].levels))
    margins = 0.4 * len(panels) + _names_inches(regions, cell_width) + legend.inches

    with canvas(sum(inches) + margins, width) as figure:
        *grid, beneath = figure.subplots(len(inches), height_ratios=inches)
        for axes, (title, means) in zip(grid, panels.items(), strict=True):
            axes.sharey(grid[0])
            axes.set_title(wrapped(title, _title_width(width - _AXIS_INCHES)))
            axes.set_ylabel("Surprisal (bits)")
            _draw_conditions(axes, means, regions, styles)
            axes.set_xticks(range(len(regions)), [""] * len(regions))
        _name_regions(grid[-1], regions, cell_width)
        beneath.set(xlim=grid[0].get_xlim(), ylim=(example_lines, 0))
        _write_example(beneath, example, styles)
        legend.draw(figure)
        return figure


def region_grid(panels: Mapping[str, Means], texts: Sequence[RegionText]) -> Figure:
    """Draw many groups' panels side by side, on one scale, with no example."""
    shown = {region for means in panels.values() for region, _ in means}
    regions = list(dict.fromkeys(words.region for words in texts if words.region in shown))
    styles = _styles(texts)
    columns = _GRID_COLUMNS if len(regions) <= 2 * _FEW_REGIONS else 1
    rows = math.ceil(len(panels) / columns)
    panel_width = (PAGE_INCHES - _AXIS_INCHES) / columns - 0.1
    cell_width = _cell_width(panel_width, regions)
    title_width = _title_width(panel_width)
    title_inches = 0.12 + LINE_INCHES * max(line_count(title, title_width) for title in panels)
    foot = 0.1 + _names_inches(regions, cell_width)
    legend = Legend(styles, PAGE_INCHES, ", ".join(texts[0].levels))
    height = legend.inches + rows * (1 + title_inches) + foot
    ends = np.array([estimate for means in panels.values() for estimate in means.values()])
    least, most = np.nanmin(ends), np.nanmax(ends)
    margin = 0.05 * (most - least) or 1

    with canvas(height, PAGE_INCHES) as figure:
        # Panels are placed by hand and share their ticks, since layout and ticks take most time.
        figure.set_layout_engine("none")
        for number, (title, means) in enumerate(panels.items()):
            row, column = divmod(number, columns)
            left = _AXIS_INCHES + column * (panel_width + 0.1)
            bottom = foot + (rows - 1 - row) * (1 + title_inches)
            box = left / PAGE_INCHES, bottom / height, panel_width / PAGE_INCHES, 1 / height
            axes = figure.add_axes(box, ylim=(least - margin, most + margin))
            axes.set_title(wrapped(title, title_width), fontsize=7, y=1, pad=3)
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.tick_params(axis="y", left=column == 0, labelleft=column == 0)
            _draw_conditions(axes, means, regions, styles)
            if number + columns >= len(panels):
                _name_regions(axes, regions, cell_width)
            else:
                axes.xaxis.set_visible(False)
        figure.supylabel("Surprisal (bits)", x=0.005)
        legend.draw(figure)
        return figure


def _styles(texts: Sequence[RegionText]) -> Styles:
    """Colour shows the first factor, and dashes the others. Each condition has its own marker."""
    levels = {words.condition: tuple(words.levels.values()) for words in texts}
    firsts = list(dict.fromkeys(own[0] for own in levels.values()))
    others = list(dict.fromkeys(own[1:] or own for own in levels.values()))
    styles = {}
    for number, (condition, own) in enumerate(levels.items()):
        dashes = others.index(own[1:] or own)
        styles[condition] = {
            **marks_of(number),
            "color": colour_of(firsts.index(own[0])),
            "linestyle": _LINE_STYLES[dashes % len(_LINE_STYLES)],
            "linewidth": 1 if len(levels) <= _FEW_CONDITIONS else 0.6,
        }
    return styles


def _draw_conditions(axes: Axes, means: Means, regions: Sequence[str], styles: Styles) -> None:
    # Conditions with the same words have the same surprisal, and would hide each other.
    spread = min(0.7, 0.1 * len(styles))
    absent = Estimate.bare(np.nan)
    for number, (condition, style) in enumerate(styles.items()):
        value, low, high = np.array([means.get((name, condition), absent) for name in regions]).T
        places = np.arange(len(regions)) + spread * ((number + 0.5) / len(styles) - 0.5)
        axes.vlines(places, low, high, color=style["color"], linewidth=0.7)
        axes.plot(places, value, label=condition, **style)
    axes.set_xlim(-0.5, len(regions) - 0.5)
    axes.grid(False, axis="x")


def _cell_width(inches: float, regions: Sequence[str]) -> int:
    """Return how many characters fit under each region."""
    return max(1, int(CHARACTERS_AN_INCH * inches / len(regions)))


def _title_width(inches: float) -> int:
    return int(0.85 * CHARACTERS_AN_INCH * inches)  # bold letters are wider


def _fits(text: str, width: int) -> bool:
    """Say whether a text can be wrapped to a width with no word broken or sticking out."""
    longest_word = max(map(len, _WORD.findall(text)), default=0)
    is_whole = "…" in text or "…" not in lines_of(text, width)
    return is_whole and max(longest_word, min(len(text), 4)) <= width + width // 6


def _name_regions(axes: Axes, regions: Sequence[str], cell_width: int) -> None:
    """Write the regions' names, turned upright if one is too wide."""
    is_level = all(_fits(name, cell_width) for name in regions)
    width = cell_width if is_level else _UPRIGHT_NAME_CHARACTERS
    names = [wrapped(name, width) for name in regions]
    axes.set_xticks(range(len(regions)), names, rotation=0 if is_level else 90)


def _names_inches(regions: Sequence[str], cell_width: int) -> float:
    if all(_fits(name, cell_width) for name in regions):
        return LINE_INCHES * max(line_count(name, cell_width) for name in regions)
    longest = min(_UPRIGHT_NAME_CHARACTERS, max(map(len, regions)))
    return (longest + 2) / CHARACTERS_AN_INCH


def _example(texts: Sequence[RegionText], regions: Sequence[str], cell_width: int) -> Example:
    """Break the example's words into lines. It is empty if they do not fit."""
    example: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for words in texts:
        if not _fits(words.text, cell_width):
            return {}
        if words.text:
            example[words.condition][regions.index(words.region)] = lines_of(words.text, cell_width)
    return example if sum(map(_row_height, example.values())) <= _MOST_EXAMPLE_LINES else {}


def _row_height(cells: Mapping[int, Sequence[str]]) -> float:
    """Return how many lines of text one condition's words need, with a gap below them."""
    return max(map(len, cells.values())) + 0.4


def _write_example(axes: Axes, example: Example, styles: Styles) -> None:
    """Write a row of words for each condition, after its marker and in its colour."""
    axes.set_axis_off()
    top = 0.0
    for condition, cells in example.items():
        style = styles[condition]
        axes.plot(-0.02, top + 0.4, transform=axes.get_yaxis_transform(), clip_on=False, **style)
        for place, lines in cells.items():
            text = "\n".join(map(legible, lines))
            axes.text(place, top, text, color=style["color"], ha="center", va="top", fontsize=6.5)
        top += _row_height(cells)
