"""Reading stimuli in any of their shapes: an item a row, a word a row, or a target a row."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import regex

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD, has_line_breaks, read_segments
from lmcompare.errors import InputError
from lmcompare.files.opening import find_files
from lmcompare.files.records import Record, read_records
from lmcompare.stimuli.markup import Cleaner, joined
from lmcompare.stimuli.shapes import Shape, Stimuli, StimulusRow
from lmcompare.stimuli.word_rows import add_word_rows
from lmcompare.text.items import Item

_ENDS_A_SENTENCE = regex.compile(r"(?:\p{STerm}|…)[\p{Quotation_Mark}\p{Pe}]*$")


def read_stimuli(source: str, encoding: str, shape: Shape) -> Stimuli:
    files = find_files(source)
    names_a_column = shape.text_field != DEFAULT_TEXT_FIELD and all(map(has_line_breaks, files))
    if shape.word_field or names_a_column:
        tables = [read_records(file, encoding, shape.columns()) for file in files]
        return stimuli_of(source, [record for table in tables for record in table], shape)
    stimuli = Stimuli(shape)
    cleaner = Cleaner(shape.drop, shape.as_typed)
    for file in files:
        for record, item in _items_in(file, encoding, shape, cleaner):
            _add_item(stimuli, record, item)
    return _checked(source, stimuli, cleaner)


def _items_in(
    file: Path, encoding: str, shape: Shape, cleaner: Cleaner
) -> Iterator[tuple[Record, Item]]:
    segments = list(read_segments(file, encoding, shape.text_field))
    filled = [
        segment
        for segment in segments
        if segment.text.strip() or any(segment.other_fields.values())
    ]
    if filled and all(
        "\t" in segment.text.strip() and not segment.starts_document for segment in filled
    ):
        raise InputError(
            f"{file}: every line holds a tab, so it is a table; "
            "name the column of text, by its heading or its number, with --text-field"
        )
    for segment in filled:
        record = Record(f"{file}:{segment.line}", dict(segment.other_fields))
        if segment.tokens:
            yield record, Item(segment.text, tokens=segment.tokens)
        else:
            yield record, Item(" ".join(cleaner.words(segment.text, record.place)))


def stimuli_of(source: str, records: Iterable[Record], shape: Shape) -> Stimuli:
    stimuli = Stimuli(shape)
    cleaner = Cleaner(shape.drop, shape.as_typed)
    if shape.item_field:
        add_word_rows(stimuli, list(records), cleaner)
    elif shape.context_field:
        _add_targets(stimuli, records, cleaner)
    else:
        for record in records:
            words = cleaner.words(record.text(shape.text_field, "--text-field"), record.place)
            others = {name: cell for name, cell in record.cells.items() if name != shape.text_field}
            _add_item(stimuli, record._replace(cells=others), Item(" ".join(words)))
    return _checked(source, stimuli, cleaner)


def _checked(source: str, stimuli: Stimuli, cleaner: Cleaner) -> Stimuli:
    if not stimuli.items:
        raise InputError(f"{source}: empty: no text was found")
    places = {row.item: row.record.place for row in reversed(stimuli.rows)}
    numbers = [number for number, item in enumerate(stimuli.items) if not item.tokens]
    texts = [stimuli.items[number].text for number in numbers]
    cleaner.refuse_markup(texts, [places[number] for number in numbers])
    stimuli.notices = cleaner.notices()
    return stimuli


def _add_item(stimuli: Stimuli, record: Record, item: Item) -> None:
    if not item.text:
        raise InputError(f"{record.place}: the item has no text")
    all_words = slice(0, len(item.text.split()))
    stimuli.rows.append(StimulusRow(record, stimuli.add(item), all_words))


def _add_targets(stimuli: Stimuli, records: Iterable[Record], cleaner: Cleaner) -> None:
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
