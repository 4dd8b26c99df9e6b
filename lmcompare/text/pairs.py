"""Minimal pairs: BLiMP's JSON Lines, or a table of good and bad sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from lmcompare.errors import InputError
from lmcompare.text.files import File, find_data_files, read_lines
from lmcompare.text.records import RECORD_EXTENSIONS, Record, read_records
from lmcompare.text.tokenizer import clean

_BLIMP_GOOD, _BLIMP_BAD, _BLIMP_GROUP, _BLIMP_CATEGORY = "sentence_good", "sentence_bad", "UID", "linguistics_term"
_MERGED_CATEGORIES = {"s-selection": "argument_structure"}  # as Warstadt et al. (2020) count them


class Pair(NamedTuple):
    good: str
    bad: str
    group: str  # empty if the file has no groups
    category: str  # a set of groups; only BLiMP has them


def read_pairs(source: str, encoding: str, good: str = "good", bad: str = "bad", group: str = "group") -> list[Pair]:
    """The pairs of a file, folder or zip, in order. The group column is optional unless it is renamed."""
    if good.casefold() == bad.casefold():
        raise InputError(f"{source}: good= and bad= name the same column, {good!r}")
    files = find_data_files(source, RECORD_EXTENSIONS)
    pairs = [pair for file in files for pair in _pairs_in(file, encoding, good, bad, group)]
    if not pairs:
        raise InputError(f"{source}: empty: no pairs were found")
    return pairs


def _pairs_in(file: File, encoding: str, good: str, bad: str, group: str) -> Iterator[Pair]:
    required = {} if group == "group" else {group: "group="}
    first_line = next((line for line in read_lines(file, encoding) if line.strip()), "")
    is_blimp = _BLIMP_GOOD in first_line or _BLIMP_BAD in first_line
    if is_blimp:
        good = _BLIMP_GOOD if good == "good" else good
        bad = _BLIMP_BAD if bad == "bad" else bad
    for record in read_records(file, encoding, {good: "good=", bad: "bad=", **required}):
        group_name, category = _optional(record, group), ""
        if is_blimp:
            group_name = group_name or _optional(record, _BLIMP_GROUP)
            category = _optional(record, _BLIMP_CATEGORY)
        yield Pair(
            _sentence(record, good, "good="),
            _sentence(record, bad, "bad="),
            group_name,
            _MERGED_CATEGORIES.get(category, category),
        )


def _optional(record: Record, column: str) -> str:
    name = next((name for name in record.cells if name.casefold() == column.casefold()), None)
    return "" if name is None or record.is_null(name) else _tidy(record.cells[name])


def _sentence(record: Record, column: str, setting: str) -> str:
    sentence = _tidy(record.text(column, setting))
    if not sentence:
        raise InputError(f"{record.place}: the sentence under {column!r} is empty")
    return sentence


def _tidy(cell: str) -> str:
    return " ".join(clean(cell).split())
