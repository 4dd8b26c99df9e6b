"""One table, written as plain text, Markdown, LaTeX or delimited cells. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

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
    "–": "--",
}
# A spreadsheet runs a cell that starts with one of these, unless it is a number or marks alone, such as `--`.
_FORMULA = re.compile(r"\s*(?![-+]?[\d.,]+(e[-+]?\d+)?$)[=+@-].*\w", re.DOTALL)


@dataclass
class Table:
    """A row that is a string is a group's heading. The first `text_columns` are left-aligned."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str] | str]
    text_columns: int = 1
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column), for the page

    def text(self) -> str:
        cells = [self.headings, *(row for row in self.rows if not isinstance(row, str))]
        widths = [max(len(row[column]) for row in cells) for column in range(len(self.headings))]
        indent = "  " * any(isinstance(row, str) for row in self.rows)

        def line(row: Sequence[str] | str) -> str:
            if isinstance(row, str):
                return row
            aligned = (
                cell.ljust(width) if column < self.text_columns else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            return (indent + "  ".join(aligned)).rstrip()

        return "\n".join(map(line, [self.headings, *self.rows]))

    def markdown(self) -> str:
        def escaped(cell: str) -> str:
            return re.sub(r"([\\`*_<>|$\[\]&~])", r"\\\1", " ".join(cell.split()))

        columns = len(self.headings)
        lines = [
            list(map(escaped, self.headings)),
            ["---" if column < self.text_columns else "---:" for column in range(columns)],
            *(
                [f"**{escaped(row)}**", *[""] * (columns - 1)] if isinstance(row, str) else list(map(escaped, row))
                for row in self.rows
            ),
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        def line(row: Sequence[str] | str) -> str:
            if isinstance(row, str):
                return rf"\multicolumn{{{len(self.headings)}}}{{l}}{{\emph{{{line([row])[:-3]}}}}} \\"
            return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\"

        columns = "l" * self.text_columns + "r" * (len(self.headings) - self.text_columns)
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                line(self.headings),
                r"\midrule",
                *map(line, self.rows),
                r"\bottomrule",
                "\\end{tabular}\n",
            ]
        )


def spreadsheet_safe(cell: object) -> object:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def delimited(rows: Iterable[Iterable[object]], delimiter: str = ",", verbatim: bool = False) -> str:
    """CSV or TSV, quoted as spreadsheets, R and pandas expect."""
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerows(rows if verbatim else (map(spreadsheet_safe, row) for row in rows))
    return stream.getvalue()
