"""Each shape of stimuli is one function into the table of words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import regex

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD, has_line_breaks, read_segments
from lmcompare.corpus.line_breaks import looks_wrapped
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, option
from lmcompare.files.frames import Frame
from lmcompare.files.opening import RECORD_EXTENSIONS, extension, find_files
from lmcompare.files.table import Table, first_rows, joint_codes
from lmcompare.stimuli.item_builder import CellText, ItemBuilder
from lmcompare.stimuli.markup import Notices, refuse_markup
from lmcompare.stimuli.shapes import Shape
from lmcompare.stimuli.tables import chosen_rows, read_table
from lmcompare.stimuli.word_rows import from_word_rows
from lmcompare.stimuli.words import Cell, Words
from lmcompare.text.items import FileToken, Item

#: The regions around a word's position, by their distance from it.
AROUND_A_POSITION = {-2: "before2", -1: "before1", 0: "target", 1: "after1", 2: "after2"}

_ENDS_A_SENTENCE = regex.compile(r"(?:\p{STerm}|…)[\p{Quotation_Mark}\p{Pe}]*$")


def read_words(
    source: Path | Frame,
    shape: Shape,
    more_columns: Mapping[str, str] | None = None,
    *,
    lines: bool | None = None,
    allows_blanks: bool = False,
) -> Words:
    """Read a table, or else any file of text. `more_columns` are required too, with their flags."""
    required = {**(more_columns or {}), **shape.required_columns()}
    notices = Notices()
    if isinstance(source, Frame) or _must_be_a_table(source, shape, required):
        table = read_table(source, shape, required)
    else:
        by_file = {file: _segments(file, shape, lines) for file in find_files(str(source))}
        table = Table.stacked([_as_table(*own, shape.text_field) for own in by_file.items()])
        if not len(table):
            raise InputError(f"{source}: empty: no text was found")
        tokens = [segment.tokens for segments in by_file.values() for segment in segments]
        if any(tokens):
            return _from_treebank(table, tokens, shape)
    unordered = shape.item_field if shape.is_order_unknown else None
    table = chosen_rows(table, shape.leave_out, notices, unordered_items=unordered or ())
    return words_of(table, shape, notices, allows_blanks=allows_blanks)


def _must_be_a_table(source: Path, shape: Shape, required: Mapping[str, str]) -> bool:
    if list(required) != [shape.text_field] or shape.region_mark or shape.word_field:
        return True
    files = find_files(str(source))
    if all(extension(file) in RECORD_EXTENSIONS for file in files):
        return True
    return shape.text_field != DEFAULT_TEXT_FIELD and all(map(has_line_breaks, files))


def _segments(file: Path, shape: Shape, lines: bool | None) -> list[Segment]:
    """Return a file's items: its lines, its records, a treebank's sentences, or all of it."""
    segments = list(read_segments(file, shape.encoding, shape.text_field, shape.sheet))
    filled = [one for one in segments if one.text.strip() or any(one.other_fields.values())]
    is_plain_text = filled and not any(one.starts_document or one.tokens for one in filled)
    if not is_plain_text:
        return filled
    if all("\t" in one.text.strip() for one in filled):
        raise InputError(
            f"{file}: every line holds a tab, so it is a table; "
            f"name the column of text, by its heading or its number, with {option('text_field')}"
        )
    if lines is None and looks_wrapped([one.text.strip() for one in segments]):
        raise InputError(
            f"{file}: most lines break off inside a sentence, and each would be scored with no "
            f"context; give {option('lines', False)} to read the file as one item, or "
            f"{option('lines', True)} to take each line as an item"
        )
    if lines is False:
        return [Segment(" ".join(one.text.strip() for one in filled), filled[0].line)]
    return filled


def _as_table(file: Path, segments: Sequence[Segment], text_field: str) -> Table:
    rows = [{text_field: one.text.strip(), **one.other_fields} for one in segments]
    lines = np.array([one.line for one in segments], int)
    return Table.of(file, pd.DataFrame(rows, lines, dtype=object).fillna(""))


def words_of(
    table: Table,
    shape: Shape,
    notices: Notices,
    *,
    labels: np.ndarray | None = None,
    region_field: str | None = None,
    allows_blanks: bool = False,
) -> Words:
    """Put a table's items together. Rows with different `labels` never share one."""
    builder = ItemBuilder(shape, notices)
    if labels is None:
        labels = np.zeros(len(table), np.int64)
    if shape.item_field:
        words = from_word_rows(table, builder, labels, region_field)
    else:
        words = _from_whole_rows(table, builder, labels)
    rows = first_rows(words.rows.sentence_id.to_numpy())
    texts = [words.items[item].text for item in words.rows["item"].iloc[rows]]
    refuse_markup(texts, lambda number: words.table.place(rows[number]), shape, allows_blanks)
    return replace(words, notices=notices.sentences())


