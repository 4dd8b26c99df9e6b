"""Minimal pairs with a sentence a row, as in CLAMS, CLiMP and Zorro."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option, shortened
from lmcompare.files.frames import Frame
from lmcompare.files.opening import File, extension, read_lines
from lmcompare.files.records import JSON_LINES, RECORD_EXTENSIONS, Sheet
from lmcompare.files.table import Table
from lmcompare.stimuli.shapes import TableReading
from lmcompare.stimuli.tables import one_table

_LABELS = {"true": True, "1": True, "false": False, "0": False}
_TEXT_HEADINGS = ("text", "sentence")


def sentence_rows(
    file: File | Frame, reading: TableReading, required: Mapping[str, str], is_labelled: bool
) -> Table:
    """Return the rows of a table with or without headings, or the lines of plain text."""
    if required or isinstance(file, Frame) or extension(file) in JSON_LINES:
        return one_table(file, reading, required)
    if not is_labelled and extension(file) not in RECORD_EXTENSIONS:
        by_number = dict(enumerate(read_lines(file, reading.encoding), 1))
        lines = pd.Series(by_number, dtype=object).str.strip()
        if not lines.str.contains("\t").any():
            return Table.of_sheet(Sheet(str(file), lines[lines != ""].to_frame("text")))
    rows = one_table(file, reading, required, has_headings=False)
    # Headings make the number of rows odd, and hold no label.
    if len(rows) % 2 and not any(cell.lower() in _LABELS for cell in rows.cells.iloc[0]):
        under_headings = one_table(file, reading, required)
        if is_labelled or _usual_text_heading(under_headings):
            return under_headings
    return rows


def adjacent_pairs(
    table: Table, rows: str, label_field: str | None, text_field: str | None
) -> Table:
    """Return the first of each pair's two rows, with both its sentences under `good` and `bad`."""
    if len(table) % 2:
        raise InputError(
            f"{table.place(len(table) - 1)}: this row has no partner; each pair takes two rows"
        )
    sentences = table.texts(text_field or _text_column(table), "text_field")
    first, second = sentences[::2], sentences[1::2]
    is_good_first = np.full(len(first), rows == "good-first")
    if rows == "labelled":
        is_good_first = _is_good_first(table, label_field or _label_column(table))
    pairs = table.take(np.arange(0, len(table), 2))
    pairs = pairs.with_column("good", np.where(is_good_first, first, second))
    return pairs.with_column("bad", np.where(is_good_first, second, first))


def _usual_text_heading(table: Table) -> str | None:
    return next((name for name in table.cells if name.lower() in _TEXT_HEADINGS), None)


def _text_column(table: Table) -> str:
    """Return the column with a usual heading, or else the one with the most different text."""

    def different_text(column: str) -> int:
        return sum(map(len, set(table.cells[column])))

    return _usual_text_heading(table) or max(table.cells, key=different_text)


def _labels(table: Table, column: str) -> list[bool | None]:
    return [_LABELS.get(cell.lower()) for cell in table.cells[column]]


def _label_column(table: Table) -> str:
    found = [column for column in table.cells if set(_labels(table, column)) == {True, False}]
    if len(found) != 1:
        raise InputError(
            f"{table.place(0)}: {option('rows', 'labelled')} needs one column of True and False, "
            f"or of 1 and 0, and there are {len(found)}; name it with {option('good')}"
        )
    return found[0]


def _is_good_first(table: Table, column: str) -> np.ndarray:
    labels = _labels(table, column)
    for row in range(0, len(table), 2):
        if set(labels[row : row + 2]) != {True, False}:
            typed = shortened(" and ".join(table.cells[column].iloc[row : row + 2]))
            raise InputError(
                f"{table.place(row)}: this row and the next are labelled {typed}; "
                "each pair takes one row of True or 1, and one of False or 0"
            )
    return np.array(labels[::2], bool)
