"""Minimal pairs: BLiMP's JSON Lines, good and bad columns, or adjacent rows as in CLAMS."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.errors import InputError, option, shortened
from lmcompare.files.frames import Frame
from lmcompare.files.opening import (
    JSON_LINES,
    RECORD_EXTENSIONS,
    WORKBOOKS,
    File,
    extension,
    find_data_files,
    read_lines,
    relative_stems,
)
from lmcompare.files.table import Table
from lmcompare.stimuli.markup import Cleaner, Notices, refuse_markup
from lmcompare.stimuli.shapes import Column, TableSettings
from lmcompare.stimuli.tables import chosen_rows, in_one_case, one_table

_BLIMP_GOOD = "sentence_good"
_BLIMP_BAD = "sentence_bad"
_BLIMP_GROUP = "UID"
_BLIMP_CATEGORY = "linguistics_term"
_MERGED_CATEGORIES = {"s-selection": "argument_structure"}  # as Warstadt et al. (2020) count them
_LABELS = {"true": True, "1": True, "false": False, "0": False}
_TEXT_HEADINGS = {"text", "sentence"}


@dataclass(kw_only=True)
class PairColumns(TableSettings):
    """The settings of `pairs` that say which columns hold what."""

    good: Annotated[str, Field(description="The column of good sentences, or of labels.")] = "good"
    bad: Annotated[str, Field(description="The column of bad sentences.")] = "bad"
    group: Annotated[str, Field(description="The column of paradigms, if there is one.")] = "group"
    context: Annotated[
        Column, Field(description="The column of text that is read before both, and not scored.")
    ] = None
    rows: Annotated[
        Literal["good-first", "bad-first", "labelled"] | None,
        Field(description="How the rows pair up, where each sentence has a row of its own."),
    ] = None
    text_field: Annotated[Column, Field(description="With --rows: the column of text.")] = None


def read_pairs(
    source: Path | Frame, columns: PairColumns, notices: Notices
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a DataFrame, a file, a folder or a zip. Return the user's rows, and the pair of each.

    A pair has `good` and `bad`, its paradigm as `group`, BLiMP's `category`, and a `context`.
    """
    if columns.good.casefold() == columns.bad.casefold():
        raise InputError(
            f"{source}: {option('good')} and {option('bad')} name the same column, {columns.good!r}"
        )
    files = _files(source, columns)
    tables = []
    by_file = []
    for file, paradigm in files.items():
        table = _rows_of(file, columns, notices, is_alone=len(files) == 1)
        if len(table):
            table, pairs = _pairs_in(table, columns, Cleaner(columns, notices, is_judged=True))
            tables.append(table)
            by_file.append(pairs if pairs.group.any() else pairs.assign(group=paradigm))
    if not tables:
        raise InputError(f"{source}: empty: no pairs were found")

    table = Table.stacked(tables)
    pairs = pd.concat(by_file, ignore_index=True)
    pairs["group"] = in_one_case(pairs.group.to_numpy(), table, notices)
    is_copy = pairs.duplicated()
    if is_copy.any():
        done = "Left out the pairs that repeat an earlier one"
        notices.add(done, pairs.good[is_copy.idxmax()], is_copy.sum())
    different = pairs[~is_copy]
    texts = (different.context + " " + different.good + " " + different.bad).tolist()
    refuse_markup(texts, lambda number: table.place(different.index[number]), columns)
    return table.cells, pairs


def _files(source: Path | Frame, columns: PairColumns) -> dict[File | Frame, str]:
    """Return each table's file, with the paradigm of its pairs should it name no groups."""
    if isinstance(source, Frame):
        return {source: ""}
    if columns.rows:
        files = find_data_files(str(source), (*RECORD_EXTENSIONS, ".txt"))
    else:
        files = find_data_files(str(source), RECORD_EXTENSIONS, _other_shapes())
    return dict(zip(files, relative_stems(files) if len(files) > 1 else [""], strict=True))


def _other_shapes() -> str:
    first, second, third = (option("rows", way) for way in ("good-first", "bad-first", "labelled"))
    return f"for a sentence a row, give {first}, {second} or {third}"


def _rows_of(file: File | Frame, columns: PairColumns, notices: Notices, is_alone: bool) -> Table:
    required = {columns.context: option("context")} if columns.context else {}
    if columns.group != "group":
        required[columns.group] = option("group")
    if columns.rows:
        named = {_label_field(columns): option("good"), columns.text_field: option("text_field")}
        required |= {column: flag for column, flag in named.items() if column}
        table = _sentence_rows(file, columns, required)
    else:
        good, bad = _sentence_columns(columns, _opening(file, columns))
        sentences = {good: option("good"), bad: option("bad")}
        with_advice = {name: f"{flag}; or {_other_shapes()}" for name, flag in sentences.items()}
        table = one_table(file, columns, with_advice | required)
    group = table.heading(columns.group)
    may_be_merged = isinstance(file, Frame) or extension(file) not in JSON_LINES
    merged = [group] if group and may_be_merged and table.names(group).any() else []
    return chosen_rows(table, columns.leave_out, notices, merged, is_alone) if len(table) else table


