"""Stimuli in their three shapes: an item a row, a word a row, or a target a row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from lmcompare.errors import InputError
from lmcompare.text.files import find_files
from lmcompare.text.formats import Piece, read_pieces
from lmcompare.text.items import Item
from lmcompare.text.reading import without_markers
from lmcompare.text.records import Record, number, read_records


@dataclass(kw_only=True)
class Shape:
    """Which columns hold what. These are the flags of `score`, and settings of the `human` task."""

    text_field: str = "text"
    word_field: str | None = None
    item_field: str | None = None
    order_field: str | None = None
    context_field: str | None = None
    after_field: str | None = None
    one_sentence: bool = False

    def __post_init__(self) -> None:
        is_by_word = self.word_field and self.item_field and not (self.context_field or self.after_field)
        is_by_target = self.word_field and self.context_field and not (self.item_field or self.order_field)
        if any(self._fields().values()) and not (is_by_word or is_by_target):
            raise InputError(
                "give --word-field with --item-field (and --order-field) for a word a row, "
                "or with --context-field (and --after-field) for a target a row"
            )

    def _fields(self) -> dict[str, str | None]:
        return {name: getattr(self, f"{name}_field") for name in ("word", "item", "order", "context", "after")}

    def columns(self) -> dict[str, str]:
        """The columns that a table must have, and the flag that names each."""
        named = {column: f"--{name}-field" for name, column in self._fields().items() if column}
        return named or {self.text_field: "--text-field"}


class StimulusRow(NamedTuple):
    """One of the user's rows, and the words that it stands for."""

    record: Record
    item: int
    words: slice


@dataclass
class Stimuli:
    shape: Shape
    items: list[Item] = field(default_factory=list)
    rows: list[StimulusRow] = field(default_factory=list)

    def add(self, text: str, already_tokens: bool = False) -> int:
        self.items.append(Item(text, self.shape.one_sentence, already_tokens))
        return len(self.items) - 1


def read_stimuli(source: str, encoding: str, shape: Shape) -> Stimuli:
    files = find_files(source)
    if shape.word_field:
        records = [record for file in files for record in read_records(file, encoding, shape.columns())]
        return stimuli_of(source, records, shape)
    pieces = [(file, piece) for file in files for piece in read_pieces(file, encoding, shape.text_field)]
    lines = [piece for _, piece in pieces if piece.text.strip()]
    if lines and all("\t" in piece.text.strip() and not piece.starts_document for piece in lines):
        raise InputError(f"{source}: every line holds a tab; if it is a table, give it headings and the extension .tsv")
    stimuli = Stimuli(shape)
    for file, piece in pieces:
        record = Record(f"{file}:{piece.line}", dict(piece.other_fields))
        if piece.text.strip() or any(record.cells.values()):
            _add_item(stimuli, record, piece.text, piece.already_tokens)
    return _not_empty(source, stimuli)


def stimuli_of(source: str, records: Iterable[Record], shape: Shape) -> Stimuli:
    stimuli = Stimuli(shape)
    if shape.item_field:
        _add_words(stimuli, list(records))
    elif shape.context_field:
        _add_targets(stimuli, records)
    else:
        for record in records:
            others = {name: cell for name, cell in record.cells.items() if name != shape.text_field}
            _add_item(stimuli, record._replace(cells=others), record.text(shape.text_field, "--text-field"))
    return _not_empty(source, stimuli)


def _not_empty(source: str, stimuli: Stimuli) -> Stimuli:
    if not stimuli.items:
        raise InputError(f"{source}: empty: no text was found")
    return stimuli


def _words(text: str, place: str) -> list[str]:
    return [word for line in Piece(text, 1).lines() for word in without_markers(line, place).split()]


def _cell_words(record: Record, column: str | None, flag: str, required: bool = False) -> list[str]:
    words = _words(record.text(column, flag), record.place) if column else []
    if required and not words:
        raise InputError(f"{record.place}: the column {column!r} is empty")
    return words


