"""Reading a factorial experiment: each item in each condition, as a sentence in regions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from lmcompare.errors import InputError
from lmcompare.files.frames import Frame
from lmcompare.files.records import Record
from lmcompare.stimuli.groups import filled_down, in_one_case
from lmcompare.stimuli.markup import Cleaner
from lmcompare.stimuli.reading import read_table, stimuli_of
from lmcompare.stimuli.sentence_rows import AROUND_A_POSITION, joined_regions
from lmcompare.stimuli.shapes import (
    Column,
    Columns,
    RegionColumns,
    SentenceColumns,
    Shape,
    Stimuli,
    StimulusRow,
    WordColumns,
)
from lmcompare.text.items import Item

_MOST_FACTORS = 3


@dataclass(kw_only=True)
class FactorColumns(WordColumns, RegionColumns, SentenceColumns):
    """Which columns hold what. These are settings of the `effects` task."""

    item_field: Annotated[
        Columns, Field(min_length=1, description="The column that names the item, or several.")
    ] = ("item",)
    factors: Annotated[
        Columns, Field(min_length=1, description="The columns of one to three factors.")
    ]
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
                "--factors takes one to three different columns; "
                "analyse the levels of another apart with --group-field"
            )
        columns = {self.group_field: "--group-field"} if self.group_field else {}
        columns |= dict.fromkeys(self.item_field, "--item-field")
        for factor in self.factors:
            if factor in columns:
                raise InputError(
                    f"--factors and {columns[factor]} name the same column, {factor!r}"
                )
            columns[factor] = "--factors"
        return columns


class Version(NamedTuple):
    """One item in one condition."""

    group: str
    name: str
    levels: tuple[str, ...]
    item: Item
    #: By name, the numbers of each region's words. A region that it lacks is absent.
    regions: Mapping[str, Sequence[int]]
    #: The user's rows, each with the numbers of its own words.
    rows: Sequence[tuple[Record, Sequence[int]]]
    #: How many words at the start are a context that is not scored.
    context: int = 0

    @property
    def place(self) -> str:
        return self.rows[0][0].place

    def words(self, region: str) -> list[str]:
        words = self.item.text.split()
        return [words[number] for number in self.regions.get(region, ())]


class Factorial(NamedTuple):
    versions: list[Version]
    #: In reading order.
    regions: list[str]
    notices: list[str]


def read_factorial(source: Path | Frame, columns: FactorColumns) -> Factorial:
    shape = _shape(columns)
    required = columns.naming_columns()
    if columns.region_field:
        required[columns.region_field] = "--region-field"
    records = read_table(source, shape, required)
    if not records:
        raise InputError(f"{source}: empty: no text was found")
    cleaner = Cleaner()
    for column in columns.naming_columns():
        _tidy_names(records, column, cleaner)
    stimuli = stimuli_of(str(source), records, shape)
    if columns.region_field:
        versions, regions = _from_word_rows(stimuli, columns)
    else:
        versions = [_from_sentence_row(stimuli, row, columns) for row in stimuli.rows]
        regions = list(AROUND_A_POSITION if columns.position_field else stimuli.rows[0].regions)
    return Factorial(versions, regions, [*cleaner.notices(), *stimuli.notices])


def _shape(columns: FactorColumns) -> Shape:
    if bool(columns.word_field) != bool(columns.region_field):
        raise InputError("for a word a row, give both --word-field and --region-field")
    if columns.word_field:
        return Shape.of(columns, item_field=tuple(columns.naming_columns()))
    if not (columns.regions or columns.region_mark or columns.position_field):
        raise InputError(
            "say where the regions are, with --regions, --region-mark, --position-field, "
            "or --word-field and --region-field"
        )
    return Shape.of(columns, item_field=None)


def _tidy_names(records: Sequence[Record], column: str, cleaner: Cleaner) -> None:
    places = [record.place for record in records]
    typed = [record.optional(column) for record in records]
    names = in_one_case(filled_down(typed, places, column, cleaner), places, cleaner)
    for record, name in zip(records, names, strict=True):
        record.cells[column] = name


def _named(record: Record, columns: FactorColumns) -> tuple[str, str, tuple[str, ...]]:
    """Return a row's group, the name of its item, and its levels."""
    group = record.cells[columns.group_field] if columns.group_field else ""
    name = " + ".join(record.cells[column] for column in columns.item_field)
    return group, name, tuple(record.cells[factor] for factor in columns.factors)


def _numbers(words: slice) -> range:
    return range(words.start, words.stop)


def _from_sentence_row(stimuli: Stimuli, row: StimulusRow, columns: FactorColumns) -> Version:
    regions = {name: _numbers(words) for name, words in row.regions.items()}
    item = stimuli.items[row.item]
    rows = [(row.record, _numbers(row.words))]
    return Version(*_named(row.record, columns), item, regions, rows, row.context)


def _from_word_rows(stimuli: Stimuli, columns: FactorColumns) -> tuple[list[Version], list[str]]:
    rows_of: dict[int, list[StimulusRow]] = defaultdict(list)
    for row in stimuli.rows:
        rows_of[row.item].append(row)
    versions = [_from_rows(stimuli, rows, columns) for rows in rows_of.values()]
    regions: list[str] = []
    for version in versions:
        # A region that is new goes after the one that it follows in this sentence.
        place = 0
        for region in version.regions:
            if region not in regions:
                regions.insert(place, region)
            place = regions.index(region) + 1
    if not regions:
        raise InputError(f"{versions[0].place}: the column {columns.region_field!r} is empty")
    empty: dict[str, Sequence[int]] = dict.fromkeys(regions, ())
    return [one._replace(regions={**empty, **one.regions}) for one in versions], regions


def _from_rows(stimuli: Stimuli, rows: Sequence[StimulusRow], columns: FactorColumns) -> Version:
    """Join one sentence's rows as regions are joined. Each reader may have a row for a word."""
    words = stimuli.items[rows[0].item].text.split()
    in_order = sorted(rows, key=lambda row: (row.words.start, row.words.stop))
    cells = [list(same) for _, same in groupby(in_order, key=lambda row: row.words)]
    text, spans = joined_regions([], [words[cell[0].words] for cell in cells], stimuli.shape)
    regions: dict[str, list[int]] = defaultdict(list)
    own_rows = []
    for cell, span in zip(cells, spans, strict=True):
        region = cell[0].record.optional(str(columns.region_field))
        if region:
            regions[region] += _numbers(span)
        own_rows += [(row.record, _numbers(span)) for row in cell]
    item = Item(text, columns.one_sentence)
    return Version(*_named(rows[0].record, columns), item, regions, own_rows)
