"""Signs that word rows with no column of positions are not one sentence in reading order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from lmcompare.errors import InputError
from lmcompare.files.records import Record
from lmcompare.stimuli.shapes import Shape

_NEARLY_ALL = 0.8
_FEWEST_ROWS = 3
_SHARED_WORDS = 0.6  # of the shorter of two runs that are taken for conditions

Items = dict[str, list[Record]]


def refuse_doubtful_order(records: Sequence[Record], names: Sequence[str], shape: Shape) -> None:
    items: Items = defaultdict(list)
    for record, name in zip(records, names, strict=True):
        items[name].append(record)
    word_field = str(shape.word_field)
    present = dict.fromkeys(column for record in records for column in record.cells)
    unused = [column for column in present if column not in shape.required_columns()]
    _refuse_joined_conditions(items, unused, shape)
    _refuse_repeats(items, names, word_field)
    _refuse_other_order(items, unused)


def _refuse_repeats(items: Items, names: Sequence[str], word_field: str) -> None:
    """Each reader's rows would be read as more of the same item."""
    stretches = Counter(name for name, _ in groupby(names))
    for name, rows in items.items():
        words = [row.cells[word_field] for row in rows]
        line = " ".join(words) + " "
        is_periodic = (line + line).find(line, 1) < len(line)
        each_word_repeats = all(len(list(run)) > 1 for _, run in groupby(words))
        if stretches[name] > 1 or is_periodic or each_word_repeats:
            raise InputError(
                f"{rows[0].place}: the rows of item {name!r} repeat or are apart; name the column "
                "of word positions with --order-field, and any column of conditions too, as in "
                "--item-field item+condition"
            )


def _refuse_joined_conditions(items: Items, unused: Sequence[str], shape: Shape) -> None:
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
    runs = []
    for _, run in groupby(rows, key=lambda row: row.cells.get(column)):
        words = [word for row in run for word in row.cells[str(shape.word_field)].split()]
        if len(words) < 2:
            return False
        runs.append([word.casefold() for word in words])
    # Runs that are all the same are readers, and not conditions.
    differing = [run for run in runs if run != runs[0]]
    return bool(differing) and all(_are_alike(runs[0], run) for run in differing)


def _are_alike(first: list[str], second: list[str]) -> bool:
    shared = (Counter(first) & Counter(second)).total()
    return first[:2] == second[:2] or shared >= _SHARED_WORDS * min(len(first), len(second))


def _refuse_other_order(items: Items, unused: Sequence[str]) -> None:
    """A column that counts down beside one that counts up is the distance to the end."""
    by_column = {column: _positions_in(items, column) for column in unused}
    found = {column: positions for column, positions in by_column.items() if positions}
    one_counts_up = any(_all_ascend(positions) for positions in found.values())
    for column, positions in found.items():
        counts_down = _all_ascend({name: own[::-1] for name, own in positions.items()})
        if _all_ascend(positions) or (counts_down and one_counts_up):
            continue
        name = next(name for name, own in positions.items() if own != sorted(own))
        raise InputError(
            f"{items[name][0].place}: the column {column!r} looks like word positions, and the "
            f"rows of item {name!r} are not in its order; give --order-field {column}"
        )


def _all_ascend(positions: dict[str, list[int]]) -> bool:
    return all(own == sorted(own) for own in positions.values())


def _positions_in(items: Items, column: str) -> dict[str, list[int]]:
    """By item, the column's values where they look like positions. Empty if they seldom do."""
    longer = {name: rows for name, rows in items.items() if len(rows) >= _FEWEST_ROWS}
    positions = {}
    for name, rows in longer.items():
        cells = [row.cells.get(column, "").removesuffix(".0") for row in rows]
        if all(cell.isdecimal() and len(cell) < 10 for cell in cells):
            numbers = [int(cell) for cell in cells]
            if sorted(numbers) == list(range(min(numbers), min(numbers) + len(numbers))):
                positions[name] = numbers
    # In one short item, the lengths of its words may happen to be consecutive.
    counts_from_start = all(min(numbers) <= 1 for numbers in positions.values())
    is_telling = len(positions) > 1 or counts_from_start
    return positions if is_telling and len(positions) >= _NEARLY_ALL * len(longer) else {}