def _label_field(columns: PairColumns) -> str | None:
    return None if columns.good == "good" else columns.good


def _opening(file: File | Frame, columns: PairColumns) -> str:
    """Return the start of a table, which shows whether it has BLiMP's headings."""
    if isinstance(file, Frame) or extension(file) in (*WORKBOOKS, ".parquet"):
        return " ".join(one_table(file, columns, {}).cells)
    return next((line for line in read_lines(file, columns.encoding) if line.strip()), "")


def _sentence_columns(columns: PairColumns, headings: str) -> tuple[str, str]:
    is_blimp = _BLIMP_GOOD in headings.lower() or _BLIMP_BAD in headings.lower()
    good = _BLIMP_GOOD if is_blimp and columns.good == "good" else columns.good
    bad = _BLIMP_BAD if is_blimp and columns.bad == "bad" else columns.bad
    return good, bad


def _pairs_in(table: Table, columns: PairColumns, cleaner: Cleaner) -> tuple[Table, pd.DataFrame]:
    """Return a row of the user's for each pair, and the pairs."""
    if columns.rows:
        table = _adjacent_pairs(table, columns)
        named = "good", "bad"
    else:
        named = _sentence_columns(columns, " ".join(table.cells))
    pairs = {}
    for kind, column in zip(("good", "bad"), named, strict=True):
        pairs[kind] = cleaner.column(table, table.texts(column, kind))
        if not pairs[kind].all():
            place = table.place((pairs[kind] == "").argmax())
            raise InputError(f"{place}: the sentence under {kind!r} is empty")

    def names(column: str, is_wanted: bool = True) -> np.ndarray:
        heading = table.heading(column)
        return table.names(heading) if heading and is_wanted else np.full(len(table), "", object)

    is_blimp = _BLIMP_GOOD in table.cells or _BLIMP_BAD in table.cells
    groups = names(columns.group)
    pairs["group"] = np.where(groups == "", names(_BLIMP_GROUP, is_blimp), groups)
    categories = names(_BLIMP_CATEGORY, is_blimp)
    pairs["category"] = np.array([_MERGED_CATEGORIES.get(one, one) for one in categories], object)
    pairs["context"] = np.full(len(table), "", object)
    if columns.context:
        typed = table.texts(columns.context, "context")
        pairs["context"] = replace(cleaner, is_judged=False).column(table, typed)
    return table, pd.DataFrame(pairs, dtype=object)


def _sentence_rows(file: File | Frame, columns: PairColumns, required: Mapping[str, str]) -> Table:
    """Return the rows of a table with or without headings, or the lines of plain text."""
    if required or isinstance(file, Frame) or extension(file) in JSON_LINES:
        return one_table(file, columns, required)
    is_labelled = columns.rows == "labelled"
    if not is_labelled and extension(file) not in RECORD_EXTENSIONS:
        by_number = dict(enumerate(read_lines(file, columns.encoding), 1))
        lines = pd.Series(by_number, dtype=object).str.strip()
        if not lines.str.contains("\t").any():
            return Table.of(file, lines[lines != ""].to_frame("text"))
    rows = one_table(file, columns, required, has_headings=False)
    # Headings make the number of rows odd, and hold no label.
    if len(rows) % 2:
        first_row = {cell.lower() for cell in rows.cells.iloc[0]}
        if first_row.isdisjoint(_LABELS) and (is_labelled or first_row & _TEXT_HEADINGS):
            return one_table(file, columns, required)
    return rows


def _adjacent_pairs(table: Table, columns: PairColumns) -> Table:
    """Return the first of each pair's two rows, with both its sentences under `good` and `bad`."""
    if len(table) % 2:
        raise InputError(
            f"{table.place(len(table) - 1)}: this row has no partner; each pair takes two rows"
        )
    sentences = table.texts(columns.text_field or _text_column(table), "text_field")
    first, second = sentences[::2], sentences[1::2]
    is_good_first = np.full(len(first), columns.rows == "good-first")
    if columns.rows == "labelled":
        is_good_first = _is_good_first(table, _label_field(columns) or _label_column(table))
    pairs = table.take(np.arange(0, len(table), 2))
    pairs = pairs.with_column("good", np.where(is_good_first, first, second))
    return pairs.with_column("bad", np.where(is_good_first, second, first))


def _text_column(table: Table) -> str:
    """Return the column with a usual heading, or else the one with the most different text."""
    usual = [name for name in table.cells if name.lower() in _TEXT_HEADINGS]
    return usual[0] if usual else max(table.cells, key=lambda name: len("".join(set(table[name]))))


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
