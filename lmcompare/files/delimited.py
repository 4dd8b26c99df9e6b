"""Tables with commas, semicolons or tabs between their cells, and those of R's `write.table`."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from io import BytesIO
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lmcompare.errors import InputError
from lmcompare.files.opening import File, extension, read_lines
from lmcompare.files.raw_table import (
    ROWS_SEARCHED,
    Batch,
    RawTable,
    count_found,
    filled_width,
    headings_row,
    names_columns_by_number,
)

_MAX_CELL_CHARACTERS = 2**31 - 1
_BATCH_LINES = 20_000
_EXCEL_HINT = "sep="  # with a delimiter after it, above the headings
#: The first line of a table that R wrote.
QUOTED_HEADINGS = re.compile(r'"[^"]*"([ \t,;]"[^"]*")*\s*')


class _Layout(NamedTuple):
    """How a file starts, if it has this delimiter."""

    delimiter: str
    headings: list[str]
    first_line: int
    last_line: int
    rows_below: list[list[str]]


def read_delimited(
    path: File,
    encoding: str,
    wanted: Collection[str],
    has_headings: bool = True,
    keeps_spaces: bool = False,
) -> RawTable:
    """Start to read a table, whose `wanted` headings show its delimiter and its first row."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    lines = read_lines(path, encoding)
    opening = _opening(lines)
    if not any(map(_is_filled, opening)):
        return RawTable([])
    is_from_r = has_headings and bool(QUOTED_HEADINGS.fullmatch(opening[0]))
    # With commas, R's `write.csv` and most other programs double a quotation mark instead.
    if is_from_r and re.search('"[ \t]"', opening[0]):
        opening = list(map(_with_doubled_quotes, opening))
        lines = map(_with_doubled_quotes, lines)
    delimiters = ",;\t" if extension(path) == ".csv" else "\t,;"
    layouts = [_layout(opening, delimiter, wanted) for delimiter in delimiters]
    spaced = _layout([line.rstrip() + "\n" for line in opening], " ", ())
    has_spaced_quotes = is_from_r and '" "' in opening[0]
    if has_spaced_quotes or (has_headings and _is_spaced_table(spaced, wanted)):
        layouts.append(spaced)
    best = max(layouts, key=lambda one: (count_found(one.headings, wanted), len(one.headings)))
    if has_headings and not names_columns_by_number(best.headings, wanted):
        skipped = best.last_line
        headings = best.headings
    else:
        with_tabs = (one for one in layouts if one.delimiter == "\t" and one.headings[1:])
        best = next(with_tabs, best)
        skipped = best.first_line - 1
        headings = [""] * len(best.headings)
    has_quoted_headings = '"' in "".join(opening[best.first_line - 1 : skipped])
    quoted_row = "".join(opening[1:2]) if is_from_r else ""
    has_row_names = any(headings) and _has_row_names(best, quoted_row)
    if has_row_names:
        headings = ["", *headings]
    as_typed = (
        best.delimiter == "\t"
        and not has_quoted_headings
        and _has_bare_quotes(path, encoding, skipped, filled_width(best.headings))
    )
    needs_full_rows = as_typed or has_row_names or best is spaced
    table = RawTable(headings, (), best.delimiter, needs_full_rows)
    below = chain(opening[skipped:], lines)
    skips_spaces = best.delimiter != "\t" and not keeps_spaces
    quoting = csv.QUOTE_NONE if as_typed else csv.QUOTE_MINIMAL
    return table._replace(batches=_batches(str(path), below, skipped, table, quoting, skips_spaces))


def _is_filled(line: str) -> bool:
    return line.strip(",; \t\n") not in ("", _EXCEL_HINT)


def _opening(lines: Iterator[str]) -> list[str]:
    opening = []
    filled = 0
    for line in lines:
        opening.append(line)
        filled += _is_filled(line)
        if filled == ROWS_SEARCHED:
            break
    return opening


def _with_doubled_quotes(line: str) -> str:
    """Rewrite R's escape for a quotation mark as CSV's. R leaves other backslashes as they are."""
    return line.replace('\\"', '""')


