"""A user's table, from files or a DataFrame, as columns of text that know their lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option, shortened
from lmcompare.files.characters import clean

_SHOWN_CHARACTERS = 40
# R, pandas, Excel and EyeLink write a missing value in these ways.
_MISSING = ("", "na", "nan", "n/a", "#n/a", "<na>", ".")
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PERHAPS_THOUSANDS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_WHOLE_AND_LARGE = r"[-+]?[1-9][0-9]+"


class NotText(str):
    """A cell in which JSON or a DataFrame held another type, such as a list. A null is empty."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows count from 0. Work is done once for each different cell, however many repeat it."""

    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Each row's `file` and `line`, and whether that file may have `decimal_commas`.
    origins: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Phrases for the line that says what was read, such as "3 hidden rows".
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: object, by_line: pd.DataFrame, decimal_commas: bool = False) -> Self:
        """Take one file's cells, whose index is the line on which each row starts."""
        origins = pd.DataFrame({"line": by_line.index, "decimal_commas": decimal_commas})
        origins["file"] = pd.Series(str(file), origins.index, object)
        return cls(by_line.reset_index(drop=True), origins)

    @classmethod
    def stacked(cls, tables: Sequence[Self]) -> Self:
        """Put tables below one another. A column that one of them lacks is empty there."""
        if not tables:
            return cls()
        cells = pd.concat([table.cells for table in tables], ignore_index=True)
        if any(table.cells.shape[1] < cells.shape[1] for table in tables):
            cells = cells.fillna("")
        origins = pd.concat([table.origins for table in tables], ignore_index=True)
        return cls(cells, origins, tuple(note for table in tables for note in table.notes))

    def __getitem__(self, column: str) -> np.ndarray:
        return self.cells[column].to_numpy(object)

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
        cells = self.cells.iloc[rows].reset_index(drop=True)
        return replace(self, cells=cells, origins=self.origins.iloc[rows].reset_index(drop=True))

    def with_column(self, name: str, cells: np.ndarray) -> Self:
        return replace(self, cells=self.cells.assign(**{name: pd.Series(cells, dtype=object)}))

    def names(self, column: str) -> np.ndarray:
        """Return a column's cells with single spaces between their words, and nothing invisible."""
        return for_each_different(self[column], as_name)

    def texts(self, column: str, setting: str, allows_null: bool = False) -> np.ndarray:
        """Return cells that are to be read as words, which a list or JSON's `null` must not be."""
        for row, cell in enumerate(self[column].tolist()):
            if type(cell) is NotText and (cell or not allows_null):
                raise InputError(
                    f"{self.place(row)}: no text in the field {column!r}; make it one string, or "
                    f"choose from {shortened(', '.join(self.cells))} with {option(setting)}"
                )
            if "\0" in cell:
                raise InputError(f"{self.place(row)}: the text holds a NUL character (\\u0000)")
        return self[column]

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
            f"or give {option('leave_out', f'{column}={name}')} if such rows are no stimuli"
        )

    def _parsed(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's number or NaN, and whether its cell is neither a number nor missing."""
        codes, different = pd.factorize(self[column])
        cells = pd.Series(different, dtype=str).str.strip()
        expects_commas = self.origins.decimal_commas.to_numpy(bool)
        is_doubtful = _may_mark_thousands(cells, codes, expects_commas)
        if is_doubtful.any():
            row = is_doubtful.argmax()
            raise InputError(
                f"{self.place(row)}: the column {column!r} holds {different[codes[row]]!r}, which "
                "may be a decimal or mark thousands; save the table with commas between its "
                "cells, decimal points and no thousands marks"
            )
        digits = cells.str.replace("−", "-").str.replace(",", ".")
        values = digits.where(digits.str.fullmatch(_NUMBER), "nan").to_numpy(object).astype(float)
        values[np.isinf(values)] = np.nan
        is_wrong = np.isnan(values) & ~cells.str.lower().isin(_MISSING).to_numpy(bool)
        return values[codes], is_wrong[codes]


def _may_mark_thousands(
    cells: pd.Series, cell_of_row: np.ndarray, expects_commas: np.ndarray
) -> np.ndarray:
    """Mark the rows such as `1,234`, unless the rest of the column shows them to be decimals."""
    has_that_form = cells.str.fullmatch(_PERHAPS_THOUSANDS).to_numpy(bool)
    has_comma = cells.str.contains(",").to_numpy(bool)
    if (has_comma & ~has_that_form).any():
        is_decimal = has_comma[cell_of_row]
    else:
        has_large_whole_numbers = bool(cells.str.fullmatch(_WHOLE_AND_LARGE).any())
        comma_is_decimal = expects_commas & (not has_large_whole_numbers)
        is_decimal = np.where(has_comma[cell_of_row], comma_is_decimal, ~expects_commas)
    return has_that_form[cell_of_row] & ~is_decimal


def as_name(cell: str) -> str:
    return " ".join(clean(cell).split())


def for_each_different(cells: np.ndarray | pd.Series, function: Callable[[Any], Any]) -> np.ndarray:
    """Map a function over cells, calling it once for each value."""
    codes, different = pd.factorize(cells, use_na_sentinel=False)
    return np.fromiter(map(function, different.tolist()), object)[codes]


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
