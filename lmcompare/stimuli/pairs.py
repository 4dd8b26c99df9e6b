"""Minimal pairs: BLiMP's JSON Lines, a table of good and bad sentences, or adjacent rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lmcompare.errors import InputError
from lmcompare.files.opening import File, extension, find_data_files, read_lines, relative_stems
from lmcompare.files.records import JSON_LINES, RECORD_EXTENSIONS, Record, read_records
from lmcompare.stimuli.adjacent_rows import adjacent_pairs
from lmcompare.stimuli.groups import group_names
from lmcompare.stimuli.markup import Cleaner

_BLIMP_GOOD = "sentence_good"
_BLIMP_BAD = "sentence_bad"
_BLIMP_GROUP = "UID"
_BLIMP_CATEGORY = "linguistics_term"
_MERGED_CATEGORIES = {"s-selection": "argument_structure"}  # as Warstadt et al. (2020) count them
_OTHER_SHAPES = "for a sentence a row, give rows=good-first, rows=bad-first or rows=labelled"


class Pair(NamedTuple):
    good: str
    bad: str
    group: str  # empty if the file has no groups
    category: str  # a set of groups; only BLiMP has them


@dataclass(kw_only=True)
class PairsShape:
    """Which columns hold what. These are settings of the `pairs` task."""

    good: str = "good"
    bad: str = "bad"
    group: str = "group"
    rows: Literal["good-first", "bad-first", "labelled"] | None = None
    text_field: str | None = None
    encoding: str = "utf-8"
    drop: tuple[str, ...] = ()
    as_typed: bool = False


class _Typed(NamedTuple):
    """A pair as its file has it."""

    good: str
    bad: str
    record: Record


def read_pairs(source: str, shape: PairsShape) -> tuple[list[Pair], list[str]]:
    """The different pairs of a file, folder or zip, in order, and notices of what was done."""
    if shape.good.casefold() == shape.bad.casefold():
        raise InputError(f"{source}: good= and bad= name the same column, {shape.good!r}")
    cleaner = Cleaner(shape.drop, shape.as_typed)
    files = _files(source, shape)
    typed: list[_Typed] = []
    groups: list[str] = []
    for file, stem in zip(files, relative_stems(files), strict=True):
        own = list(_typed_pairs(file, shape))
        typed += own
        named = _named_groups(file, [pair.record for pair in own], shape.group, cleaner)
        is_a_paradigm = len(files) > 1 and not any(named)
        groups += [stem] * len(own) if is_a_paradigm else named
    if not typed:
        raise InputError(f"{source}: empty: no pairs were found")

    places: dict[Pair, str] = {}
    groups = group_names(groups, [pair.record.place for pair in typed], cleaner)
    for (good, bad, record), group in zip(typed, groups, strict=True):
        category = record.optional(_BLIMP_CATEGORY) if _is_blimp(record) else ""
        pair = Pair(
            _sentence(good, "good", record, cleaner),
            _sentence(bad, "bad", record, cleaner),
            group,
            _MERGED_CATEGORIES.get(category, category),
        )
        if pair in places:
            cleaner.note("Left out the pairs that repeat an earlier one", pair.good)
        places.setdefault(pair, record.place)
    texts = [f"{pair.good} · {pair.bad}" for pair in places]
    cleaner.refuse_markup(texts, list(places.values()))
    return list(places), cleaner.notices()


def _files(source: str, shape: PairsShape) -> list[File]:
    if shape.rows:
        return find_data_files(source, (*RECORD_EXTENSIONS, ".txt"))
    return find_data_files(source, RECORD_EXTENSIONS, _OTHER_SHAPES)


def _typed_pairs(file: File, shape: PairsShape) -> Iterator[_Typed]:
    required = {} if shape.group == "group" else {shape.group: "group="}
    if shape.rows:
        label = None if shape.good == "good" else shape.good
        adjacent = adjacent_pairs(
            file, shape.encoding, shape.rows, label, shape.text_field, required
        )
        yield from map(_Typed._make, adjacent)
        return
    good = shape.good
    bad = shape.bad
    if _opens_as_blimp(file, shape.encoding):
        good = _BLIMP_GOOD if good == "good" else good
        bad = _BLIMP_BAD if bad == "bad" else bad
    required = {good: f"good=; or {_OTHER_SHAPES}", bad: f"bad=; or {_OTHER_SHAPES}", **required}
    for record in read_records(file, shape.encoding, required):
        yield _Typed(record.text(good, "good="), record.text(bad, "bad="), record)


def _opens_as_blimp(file: File, encoding: str) -> bool:
    first_line = next((line for line in read_lines(file, encoding) if line.strip()), "")
    return _BLIMP_GOOD in first_line.lower() or _BLIMP_BAD in first_line.lower()


def _is_blimp(record: Record) -> bool:
    return _BLIMP_GOOD in record.cells or _BLIMP_BAD in record.cells


def _named_groups(
    file: File, records: Sequence[Record], column: str, cleaner: Cleaner
) -> list[str]:
    """In a table, a name goes for the empty cells below it, which is how merged cells are saved."""
    names = []
    for record in records:
        name = record.optional(column)
        names.append(name or (record.optional(_BLIMP_GROUP) if _is_blimp(record) else ""))
    if not any(names) or extension(file) in JSON_LINES:
        return names
    if not names[0]:
        raise InputError(
            f"{records[0].place}: this row names no group, though later ones do; fill in the column {column!r}"
        )
    for row in range(1, len(names)):
        if not names[row]:
            names[row] = names[row - 1]
            cleaner.note("Gave the rows with no group that of the row above", names[row])
    return names


def _sentence(text: str, kind: str, record: Record, cleaner: Cleaner) -> str:
    words = cleaner.words(text, record.place, judged=True)
    if not words:
        raise InputError(f"{record.place}: the sentence under {kind!r} is empty")
    return " ".join(words)