def unfinished(words: Words, shape: Shape) -> np.ndarray:
    """Mark the items whose sentence may go on, with words that the table does not give."""
    if shape.after_field:
        return np.zeros(len(words.items), bool)
    return np.array(
        [one.open_ended and not _ENDS_A_SENTENCE.search(one.text) for one in words.items]
    )


def _from_treebank(table: Table, tokens: Sequence[tuple[FileToken, ...]], shape: Shape) -> Words:
    """Its sentences bring their own tokens, so nothing in them is cleaned."""
    builder = ItemBuilder(shape, Notices())
    numbers = []
    for row, text in enumerate(table.cells[shape.text_field]):
        if not tokens[row]:
            text = builder.cleaner.text(text, table.place(row))
        item = Item(text, shape.one_sentence, tokens[row])
        numbers.append(builder.add(item, [Cell(len(text.split()))]))
    return builder.words(table, np.array(numbers), 0, np.arange(len(table)))


def _from_whole_rows(table: Table, builder: ItemBuilder, labels: np.ndarray) -> Words:
    """Read a table in which each row holds a whole item: a sentence, or a target in its text."""
    shape = builder.shape
    typed = {column: table.texts(column, setting) for column, setting in shape.text_columns()}
    positions = np.zeros(len(table), np.int64)
    if shape.position_field:
        positions = table.whole_numbers(shape.position_field)
    codes = joint_codes([labels, positions, *typed.values()])

    numbers = []
    own_cells = []
    for row, times in zip(first_rows(codes), np.bincount(codes), strict=True):
        parts = []
        for part in _parts({column: cells[row] for column, cells in typed.items()}, shape):
            text = builder.cleaner.text(part.text, table.place(row), times)
            parts.append(part._replace(text=text))
        if shape.word_field:
            item, cells, own = _target(parts, builder, table, row)
        else:
            item, cells, own = _sentence(parts, builder, table, row, positions[row])
        numbers.append(builder.add(item, cells, labels[row]))
        own_cells.append(own)

    items = np.array(numbers)[codes]
    sentences = np.arange(len(table))
    if shape.word_field:  # several targets may stand in one sentence
        sentences = joint_codes([np.array([item.text for item in builder.items], object)])[items]
    words = builder.words(table, items, np.array(own_cells)[codes], sentences)
    if shape.region_mark and not any(shape.region_mark in text for text in typed[shape.text_field]):
        raise InputError(
            f"{table.place(0)}: no sentence holds {shape.region_mark!r}; "
            f"name the mark between regions with {option('region_mark')}"
        )
    return words


def _parts(typed: Mapping[str, str], shape: Shape) -> list[CellText]:
    parts = []
    for column, text in typed.items():
        if column in (shape.context_field or ()):
            # The words before a target are its sentence's, and can spill over.
            parts.append(CellText(text, is_context=not shape.word_field))
        elif shape.region_mark:
            marked = text.split(shape.region_mark)
            parts += [CellText(region, str(number)) for number, region in enumerate(marked, 1)]
        else:
            parts.append(CellText(text, column if shape.regions else ""))
    return parts


def _sentence(
    parts: Sequence[CellText], builder: ItemBuilder, table: Table, row: int, position: int
) -> tuple[Item, list[Cell], int]:
    """Return an item, its cells, and which of them the row stands for."""
    item, cells = builder.joined(parts)
    context = [cell for cell in cells if cell.is_context]
    length = sum(cell.words for cell in cells if not cell.is_context)
    if not length:
        column = builder.shape.regions[0] if builder.shape.regions else builder.shape.text_field
        raise table.refusal(row, column, "has no word; mend it")
    position_field = builder.shape.position_field
    if not position_field:
        return item, cells, len(context)
    if not 1 <= position <= length:
        fault = f"is no word of this sentence; give a position from 1 to {length}"
        raise table.refusal(row, position_field, fault)
    by_word = [Cell(1, AROUND_A_POSITION.get(word - position, "")) for word in range(1, length + 1)]
    return item, context + by_word, len(context) + position - 1


def _target(
    parts: Sequence[CellText], builder: ItemBuilder, table: Table, row: int
) -> tuple[Item, list[Cell], int]:
    """Return an item, its cells, and which is the target. Each other word is a cell."""
    target = len(builder.shape.context_field or ())
    if not parts[target].text:
        raise table.refusal(row, str(builder.shape.word_field), "has no word; mend it")
    item, cells = builder.joined(parts)
    before = sum(cell.words for cell in cells[:target])
    after = sum(cell.words for cell in cells[target + 1 :])
    by_word = [*[Cell(1)] * before, cells[target], *[Cell(1)] * after]
    return item._replace(open_ended=not after), by_word, before
