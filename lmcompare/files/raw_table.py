"""What the reader of each format of table returns, and the rule that finds its headings."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

#: How many filled rows are searched for the headings.
ROWS_SEARCHED = 30
#: The most that a workbook or Parquet file may hold, since its size on disk says little.
MAX_CELLS = 20_000_000

#: The line on which each row starts, and the rows. An array has a cell for each heading.
Batch = tuple[Sequence[int], Sequence[Sequence[str]] | np.ndarray]


class RawTable(NamedTuple):
    """A table's headings, which are "" where it has none, and the unchecked rows below them."""

    headings: list[str]
    batches: Iterable[Batch] = ()
    delimiter: str = ""
    #: Whether a row may not leave out its last cells, since a short one would be misread.
    needs_full_rows: bool = False
    #: Each column's number, from 1, where empty ones were left out.
    column_numbers: Sequence[int] = ()
    notes: tuple[str, ...] = ()


def headings_row(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """Return 0, unless a title of fewer cells stands above a row with every wanted heading."""
    if all(name.isdecimal() for name in wanted):
        return 0
    widest_above = 0
    for number, cells in enumerate(rows):
        filled = sum(map(bool, cells))
        if filled > widest_above and count_found(cells, wanted) == len(wanted):
            return number
        widest_above = max(widest_above, filled)
    return 0


def count_found(cells: Sequence[str], wanted: Collection[str]) -> int:
    return len({name.casefold() for name in wanted} & {cell.casefold() for cell in cells})


def names_columns_by_number(first_row: Sequence[str], wanted: Collection[str]) -> bool:
    """Tell whether the table has no headings, as the user shows by giving the columns' numbers."""
    if not wanted or not all(name.isdecimal() for name in wanted):
        return False
    holds_text = any(len(cell.split()) > 1 for cell in first_row)
    return holds_text or count_found(first_row, wanted) < len(wanted)


def filled_width(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)
