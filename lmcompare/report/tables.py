"""Tables as plain text, Markdown and LaTeX. A user's text stays text in each."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from tabulate import tabulate

from lmcompare.report.numbers import ABSENT

_HEADING_WIDTH = 12
_CHARACTERS_IN_A_COLUMN = 45
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: "{" + mark + "}" for mark in "[]*"},  # after \\ they would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",  # after ! or ? it would turn them upside down
    "–": "--",
}
# Matches between two marks that TeX would join into one.
_LIGATURE = re.compile("(?<=[-–])(?=[-–])|(?<=')(?=')|(?<=,)(?=,)")
# pylatexenc knows many more, but those need further packages.
_MATHEMATICAL = "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩαβγδεζηθικλμνξοπρςστυφχψωϑϕϵ−≤≥≠≈∞∑√∈"
_BEYOND_PDFLATEX = re.compile("[^\0-\u017f—‘’“”…]")


@dataclass
class Table:
    """A row that is a string is a group's heading. The first `text_columns` are left-aligned."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str] | str]
    text_columns: int = 1
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column), for the page
    stacked: bool = False  # on the page, what a cell has in brackets goes below the rest

    @property
    def _body(self) -> list[Sequence[str]]:
        return [row for row in self.rows if not isinstance(row, str)]

    def without_empty_columns(self) -> "Table":
        columns = range(len(self.headings))
        kept = [one for one in columns if {row[one] for row in self._body} - {"", ABSENT}]
        kept = kept or list(columns)
        rows = [row if isinstance(row, str) else [row[one] for one in kept] for row in self.rows]
        text_columns = sum(one < self.text_columns for one in kept)
        return Table([self.headings[one] for one in kept], rows, text_columns)

    def text(self) -> str:
        # The headings go in as a row, since tabulate would pad them as headers.
        headed = [self.headings, *self._body]
        laid_out = tabulate(
            [[re.sub(r"[\r\n]", " ", cell) for cell in row] for row in headed],
            tablefmt="plain",
            colalign=self._by_alignment("left", "right"),
            disable_numparse=True,
            preserve_whitespace=True,
        )
        indent = "  " if len(self._body) < len(self.rows) else ""
        lines = ((indent + line).rstrip() for line in laid_out.split("\n"))
        rows = [self.headings, *self.rows]
        return "\n".join(row if isinstance(row, str) else next(lines) for row in rows)

    def markdown(self) -> str:
        rows = [self._markdown_cells(self.headings), self._by_alignment("---", "---:")]
        rows += [self._markdown_cells(row) for row in self.rows]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)

    def _markdown_cells(self, row: Sequence[str] | str) -> list[str]:
        if isinstance(row, str):
            blanks = [""] * (len(self.headings) - 1)
            return [f"**{escaped_markdown(row)}**", *blanks]
        return [escaped_markdown(cell) for cell in row]

    def latex(self) -> str:
        columns = "".join(self._by_alignment("l", "r"))
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
        headings = map(_stacked_latex, self.headings, columns)
        lines += [" & ".join(headings) + r" \\", r"\midrule"]
        lines += [self._latex_line(row) for row in self.rows]
        lines += [r"\bottomrule", r"\end{tabular}"]
        body = "\n".join(lines)
        needs = r"\usepackage{booktabs}"
        if _BEYOND_PDFLATEX.search(body):
            needs += ", and XeLaTeX or LuaLaTeX with a font for its script"
        if self._latex_width() > _CHARACTERS_IN_A_COLUMN:
            needs += "\n% In an article of two columns, put it in a table* environment."
        return f"% Needs {needs}\n{body}\n"

    def _latex_width(self) -> int:
        """Estimate the table's width in characters, with two between columns."""
        width = 0
        for heading, *cells in zip(self.headings, *self._body, strict=True):
            width += 2 + max(map(len, [*_heading_lines(heading), *cells]))
        return width

    def _latex_line(self, row: Sequence[str] | str) -> str:
        if isinstance(row, str):
            heading = rf"\emph{{{_escaped_latex(row)}}}"
            return rf"\multicolumn{{{len(self.headings)}}}{{l}}{{{heading}}} \\"
        return " & ".join(_escaped_latex(cell) for cell in row) + r" \\"

    def _by_alignment(self, left: str, right: str) -> list[str]:
        """Return `left` for each column of text, and `right` for each column of numbers."""
        columns = range(len(self.headings))
        return [left if column < self.text_columns else right for column in columns]


def escaped_markdown(cell: str) -> str:
    return re.sub(r"([\\`*_<>|$\[\]&~])", r"\\\1", " ".join(cell.split()))


def _heading_lines(heading: str) -> list[str]:
    return textwrap.wrap(
        heading, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False
    ) or [""]


def _stacked_latex(heading: str, alignment: str) -> str:
    """Set a long heading on several lines, so that the table fits a page."""
    lines = [_escaped_latex(line) for line in _heading_lines(heading)]
    if len(lines) == 1:
        return lines[0]
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _escaped_latex(cell: str) -> str:
    on_one_line = " ".join(cell.split())
    parts = _LIGATURE.split(on_one_line)
    return "{}".join(part.translate(_latex_characters()) for part in parts)


@cache
def _latex_characters() -> dict[int, str]:
    """Map characters to LaTeX. Greek and signs become mathematics; other scripts stay as typed."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    macros = get_builtin_uni2latex_dict()
    symbols = {ord(symbol): macros[ord(symbol)] for symbol in _MATHEMATICAL}
    return symbols | str.maketrans(_LATEX)
