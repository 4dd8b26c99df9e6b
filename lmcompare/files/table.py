"""A user's table, from files or a DataFrame, as columns of text that know their lines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number
from typing import Any, Self

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option, shortened
from lmcompare.files import cell_numbers
from lmcompare.files.characters import clean
from lmcompare.files.frames import Frame
from lmcompare.files.records import Sheet, column_names

_SHOWN_CHARACTERS = 40


@dataclass(frozen=True, eq=False)
class Table:
    """Rows count from 0. Work is done once for each different cell, however many repeat it."""

    cells: pd.DataFrame
    #: Each row's `file` and `line`, and whether that file may have `decimal_commas`.
    origins: pd.DataFrame
    #: True where JSON or a DataFrame held no text. Columns that have only text are absent.
    not_text: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Phrases for the line that says what was read, such as "3 hidden rows".
    notes: tuple[str, ...] = ()

    @classmethod
    def of_sheet(cls, sheet: Sheet) -> Self:
        lines = sheet.frame.index.to_numpy(int)
        origins = pd.DataFrame({"line": lines, "decimal_commas": sheet.decimal_comma})
        origins["file"] = pd.Series(sheet.file, origins.index, object)
        marks = {name: np.isin(lines, marked) for name, marked in sheet.not_strings.items()}
        not_text = pd.DataFrame(marks, origins.index)
        return cls(sheet.frame.reset_index(drop=True), origins, not_text, sheet.notes)

    @classmethod
    def stacked(cls, tables: Sequence[Self]) -> Self:
        """Put tables below one another. A column that one of them lacks is empty there."""
        if len(tables) == 1:
            return tables[0]
        return cls(
            pd.concat([table.cells for table in tables], ignore_index=True).fillna(""),
            pd.concat([table.origins for table in tables], ignore_index=True),
            pd.concat([table.not_text for table in tables], ignore_index=True).eq(True),
            tuple(note for table in tables for note in table.notes),
        )

    @classmethod
    def of_frame(cls, source: Frame, required: Mapping[str, str]) -> Self:
        """Take a DataFrame. Its lines are numbered from 0, as `iloc` numbers them."""
        names = column_names(str(source), [str(name) for name in source.frame.columns], required)
        given = source.frame.set_axis(names, axis="columns").reset_index(drop=True)
        cells = pd.DataFrame(
            {name: _as_texts(given[name]) for name in names}, given.index, dtype=object
        )
        objects = given.select_dtypes(object, exclude="string").fillna("")
        not_text = objects.map(lambda value: not isinstance(value, str | Number))
        origins = pd.DataFrame({"file": str(source), "line": given.index, "decimal_commas": False})
        return cls(cells, origins, not_text)

    def __len__(self) -> int:
        return len(self.cells)

    def place(self, row: int | np.integer) -> str:
        files, lines = self._files_and_lines
        return f"{files[row]}:{lines[row]}"

    @cached_property
    def _files_and_lines(self) -> tuple[np.ndarray, np.ndarray]:
        return self.origins.file.to_numpy(object), self.origins.line.to_numpy()

    def heading(self, column: str) -> str | None:
        """Return a column's heading in the case that the table has it, if it has that column."""
        matches = [name for name in self.cells if name.casefold() == column.casefold()]
        return column if column in matches else next(iter(matches), None)

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows that a mask or their numbers choose."""

        def chosen(frame: pd.DataFrame) -> pd.DataFrame:
            return frame.reindex(self.cells.index).iloc[rows].reset_index(drop=True)

        return replace(
            self,
            cells=chosen(self.cells),
            origins=chosen(self.origins),
            not_text=chosen(self.not_text),
        )

    def with_column(self, name: str, cells: np.ndarray) -> Self:
        return replace(
            self,
            cells=self.cells.assign(**{name: pd.Series(cells, dtype=object)}),
            not_text=self.not_text.drop(columns=name, errors="ignore"),
        )

    def filled(self, column: str) -> np.ndarray:
        """Return a column's cells, with JSON's `null` as an empty one."""
        cells = self.cells[column].to_numpy(object)
        if column in self.not_text:
            return np.where(self.not_text[column] & (cells == "null"), "", cells)
        return cells

    def names(self, column: str) -> np.ndarray:
        """Return a column's cells with single spaces between their words, and nothing invisible."""
        return for_each_different(self.filled(column), as_name)

    def texts(self, column: str, setting: str, allows_null: bool = False) -> np.ndarray:
        """Return cells that are to be read as words, which a list or JSON's `null` must not be."""
        cells = self.filled(column)
        if column in self.not_text:
            is_refused = self.not_text[column] & ~((cells == "") & allows_null)
            if is_refused.any():
                raise InputError(
                    f"{self.place(is_refused.argmax())}: no text in the field {column!r}; make it "
                    f"one string, or choose from {shortened(', '.join(self.cells))} with "
                    f"{option(setting)}"
                )
        return cells

    def numbers(self, column: str) -> np.ndarray:
        """Return a column's values, with NaN for those that are missing."""
        values, is_wrong = self._parsed(column)
        if is_wrong.any():
            row = is_wrong.argmax()
            has_comma = "," in self.cells[column].iat[row]
            remedy = "use no thousands marks" if has_comma else "write NA for a missing value"
            raise self.refusal(row, column, f"is not a finite number; {remedy}")
        return values

    def whole_numbers(self, column: str) -> np.ndarray:
        values, _ = self._parsed(column)
        is_whole = (values % 1 == 0) & (np.abs(values) < 2**53)
        if not is_whole.all():
            raise self.refusal(is_whole.argmin(), column, "is not a whole number; mend it")
        return values.astype(np.int64)

    def refusal(self, row: int | np.integer, column: str, fault: str = "") -> InputError:
        """Blame a cell for its `fault`, or for being empty, and say how to leave such rows out."""
        name = shortened(self.names(column)[row], _SHOWN_CHARACTERS)
        found = f"holds {name!r}, which {fault}" if name else "is empty; fill it in"
        return InputError(
            f"{self.place(row)}: the column {column!r} {found}, "
            f"or give {option('leave_out', f'{column}={name}')} to leave such rows out"
        )

    def _parsed(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's number or NaN, and whether its cell is neither a number nor missing."""
        codes, different = pd.factorize(self.filled(column))
        cells = pd.Series(different, dtype=str).str.strip()
        expects_commas = self.origins.decimal_commas.to_numpy(bool)
        is_doubtful = cell_numbers.may_mark_thousands(cells, codes, expects_commas)
        if is_doubtful.any():
            row = is_doubtful.argmax()
            raise InputError(
                f"{self.place(row)}: the column {column!r} holds {different[codes[row]]!r}, which "
                "may be a decimal or mark thousands; save the table with commas between its "
                "cells, decimal points and no thousands marks"
            )
        values, is_wrong = cell_numbers.parsed(cells)
        return values[codes], is_wrong[codes]


def as_name(cell: str) -> str:
    return " ".join(clean(cell).split())


def for_each_different(cells: np.ndarray | pd.Series, function: Callable[[Any], Any]) -> np.ndarray:
    """Map a function over cells, calling it once for each value."""
    codes, different = pd.factorize(cells, use_na_sentinel=False)
    results = np.empty(len(different), object)
    results[:] = [function(value) for value in different.tolist()]
    return results[codes]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the row in which each code first stands, for codes from `pd.factorize`."""
    return np.flatnonzero(~pd.Series(codes).duplicated())


def joint_codes(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Number the different rows of some columns from 0, in order of first appearance."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, different = pd.factorize(column)
        codes, _ = pd.factorize(codes * len(different) + own)
    return codes


def _as_texts(column: pd.Series) -> np.ndarray:
    if column.dtype == object:  # its values may be lists, which have no hash
        return np.array([_as_text(value) for value in column], object)
    return for_each_different(column, _as_text)


def _as_text(value: Any) -> str:
    """A column of whole numbers becomes floats if one is missing, but item 1 is not `1.0`."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()
