"""The numbers in a table's cells, with decimal points or decimal commas."""

import math
import re
from collections.abc import Sequence

import numpy as np

from lmcompare.errors import InputError, shortened
from lmcompare.files.records import Record

# As R, pandas, Excel and EyeLink write a missing value.
_MISSING = ("", "na", "nan", "n/a", "#n/a", "<na>", ".")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE_AND_LARGE = re.compile(r"[-+]?[1-9]\d+")
_SHOWN_CHARACTERS = 40


def column_of_numbers(records: Sequence[Record], column: str) -> np.ndarray:
    """The column's values, with NaN for those that are missing.

    `1,234` may hold a decimal comma or mark thousands, so the rest of the column must tell which.
    """
    cells = ["" if record.is_null(column) else record.cells[column].strip() for record in records]
    shows_decimal_commas = any(
        "," in cell and not _PERHAPS_THOUSANDS.fullmatch(cell) for cell in cells
    )
    has_large_whole_numbers = any(map(_WHOLE_AND_LARGE.fullmatch, cells))
    values = []
    for record, cell in zip(records, cells, strict=True):
        if _PERHAPS_THOUSANDS.fullmatch(cell):
            expects_commas = record.decimal_comma and not has_large_whole_numbers
            if "," in cell:
                is_decimal = shows_decimal_commas or expects_commas
            else:
                is_decimal = not (shows_decimal_commas or record.decimal_comma)
            if not is_decimal:
                raise InputError(
                    f"{_found(record, column)}, which may be a decimal or mark thousands; "
                    "save the table with commas between its cells, decimal points and no "
                    "thousands marks"
                )
        values.append(_value(record, column, cell))
    return np.array(values, float)


def _value(record: Record, column: str, cell: str) -> float:
    if cell.lower() in _MISSING:
        return math.nan
    digits = cell.replace("−", "-")
    value = float(digits.replace(",", ".")) if _NUMBER.fullmatch(digits) else math.nan
    if not math.isfinite(value):
        remedy = "use no thousands marks" if "," in cell else "write NA for a missing value"
        raise InputError(f"{_found(record, column)}, which is not a finite number; {remedy}")
    return value


def _found(record: Record, column: str) -> str:
    cell = shortened(record.cells[column].strip(), _SHOWN_CHARACTERS)
    return f"{record.place}: the column {column!r} holds {cell!r}"
