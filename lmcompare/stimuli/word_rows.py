"""Items from a table that has a word in each row, and perhaps a row for each reader too."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option
from lmcompare.files.table import Table, first_rows, joint_codes
from lmcompare.stimuli.item_builder import CellText, ItemBuilder
from lmcompare.stimuli.shapes import Shape
from lmcompare.stimuli.words import Words

_NEARLY_ALL = 0.8
_FEWEST_ROWS = 3
_SHARED_WORDS = 0.6  # of the shorter of two runs that are taken for conditions
_ITEMS_JUDGED = 1000  # show what a column is as well as a million do
_MISSING = "every word needs a row, since it is the context of the others. Mend the table"


def from_word_rows(
    table: Table, builder: ItemBuilder, labels: np.ndarray, region_field: str | None
) -> Words:
    rows = _placed(table, builder, labels)
    rows["label"] = labels
    rows["region"] = pd.Series(table.names(region_field), dtype=object) if region_field else ""
    is_kept = ~rows.named.isin(_broken_items(rows, table, builder))
    is_kept &= rows.named.isin(rows.named[rows.word != ""].unique())
    if not is_kept.any():
        raise InputError(f"{table.place(0)}: empty: no text was found")
    if not is_kept.all():
        table = table.take(is_kept.to_numpy())
        rows = rows[is_kept].reset_index(drop=True)

    # A place is a position in a named item. The first row there speaks for its readers.
    sentences, _ = pd.factorize(rows.named)
    place_of_row = rows.groupby([sentences, rows.position]).ngroup().to_numpy()
    _, speakers = np.unique(place_of_row, return_index=True)
    places = rows.iloc[speakers]
    starts = first_rows(sentences[speakers])
    items = _items(places, starts, builder)
    return builder.words(table, items[sentences], place_of_row - starts[sentences], sentences)


def _placed(table: Table, builder: ItemBuilder, labels: np.ndarray) -> pd.DataFrame:
    """Return each row's `named` item as a number, its `position` in that, and its clean `word`."""
    shape = builder.shape
    names = [labels]
    for column in shape.item_field or ():
        names.append(table.names(column))
        if (names[-1] == "").any():
            raise table.refusal((names[-1] == "").argmax(), column)
    named = joint_codes(names)
    word_field = str(shape.word_field)
    typed = table.texts(word_field, "word_field", allows_null=True)
    if shape.order_field:
        positions = table.whole_numbers(shape.order_field)
    else:
        _refuse_doubtful_order(table, named, shape)
        positions = np.arange(len(table))
    words = pd.Series(builder.cleaner.column(table, typed), dtype=object)
    is_empty = table.names(word_field) == ""
    return pd.DataFrame(
        {"named": named, "position": positions, "word": words, "is_empty": is_empty}
    )


def _items(places: pd.DataFrame, starts: np.ndarray, builder: ItemBuilder) -> np.ndarray:
    """Add the item that begins at each of the `starts`, and return their numbers."""
    columns = [places.word.to_numpy(), places.region.to_numpy(object)]
    labels = places.label.to_numpy()
    contents = joint_codes([*columns, labels])
    numbers: dict[bytes, int] = {}
    items = []
    for start, stop in zip(starts, [*starts[1:], len(places)], strict=True):
        content = contents[start:stop].tobytes()
        if content not in numbers:
            parts = list(map(CellText, *(column[start:stop] for column in columns)))
            numbers[content] = builder.add(*builder.joined(parts), labels[start])
        items.append(numbers[content])
    return np.array(items)


