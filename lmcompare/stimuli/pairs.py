"""Minimal pairs: BLiMP's JSON Lines, a table of good and bad sentences, or adjacent rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.errors import InputError, option
from lmcompare.files.frames import Frame
from lmcompare.files.opening import (
    WORKBOOKS,
    File,
    extension,
    find_data_files,
    read_lines,
    relative_stems,
)
from lmcompare.files.records import JSON_LINES, RECORD_EXTENSIONS, read_records
from lmcompare.files.table import Table
from lmcompare.stimuli.adjacent_rows import adjacent_pairs, sentence_rows
from lmcompare.stimuli.markup import Cleaner, Notices, refuse_markup
from lmcompare.stimuli.shapes import Column, TableReading
from lmcompare.stimuli.tables import chosen_rows, in_one_case, one_table

_BLIMP_GOOD = "sentence_good"
_BLIMP_BAD = "sentence_bad"
_BLIMP_GROUP = "UID"
_BLIMP_CATEGORY = "linguistics_term"
_MERGED_CATEGORIES = {"s-selection": "argument_structure"}  # as Warstadt et al. (2020) count them


@dataclass(kw_only=True)
class PairColumns(TableReading):
    """Which columns hold what. These are settings of the `pairs` task."""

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
        table = sentence_rows(file, columns, required, is_labelled=columns.rows == "labelled")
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
    if isinstance(file, Frame):
        return " ".join(map(str, file.frame.columns))
    if extension(file) in (*WORKBOOKS, ".parquet"):
        records = read_records(file, columns.encoding, {}, columns.sheet)
        return next((" ".join(record.cells) for record in records), "")
    return next((line for line in read_lines(file, columns.encoding) if line.strip()), "")


def _sentence_columns(columns: PairColumns, headings: str) -> tuple[str, str]:
    is_blimp = _BLIMP_GOOD in headings.lower() or _BLIMP_BAD in headings.lower()
    good = _BLIMP_GOOD if is_blimp and columns.good == "good" else columns.good
    bad = _BLIMP_BAD if is_blimp and columns.bad == "bad" else columns.bad
    return good, bad


def _pairs_in(table: Table, columns: PairColumns, cleaner: Cleaner) -> tuple[Table, pd.DataFrame]:
    """Return a row of the user's for each pair, and the pairs."""
    if columns.rows:
        table = adjacent_pairs(table, columns.rows, _label_field(columns), columns.text_field)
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
