"""Reading a factorial experiment: each item in each condition, as a sentence in regions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.errors import InputError, option
from lmcompare.files.frames import Frame
from lmcompare.files.table import first_rows, joint_codes
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.reading import words_of
from lmcompare.stimuli.shapes import (
    Column,
    Columns,
    RegionColumns,
    SentenceColumns,
    Shape,
    WordColumns,
)
from lmcompare.stimuli.tables import chosen_rows, in_one_case, read_table
from lmcompare.stimuli.words import Words

#: The one region of a sentence for which none is named.
WHOLE_SENTENCE = "sentence"

_MOST_FACTORS = 3


@dataclass(kw_only=True)
class FactorColumns(WordColumns, RegionColumns, SentenceColumns):
    """The settings of `effects` that say which columns hold what."""

    item_field: Annotated[
        Columns, Field(min_length=1, description="The column that names the item, or several.")
    ] = ("item",)
    factors: Annotated[
        Columns, Field(min_length=1, description="The columns of one to three factors.")
    ]
    reference: Annotated[
        tuple[str, ...],
        Field(description="A reference level for each factor. By default, its first when sorted."),
    ] = ()
    group_field: Annotated[
        Column, Field(description="A column whose values are analysed apart.")
    ] = None
    region_field: Annotated[
        Column, Field(description="A word a row: the column that names its region.")
    ] = None

    def naming_columns(self) -> dict[str, str]:
        """Return the columns that together name a sentence, and the flag that names each."""
        if len(self.factors) > _MOST_FACTORS or len(set(self.factors)) < len(self.factors):
            raise InputError(
                f"{option('factors')} takes one to three different columns; "
                f"analyse the levels of another apart with {option('group_field')}"
            )
        columns = {self.group_field: option("group_field")} if self.group_field else {}
        columns |= dict.fromkeys(self.item_field, option("item_field"))
        for factor in self.factors:
            if factor in columns:
                raise InputError(
                    f"{option('factors')} and {columns[factor]} name the same column, {factor!r}"
                )
            columns[factor] = option("factors")
        return columns


def read_factorial(source: Path | Frame, columns: FactorColumns) -> Words:
    """Read an experiment. Each of the `items` is one of the user's in one condition."""
    naming = columns.naming_columns()
    if columns.region_field and not columns.word_field:
        raise InputError(
            f"{option('region_field')} is for a word a row; give {option('word_field')}"
        )
    shape = Shape.of(columns, item_field=columns.item_field if columns.word_field else None)
    required = shape.required_columns() | naming
    if columns.region_field:
        required[columns.region_field] = option("region_field")

    notices = Notices()
    unordered = list(naming) if shape.is_order_unknown else []
    table = read_table(source, shape, required)
    table = chosen_rows(table, shape.leave_out, notices, list(naming), unordered_items=unordered)
    for column in naming:
        table = table.with_column(column, in_one_case(table[column], table, notices))
    labels = joint_codes([table[column] for column in naming])
    words = words_of(table, shape, notices, labels=labels, region_field=columns.region_field)

    if not (columns.region_field or shape.has_regions or shape.position_field):
        regions = np.where(words.cells.is_context, "", WHOLE_SENTENCE)
        return replace(words, cells=words.cells.assign(region=regions))
    if not words.regions:
        raise InputError(f"{table.place(0)}: the column {columns.region_field!r} is empty")
    if shape.region_mark:
        _require_as_many_regions(words, shape.region_mark)
    return words


def _require_as_many_regions(words: Words, mark: str) -> None:
    counts = (~words.cells.is_context).groupby(words.cells["item"]).sum().to_numpy()
    usual = np.bincount(counts).argmax()
    if (counts != usual).any():
        item = (counts != usual).argmax()
        row = first_rows(words.rows["item"].to_numpy())[item]
        raise InputError(
            f"{words.table.place(row)}: this sentence has {counts[item]} regions, and most have "
            f"{usual}; mark an empty region with two {mark!r} in a row, or leave such rows out "
            f"with {option('leave_out', 'COLUMN=VALUE')}"
        )