def _broken_items(rows: pd.DataFrame, table: Table, builder: ItemBuilder) -> list[int]:
    """Return the items that lack a word or have two in one place, if they may be left out."""
    shape = builder.shape
    faults: dict[int, tuple[int, str]] = {}
    for row, fault in _faults(rows, shape):
        faults.setdefault(rows.named.iat[row], (row, fault))
        if not shape.skip_broken:
            break
    leaves_some = len(faults) < rows.named.nunique()
    for row, fault in faults.values():
        name = " + ".join(table.cells[column].iat[row] for column in shape.item_field or ())
        if not (shape.skip_broken and leaves_some):
            skip = f", or give {option('skip_broken', True)} to leave such items out"
            raise InputError(
                f"{table.place(row)}: item {name!r} {fault}{'' if shape.skip_broken else skip}"
            )
        builder.cleaner.notices.add("Left out the items that lack a word, or have two", name)
    return list(faults)


def _faults(rows: pd.DataFrame, shape: Shape) -> Iterator[tuple[int, str]]:
    """Yield rows that break their item, each with what is wrong and how to mend it."""
    for row in rows[rows.is_empty].drop_duplicates("named").index:
        yield row, f"has a row in which the column {shape.word_field!r} is empty; {_MISSING}"
    if not shape.order_field:
        return
    different = rows.drop_duplicates(["named", "position", "word"])
    earlier = different.groupby(["named", "position"]).word.transform("first")
    seconds = different[different.word != earlier].drop_duplicates("named")
    by_condition = option("item_field", *(shape.item_field or ()), "CONDITION")
    for row, word, position in zip(seconds.index, seconds.word, seconds.position, strict=True):
        fault = (
            f"has both {earlier[row]!r} and {word!r} at position {position}; if its conditions "
            f"differ, name their column too, as in {by_condition}. Otherwise mend the table"
        )
        yield row, fault
    yield from _gaps(different.drop_duplicates(["named", "position"]))


def _gaps(places: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """An item's positions count from 0 or 1, or run on from the end of another item."""
    in_order = places.sort_values(["named", "position"])
    starts = in_order.drop_duplicates("named").position
    ends = in_order.drop_duplicates("named", keep="last").position
    first = min(1, starts.min())
    follows_an_end = (starts - 1).isin(ends)
    positions_run_on = (follows_an_end & (starts > first + 1)).any()
    starts_well = (starts == first) | (follows_an_end & positions_run_on)

    ending_at = defaultdict(list)
    for row, end in ends.items():
        ending_at[end].append(row)
    for row, start in starts[~starts_well].items():
        yield row, f"has no word at position {start - 1}; {_MISSING}"
        # Where positions run on, the word may be missing from the end of the item before.
        if positions_run_on and len(ending_at[start - 2]) == 1:
            yield ending_at[start - 2][0], f"may lack its last word; {_MISSING}"
    before = in_order.groupby("named").position.shift()
    for row, position in before[in_order.position > before + 1].items():
        yield row, f"has no word at position {int(position) + 1}; {_MISSING}"


def _refuse_doubtful_order(table: Table, items: np.ndarray, shape: Shape) -> None:
    """Refuse rows with no positions that may be out of order. `items` count up from 0."""
    judged = np.flatnonzero(items < _ITEMS_JUDGED)
    rows_by_item = list(pd.Series(judged).groupby(items[judged]).agg(list))
    words = table[str(shape.word_field)]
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
    cells = table[column]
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
        positions = _positions_in(table[column], items)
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
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce").astype(float)
    values = numbers.where((numbers >= 0) & (numbers % 1 == 0))
    by_item = values.groupby(items).agg(["size", "nunique", "min", "max"])
    is_long = by_item["size"] >= _FEWEST_ROWS
    spans = by_item["max"] - by_item["min"] + 1
    counts = is_long & (by_item["nunique"] == by_item["size"]) & (spans == by_item["size"])
    # In one short item, the lengths of its words may happen to be consecutive.
    is_telling = counts.sum() > 1 or (by_item["min"][counts] <= 1).all()
    is_in_nearly_all = counts.sum() >= _NEARLY_ALL * is_long.sum()
    return values[counts.to_numpy()[items] & is_telling & is_in_nearly_all]
