"""Items from a table that has a word in each row, and perhaps a row for each reader too."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option
from lmcompare.files.table import Table, first_rows, joint_codes
from lmcompare.stimuli.assembly import Assembly, Part
from lmcompare.stimuli.row_order import refuse_doubtful_order
from lmcompare.stimuli.shapes import Shape
from lmcompare.stimuli.words import Words

_MISSING = "every word needs a row, since it is the context of the others. Mend the table"


def from_word_rows(
    table: Table, assembly: Assembly, labels: np.ndarray, region_field: str | None
) -> Words:
    rows = _placed(table, assembly)
    rows["label"] = labels
    rows["region"] = pd.Series(table.names(region_field), dtype=object) if region_field else ""
    is_kept = ~rows.named.isin(_broken_items(rows, table, assembly))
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
    items = _items(places, starts, assembly)
    return assembly.words(table, items[sentences], place_of_row - starts[sentences], sentences)


def _placed(table: Table, assembly: Assembly) -> pd.DataFrame:
    """Return each row's `named` item as a number, its `position` in that, and its clean `word`."""
    shape = assembly.shape
    names = []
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
        refuse_doubtful_order(table, named, shape)
        positions = np.arange(len(table))
    words = pd.Series(assembly.cleaner.column(table, typed), dtype=object)
    is_empty = table.names(word_field) == ""
    return pd.DataFrame(
        {"named": named, "position": positions, "word": words, "is_empty": is_empty}
    )


def _items(places: pd.DataFrame, starts: np.ndarray, assembly: Assembly) -> np.ndarray:
    """Add the item that begins at each of the `starts`, and return their numbers."""
    columns = [places.word.to_numpy(), places.region.to_numpy(object)]
    labels = places.label.to_numpy()
    contents = joint_codes([*columns, labels])
    numbers: dict[bytes, int] = {}
    items = []
    for start, stop in zip(starts, [*starts[1:], len(places)], strict=True):
        content = contents[start:stop].tobytes()
        if content not in numbers:
            parts = list(map(Part, *(column[start:stop] for column in columns)))
            numbers[content] = assembly.add(*assembly.joined(parts), labels[start])
        items.append(numbers[content])
    return np.array(items)


def _broken_items(rows: pd.DataFrame, table: Table, assembly: Assembly) -> list[int]:
    """Return the items that lack a word or have two in one place, if they may be left out."""
    shape = assembly.shape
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
        assembly.cleaner.notices.add("Left out the items that lack a word, or have two", name)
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
