"""Minimal pairs: BLiMP's JSON Lines, a table of good and bad sentences, or adjacent rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from lmcompare.errors import InputError
from lmcompare.files.frames import Frame
from lmcompare.files.opening import (
    WORKBOOKS,
    File,
    extension,
    find_data_files,
    read_lines,
    relative_stems,
)
from lmcompare.files.records import JSON_LINES, RECORD_EXTENSIONS, Record, read_records
from lmcompare.stimuli.adjacent_rows import adjacent_pairs, sentence_rows
from lmcompare.stimuli.groups import filled_down, in_one_case
from lmcompare.stimuli.markup import Cleaner
from lmcompare.stimuli.shapes import Column, TableReading

_BLIMP_GOOD = "sentence_good"
_BLIMP_BAD = "sentence_bad"
_BLIMP_GROUP = "UID"
_BLIMP_CATEGORY = "linguistics_term"
_MERGED_CATEGORIES = {"s-selection": "argument_structure"}  # as Warstadt et al. (2020) count them
_OTHER_SHAPES = "for a sentence a row, give --rows good-first, --rows bad-first or --rows labelled"


class Pair(NamedTuple):
    good: str
    bad: str
    #: Its paradigm, which is empty if the file has no groups.
    group: str
    #: A set of paradigms. Only BLiMP has them.
    category: str
    context: str = ""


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


class PairRows(NamedTuple):
    """Each of the user's rows with its pair, which may be that of an earlier row."""

    records: list[Record]
    pairs: list[Pair]
    notices: list[str]

    def different(self) -> list[Pair]:
        return list(dict.fromkeys(self.pairs))

    def of(self, pairs: Iterable[Pair]) -> "PairRows":
        """Return the rows that hold these pairs."""
        wanted = set(pairs)
        is_kept = [pair in wanted for pair in self.pairs]
        records = list(compress(self.records, is_kept))
        return PairRows(records, list(compress(self.pairs, is_kept)), self.notices)


class _Typed(NamedTuple):
    """A pair as its file has it."""

    good: str
    bad: str
    record: Record


def read_pairs(source: Path | Frame, columns: PairColumns) -> PairRows:
    """Read the pairs of a DataFrame, a file, a folder or a zip, in order."""
    if columns.good.casefold() == columns.bad.casefold():
        raise InputError(f"{source}: --good and --bad name the same column, {columns.good!r}")
    cleaner = Cleaner(columns.drop, columns.as_typed)
    typed: list[_Typed] = []
    groups: list[str] = []
    for table, paradigm in _tables(source, columns):
        own = list(_typed_pairs(table, columns))
        named = _named_groups(table, [pair.record for pair in own], columns.group, cleaner)
        typed += own
        groups += named if any(named) else [paradigm] * len(own)
    if not typed:
        raise InputError(f"{source}: empty: no pairs were found")

    records = [pair.record for pair in typed]
    groups = in_one_case(groups, [record.place for record in records], cleaner)
    pairs = []
    first_places: dict[Pair, str] = {}
    for one, group in zip(typed, groups, strict=True):
        pair = _cleaned(one, group, columns, cleaner)
        if pair in first_places:
            cleaner.note("Left out the pairs that repeat an earlier one", pair.good)
        first_places.setdefault(pair, one.record.place)
        pairs.append(pair)
    texts = [f"{pair.context} {pair.good} · {pair.bad}".strip() for pair in first_places]
    cleaner.refuse_markup(texts, list(first_places.values()))
    return PairRows(records, pairs, cleaner.notices())


def _tables(source: Path | Frame, columns: PairColumns) -> list[tuple[File | Frame, str]]:
    """Return each table, with the paradigm of its pairs should it name no groups."""
    if isinstance(source, Frame):
        return [(source, "")]
    if columns.rows:
        files = find_data_files(str(source), (*RECORD_EXTENSIONS, ".txt"))
    else:
        files = find_data_files(str(source), RECORD_EXTENSIONS, _OTHER_SHAPES)
    if len(files) == 1:
        return [(files[0], "")]
    return list(zip(files, relative_stems(files), strict=True))


def _typed_pairs(table: File | Frame, columns: PairColumns) -> Iterator[_Typed]:
    required = {columns.context: "--context"} if columns.context else {}
    if columns.group != "group":
        required[columns.group] = "--group"
    if columns.rows:
        yield from _pairs_of_rows(table, columns, required)
        return
    good = columns.good
    bad = columns.bad
    if _opens_as_blimp(table, columns):
        good = _BLIMP_GOOD if good == "good" else good
        bad = _BLIMP_BAD if bad == "bad" else bad
    sentences = {good: f"--good; or {_OTHER_SHAPES}", bad: f"--bad; or {_OTHER_SHAPES}"}
    for record in read_records(table, columns.encoding, sentences | required, columns.sheet):
        yield _Typed(record.text(good, "--good"), record.text(bad, "--bad"), record)


def _pairs_of_rows(
    table: File | Frame, columns: PairColumns, required: dict[str, str]
) -> Iterator[_Typed]:
    label_field = None if columns.good == "good" else columns.good
    named = {label_field: "--good", columns.text_field: "--text-field"}
    required = {column: flag for column, flag in named.items() if column} | required
    rows = str(columns.rows)
    records = sentence_rows(table, columns, required, is_labelled=rows == "labelled")
    for good, bad, record in adjacent_pairs(records, rows, label_field, columns.text_field):
        # The pair stands for two rows, so the table of items shows both sentences.
        cells = record.cells | {"good": good, "bad": bad}
        yield _Typed(good, bad, record._replace(cells=cells))


def _opens_as_blimp(table: File | Frame, columns: PairColumns) -> bool:
    if isinstance(table, Frame) or extension(table) in WORKBOOKS:
        records = read_records(table, columns.encoding, {}, columns.sheet)
        opening = next((" ".join(record.cells) for record in records), "")
    else:
        opening = next((line for line in read_lines(table, columns.encoding) if line.strip()), "")
    return _BLIMP_GOOD in opening.lower() or _BLIMP_BAD in opening.lower()


def _is_blimp(record: Record) -> bool:
    return _BLIMP_GOOD in record.cells or _BLIMP_BAD in record.cells


def _named_groups(
    table: File | Frame, records: Sequence[Record], column: str, cleaner: Cleaner
) -> list[str]:
    names = []
    for record in records:
        name = record.optional(column)
        if not name and _is_blimp(record):
            name = record.optional(_BLIMP_GROUP)
        names.append(name)
    has_no_merged_cells = not isinstance(table, Frame) and extension(table) in JSON_LINES
    if has_no_merged_cells or not any(names):
        return names
    return filled_down(names, [record.place for record in records], column, cleaner)


def _cleaned(typed: _Typed, group: str, columns: PairColumns, cleaner: Cleaner) -> Pair:
    record = typed.record
    sentences = []
    for kind, text in (("good", typed.good), ("bad", typed.bad)):
        words = cleaner.words(text, record.place, judged=True)
        if not words:
            raise InputError(f"{record.place}: the sentence under {kind!r} is empty")
        sentences.append(" ".join(words))
    good, bad = sentences
    category = record.optional(_BLIMP_CATEGORY) if _is_blimp(record) else ""
    context = record.text(columns.context, "--context") if columns.context else ""
    context_words = cleaner.words(context, record.place) if context else []
    return Pair(
        good, bad, group, _MERGED_CATEGORIES.get(category, category), " ".join(context_words)
    )
