"""The blocks of a report, and the self-contained HTML page that they make."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from lmcompare.report.plot_style import COLUMN_INCHES, as_file, as_files
from lmcompare.report.shading import Shaded
from lmcompare.report.tables import Table
from lmcompare.results.folder import REPORT_FILE, UNNUMBERED_PLOTS, Files
from lmcompare.storage import utf8


@dataclass
class Picture:
    figure: Figure
    caption: str
    #: The start of its files' names.
    kind: str = "figure"
    #: A version for the page's width, which stands in for `figure` there except on a phone.
    wide_figure: Figure | None = None

    @cached_property
    def files(self) -> dict[str, bytes]:
        return as_files(self.figure)

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > COLUMN_INCHES


class Notice(NamedTuple):
    """A warning that the reader must not miss."""

    text: str


class Note(NamedTuple):
    """Small print, under a table."""

    text: str


class Slot(NamedTuple):
    """A sample slot in its sentence, above the models' guesses."""

    #: Each stretch of the sentence comes with its role: plain, hidden or unknown.
    stretches: Sequence[tuple[str, str]]
    guesses: Table


class Section(NamedTuple):
    """Blocks under a title. One within another is folded, and an empty one is left out."""

    title: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = str | list[str] | Table | Picture | Notice | Note | Section | Slot | Shaded


def render(title: str, lead: Sequence[Block], sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("lmcompare.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["png"] = lambda figure: as_file(figure, "png")
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    shown = [section for section in sections if section.blocks]
    return environment.get_template("page.html").render(title=title, lead=lead, sections=shown)


def page_files(title: str, lead: Sequence[Block], sections: Sequence[Section]) -> Files:
    """Return the page, and the files of its pictures, which are numbered within each kind."""
    files = {}
    counts: Counter[str] = Counter()
    for picture in pictures_in(sections):
        kind = picture.kind
        counts[kind] += 1
        is_unnumbered = counts[kind] == 1 and kind in UNNUMBERED_PLOTS
        stem = kind if is_unnumbered else f"{kind}-{counts[kind]}"
        for extension, content in picture.files.items():
            files[f"{stem}.{extension}"] = content
    return {**files, REPORT_FILE: utf8(render(title, lead, sections))}


def pictures_in(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Section):
            yield from pictures_in(block.blocks)
