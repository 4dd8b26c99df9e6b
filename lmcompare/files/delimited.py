"""Tables with commas, semicolons or tabs between their cells, as rows of text."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lmcompare.errors import InputError
from lmcompare.files.opening import File, extension, read_lines

_MAX_CELL_CHARACTERS = 2**31 - 1
_EXCEL_HINT = "sep="  # with a delimiter after it, above the headings
_LINES_SEARCHED = 30  # for the headings


class SheetRow(NamedTuple):
    line: int  # on which it starts
    cells: list[str]


class Sheet(NamedTuple):
    """A table's headings, which are empty where it has none, and the rows below them."""

    headings: list[str]
    rows: Iterator[SheetRow]
    delimiter: str = ""
    #: Whether quotation marks are only text, as in the files that scripts write.
    as_typed: bool = False
    #: Whether an empty row, or one that repeats the headings, is a row like any other.
    keeps_every_row: bool = False


class _Start(NamedTuple):
    """One guess at the delimiter and at the row of headings."""

    delimiter: str
    cells: list[str]
    first_line: int
    last_line: int


def read_delimited(
    path: File, encoding: str, wanted: Collection[str], has_headings: bool = True
) -> Sheet:
    """The `wanted` headings show the delimiter, and which row holds the headings."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    lines = read_lines(path, encoding)
    opening = _opening(lines)
    delimiters = ",;\t" if extension(path) == ".csv" else "\t,;"
    starts = [start for mark in delimiters for start in _starts(opening, mark, wanted)]
    if not starts:
        return Sheet([], iter([]))
    best = max(starts, key=lambda start: (_count_found(start.cells, wanted), len(start.cells)))
    has_headings = has_headings and not _names_columns_by_number(best.cells, wanted)
    if not has_headings:
        with_tabs = (start for start in starts if start.delimiter == "\t" and start.cells[1:])
        best = next(with_tabs, best)
    skipped = best.last_line if has_headings else best.first_line - 1
    headings = best.cells if has_headings else [""] * len(best.cells)
    has_quoted_headings = '"' in "".join(opening[best.first_line - 1 : skipped])
    as_typed = (
        best.delimiter == "\t"
        and not has_quoted_headings
        and _has_bare_quotes(path, encoding, skipped, filled_width(best.cells))
    )
    below = chain(opening[skipped:], lines)
    rows = _rows(str(path), below, skipped, best.delimiter, as_typed)
    return Sheet(headings, rows, best.delimiter, as_typed)


def sheet_of(rows: Sequence[SheetRow], wanted: Collection[str], has_headings: bool) -> Sheet:
    """Find the headings among rows that are already cut into cells."""
    if not rows:
        return Sheet([], iter([]))
    chosen = _headings_row([row.cells for row in rows[:_LINES_SEARCHED]], wanted)
    headings = [" ".join(cell.split()) for cell in rows[chosen].cells]
    if has_headings and not _names_columns_by_number(headings, wanted):
        return Sheet(headings, iter(rows[chosen + 1 :]))
    return Sheet([""] * len(headings), iter(rows))


def _count_found(cells: Sequence[str], wanted: Collection[str]) -> int:
    return len({name.casefold() for name in wanted} & {cell.casefold() for cell in cells})


def _names_columns_by_number(first_row: Sequence[str], wanted: Collection[str]) -> bool:
    """Say whether the table has no headings, as the user shows by giving the columns' numbers."""
    if not wanted or not all(name.isdecimal() for name in wanted):
        return False
    return _count_found(first_row, wanted) < len(wanted) or not all(map(_is_short, first_row))


def _is_short(cell: str) -> bool:
    return len(cell.split()) <= 1


def filled_width(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _headings_row(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """Return 0, unless a title of fewer cells stands above a row with every wanted heading."""
    is_by_number = all(name.isdecimal() for name in wanted)
    widest_above = 0
    for number, cells in enumerate(rows):
        filled = sum(map(bool, cells))
        if (
            _count_found(cells, wanted) == len(wanted)
            and filled > widest_above
            and not is_by_number
        ):
            return number
        widest_above = max(widest_above, filled)
    return 0


def _opening(lines: Iterator[str]) -> list[str]:
    opening = []
    filled = 0
    for line in lines:
        opening.append(line)
        filled += bool(line.strip(",; \t\n"))
        if filled == _LINES_SEARCHED:
            break
    return opening


def _starts(opening: list[str], delimiter: str, wanted: Collection[str]) -> list[_Start]:
    """Return the row of headings under this delimiter, or no row if the file is empty."""
    reader = csv.reader(opening, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    rows = []
    first_line = 1
    for cells in reader:
        if opening[first_line - 1].strip(",; \t\n") not in ("", _EXCEL_HINT):
            headings = [" ".join(cell.split()) if "\n" in cell else cell.strip() for cell in cells]
            rows.append(_Start(delimiter, headings, first_line, reader.line_num))
        first_line = reader.line_num + 1
    chosen = _headings_row([row.cells for row in rows], wanted)
    return rows[chosen : chosen + 1]


def _has_bare_quotes(path: File, encoding: str, skipped: int, columns: int) -> bool:
    """Say whether a TSV file breaks CSV's rules for quoting."""
    lines = islice(read_lines(path, encoding), skipped, None)
    try:
        for row in csv.reader(lines, delimiter="\t", strict=True):
            joins_cells = len(row) < columns and "\t" in "".join(row)
            if joins_cells or _swallows_rows(row):
                return True
    except csv.Error:
        return True
    return False


def _swallows_rows(cells: Sequence[str]) -> bool:
    return any("\n" in cell and "\t" in cell for cell in cells)


def _rows(
    file: str, lines: Iterable[str], skipped: int, delimiter: str, as_typed: bool
) -> Iterator[SheetRow]:
    if as_typed:
        rows = csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    else:
        skips_spaces = delimiter != "\t"
        rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=skips_spaces)
    line = skipped + 1
    try:
        for row in rows:
            if delimiter == "\t" and _swallows_rows(row):
                raise csv.Error("a quoted cell runs over the following rows")
            yield SheetRow(line, [cell.strip() for cell in row])
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}:{line}: a quotation mark is not closed or not doubled ({error})"
        ) from error
