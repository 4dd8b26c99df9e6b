"""Any table, with text in its cells: whole as a `Sheet`, or streamed as records."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lmcompare.errors import BAD_CONTENT, InputError, cause_of, shortened, suggestion
from lmcompare.files.delimited import read_delimited
from lmcompare.files.opening import WORKBOOKS, File, extension, read_lines, require_text
from lmcompare.files.parquet import read_parquet
from lmcompare.files.raw_table import RawTable, filled_width
from lmcompare.files.workbooks import UNCALCULATED, is_workbook, read_workbook

if TYPE_CHECKING:
    import pandas as pd

JSON_LINES = (".jsonl", ".ndjson", ".json")
RECORD_EXTENSIONS = (".csv", ".tsv", *JSON_LINES, *WORKBOOKS, ".parquet")

_stripped = np.frompyfunc(str.strip, 1, 1)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Sheet(NamedTuple):
    """All of one file's table."""

    file: str
    #: Every cell is a str. The index is the line on which each row starts.
    frame: "pd.DataFrame"
    #: Phrases such as "3 hidden rows", for the line that says what was read.
    notes: tuple[str, ...] = ()
    #: Whether the table has semicolons between its cells, as one with decimal commas has.
    decimal_comma: bool = False
    #: By column, the lines where JSON held another type than a string. Those cells hold the JSON.
    not_strings: Mapping[str, Sequence[int]] = {}


class TableRecord(NamedTuple):
    """One row of a table that is streamed."""

    line: int
    cells: dict[str, str]
    #: The fields of a JSON record that held another type than a string. Their cells are JSON.
    not_strings: Collection[str] = ()


def read_sheet(
    file: File,
    encoding: str,
    columns: Mapping[str, str],
    sheet: str | None = None,
    has_headings: bool = True,
) -> Sheet:
    """Read a whole table. `columns` maps each required column to the flag that names it."""
    import pandas as pd

    if extension(file) in JSON_LINES:
        return _json_sheet(file, encoding, columns)
    table = _raw_table(file, encoding, columns, sheet, has_headings)
    names = column_names(str(file), table.headings, columns, table.column_numbers)
    batches = list(_checked_batches(str(file), table, names, columns))
    if not batches:
        return Sheet(str(file), pd.DataFrame(columns=names, dtype=object))
    lines, cells = map(np.concatenate, zip(*batches, strict=True))
    frame = pd.DataFrame(cells, lines, names, dtype=object, copy=False)
    unused = []
    for name, heading, column in zip(names, table.headings, cells.T, strict=True):
        if not (heading or name in columns or any(column)):
            unused.append(name)
    return Sheet(str(file), frame.drop(columns=unused), table.notes, table.delimiter == ";")


def read_records(
    file: File,
    encoding: str,
    columns: Mapping[str, str],
    sheet: str | None = None,
    keeps_spaces: bool = False,
) -> Iterator[TableRecord]:
    """Stream the rows that `read_sheet` would give, with the spaces around cells if asked."""
    if extension(file) in JSON_LINES:
        yield from _json_lines(file, encoding, columns)
        return
    table = _raw_table(file, encoding, columns, sheet, keeps_spaces=keeps_spaces)
    names = column_names(str(file), table.headings, columns, table.column_numbers)
    for lines, cells in _checked_batches(str(file), table, names, columns, keeps_spaces):
        for line, row in zip(lines.tolist(), cells.tolist(), strict=True):
            named = zip(names, table.headings, row, strict=True)
            kept = {
                name: cell for name, heading, cell in named if heading or cell or name in columns
            }
            yield TableRecord(line, kept)


def _raw_table(
    file: File,
    encoding: str,
    wanted: Mapping[str, str],
    sheet: str | None,
    has_headings: bool = True,
    keeps_spaces: bool = False,
) -> RawTable:
    require_text(file)
    if extension(file) == ".parquet":
        return read_parquet(file, wanted)
    if is_workbook(file):
        return read_workbook(file, sheet, wanted, has_headings)
    return read_delimited(file, encoding, wanted, has_headings, keeps_spaces)


