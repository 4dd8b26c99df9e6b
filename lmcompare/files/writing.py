"""Writing a table as a workbook, in which every text cell stays text."""

import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from lmcompare.errors import InputError

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
# A number that a spreadsheet shows again just as it was typed, which 007 and 1.50 are not.
_PLAIN_NUMBER = re.compile(r"0|-?(?:[1-9]\d{0,8}|(?:0|[1-9]\d{0,8})\.\d{0,5}[1-9])")


def as_workbook(name: object, rows: Sequence[Sequence[Any]], may_be_numbers: range) -> bytes:
    """Return an Excel file. The first row holds the headings.

    A column among `may_be_numbers` that has nothing but plain numbers gets them as numbers.
    """
    import xlsxwriter

    if len(rows) > _MAX_ROWS or len(rows[0]) > _MAX_COLUMNS:
        raise InputError(f"{name}: a workbook holds at most {_MAX_ROWS:,} rows; write .tsv instead")
    numeric = {column for column in may_be_numbers if _has_only_numbers(rows, column)}
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("scores")
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if cell is None or cell == "":
                    continue
                if not isinstance(cell, str) or (number > 0 and column in numeric):
                    sheet.write_number(number, column, float(cell))
                elif len(cell) <= _MAX_CHARACTERS:
                    sheet.write_string(number, column, cell)
                else:
                    raise InputError(
                        f"{name}: a workbook's cell holds at most {_MAX_CHARACTERS:,} characters; "
                        "write .tsv instead"
                    )
    return content.getvalue()


def _has_only_numbers(rows: Sequence[Sequence[Any]], column: int) -> bool:
    return all(_PLAIN_NUMBER.fullmatch(row[column]) for row in rows[1:] if row[column])
