"""The blocks of a report, and the self-contained HTML page that they make."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from lmcompare.report.plot_style import COLUMN_INCHES, as_files
from lmcompare.report.shading import Shaded
from lmcompare.report.tables import Table
from lmcompare.results.folder import UNNUMBERED_PLOTS


class Picture(NamedTuple):
    #: By extension.
    files: dict[str, bytes]
    description: str
    is_wide: bool

    @classmethod
    def of(cls, figure: Figure, description: str) -> "Picture":
        return cls(as_files(figure), description, figure.get_figwidth() > COLUMN_INCHES)

    @property
    def uri(self) -> str:
        return "data:image/png;base64," + b64encode(self.files["png"]).decode()


class PictureFiles:
    """The files of a page's pictures, which are numbered within each kind."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, picture: Picture) -> None:
        self._counts[kind] += 1
        number = self._counts[kind]
        stem = kind if number == 1 and kind in UNNUMBERED_PLOTS else f"{kind}-{number}"
        for extension, content in picture.files.items():
            self.files[f"{stem}.{extension}"] = content


class Notice(NamedTuple):
    text: str


class Folded(NamedTuple):
    """Blocks that are shown on request."""

    summary: str
    blocks: Sequence["Block"]
    is_open: bool = False


class Slot(NamedTuple):
    """A sample slot is shown in its sentence, above the models' guesses."""

    #: Each stretch of the sentence comes with its role: plain, hidden or unknown.
    stretches: Sequence[tuple[str, str]]
    guesses: Table


Block = str | list[str] | Table | Picture | Notice | Folded | Slot | Shaded


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def render(title: str, lead: Sequence[Block], sections: Sequence[Section]) -> str:
    """Return the page as HTML. A section with no blocks is left out."""
    environment = Environment(
        loader=PackageLoader("lmcompare.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    shown = [section for section in sections if section.blocks]
    return environment.get_template("page.html").render(title=title, lead=lead, sections=shown)
