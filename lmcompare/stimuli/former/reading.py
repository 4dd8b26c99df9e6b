"""Reading stimuli in any of their shapes: a sentence a row, a word a row, or a target a row."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import regex

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD, has_line_breaks, read_segments
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError
from lmcompare.files.frames import Frame
from lmcompare.files.opening import find_files
from lmcompare.files.records import Record, all_records
from lmcompare.stimuli.former.markup import Cleaner, joined
from lmcompare.stimuli.former.sentence_rows import add_sentence_rows
from lmcompare.stimuli.former.shapes import Shape, Stimuli, StimulusRow
from lmcompare.stimuli.former.word_rows import add_word_rows
from lmcompare.text.items import Item

_ENDS_A_SENTENCE = regex.compile(r"(?:\p{STerm}|…)[\p{Quotation_Mark}\p{Pe}]*$")


def read_stimuli(source: Path | Frame, shape: Shape) -> Stimuli:
    """Read a table, or else any file of text, in which each line or sentence is an item."""
    if isinstance(source, Frame) or _must_be_a_table(source, shape):
        return stimuli_of(str(source), read_table(source, shape), shape)
    stimuli = Stimuli(shape)
    cleaner = Cleaner(shape.drop, shape.as_typed)
    for file in find_files(str(source)):
        for segment in _filled_segments(file, shape):
            record = Record(f"{file}:{segment.line}", dict(segment.other_fields))
            text = segment.text
            if not segment.tokens:
                text = " ".join(cleaner.words(text, record.place))
            if not text:
                raise InputError(f"{record.place}: the item has no text")
            number = stimuli.add(Item(text, tokens=segment.tokens))
            stimuli.rows.append(StimulusRow(record, number, slice(0, len(text.split()))))
    return _checked(str(source), stimuli, cleaner)


def _must_be_a_table(source: Path, shape: Shape) -> bool:
    if (
        list(shape.required_columns()) != [shape.text_field]
        or shape.region_mark
        or shape.word_field
    ):
        return True
    names_a_column = shape.text_field != DEFAULT_TEXT_FIELD
    return names_a_column and all(map(has_line_breaks, find_files(str(source))))


def _filled_segments(file: Path, shape: Shape) -> list[Segment]:
    filled = []
    for segment in read_segments(file, shape.encoding, shape.text_field, shape.sheet):
        if segment.text.strip() or any(segment.other_fields.values()):
            filled.append(segment)
    lines_with_tabs = [
        one for one in filled if "\t" in one.text.strip() and not one.starts_document
    ]
    if filled and len(lines_with_tabs) == len(filled):
        raise InputError(
            f"{file}: every line holds a tab, so it is a table; "
            "name the column of text, by its heading or its number, with --text-field"
        )
    return filled


def read_table(
    source: Path | Frame, shape: Shape, more_columns: Mapping[str, str] | None = None
) -> list[Record]:
    """Return the rows of a table that has the shape's columns, and any more that a task needs."""
    columns = {**(more_columns or {}), **shape.required_columns()}
    return all_records(source, shape.encoding, columns, shape.sheet)


def stimuli_of(source: str, records: Sequence[Record], shape: Shape) -> Stimuli:
    stimuli = Stimuli(shape)
    cleaner = Cleaner(shape.drop, shape.as_typed)
    if shape.item_field:
        add_word_rows(stimuli, records, cleaner)
    elif shape.word_field:
        _add_targets(stimuli, records, cleaner)
    else:
        add_sentence_rows(stimuli, records, cleaner)
    return _checked(source, stimuli, cleaner)


def _checked(source: str, stimuli: Stimuli, cleaner: Cleaner) -> Stimuli:
    if not stimuli.items:
        raise InputError(f"{source}: empty: no text was found")
    first_places: dict[int, str] = {}
    for row in stimuli.rows:
        if not stimuli.items[row.item].tokens:
            first_places.setdefault(row.item, row.record.place)
    texts = [stimuli.items[number].text for number in first_places]
    cleaner.refuse_markup(texts, list(first_places.values()))
    stimuli.notices = cleaner.notices()
    return stimuli


def _add_targets(stimuli: Stimuli, records: Sequence[Record], cleaner: Cleaner) -> None:
    shape = stimuli.shape

    def words_under(record: Record, column: str | None, flag: str) -> list[str]:
        return cleaner.words(record.text(column, flag), record.place) if column else []

    numbers: dict[str, int] = {}
    for record in records:
        before = words_under(record, shape.context_field, "--context-field")
        target = words_under(record, shape.word_field, "--word-field")
        after = words_under(record, shape.after_field, "--after-field")
        if not target:
            raise InputError(f"{record.place}: the column {shape.word_field!r} is empty")
        text = joined([before, target, after], shape.no_spaces)
        if text not in numbers:
            numbers[text] = stimuli.add(Item(text))
        is_open_ended = not (shape.after_field or _ENDS_A_SENTENCE.search(target[-1]))
        words = slice(len(before), len(before) + len(target))
        stimuli.rows.append(StimulusRow(record, numbers[text], words, is_open_ended))
