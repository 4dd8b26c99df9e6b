"""Putting items together from a table with a word a row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from lmcompare.errors import InputError
from lmcompare.files.cell_numbers import column_of_numbers
from lmcompare.files.records import Record
from lmcompare.stimuli.markup import Cleaner, joined
from lmcompare.stimuli.row_order import refuse_doubtful_order
from lmcompare.stimuli.shapes import Stimuli, StimulusRow
from lmcompare.text.items import Item

_HALF_A_WORD = regex.compile(r"[\p{L}\p{N}][-‐]$")


@dataclass
class _ItemRows:
    """The first row at each position of one item, and its words."""

    records: dict[int, Record] = field(default_factory=dict)
    words: dict[int, list[str]] = field(default_factory=dict)
    #: Where and why it cannot be read, if that is so.
    fault: str = ""


def add_word_rows(stimuli: Stimuli, records: Sequence[Record], cleaner: Cleaner) -> None:
    shape = stimuli.shape
    word_field = str(shape.word_field)
    names = [_item_name(record, shape.item_field or ()) for record in records]
    if shape.order_field:
        positions = _positions(records, shape.order_field)
    else:
        refuse_doubtful_order(records, names, shape)
        positions = list(range(len(records)))

    items: dict[str, _ItemRows] = defaultdict(_ItemRows)
    for record, name, position in zip(records, names, positions, strict=True):
        item = items[name]
        cell = "" if record.is_null(word_field) else record.text(word_field, "--word-field")
        words = cleaner.words(cell, record.place)
        if not cell.strip() and not item.fault:
            item.fault = f"{record.place}: the column {word_field!r} is empty in item {name!r}"
        item.records.setdefault(position, record)
        earlier = item.words.setdefault(position, words)
        if earlier != words and not item.fault:
            raise InputError(
                f"{record.place}: item {name!r} has both {' '.join(earlier)!r} and "
                f"{' '.join(words)!r} at position {position}; if its conditions differ, name their "
                "column too, as in --item-field item+condition"
            )
    if shape.order_field:
        _mark_gaps(items)

    spans = {}
    for name, item in items.items():
        if item.fault and not shape.skip_broken:
            raise InputError(
                f"{item.fault}; every word needs a row, since it is the context of the others. "
                "Mend the table, or give --skip-broken to leave such items out"
            )
        if item.fault:
            cleaner.note("Left out the items with a missing word", name)
        elif any(item.words.values()):
            spans[name] = _add_item(stimuli, item, cleaner)
    for record, name, position in zip(records, names, positions, strict=True):
        if name in spans:
            number, by_position = spans[name]
            stimuli.rows.append(StimulusRow(record, number, by_position[position]))


def _item_name(record: Record, columns: Sequence[str]) -> str:
    for column in columns:
        if record.is_null(column) or not record.cells[column].strip():
            raise InputError(
                f"{record.place}: the column {column!r} is empty; fill it in every row"
            )
    return " + ".join(" ".join(record.cells[column].split()) for column in columns)


def _positions(records: Sequence[Record], column: str) -> list[int]:
    values = column_of_numbers(records, column).tolist()
    for record, value in zip(records, values, strict=True):
        if not value.is_integer():
            cell = record.cells[column]
            raise InputError(f"{record.place}: the position {cell!r} is not a whole number")
    return [int(value) for value in values]


def _mark_gaps(items: dict[str, _ItemRows]) -> None:
    """An item's positions count from 0 or 1, or run on from the end of another item."""
    if not items:
        return
    starts = {name: min(item.words) for name, item in items.items()}
    first = min(1, *starts.values())
    lasts = {max(item.words) for item in items.values()}
    later_starts = [start for start in starts.values() if start > first + 1]
    positions_run_on = any(start - 1 in lasts for start in later_starts)
    # A word may be missing from the end of the item before, where positions run on.
    ending_at = defaultdict(list)
    for item in items.values():
        ending_at[max(item.words)].append(item)
    for name, item in items.items():
        start = starts[name]
        gaps = [(low + 1, high) for low, high in pairwise(sorted(item.words)) if high > low + 1]
        if start != first and not (positions_run_on and start - 1 in lasts):
            gaps.insert(0, (start - 1, start))
        if not gaps:
            continue
        missing, following = gaps[0]
        fault = f"{item.records[following].place}: item {name!r} has no word at position {missing}"
        item.fault = item.fault or fault
        before = ending_at[missing - 1]
        if positions_run_on and following == start and len(before) == 1:
            before[0].fault = before[0].fault or fault


def _add_item(stimuli: Stimuli, item: _ItemRows, cleaner: Cleaner) -> tuple[int, dict[int, slice]]:
    """Returns its number, and the words of each position. `well-` and `known` become one word."""
    cells: list[list[str]] = []
    spans = {}
    start = 0
    for position in sorted(item.words):
        words = list(item.words[position])
        goes_on = cells and words and _HALF_A_WORD.search(cells[-1][-1]) and words[0][0].isalnum()
        if goes_on and not cleaner.as_typed:
            cells[-1][-1] += words.pop(0)
            done = "Joined the words that a hyphen divides, and scored each in its first row"
            cleaner.note(done, cells[-1][-1])
        spans[position] = slice(start, start + len(words))
        start += len(words)
        if words:
            cells.append(words)
    return stimuli.add(Item(joined(cells, stimuli.shape.no_spaces))), spans
