"""Any table, as records whose cells are text: CSV, TSV, JSON Lines, a workbook or a DataFrame."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from lmcompare.errors import BAD_CONTENT, InputError, cause_of, shortened, suggestion
from lmcompare.files.characters import clean
from lmcompare.files.delimited import Sheet, filled_width, read_delimited
from lmcompare.files.frames import Frame
from lmcompare.files.opening import (
    WORKBOOKS,
    File,
    extension,
    find_files,
    read_lines,
    require_text,
)
from lmcompare.files.workbooks import read_workbook

JSON_LINES = (".jsonl", ".ndjson", ".json")
RECORD_EXTENSIONS = (".csv", ".tsv", *JSON_LINES, *WORKBOOKS)

_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Record(NamedTuple):
    """One row of a table."""

    place: str  # file:line
    cells: dict[str, str]
    #: Whether the table has semicolons between its cells, as one with decimal commas has.
    decimal_comma: bool = False
    #: The fields of a JSON record that held another type than a string. Their cells are JSON.
    not_strings: frozenset[str] = frozenset()

    @property
    def line(self) -> int:
        return int(self.place.rpartition(":")[2])

    def is_null(self, column: str) -> bool:
        return column in self.not_strings and self.cells[column] == "null"

    def heading(self, column: str) -> str | None:
        """Return a column's heading in the case that the table has it, if it has that column."""
        folded = column.casefold()
        return next((name for name in self.cells if name.casefold() == folded), None)

    def optional(self, column: str) -> str:
        """Return a cell with single spaces between its words, or "" if there is no such column."""
        name = column if column in self.cells else self.heading(column)
        if name is None or self.is_null(name):
            return ""
        return " ".join(clean(self.cells[name]).split())

    def text(self, column: str, flag: str) -> str:
        """Return a cell that is to be read as words, which JSON's `null` must not be."""
        if column in self.not_strings:
            fields = shortened(", ".join(self.cells))
            raise InputError(
                f"{self.place}: no text in the field {column!r}; choose from {fields} with {flag}"
            )
        if "\0" in self.cells[column]:
            raise InputError(f"{self.place}: the text holds a NUL character (\\u0000)")
        return self.cells[column]


def all_records(
    source: Path | Frame, encoding: str, columns: Mapping[str, str], sheet: str | None = None
) -> list[Record]:
    """Return the records of a DataFrame, or of all that a file, folder or glob holds."""
    tables: Sequence[Path | Frame] = (
        [source] if isinstance(source, Frame) else find_files(str(source))
    )
    records: list[Record] = []
    for table in tables:
        records += read_records(table, encoding, columns, sheet)
    return records


def read_records(
    table: File | Frame,
    encoding: str,
    columns: Mapping[str, str],
    sheet: str | None = None,
    has_headings: bool = True,
) -> Iterator[Record]:
    """Stream a table. A file that is neither JSON Lines nor a workbook is read as delimited text.

    `columns` maps each required column to the flag that names it. They match in any case, and their
    cells are found under the names as asked. If all are numbers, the table has no headings. Other
    columns keep their headings: a missing one is `column_N`, and a repeated one ends in `_2`.
    """
    if isinstance(table, Frame):
        return _records_of(str(table), table.sheet(columns), columns)
    require_text(table)
    if extension(table) in JSON_LINES:
        return _json_lines(table, encoding, columns)
    if extension(table) in WORKBOOKS:
        rows = read_workbook(table, sheet, columns, has_headings)
    else:
        rows = read_delimited(table, encoding, columns, has_headings)
    return _records_of(str(table), rows, columns)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    """Return `name`, or the first of `name_2`, `name_3` and so on that is not taken in any case."""
    folded = {other.casefold() for other in taken}
    numbered = (f"{name}_{copy}" for copy in count(2))
    while name.casefold() in folded:
        candidate = next(numbered)
        if candidate.casefold() not in folded:
            return candidate
    return name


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


def _json_lines(path: File, encoding: str, columns: Mapping[str, str]) -> Iterator[Record]:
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
        yield Record(place, fields, not_strings=frozenset(others))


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


def _records_of(file: str, sheet: Sheet, columns: Mapping[str, str]) -> Iterator[Record]:
    headings = sheet.headings
    if not headings:
        return
    names = _distinct_names(_required_headings(file, headings, columns))
    headed = filled_width(headings) or len(headings)
    needed = max((names.index(column) + 1 for column in columns), default=0)
    for line, cells in sheet.rows:
        repeats_headings = cells[: len(headings)] == headings  # as where exports were joined
        if (repeats_headings or not any(cells)) and not sheet.keeps_every_row:
            continue
        place = f"{file}:{line}"
        if any(cells[len(names) :]) or len(cells) < (headed if sheet.as_typed else needed):
            raise InputError(
                f"{place}: {len(cells)} cells under {len(names)} headings; text that holds "
                f"{sheet.delimiter!r} needs quotation marks, and each that opens must close"
            )
        if sheet.delimiter == "\t" and headed == 1 and "\n" in cells[0]:
            raise InputError(
                f"{place}: a quotation mark is closed only on a later line, so this may be one "
                "row or several; add a column that numbers the rows"
            )
        # A column with no heading at the far right appears only where it is filled.
        kept = dict.fromkeys(names[:headed], "")
        kept |= {name: cell for name, cell in zip(names, cells, strict=False) if cell}
        yield Record(place, kept, decimal_comma=sheet.delimiter == ";")


def _required_headings(file: str, headings: list[str], columns: Mapping[str, str]) -> list[str]:
    if any(headings):
        return _as_asked(file, headings, columns, "the first row, which must hold the headings")
    numbers = [str(number) for number in range(1, len(headings) + 1)]
    _as_asked(file, numbers, columns, "this table, whose columns have numbers")
    return [number if number in columns else "" for number in numbers]


def _distinct_names(headings: Sequence[str]) -> list[str]:
    names: list[str] = []
    for position, heading in enumerate(headings, 1):
        if heading and heading not in names:
            names.append(heading)
        else:
            names.append(distinct_name(heading or f"column_{position}", [*headings, *names]))
    return names
