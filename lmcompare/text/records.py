"""CSV, TSV and JSON Lines, as records whose cells are text."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

from lmcompare.errors import BAD_CONTENT, InputError, cause_of, shortened, suggestion
from lmcompare.text.files import File, extension, read_lines, require_text

_JSON_LINES = (".jsonl", ".ndjson", ".json")
RECORD_EXTENSIONS = (".csv", ".tsv", *_JSON_LINES)

_MAX_CELL_CHARACTERS = 2**31 - 1
_EXCEL_HINT = "sep="  # with a delimiter after it, above the headings
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Record(NamedTuple):
    place: str  # file:line
    cells: dict[str, str]
    decimal_comma: bool = False  # the table has semicolons between its cells
    not_strings: frozenset[str] = frozenset()  # JSON fields that held another type; their cells are JSON

    @property
    def line(self) -> int:
        return int(self.place.rpartition(":")[2])

    def is_null(self, column: str) -> bool:
        return column in self.not_strings and self.cells[column] == "null"

    def text(self, column: str, flag: str) -> str:
        """A cell that is to be read as words, which JSON's `null` must not be."""
        if column in self.not_strings:
            fields = shortened(", ".join(self.cells))
            raise InputError(f"{self.place}: no text in the field {column!r}; choose from {fields} with {flag}")
        if "\0" in self.cells[column]:
            raise InputError(f"{self.place}: the text holds a NUL character (\\u0000)")
        return self.cells[column]


def read_records(path: File, encoding: str, columns: Mapping[str, str]) -> Iterator[Record]:
    """Stream a JSON Lines file or, under any other extension, a table with headings.

    `columns` maps each required column to the flag that names it. They match in any case, and their cells are
    found under the names as asked. Other columns keep their headings: a missing one is `column_N`, and a
    repeated one ends in `_2`. A column with no heading at the far right appears only where it is filled.
    """
    require_text(path)
    reader = _json_lines if extension(path) in _JSON_LINES else _table
    return reader(path, encoding, columns)