def _checked_batches(
    file: str,
    table: RawTable,
    names: Sequence[str],
    columns: Mapping[str, str],
    keeps_spaces: bool = False,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the lines and the cells (rows by columns) of the rows that hold data."""
    width = len(names)
    required = [names.index(column) for column in columns if names]
    fewest = max(required, default=-1) + 1
    if table.needs_full_rows:
        fewest = filled_width(table.headings) or width
    for lines, rows in table.batches:
        if not isinstance(rows, np.ndarray):
            numbered = zip(lines, rows, strict=True)
            rows = [_fitted(f"{file}:{line}", row, table, fewest) for line, row in numbered]
        cells = np.asarray(rows, object).reshape(-1, width)
        cells = cells if keeps_spaces else _stripped(cells)
        if table.column_numbers:  # a workbook
            _require_calculated(file, lines, cells[:, required], list(columns))
        holds_data = _holds_data(cells, table)
        yield np.asarray(lines, int)[holds_data], cells[holds_data]


def _fitted(place: str, row: Sequence[str], table: RawTable, fewest: int) -> Sequence[str]:
    """Return the row with one cell for each heading, if that loses and shifts nothing."""
    width = len(table.headings)
    if len(row) == width:
        return row
    is_short = len(row) < fewest and "".join(row).strip()
    if is_short or "".join(row[width:]).strip():
        raise InputError(
            f"{place}: {len(row)} cells under {width} headings; text that holds "
            f"{table.delimiter!r} needs quotation marks, and each that opens must close"
        )
    return [*row[:width], *[""] * (width - len(row))]


def _holds_data(cells: np.ndarray, table: RawTable) -> np.ndarray:
    """Mark the rows that are not blank, and not the headings again, as in joined exports."""
    holds_data = np.ones(len(cells), bool)
    headed = filled_width(table.headings) or None  # beyond that, a lone cell is only a remark
    # In a list of words, the heading may be one of them.
    may_repeat = sum(map(bool, table.headings)) > 1
    first_cells = cells[:, 0]
    for number in np.flatnonzero((first_cells == "") | (first_cells == table.headings[0])):
        row = cells[number].tolist()
        holds_data[number] = any(row[:headed]) and not (may_repeat and row == table.headings)
    return holds_data


def _require_calculated(
    file: str, lines: Sequence[int] | np.ndarray, cells: np.ndarray, names: Sequence[str]
) -> None:
    rows, columns = np.nonzero(cells == UNCALCULATED)
    if len(rows):
        raise InputError(
            f"{file}:{lines[rows[0]]}: the formulas of the column {names[columns[0]]!r} were never "
            "worked out; open the workbook in a spreadsheet, recalculate it and save it"
        )


def column_names(
    place: str, headings: Sequence[str], columns: Mapping[str, str], numbers: Sequence[int] = ()
) -> list[str]:
    """Give each column a name of its own, and refuse a table that lacks one of `columns`.

    Those match in any case, and are spelt as asked. If they are numbers, the table has no headings.
    Other columns keep their headings: a missing one is `column_N`, and a repeated one ends in `_2`.
    """
    numbers = numbers or range(1, len(headings) + 1)
    if any(headings):
        where = "the first row, which must hold the headings"
        headings = _as_asked(place, headings, columns, where)
    elif headings:
        numerals = list(map(str, numbers))
        _as_asked(place, numerals, columns, "this table, whose columns have numbers")
        headings = [numeral if numeral in columns else "" for numeral in numerals]
    taken = {heading.casefold() for heading in headings}
    names: dict[str, None] = {}
    copies: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for number, heading in zip(numbers, headings, strict=True):
        name = stem = heading or f"column_{number}"
        if not heading or heading in names:
            while name.casefold() in taken:
                name = f"{stem}_{next(copies[stem])}"
            taken.add(name.casefold())
        names[name] = None
    return list(names)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    """Return `name`, or the first of `name_2`, `name_3` and so on that is not taken in any case."""
    folded = {other.casefold() for other in taken}
    candidates = chain([name], (f"{name}_{copy}" for copy in count(2)))
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)


def _as_asked(
    place: str, names: Sequence[str], columns: Mapping[str, str], where: str
) -> list[str]:
    """Return the names, with each required column spelt as it was asked for."""
    renamed = list(names)
    flags: dict[int, str] = {}
    for column, flag in columns.items():
        matches = [at for at, name in enumerate(names) if name.casefold() == column.casefold()]
        if not matches:
            raise InputError(
                f"{place}: no column {column!r}{suggestion(column, names)} in {where} "
                f"({shortened(', '.join(names))}); choose one with {flag}"
            )
        if len(matches) > 1:
            raise InputError(f"{place}: two columns are headed {column!r}")
        (match,) = matches
        if match in flags:
            raise InputError(f"{place}: {flags[match]} and {flag} name the same column, {column!r}")
        renamed[match] = column
        flags[match] = flag
    return renamed


def _json_sheet(path: File, encoding: str, columns: Mapping[str, str]) -> Sheet:
    import pandas as pd

    rows = {}
    not_strings = defaultdict(list)
    for record in _json_lines(path, encoding, columns):
        rows[record.line] = {name: cell.strip() for name, cell in record.cells.items()}
        for name in record.not_strings:
            not_strings[name].append(record.line)
    frame = pd.DataFrame(list(rows.values()), list(rows), dtype=object)
    return Sheet(str(path), frame.where(frame.notna(), ""), not_strings=dict(not_strings))


def _json_lines(path: File, encoding: str, columns: Mapping[str, str]) -> Iterator[TableRecord]:
    file = str(path)
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        place = f"{file}:{number}"
        fields = _json_object(line, place)
        absent = {column: flag for column, flag in columns.items() if column not in fields}
        if absent:
            names = _as_asked(place, list(fields), absent, "this record")
            fields = dict(zip(names, fields.values(), strict=True))
        others = {name: value for name, value in fields.items() if not isinstance(value, str)}
        fields |= {name: _as_json(value) for name, value in others.items()}
        yield TableRecord(number, fields, others.keys())


def _json_object(line: str, place: str) -> dict[str, Any]:
    fault = f"{place}: not JSON Lines, one object a line"
    try:
        fields = json.loads(line)
        if "\\u" in line:
            _as_json(fields).encode()  # refuses half of a surrogate pair
    except json.JSONDecodeError as error:
        if line.lstrip().startswith("["):
            raise InputError(f"{fault} (this is a JSON array)") from error
        raise InputError(f"{fault} ({error.msg}, column {error.pos + 1})") from error
    except BAD_CONTENT as error:
        raise InputError(f"{fault} ({cause_of(error)})") from error
    if not isinstance(fields, dict):
        raise InputError(fault)
    return fields
