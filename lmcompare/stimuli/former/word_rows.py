"""This module puts items together from a table that has a word in each row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import regex

from lmcompare.errors import InputError
from lmcompare.files.records import Record
from lmcompare.stimuli.former.cell_numbers import column_of_numbers
from lmcompare.stimuli.former.markup import Cleaner, joined
from lmcompare.stimuli.former.row_order import refuse_doubtful_order
from lmcompare.stimuli.former.shapes import Shape, Stimuli, StimulusRow
from lmcompare.text.items import Item

_HALF_A_WORD = regex.compile(r"[\p{L}\p{N}][-‐]$")


@dataclass
class _ItemRows:
    """This holds the first row at each position of one item, and that row's words."""

    records: dict[int, Record] = field(default_factory=dict)
    words: dict[int, list[str]] = field(default_factory=dict)
    #: Where and why it cannot be read, if that is so.
    fault: str = ""

    def note_fault(self, fault: str) -> None:
        """Keep this fault, unless the item already has one."""
        if not self.fault:
            self.fault = fault


class _PlacedRow(NamedTuple):
    """This is a row of the table, with its item's name and its position in that item."""

    record: Record
    name: str
    position: int


def add_word_rows(stimuli: Stimuli, records: Sequence[Record], cleaner: Cleaner) -> None:
    """Add the items that the rows spell out, and then each row with its own words."""
    shape = stimuli.shape
    rows = _placed(records, shape)
    items = _gathered(rows, str(shape.word_field), cleaner)
    if shape.order_field:
        _mark_gaps(items)

    added = {}
    for name, item in items.items():
        if item.fault and not shape.skip_broken:
            raise InputError(
                f"{item.fault}; every word needs a row, since it is the context of the others. "
                "Mend the table, or give --skip-broken to leave such items out"
            )
        if item.fault:
            cleaner.note("Left out the items with a missing word", name)
        elif any(item.words.values()):
            added[name] = _add_item(stimuli, item, cleaner)

    for record, name, position in rows:
        if name in added:
            number, spans = added[name]
            stimuli.rows.append(StimulusRow(record, number, spans[position]))


def _placed(records: Sequence[Record], shape: Shape) -> list[_PlacedRow]:
    names = [_item_name(record, shape.item_field or ()) for record in records]
    if shape.order_field:
        positions = _positions(records, shape.order_field)
    else:
        refuse_doubtful_order(records, names, shape)
        positions = list(range(len(records)))
    rows = []
    for record, name, position in zip(records, names, positions, strict=True):
        rows.append(_PlacedRow(record, name, position))
    return rows


def _gathered(
    rows: Sequence[_PlacedRow], word_field: str, cleaner: Cleaner
) -> dict[str, _ItemRows]:
    """Gather the rows by item. Those at one position must agree on its words."""
    items: dict[str, _ItemRows] = defaultdict(_ItemRows)
    for record, name, position in rows:
        item = items[name]
        cell = "" if record.is_null(word_field) else record.text(word_field, "--word-field")
        words = cleaner.words(cell, record.place)
        if not cell.strip():
            item.note_fault(f"{record.place}: the column {word_field!r} is empty in item {name!r}")
        item.records.setdefault(position, record)
        earlier = item.words.setdefault(position, words)
        if earlier != words and not item.fault:
            raise InputError(
                f"{record.place}: item {name!r} has both {' '.join(earlier)!r} and "
                f"{' '.join(words)!r} at position {position}; if its conditions differ, name their "
                "column too, as in --item-field item+condition"
            )
    return items


def _item_name(record: Record, columns: Sequence[str]) -> str:
    parts = []
    for column in columns:
        words = record.cells[column].split()
        if record.is_null(column) or not words:
            raise InputError(
                f"{record.place}: the column {column!r} is empty; fill it in every row"
            )
        parts.append(" ".join(words))
    return " + ".join(parts)


def _positions(records: Sequence[Record], column: str) -> list[int]:
    values = column_of_numbers(records, column).tolist()
    for record, value in zip(records, values, strict=True):
        if not value.is_integer():
            cell = record.cells[column]
            raise InputError(f"{record.place}: the position {cell!r} is not a whole number")
    return [int(value) for value in values]


def _mark_gaps(items: dict[str, _ItemRows]) -> None:
    """Give a fault to each item that lacks a position.

    An item's positions count from 0 or 1, or run on from the end of another item.
    """
    if not items:
        return
    starts = {name: min(item.words) for name, item in items.items()}
    ending_at: dict[int, list[_ItemRows]] = defaultdict(list)
    for item in items.values():
        ending_at[max(item.words)].append(item)
    first = min(1, *starts.values())
    later_starts = [start for start in starts.values() if start > first + 1]
    positions_run_on = any(start - 1 in ending_at for start in later_starts)

    for name, item in items.items():
        start = starts[name]
        runs_on = positions_run_on and start - 1 in ending_at
        gap = _first_gap(sorted(item.words), starts_well=start == first or runs_on)
        if gap is None:
            continue
        missing, following = gap
        fault = f"{item.records[following].place}: item {name!r} has no word at position {missing}"
        item.note_fault(fault)
        # Where positions run on, the word may be missing from the end of the item before.
        before = ending_at.get(missing - 1, [])
        if positions_run_on and following == start and len(before) == 1:
            before[0].note_fault(fault)


def _first_gap(positions: Sequence[int], starts_well: bool) -> tuple[int, int] | None:
    """Return the first position that is missing, and the next one that is there."""
    if not starts_well:
        return positions[0] - 1, positions[0]
    for position, following in pairwise(positions):
        if following > position + 1:
            return position + 1, following
    return None


def _add_item(stimuli: Stimuli, item: _ItemRows, cleaner: Cleaner) -> tuple[int, dict[int, slice]]:
    """Add an item, and return its number and the words of each position.

    `well-` and `known` become one word.
    """
    cells: list[list[str]] = []
    spans = {}
    start = 0
    for position in sorted(item.words):
        words = list(item.words[position])
        if cells and words and not cleaner.as_typed:
            previous = cells[-1]
            if _are_halves(previous[-1], words[0]):
                previous[-1] += words.pop(0)
                done = "Joined the words that a hyphen divides, and scored each in its first row"
                cleaner.note(done, previous[-1])
        spans[position] = slice(start, start + len(words))
        start += len(words)
        if words:
            cells.append(words)
    text = joined(cells, stimuli.shape.no_spaces)
    return stimuli.add(Item(text)), spans


def _are_halves(first: str, second: str) -> bool:
    return bool(_HALF_A_WORD.search(first)) and second[0].isalnum()