def _add_item(stimuli: Stimuli, record: Record, text: str, already_tokens: bool = False) -> None:
    if not (words := _words(text, record.place)):
        raise InputError(f"{record.place}: the item has no text")
    stimuli.rows.append(StimulusRow(record, stimuli.add(" ".join(words), already_tokens), slice(0, len(words))))


def _add_targets(stimuli: Stimuli, records: Iterable[Record]) -> None:
    shape, numbers = stimuli.shape, dict[str, int]()
    for record in records:
        before = _cell_words(record, shape.context_field, "--context-field")
        target = _cell_words(record, shape.word_field, "--word-field", required=True)
        text = " ".join([*before, *target, *_cell_words(record, shape.after_field, "--after-field")])
        if text not in numbers:
            numbers[text] = stimuli.add(text)
        stimuli.rows.append(StimulusRow(record, numbers[text], slice(len(before), len(before) + len(target))))


def _add_words(stimuli: Stimuli, records: Sequence[Record]) -> None:
    shape = stimuli.shape
    names = [" ".join(_name(record, str(shape.item_field))) for record in records]
    cells: dict[str, dict[int, list[str]]] = defaultdict(dict)  # by item and position
    places: dict[str, str] = {}
    positions = []
    for record, name in zip(records, names, strict=True):
        position = _position(record, shape.order_field) if shape.order_field else len(cells[name])
        words = _cell_words(record, shape.word_field, "--word-field", required=True)
        if cells[name].setdefault(position, words) != words:
            raise InputError(
                f"{record.place}: item {name!r} has both {' '.join(cells[name][position])!r} and {' '.join(words)!r} "
                f"at position {position}; if its conditions differ, give each an item name of its own"
            )
        places.setdefault(name, record.place)
        positions.append(position)
    if shape.order_field:
        _refuse_gaps(cells, places)
    else:
        _refuse_repeats(cells, names, places)
    spans = {}
    for name, by_position in cells.items():
        item_words: list[str] = []
        for position, words in sorted(by_position.items()):
            spans[name, position] = len(stimuli.items), slice(len(item_words), len(item_words) + len(words))
            item_words += words
        stimuli.add(" ".join(item_words))
    stimuli.rows += [StimulusRow(r, *spans[name, at]) for r, name, at in zip(records, names, positions, strict=True)]


def _name(record: Record, column: str) -> list[str]:
    if record.is_null(column) or not (name := record.cells[column].split()):
        raise InputError(f"{record.place}: the column {column!r} is empty")
    return name


def _position(record: Record, column: str) -> int:
    if not (value := number(record, column)).is_integer():
        raise InputError(f"{record.place}: the position {record.cells[column]!r} is not a whole number")
    return int(value)


def _refuse_gaps(cells: Mapping[str, Mapping[int, list[str]]], places: Mapping[str, str]) -> None:
    """Positions count from 0 or 1 in each item, or run on from the item before."""
    first = min([1, *(min(positions) for positions in cells.values())])
    lasts = {max(positions) for positions in cells.values()}
    runs_on = sum(map(len, cells.values())) == len({at for positions in cells.values() for at in positions})
    for name, positions in cells.items():
        start = min(positions) if runs_on and min(positions) - 1 in lasts else first
        for due, position in enumerate(sorted(positions), start):
            if position != due:
                raise InputError(
                    f"{places[name]}: item {name!r} has no word at position {due}; "
                    "every word needs a row, since it is the context of the others"
                )


def _refuse_repeats(cells: Mapping[str, Mapping[int, list[str]]], names: list[str], places: Mapping[str, str]) -> None:
    """With no positions, each reader's rows would be read as more of the same item."""
    stretches: dict[str, int] = defaultdict(int)
    for name, _ in groupby(names):
        stretches[name] += 1
    for name, by_position in cells.items():
        words = [" ".join(words) for words in by_position.values()]
        line = " ".join(words) + " "
        is_periodic = (line + line).find(line, 1) < len(line)
        each_word_repeats = all(len(list(run)) > 1 for _, run in groupby(words))
        if stretches[name] > 1 or is_periodic or each_word_repeats:
            raise InputError(
                f"{places[name]}: the rows of item {name!r} repeat or are apart; "
                "name the column of word positions with --order-field"
            )
