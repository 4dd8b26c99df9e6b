"""One table, written as plain text, Markdown, LaTeX or delimited cells. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from tabulate import DataRow, TableFormat, tabulate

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
_LIGATURE = re.compile(
    "(?<=[-–])(?=[-–])|(?<=')(?=')|(?<=,)(?=,)"
)  # between marks that TeX would join into one
# pylatexenc knows many more, but those need further packages.
_MATHEMATICAL = "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩαβγδεζηθικλμνξοπρςστυφχψωϑϕϵ−≤≥≠≈∞∑√∈"
_BEYOND_PDFLATEX = re.compile("[^\0-\u017f—‘’“”…]")
_UNPADDED_PIPES = TableFormat(None, None, None, None, None, DataRow("| ", " | ", " |"), 0, None)
# A spreadsheet runs a cell that starts with one of these, unless it is a number or marks alone, such as `--`.
_FORMULA = re.compile(r"\s*(?![-+]?[\d.,]+(e[-+]?\d+)?$)[=+@-].*\w", re.DOTALL)
# After a sign, only these can call or refer to something: a bracket, | or !, a cell or a range.
_REFERENCE = re.compile(
    r"[(\[|!=@]|(?<![a-z])(?:[a-z]{1,3}\$?\d|r\d*c\d|[a-z]{1,3}:\$?[a-z])|\d:\$?\d", re.IGNORECASE
)


@dataclass
class Table:
    """A row that is a string is a group's heading. The first `text_columns` are left-aligned."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str] | str]
    text_columns: int = 1
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column), for the page
    stacked: bool = False  # on the page, what a cell has in brackets goes below the rest

    def text(self) -> str:
        # The headings go in as a row, since tabulate would pad them as headers.
        cells = [self.headings, *(row for row in self.rows if not isinstance(row, str))]
        laid_out = tabulate(
            [[re.sub(r"[\r\n]", " ", cell) for cell in row] for row in cells],
            tablefmt="plain",
            colalign=self._by_alignment("left", "right"),
            disable_numparse=True,
            preserve_whitespace=True,
        )
        lines = iter(laid_out.split("\n"))
        indent = "  " if len(cells) <= len(self.rows) else ""
        return "\n".join(
            row if isinstance(row, str) else (indent + next(lines)).rstrip()
            for row in [self.headings, *self.rows]
        )

    def markdown(self) -> str:
        def cells(row: Sequence[str] | str) -> list[str]:
            if isinstance(row, str):
                return [f"**{escaped_markdown(row)}**", *[""] * (len(self.headings) - 1)]
            return [escaped_markdown(cell) for cell in row]

        rows = [cells(self.headings), self._by_alignment("---", "---:"), *map(cells, self.rows)]
        return tabulate(rows, tablefmt=_UNPADDED_PIPES, stralign=None, disable_numparse=True) + "\n"

    def latex(self) -> str:
        def line(row: Sequence[str] | str) -> str:
            if isinstance(row, str):
                return (
                    rf"\multicolumn{{{len(self.headings)}}}{{l}}{{\emph{{{line([row])[:-3]}}}}} \\"
                )
            return " & ".join(map(_latex, row)) + r" \\"

        columns = "".join(self._by_alignment("l", "r"))
        body = "\n".join(
            [
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                line(self.headings),
                r"\midrule",
                *map(line, self.rows),
                r"\bottomrule",
                "\\end{tabular}\n",
            ]
        )
        fonts = (
            ", and XeLaTeX or LuaLaTeX with a font for its script"
            if _BEYOND_PDFLATEX.search(body)
            else ""
        )
        return f"% Needs \\usepackage{{booktabs}}{fonts}\n{body}"

    def _by_alignment(self, left: str, right: str) -> list[str]:
        return [
            left if column < self.text_columns else right for column in range(len(self.headings))
        ]


def escaped_markdown(cell: str) -> str:
    return re.sub(r"([\\`*_<>|$\[\]&~])", r"\\\1", " ".join(cell.split()))


def _latex(cell: str) -> str:
    return "{}".join(
        part.translate(_latex_characters()) for part in _LIGATURE.split(" ".join(cell.split()))
    )


@cache
def _latex_characters() -> dict[int, str]:
    """Greek letters and mathematical signs are set as mathematics. Other scripts stay as typed."""
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    macros = get_builtin_uni2latex_dict()
    symbols = {code: macros[code] for code in map(ord, _MATHEMATICAL)}
    return symbols | str.maketrans(_LATEX)


def spreadsheet_safe(cell: object) -> object:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def safe_for_programs(cell: object) -> object:
    """The same for output that R or pandas will read: a sign before plain words stays as it is."""
    return spreadsheet_safe(cell) if isinstance(cell, str) and _REFERENCE.search(cell) else cell


def delimited(
    rows: Iterable[Iterable[object]],
    delimiter: str = ",",
    made_safe: Callable[[object], object] | None = spreadsheet_safe,
) -> str:
    """CSV or TSV, quoted as spreadsheets, R and pandas expect."""
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerows((map(made_safe, row) for row in rows) if made_safe else rows)
    return stream.getvalue()
