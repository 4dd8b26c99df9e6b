"""CSV, TSV and JSON Lines, as records whose cells are text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from lmcompare.errors import BAD_CONTENT, InputError, cause_of, shortened, suggestion
from lmcompare.files.characters import clean
from lmcompare.files.delimited import Sheet, filled_width, read_delimited
from lmcompare.files.opening import File, extension, read_lines, require_text

JSON_LINES = (".jsonl", ".ndjson", ".json")
RECORD_EXTENSIONS = (".csv", ".tsv", *JSON_LINES)

_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Record(NamedTuple):
    place: str  # file:line
    cells: dict[str, str]
    decimal_comma: bool = False  # the table has semicolons between its cells
    not_strings: frozenset[str] = (
        frozenset()
    )  # JSON fields that held another type; their cells are JSON
    number: int = 0  # its position in a DataFrame

    @property
    def line(self) -> int:
        return int(self.place.rpartition(":")[2])

    def is_null(self, column: str) -> bool:
        return column in self.not_strings and self.cells[column] == "null"

    def optional(self, column: str) -> str:
        """The cell under a heading in any case, with single spaces. Empty if there is none."""
        for name, cell in self.cells.items():
            if name.casefold() == column.casefold() and not self.is_null(name):
                return " ".join(clean(cell).split())
        return ""

    def text(self, column: str, flag: str) -> str:
        """A cell that is to be read as words, which JSON's `null` must not be."""
        if column in self.not_strings:
            fields = shortened(", ".join(self.cells))
            raise InputError(
                f"{self.place}: no text in the field {column!r}; choose from {fields} with {flag}"
            )
        if "\0" in self.cells[column]:
            raise InputError(f"{self.place}: the text holds a NUL character (\\u0000)")
        return self.cells[column]


def read_records(
    path: File, encoding: str, columns: Mapping[str, str], has_headings: bool = True
) -> Iterator[Record]:
    """Stream a JSON Lines file or, under any other extension, a table with headings.

    `columns` maps each required column to the flag that names it. They match in any case, and their cells are
    found under the names as asked. Other columns keep their headings: a missing one is `column_N`, and a
    repeated one ends in `_2`. A column with no heading at the far right appears only where it is filled.
    If the required columns are all given by their numbers, from 1, the table has no headings.
    """
    require_text(path)
    if extension(path) in JSON_LINES:
        return _json_lines(path, encoding, columns)
    return _records_of(str(path), read_delimited(path, encoding, columns, has_headings), columns)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or the first of `name_2`, `name_3`, ... that is not taken, in any case."""
    folded = {other.casefold() for other in taken}
    if name.casefold() not in folded:
        return name
    return next(f"{name}_{copy}" for copy in count(2) if f"{name}_{copy}".casefold() not in folded)


def _as_asked(
    place: str, names: Sequence[str], columns: Mapping[str, str], where: str
) -> list[str]:
    """The names, with each required column spelt as it was asked for."""
    renamed = list(names)
    flags: dict[int, str] = {}
    for column, flag in columns.items():
        matches = [
            index for index, name in enumerate(names) if name.casefold() == column.casefold()
        ]
        if not matches:
            raise InputError(
                f"{place}: no column {column!r}{suggestion(column, names)} in {where} "
                f"({shortened(', '.join(names))}); choose one with {flag}"
            )
        if len(matches) > 1:
            raise InputError(f"{place}: two columns are headed {column!r}")
        if matches[0] in flags:
            raise InputError(
                f"{place}: {flags[matches[0]]} and {flag} name the same column, {column!r}"
            )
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
                fields = dict(
                    zip(
                        _as_asked(place, list(fields), absent, "this record"),
                        fields.values(),
                        strict=True,
                    )
                )
            others = {
                name: _as_json(value)
                for name, value in fields.items()
                if not isinstance(value, str)
            }
        except json.JSONDecodeError as error:
            cause = (
                "this is a JSON array"
                if line.lstrip().startswith("[")
                else f"{error.msg}, column {error.pos + 1}"
            )
            raise InputError(f"{place}: not JSON Lines, one object a line ({cause})") from error
        except BAD_CONTENT as error:
            raise InputError(
                f"{place}: not JSON Lines, one object a line ({cause_of(error)})"
            ) from error
        yield Record(place, fields | others, not_strings=frozenset(others))


def _records_of(file: str, sheet: Sheet, columns: Mapping[str, str]) -> Iterator[Record]:
    headings = sheet.headings
    if not headings:
        return
    names = _distinct_names(_required_headings(file, headings, columns))
    headed = filled_width(headings) or len(headings)
    needed = max((names.index(column) + 1 for column in columns), default=0)
    for line, cells in sheet.rows:
        if not any(cells) or cells[: len(headings)] == headings:  # joined exports repeat them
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
