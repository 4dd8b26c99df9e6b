"""This module reads the numbers in a table's cells, with decimal points or decimal commas."""

import math
import re
from collections.abc import Sequence

import numpy as np

from lmcompare.errors import InputError, shortened
from lmcompare.files.records import Record

# R, pandas, Excel and EyeLink write a missing value in these ways.
_MISSING = ("", "na", "nan", "n/a", "#n/a", "<na>", ".")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE_AND_LARGE = re.compile(r"[-+]?[1-9]\d+")
_SHOWN_CHARACTERS = 40


def column_of_numbers(records: Sequence[Record], column: str) -> np.ndarray:
    """Return a column's values, with NaN for those that are missing.

    `1,234` may hold a decimal comma or mark thousands, so the rest of the column must tell which.
    """
    cells = [_cell(record, column) for record in records]
    with_commas = [cell for cell in cells if "," in cell]
    shows_decimal_commas = any(not _PERHAPS_THOUSANDS.fullmatch(cell) for cell in with_commas)
    has_large_whole_numbers = any(_WHOLE_AND_LARGE.fullmatch(cell) for cell in cells)

    def is_decimal(record: Record, cell: str) -> bool:
        if "," in cell:
            expects_commas = record.decimal_comma and not has_large_whole_numbers
            return shows_decimal_commas or expects_commas
        return not (shows_decimal_commas or record.decimal_comma)

    values = []
    for record, cell in zip(records, cells, strict=True):
        if _PERHAPS_THOUSANDS.fullmatch(cell) and not is_decimal(record, cell):
            raise InputError(
                f"{_found(record, column)}, which may be a decimal or mark thousands; "
                "save the table with commas between its cells, decimal points and no "
                "thousands marks"
            )
        values.append(_value(record, column, cell))
    return np.array(values, float)


def _cell(record: Record, column: str) -> str:
    return "" if record.is_null(column) else record.cells[column].strip()


def _value(record: Record, column: str, cell: str) -> float:
    if cell.lower() in _MISSING:
        return math.nan
    digits = cell.replace("−", "-")
    value = math.nan
    if _NUMBER.fullmatch(digits):
        value = float(digits.replace(",", "."))
    if not math.isfinite(value):
        remedy = "use no thousands marks" if "," in cell else "write NA for a missing value"
        raise InputError(f"{_found(record, column)}, which is not a finite number; {remedy}")
    return value


def _found(record: Record, column: str) -> str:
    cell = shortened(record.cells[column].strip(), _SHOWN_CHARACTERS)
    return f"{record.place}: the column {column!r} holds {cell!r}"
