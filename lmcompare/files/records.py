"""A table of any format becomes a `Table`, whole or in batches of rows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from lmcompare.errors import BAD_CONTENT, InputError, cause_of, shortened, suggestion
from lmcompare.files.delimited import read_delimited
from lmcompare.files.frames import Frame
from lmcompare.files.opening import JSON_LINES, File, extension, read_lines, require_text
from lmcompare.files.parquet import read_parquet
from lmcompare.files.raw_table import RawTable, filled_width
from lmcompare.files.table import NotText, Table, for_each_different
from lmcompare.files.workbooks import UNCALCULATED, is_workbook, read_workbook

_BATCH_RECORDS = 1000
_stripped = np.frompyfunc(str.strip, 1, 1)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def read_batches(
    file: File | Frame,
    encoding: str,
    columns: Mapping[str, str],
    sheet: str | None = None,
    has_headings: bool = True,
    keeps_spaces: bool = False,
) -> Iterator[Table]:
    """Stream a table. `columns` maps each required column to the flag that names it."""
    if isinstance(file, Frame):
        return iter([_from_frame(file, columns)])
    require_text(file)
    if extension(file) in JSON_LINES:
        return _json_batches(file, _json_lines(file, encoding, columns, keeps_spaces))
    if extension(file) == ".parquet":
        table = read_parquet(file, columns)
    elif is_workbook(file):
        table = read_workbook(file, sheet, columns, has_headings)
    else:
        table = read_delimited(file, encoding, columns, has_headings, keeps_spaces)
    return _checked_batches(file, table, columns, keeps_spaces)


def _checked_batches(
    file: File, table: RawTable, columns: Mapping[str, str], keeps_spaces: bool
) -> Iterator[Table]:
    names = column_names(str(file), table.headings, columns, table.column_numbers)
    headed = zip(names, table.headings, strict=True)
    unnamed = [name for name, heading in headed if not (heading or name in columns)]
    fewest = max((number for number, name in enumerate(names, 1) if name in columns), default=0)
    if table.needs_full_rows:
        fewest = filled_width(table.headings) or len(names)
    notes = table.notes
    for lines, rows in table.batches:
        if not isinstance(rows, np.ndarray):
            numbered = zip(lines, rows, strict=True)
            rows = [_fitted(f"{file}:{line}", row, table, fewest) for line, row in numbered]
        cells = np.asarray(rows, object).reshape(-1, len(names))
        cells = cells if keeps_spaces else _stripped(cells)
        frame = pd.DataFrame(cells, lines, names, dtype=object)[_holds_data(cells, table)]
        for column in columns if table.column_numbers else ():  # of a workbook
            _require_calculated(file, frame[column])
        frame = frame.drop(columns=[name for name in unnamed if not frame[name].any()])
        yield replace(Table.of(file, frame, decimal_commas=table.delimiter == ";"), notes=notes)
        notes = ()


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


def _require_calculated(file: File, column: pd.Series) -> None:
    lines = column.index[column == UNCALCULATED]
    if len(lines):
        raise InputError(
            f"{file}:{lines[0]}: the formulas of the column {column.name!r} were never "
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


def _from_frame(source: Frame, columns: Mapping[str, str]) -> Table:
    names = column_names(str(source), [str(name) for name in source.frame.columns], columns)
    cells = {}
    for name, (_, column) in zip(names, source.frame.items(), strict=True):
        if column.dtype == object:  # its values may be lists, which have no hash
            cells[name] = np.array([_as_cell(value) for value in column], object)
        else:
            cells[name] = for_each_different(column, _as_cell)
    return Table.of(source, pd.DataFrame(cells, range(len(source.frame)), dtype=object))


def _as_cell(value: Any) -> str:
    """A column of whole numbers becomes floats if one is missing, but item 1 is not `1.0`."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip() if isinstance(value, str | Number) else NotText(value)


def _json_batches(path: File, records: Iterator[tuple[int, dict[str, str]]]) -> Iterator[Table]:
    while by_line := dict(islice(records, _BATCH_RECORDS)):
        cells = pd.DataFrame(list(by_line.values()), list(by_line), dtype=object)
        yield Table.of(path, cells.fillna(""))


def _json_lines(
    path: File, encoding: str, columns: Mapping[str, str], keeps_spaces: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    file = str(path)
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        place = f"{file}:{number}"
        try:
            fields = json_object(line)
        except BAD_CONTENT as error:
            cause = cause_of(error)
            if isinstance(error, json.JSONDecodeError):
                cause = f"{error.msg}, column {error.pos + 1}"
            raise InputError(f"{place}: not JSON Lines, one object a line ({cause})") from error
        absent = {column: flag for column, flag in columns.items() if column not in fields}
        if absent:
            names = _as_asked(place, list(fields), absent, "this record")
            fields = dict(zip(names, fields.values(), strict=True))
        for name, value in fields.items():
            if not isinstance(value, str):
                fields[name] = NotText("" if value is None else _as_json(value))
            elif not keeps_spaces:
                fields[name] = value.strip()
        yield number, fields


def json_object(text: str) -> dict[str, Any]:
    """Parse a JSON object, or raise ValueError."""
    if text.lstrip().startswith("["):
        raise ValueError("this is a JSON array")
    fields = json.loads(text)
    if not isinstance(fields, dict):
        raise ValueError("this is no object")
    if "\\u" in text:
        _as_json(fields).encode()  # refuses half of a surrogate pair
    return fields
