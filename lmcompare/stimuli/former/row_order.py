"""Word rows with no column of positions are refused if they may not be in reading order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from lmcompare.errors import InputError
from lmcompare.files.records import Record
from lmcompare.stimuli.former.shapes import Shape

_NEARLY_ALL = 0.8
_FEWEST_ROWS = 3
_MOST_DIGITS = 9
_SHARED_WORDS = 0.6  # of the shorter of two runs that are taken for conditions

_RowsByItem = dict[str, list[Record]]
_PositionsByItem = dict[str, list[int]]


def refuse_doubtful_order(records: Sequence[Record], names: Sequence[str], shape: Shape) -> None:
    items: _RowsByItem = defaultdict(list)
    for record, name in zip(records, names, strict=True):
        items[name].append(record)
    unused = _unused_columns(records, shape)
    _refuse_joined_conditions(items, unused, shape)
    _refuse_repeats(items, names, str(shape.word_field))
    _refuse_other_order(items, unused)


def _unused_columns(records: Sequence[Record], shape: Shape) -> list[str]:
    """List the columns that the shape does not name, in the table's order."""
    present: dict[str, str] = {}
    for record in records:
        present |= record.cells
    required = shape.required_columns()
    return [column for column in present if column not in required]


def _refuse_repeats(items: _RowsByItem, names: Sequence[str], word_field: str) -> None:
    """Refuse the rows of several readers, which would be read as more of the same item."""
    stretches = Counter(name for name, _ in groupby(names))
    for name, rows in items.items():
        words = [row.cells[word_field] for row in rows]
        is_apart = stretches[name] > 1
        if is_apart or _is_periodic(words) or _each_repeats(words):
            raise InputError(
                f"{rows[0].place}: the rows of item {name!r} repeat or are apart; name the column "
                "of word positions with --order-field, and any column of conditions too, as in "
                "--item-field item+condition"
            )


def _is_periodic(words: Sequence[str]) -> bool:
    """Say whether the words are a shorter text, several times over."""
    line = " ".join(words) + " "
    # Only such a text is found in two copies of itself, between their starts.
    next_start = (line + line).find(line, 1)
    return next_start < len(line)


def _each_repeats(words: Sequence[str]) -> bool:
    run_lengths = [len(list(run)) for _, run in groupby(words)]
    return min(run_lengths) > 1


def _refuse_joined_conditions(items: _RowsByItem, unused: Sequence[str], shape: Shape) -> None:
    """Refuse items whose rows hold several conditions, which would be read as one text."""
    for column in unused:
        split = [rows for rows in items.values() if _has_like_runs(rows, column, shape)]
        if 2 * len(split) > len(items):
            both = "+".join([*(shape.item_field or ()), column])
            raise InputError(
                f"{split[0][0].place}: the column {column!r} splits most items into runs that open "
                f"alike, so they would be read as one text; give --item-field {both}, or name the "
                "column of word positions with --order-field"
            )


def _has_like_runs(rows: Sequence[Record], column: str, shape: Shape) -> bool:
    """Say whether a column splits an item's rows into runs of words that differ, but are alike."""
    word_field = str(shape.word_field)
    runs = []
    for _, run in groupby(rows, key=lambda row: row.cells.get(column)):
        words = []
        for row in run:
            words += row.cells[word_field].split()
        if len(words) < 2:
            return False
        runs.append([word.casefold() for word in words])
    # Runs that are all the same are readers, and not conditions.
    differing = [run for run in runs if run != runs[0]]
    return bool(differing) and all(_are_alike(runs[0], run) for run in differing)


def _are_alike(first: list[str], second: list[str]) -> bool:
    shared = (Counter(first) & Counter(second)).total()
    shorter = min(len(first), len(second))
    open_alike = first[:2] == second[:2]
    return open_alike or shared >= _SHARED_WORDS * shorter


def _refuse_other_order(items: _RowsByItem, unused: Sequence[str]) -> None:
    """Refuse rows that are not in the order of a column that looks like word positions."""
    by_column = {column: _positions_in(items, column) for column in unused}
    found = {column: positions for column, positions in by_column.items() if positions}
    one_counts_up = any(not _out_of_order(positions) for positions in found.values())
    for column, positions in found.items():
        disordered = _out_of_order(positions)
        counts_down = not _out_of_order(positions, descending=True)
        # A column that counts down beside one that counts up is the distance to the end.
        if not disordered or (counts_down and one_counts_up):
            continue
        name = disordered[0]
        raise InputError(
            f"{items[name][0].place}: the column {column!r} looks like word positions, and the "
            f"rows of item {name!r} are not in its order; give --order-field {column}"
        )


def _out_of_order(positions: _PositionsByItem, descending: bool = False) -> list[str]:
    """Name the items whose positions are not in order."""
    return [name for name, own in positions.items() if own != sorted(own, reverse=descending)]


def _positions_in(items: _RowsByItem, column: str) -> _PositionsByItem:
    """Return each item's values in a column, where they look like positions.

    The result is empty if they seldom do.
    """
    longer = {name: rows for name, rows in items.items() if len(rows) >= _FEWEST_ROWS}
    positions = {}
    for name, rows in longer.items():
        numbers = _consecutive_numbers(rows, column)
        if numbers:
            positions[name] = numbers
    # In one short item, the lengths of its words may happen to be consecutive.
    counts_from_start = all(min(numbers) <= 1 for numbers in positions.values())
    is_telling = len(positions) > 1 or counts_from_start
    is_in_nearly_all = len(positions) >= _NEARLY_ALL * len(longer)
    return positions if is_telling and is_in_nearly_all else {}


def _consecutive_numbers(rows: Sequence[Record], column: str) -> list[int]:
    """Return a column's values if they are consecutive whole numbers in some order, or none."""
    numbers = []
    for row in rows:
        cell = row.cells.get(column, "").removesuffix(".0")
        if not cell.isdecimal() or len(cell) > _MOST_DIGITS:
            return []
        numbers.append(int(cell))
    lowest = min(numbers)
    consecutive = list(range(lowest, lowest + len(numbers)))
    return numbers if sorted(numbers) == consecutive else []
