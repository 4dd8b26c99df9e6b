"""Writing a table as TSV, CSV or a workbook, in which the user's text stays text."""

import csv
import io
import logging
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmcompare.errors import InputError, option
from lmcompare.storage import atomic_file, require_not_an_input, write_file, writing

if TYPE_CHECKING:
    import pandas as pd

TABLE_EXTENSIONS = (".tsv", ".csv", ".xlsx")

_DECIMALS = 6
_ROWS_AT_ONCE = 100_000
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
# A number that a spreadsheet shows again just as it was typed, which 007 and 1.50 are not.
_PLAIN_NUMBER = re.compile(r"0|-?(?:[1-9]\d{0,8}|(?:0|[1-9]\d{0,8})\.\d{0,5}[1-9])")
# A spreadsheet runs a cell that starts with =, +, @ or -, unless it is a number or marks alone,
# such as `--`.
_FORMULA = re.compile(r"\s*(?![-+]?[\d.,]+(e[-+]?\d+)?$)[=+@-].*\w", re.DOTALL)
# After a sign, only these can call or refer to something: a bracket, | or !, a cell or a range.
_REFERENCE = re.compile(
    r"[(\[|!=@]|(?<![a-z])(?:[a-z]{1,3}\$?\d|r\d*c\d|[a-z]{1,3}:\$?[a-z])|\d:\$?\d", re.IGNORECASE
)
_log = logging.getLogger(__name__)


def spreadsheet_safe(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def safe_for_programs(cell: object) -> object:
    """Disarm a formula in output for R or pandas. A sign before plain words stays as it is."""
    return spreadsheet_safe(cell) if isinstance(cell, str) and _REFERENCE.search(cell) else cell


def delimited(
    rows: Iterable[Iterable[object]],
    delimiter: str = ",",
    made_safe: Callable[[object], object] | None = spreadsheet_safe,
) -> str:
    """Return the rows as CSV or TSV, quoted as spreadsheets, R and pandas expect."""
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerows((map(made_safe, row) for row in rows) if made_safe else rows)
    return stream.getvalue()


def rounded(values: Any) -> Any:
    """Round an array of scores for a table."""
    return values.round(_DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0


def require_writable(
    setting: str, out: Path, inputs: Iterable[Path], extensions: Sequence[str] = TABLE_EXTENSIONS
) -> None:
    """Refuse an output now, rather than after the work that it would hold."""
    if out.suffix.lower() not in extensions or out.is_dir():
        *others, last = extensions
        raise InputError(
            f"{out}: {option(setting)} takes a file that ends in {', '.join(others)} or {last}"
        )
    require_not_an_input([out], inputs, f"give {option(setting)} another name")
    with writing(out):
        nearest = next(folder for folder in out.absolute().parents if folder.exists())
        tempfile.NamedTemporaryFile(dir=nearest, prefix=out.name).close()
        if out.exists():
            out.open("ab").close()  # Windows refuses this while Excel has the file open


def require_room(out: Path | None, rows: int, columns: int, texts: Iterable[str]) -> None:
    """Refuse a table that is too large for its file, if that is a workbook."""
    if out is None or out.suffix.lower() != ".xlsx":
        return
    limits = {
        "rows": (rows + 1, _MAX_ROWS),
        "columns": (columns, _MAX_COLUMNS),
        "characters in a cell": (max(map(len, texts), default=0), _MAX_CHARACTERS),
    }
    for unit, (size, limit) in limits.items():
        if size > limit:
            raise InputError(
                f"{out}: a workbook holds at most {limit:,} {unit}; write .tsv instead"
            )


def write_table(
    table: "pd.DataFrame", out: Path | None, verbatim: bool = False, typed: Collection[str] = ()
) -> None:
    """Write a table to a file, or as TSV to standard output. `typed` names the user's columns."""
    kind = out.suffix.lower() if out else ".tsv"
    if out and kind == ".xlsx":
        write_file(out, _as_workbook(out, table, typed))
        return
    marked: list[str] = []

    def as_text(value: object) -> str:
        safe = value if verbatim else safe_for_programs(value)
        if safe is not value:
            marked.append(str(value))
        return str(safe)

    chunks = _delimited_chunks(table, "," if kind == ".csv" else "\t", as_text)
    if out:
        with atomic_file(out) as stream:
            stream.writelines(chunks)
    else:
        sys.stdout.buffer.writelines(chunks)
    if marked:
        _log.warning(
            f"cells such as {marked[0]!r} got a leading apostrophe, so that a spreadsheet keeps "
            f"them as text; {option('verbatim', True)} leaves it out"
        )


def _delimited_chunks(
    table: "pd.DataFrame", delimiter: str, as_text: Callable[[object], str]
) -> Iterator[bytes]:
    """Write each different value of a column once, since readers' rows repeat most of them."""
    import numpy as np

    yield delimited([map(as_text, table.columns)], delimiter, None).encode()
    coded = []
    for _, column in table.items():
        codes, different = column.factorize()
        texts = np.array([*map(as_text, different.tolist()), ""], object)  # code -1 is missing
        coded.append((codes.astype(np.int32), texts))
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = [texts[codes[start : start + _ROWS_AT_ONCE]].tolist() for codes, texts in coded]
        yield delimited(zip(*columns, strict=True), delimiter, None).encode()


def _as_workbook(out: Path, table: "pd.DataFrame", typed: Collection[str]) -> bytes:
    """A `typed` column that has nothing but plain numbers gets them as numbers."""
    import xlsxwriter

    cells = table.astype(object).where(table.notna(), "")
    require_room(out, len(table), len(table.columns), map(str, cells.to_numpy().ravel()))
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("scores")
        sheet.freeze_panes(1, 0)
        for column, (heading, own) in enumerate(cells.items()):
            sheet.write_string(0, column, str(heading))
            filled = [(row, cell) for row, cell in enumerate(own, 1) if cell != ""]
            are_numbers = heading in typed and all(map(_PLAIN_NUMBER.fullmatch, own[own != ""]))
            for row, cell in filled:
                if isinstance(cell, str) and not are_numbers:
                    sheet.write_string(row, column, cell)
                else:
                    sheet.write_number(row, column, float(cell))
    return content.getvalue()