def _layout(opening: list[str], delimiter: str, wanted: Collection[str]) -> _Layout:
    reader = csv.reader(opening, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    rows = []
    spans = []
    first_line = 1
    for cells in reader:
        if _is_filled(opening[first_line - 1]):
            rows.append(
                [" ".join(cell.split()) if "\n" in cell else cell.strip() for cell in cells]
            )
            spans.append((first_line, reader.line_num))
        first_line = reader.line_num + 1
    chosen = headings_row(rows, wanted)
    return _Layout(delimiter, rows[chosen], *spans[chosen], rows[chosen + 1 :])


def _is_spaced_table(layout: _Layout, wanted: Collection[str]) -> bool:
    """Tell a table with spaces between its cells from lines of words."""
    has_wanted = bool(wanted) and count_found(layout.headings, wanted) == len(wanted)
    extra_cells = {len(row) - len(layout.headings) for row in layout.rows_below}
    return has_wanted and extra_cells in ({0}, {1})


def _has_row_names(layout: _Layout, quoted_row: str) -> bool:
    """Tell whether each row starts with a name of its own that has no heading, as in R."""
    rows = layout.rows_below
    if {len(row) for row in rows} != {len(layout.headings) + 1}:
        return False
    names = {row[0] for row in rows}
    has_last_cell = any(row[-1] for row in rows) or quoted_row.rstrip().endswith('"')
    if len(names) < len(rows) or not has_last_cell:
        return False
    # An unquoted comma in every text would give each row one more cell, too.
    return quoted_row.startswith('"') or (
        layout.delimiter not in ",;" and all(map(str.isdecimal, names))
    )


def _has_bare_quotes(path: File, encoding: str, skipped: int, columns: int) -> bool:
    """Tell whether a TSV file breaks CSV's rules for quoting."""
    if not any('"' in line for line in read_lines(path, encoding)):
        return False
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


def _batches(
    file: str, lines: Iterator[str], skipped: int, table: RawTable, quoting: Any, skips_spaces: bool
) -> Iterator[Batch]:
    while block := list(islice(lines, _BATCH_LINES)):
        cells = None
        if len(block) == _BATCH_LINES and table.delimiter != " ":
            cells = _regular_cells(block, table.delimiter, len(table.headings), quoting)
        if cells is not None:
            yield range(skipped + 1, skipped + 1 + len(block)), cells
            skipped += len(block)
            continue
        reader = csv.reader(
            chain(block, lines),  # the last row may run on
            delimiter=table.delimiter,
            quoting=quoting,
            strict=True,
            skipinitialspace=skips_spaces,
        )
        starts = []
        rows = []
        while reader.line_num < len(block):
            starts.append(skipped + reader.line_num + 1)
            rows.append(_next_row(reader, f"{file}:{starts[-1]}", table))
        yield starts, rows
        skipped += reader.line_num


def _regular_cells(lines: list[str], delimiter: str, width: int, quoting: Any) -> np.ndarray | None:
    """Parse quickly, if each line is one full row whose quotation marks enclose whole cells.

    pandas would mend any other line in silence.
    """
    text = unquoted = "".join(lines)
    if quoting != csv.QUOTE_NONE:
        inside = rf"[^{delimiter}\n]"
        unquoted = re.sub(rf'"(?<!{inside}")(?:[^"\n]++|"")*+"(?!{inside})', "", text)
        if '"' in unquoted:
            return None
    # A short row shows in this count, unless a long one makes up for it, which pandas refuses.
    if unquoted.count(delimiter) != len(lines) * (width - 1):
        return None
    try:
        frame = pd.read_csv(
            BytesIO(text.encode()),
            sep=delimiter,
            quoting=quoting,
            header=None,
            dtype=object,
            na_filter=False,
            low_memory=False,  # in chunks, it would cut a long row short
        )
    except ValueError:
        return None
    return frame.to_numpy() if frame.shape == (len(lines), width) else None


def _are_rows(lines: list[str], table: RawTable) -> bool:
    """Tell whether lines have a cell for each heading, and agree in a column as rows do."""
    rows = [line.split(table.delimiter) for line in lines]
    width = len(table.headings)
    if width < 2 or any(len(row) != width for row in rows):
        return False
    columns = zip(*rows, strict=True)
    return any(all(map(str.isdecimal, cells)) or len(set(cells)) == 1 for cells in columns)


def _next_row(reader: Iterator[list[str]], place: str, table: RawTable) -> list[str]:
    """Two bare quotation marks may pass for one quoted cell of several lines."""
    try:
        row = next(reader)
        if "\n" not in "".join(row).strip():
            return row
        has_tabs = table.delimiter == "\t"
        lines = table.delimiter.join(row).split("\n")
        if _swallows_rows(row) if has_tabs else _are_rows(lines, table):
            raise csv.Error("a quoted cell runs over the following rows")
        if not has_tabs:
            return row
    except csv.Error as error:
        raise InputError(
            f"{place}: a quotation mark is not closed or not doubled ({error}); "
            "save the table from a spreadsheet"
        ) from error
    if (filled_width(table.headings) or len(table.headings)) == 1:
        raise InputError(
            f"{place}: a quotation mark is closed only on a later line, so this may be one "
            "row or several; add a column that numbers the rows"
        )
    return row
