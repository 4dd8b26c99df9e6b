"""Reading a table of stimuli: the rows that are left out, and the names that people type."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option, shortened, suggestion
from lmcompare.files.frames import Frame
from lmcompare.files.opening import File, find_files
from lmcompare.files.records import read_batches
from lmcompare.files.table import Table, as_name, for_each_different, joint_codes
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.shapes import TableSettings

_LONGEST_CODE = 2  # letters


def read_table(source: Path | Frame, reading: TableSettings, required: Mapping[str, str]) -> Table:
    """Read a DataFrame, or all that a file, folder or glob holds.

    `required` maps each column that it must have to the flag that names it.
    """
    files: Sequence[File | Frame] = (
        [source] if isinstance(source, Frame) else find_files(str(source))
    )
    table = Table.stacked([one_table(file, reading, required) for file in files])
    if not len(table):
        raise InputError(f"{source}: empty: no text was found")
    return table


def one_table(
    file: File | Frame,
    reading: TableSettings,
    required: Mapping[str, str],
    has_headings: bool = True,
) -> Table:
    batches = read_batches(file, reading.encoding, required, reading.sheet, has_headings)
    return Table.stacked(list(batches))


def chosen_rows(
    table: Table,
    leave_out: Sequence[str],
    notices: Notices,
    merged: Sequence[str] = (),
    is_alone: bool = True,
    unordered_items: Sequence[str] = (),
) -> Table:
    """Drop the rows that `--leave-out` names.

    An empty cell in a `merged` column gets the name above it, which is how merged cells are saved.
    That comes first, since the name may stand in a row that goes. A table that `is_alone`, and not
    one of a folder's, must have such rows and others too. `unordered_items` are the columns that
    name an item, where its words have no positions to show that one was lost.
    """
    names = {column: _filled_down(table.names(column)) for column in merged}
    is_kept = np.ones(len(table), bool)
    for rule in leave_out:
        is_named = _rows_named(table, rule, names, is_alone)
        notices.add(
            f"Left out the rows that {option('leave_out')} names", rule, (is_named & is_kept).sum()
        )
        is_kept &= ~is_named
    if is_alone and not is_kept.any():
        raise InputError(f"{table.place(0)}: {option('leave_out', *leave_out)} leaves no row")
    if unordered_items and not is_kept.all():
        items = joint_codes([names.get(one, table.names(one)) for one in unordered_items])
        _require_no_lost_context(table, items, is_kept)

    for column, filled in names.items():
        was_empty = is_kept & (table.names(column) == "")
        if was_empty.any():
            row = was_empty.argmax()
            if not filled[row]:
                raise table.refusal(row, column)
            done = f"Gave the rows with no {column} that of the row above"
            notices.add(done, filled[row], was_empty.sum())
        table = table.with_column(column, filled)
    return table if is_kept.all() else table.take(is_kept)


def _require_no_lost_context(table: Table, items: np.ndarray, is_kept: np.ndarray) -> None:
    comes_before_a_word = ~is_kept[:-1] & is_kept[1:] & (items[:-1] == items[1:])
    if comes_before_a_word.any():
        raise InputError(
            f"{table.place(comes_before_a_word.argmax())}: {option('leave_out')} drops this row, "
            "and the item's later words would be read without it; keep every word's row, with NA "
            f"for a missing measure, or give {option('in_order', True)} if it is no word of theirs"
        )


def _filled_down(names: np.ndarray) -> np.ndarray:
    last_named = np.maximum.accumulate(np.where(names != "", np.arange(len(names)), 0))
    return names[last_named]


def _rows_named(
    table: Table, rule: str, merged: Mapping[str, np.ndarray], must_match: bool
) -> np.ndarray:
    name, equals, typed = rule.partition("=")
    column = table.heading(name.strip())
    if not (equals and column):
        raise InputError(
            f"{table.place(0)}: {option('leave_out')} takes COLUMN=VALUE, and {rule!r} names no "
            f"column{suggestion(name, table.cells)}; "
            f"choose from {shortened(', '.join(table.cells))}"
        )
    value = as_name(typed)
    names = merged[column] if value and column in merged else table.names(column)
    is_named = names == value
    if must_match and not is_named.any():
        values = pd.unique(names).tolist()
        raise InputError(
            f"{table.place(0)}: no row has {value!r} in the column {column!r}"
            f"{suggestion(value, values[:1000])}; choose from {shortened(', '.join(values))} "
            f"with {option('leave_out')}"
        )
    return is_named


def in_one_case(names: np.ndarray, table: Table, notices: Notices) -> np.ndarray:
    """Replace the names that differ only in case by the commonest of them."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, times in Counter(names).items():
        spellings[name.casefold()][name] = times
    usual_ones: dict[str, str] = {}
    for counts in spellings.values():
        (usual, _), *others = counts.most_common()
        for name, times in others:
            if _may_be_a_code(name) or _may_be_a_code(usual):
                raise InputError(
                    f"{table.place((names == name).argmax())}: the names {name!r} and {usual!r} "
                    "differ only in case, so they may be one or two; type them alike, or make "
                    "them differ in more than case"
                )
            notices.add(
                "Took the names that differ only in case for one", f"{name} = {usual}", times
            )
        usual_ones |= dict.fromkeys(counts, usual)
    return for_each_different(names, usual_ones.get)


def _may_be_a_code(name: str) -> bool:
    """Say whether its case may carry meaning, as in `Aa` and `AA`."""
    is_short = sum(map(str.isalpha, name)) <= _LONGEST_CODE
    usual_ways = (name.lower(), name.upper(), name.capitalize(), name.title())
    return is_short or name not in usual_ways
