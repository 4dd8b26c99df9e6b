"""Word rows with no column of positions are refused if they may not be in reading order."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option
from lmcompare.files.table import Table, first_rows, for_each_different
from lmcompare.stimuli.shapes import Shape

_NEARLY_ALL = 0.8
_FEWEST_ROWS = 3
_MOST_DIGITS = 9
_SHARED_WORDS = 0.6  # of the shorter of two runs that are taken for conditions
_ITEMS_JUDGED = 1000  # show what a column is as well as a million do


def refuse_doubtful_order(table: Table, items: np.ndarray, shape: Shape) -> None:
    """`items` numbers each row's item from 0, in order of first appearance."""
    judged = np.flatnonzero(items < _ITEMS_JUDGED)
    rows_by_item = list(pd.Series(judged).groupby(items[judged]).agg(list))
    words = table.filled(str(shape.word_field))
    unused = [column for column in table.cells if column not in shape.required_columns()]
    if not shape.in_order:
        for column in unused:
            _refuse_joined_conditions(table, column, words, rows_by_item, shape)
    _refuse_repeats(table, items, words, shape)
    if not shape.in_order:
        _refuse_other_order(table, items, unused)


def _refuse_repeats(table: Table, items: np.ndarray, words: np.ndarray, shape: Shape) -> None:
    """Refuse the rows of several readers, which would be read as more of the same item."""
    doubtful = np.flatnonzero(np.diff(items) < 0) + 1  # an item's rows are apart
    if not len(doubtful):
        starts = first_rows(items)
        texts = [tuple(own) for own in np.split(words, starts[1:])]
        repeating = {text for text in set(texts) if _is_periodic(text) or _each_repeats(text)}
        doubtful = starts[[text in repeating for text in texts]]
    if len(doubtful):
        by_condition = option("item_field", *(shape.item_field or ()), "CONDITION")
        raise InputError(
            f"{table.place(doubtful[0])}: the rows of this item repeat or are apart; name the "
            f"column of word positions with {option('order_field')}, and any column of conditions "
            f"too, as in {by_condition}"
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


def _refuse_joined_conditions(
    table: Table, column: str, words: np.ndarray, rows_by_item: Sequence[list[int]], shape: Shape
) -> None:
    """Refuse items whose rows may hold several conditions, which would be read as one text."""
    cells = table.filled(column)
    split = [rows for rows in rows_by_item if _has_like_runs(rows, cells, words)]
    if 2 * len(split) > len(rows_by_item):
        by_condition = option("item_field", *(shape.item_field or ()), column)
        raise InputError(
            f"{table.place(split[0][0])}: the column {column!r} splits most items into runs that "
            f"are alike; give {by_condition} if those are conditions, or "
            f"{option('in_order', True)} if they are read one after the other"
        )


def _has_like_runs(rows: Sequence[int], cells: np.ndarray, words: np.ndarray) -> bool:
    """Say whether a column splits an item's rows into runs of words that differ, but are alike."""
    runs = []
    for _, run in groupby(rows, key=cells.__getitem__):
        own = " ".join(words[row] for row in run).casefold().split()
        if len(own) < 2:
            return False
        runs.append(own)
    # Runs that are all the same are readers, and not conditions.
    differing = [run for run in runs if run != runs[0]]
    return bool(differing) and all(_are_alike(runs[0], run) for run in differing)


def _are_alike(first: list[str], second: list[str]) -> bool:
    shared = (Counter(first) & Counter(second)).total()
    shorter = min(len(first), len(second))
    open_alike = first[:2] == second[:2]
    return open_alike or shared >= _SHARED_WORDS * shorter


def _refuse_other_order(table: Table, items: np.ndarray, unused: Sequence[str]) -> None:
    """Refuse rows that are not in the order of a column that looks like word positions."""
    steps = {}
    for column in unused:
        positions = _positions_in(table.filled(column), items)
        if len(positions):
            steps[column] = positions.groupby(items[positions.index]).diff().dropna()
    one_counts_up = any((own > 0).all() for own in steps.values())
    for column, own in steps.items():
        # A column that counts down beside one that counts up is the distance to the end.
        if (own > 0).all() or (one_counts_up and (own < 0).all()):
            continue
        raise InputError(
            f"{table.place((own < 0).idxmax())}: the column {column!r} looks like word positions, "
            f"and this item's rows are not in its order; give {option('order_field', column)}, or "
            f"{option('in_order', True)} if the rows are in reading order"
        )


def _positions_in(cells: np.ndarray, items: np.ndarray) -> pd.Series:
    """Return a column's values in the items where they are consecutive whole numbers in any order.

    The result is empty unless that is so in nearly all items.
    """
    values = pd.Series(for_each_different(cells, _as_position), dtype=float)
    by_item = values.groupby(items).agg(["size", "nunique", "min", "max"])
    is_long = by_item["size"] >= _FEWEST_ROWS
    spans = by_item["max"] - by_item["min"] + 1
    counts = is_long & (by_item["nunique"] == by_item["size"]) & (spans == by_item["size"])
    # In one short item, the lengths of its words may happen to be consecutive.
    is_telling = counts.sum() > 1 or (by_item["min"][counts] <= 1).all()
    is_in_nearly_all = counts.sum() >= _NEARLY_ALL * is_long.sum()
    return values[counts.to_numpy()[items] & is_telling & is_in_nearly_all]


def _as_position(cell: str) -> float:
    digits = cell.removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) <= _MOST_DIGITS else np.nan