def number(record: Record, column: str) -> float:
    """The cell's value, or NaN if it is missing. Semicolon tables may have decimal commas, as in R's `read.csv2`."""
    cell = record.cells[column].strip()
    if cell in ("", "NA") or record.is_null(column):
        return math.nan
    found = f"{record.place}: the column {column!r} holds {shortened(cell, 40)!r}"
    if record.decimal_comma and _PERHAPS_THOUSANDS.fullmatch(cell):
        raise InputError(
            f"{found}, whose point may mark thousands in a table with semicolons; "
            "use decimal commas and no thousands marks, or put commas between the cells"
        )
    digits = cell.replace(",", ".") if record.decimal_comma else cell
    if not _NUMBER.fullmatch(digits) or not math.isfinite(float(digits)):
        remedy = "use a decimal point and no thousands marks" if "," in cell else "write NA for a missing value"
        raise InputError(f"{found}, which is not a finite number; {remedy}")
    return float(digits)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or the first of `name_2`, `name_3`, ... that is not taken, in any case."""
    folded = {other.casefold() for other in taken}
    if name.casefold() not in folded:
        return name
    return next(f"{name}_{copy}" for copy in count(2) if f"{name}_{copy}".casefold() not in folded)


def _as_asked(place: str, names: Sequence[str], columns: Mapping[str, str], where: str) -> list[str]:
    """The names, with each required column spelt as it was asked for."""
    renamed = list(names)
    flags: dict[int, str] = {}
    for column, flag in columns.items():
        matches = [index for index, name in enumerate(names) if name.casefold() == column.casefold()]
        if not matches:
            raise InputError(
                f"{place}: no column {column!r}{suggestion(column, names)} in {where} "
                f"({shortened(', '.join(names))}); choose one with {flag}"
            )
        if len(matches) > 1:
            raise InputError(f"{place}: two columns are headed {column!r}")
        if matches[0] in flags:
            raise InputError(f"{place}: {flags[matches[0]]} and {flag} name the same column, {column!r}")
        renamed[matches[0]], flags[matches[0]] = column, flag
    return renamed


def _json_lines(path: File, encoding: str, columns: Mapping[str, str]) -> Iterator[Record]:
    file = str(path)
    for line_number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        place = f"{file}:{line_number}"
        try:
            fields = json.loads(line)
            if not isinstance(fields, dict):
                raise InputError(f"{place}: not JSON Lines, one object a line")
            if "\\u" in line:
                _as_json(fields).encode()  # refuses half of a surrogate pair
            if absent := {column: flag for column, flag in columns.items() if column not in fields}:
                fields = dict(zip(_as_asked(place, list(fields), absent, "this record"), fields.values(), strict=True))
            others = {name: _as_json(value) for name, value in fields.items() if not isinstance(value, str)}
        except json.JSONDecodeError as error:
            cause = "this is a JSON array" if line.lstrip().startswith("[") else f"{error.msg}, column {error.pos + 1}"
            raise InputError(f"{place}: not JSON Lines, one object a line ({cause})") from error
        except BAD_CONTENT as error:
            raise InputError(f"{place}: not JSON Lines, one object a line ({cause_of(error)})") from error
        yield Record(place, fields | others, not_strings=frozenset(others))


def _table(path: File, encoding: str, columns: Mapping[str, str]) -> Iterator[Record]:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    file, lines = str(path), read_lines(path, encoding)
    filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip(",; \t\n") not in ("", _EXCEL_HINT))
    header_line, header = next(filled, (0, ""))
    if not header:
        return
    delimiter, headings = _split_header(path, header, columns)
    names = _distinct_names(_as_asked(file, headings, columns, "the first row, which must hold the headings"))
    headed = max((position for position, heading in enumerate(headings, 1) if heading), default=0)
    needed = max((names.index(column) + 1 for column in columns), default=0)
    as_typed = delimiter == "\t" and '"' not in header and _has_bare_quotes(path, encoding, header_line, headed)
    for line_number, cells in _rows(file, lines, header_line, delimiter, as_typed):
        if not any(cells) or cells[: len(headings)] == headings:  # joined exports repeat the header
            continue
        place = f"{file}:{line_number}"
        if any(cells[len(names) :]) or len(cells) < (headed if as_typed else needed):
            raise InputError(
                f"{place}: {len(cells)} cells under {len(names)} headings; "
                f"text that holds {delimiter!r} needs quotation marks, and each that opens must close"
            )
        if delimiter == "\t" and headed == 1 and "\n" in cells[0]:
            raise InputError(
                f"{place}: a quotation mark is closed only on a later line, so this may be one row or several; "
                "add a column that numbers the rows"
            )
        cells += [""] * (headed - len(cells))
        kept = {name: cell for i, (name, cell) in enumerate(zip(names, cells, strict=False)) if cell or i < headed}
        yield Record(place, kept, decimal_comma=delimiter == ";")


def _split_header(path: File, header: str, columns: Mapping[str, str]) -> tuple[str, list[str]]:
    """The delimiter under which the header has the most required columns, and failing that the most columns."""
    required = {column.casefold() for column in columns}
    readings = [
        (mark, [name.strip() for name in next(csv.reader([header], delimiter=mark, skipinitialspace=mark != "\t"))])
        for mark in ("\t,;" if extension(path) == ".tsv" else ",;\t")
    ]

    def fit(reading: tuple[str, list[str]]) -> tuple[int, int]:
        headings = reading[1]
        return len(required & {heading.casefold() for heading in headings}), len(headings)

    return max(readings, key=fit)


def _distinct_names(headings: Sequence[str]) -> list[str]:
    names: list[str] = []
    for position, heading in enumerate(headings, 1):
        if heading and heading not in names:
            names.append(heading)
        else:
            names.append(distinct_name(heading or f"column_{position}", [*headings, *names]))
    return names


def _has_bare_quotes(path: File, encoding: str, header_line: int, columns: int) -> bool:
    """Whether a TSV file breaks CSV's rules for quoting. Scripts write such files: a quotation mark is just text."""
    rows = csv.reader(islice(read_lines(path, encoding), header_line, None), delimiter="\t", strict=True)
    try:
        return any(_swallows_rows(row) or (len(row) < columns and "\t" in "".join(row)) for row in rows)
    except csv.Error:
        return True


def _swallows_rows(cells: Sequence[str]) -> bool:
    return any("\n" in cell and "\t" in cell for cell in cells)


def _rows(
    file: str, lines: Iterable[str], header_line: int, delimiter: str, as_typed: bool
) -> Iterator[tuple[int, list[str]]]:
    """The line on which each row starts, and its cells."""
    if as_typed:
        rows = csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    else:
        rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    line_number = header_line + 1
    try:
        for row in rows:
            if delimiter == "\t" and _swallows_rows(row):
                raise csv.Error("a quoted cell runs over the following rows")
            yield line_number, [cell.strip() for cell in row]
            line_number = header_line + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}:{line_number}: a quotation mark is not closed or not doubled ({error})") from error
