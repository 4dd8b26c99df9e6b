"""Reading a table with a sentence a row: whole, in regions, or with one word's position."""

import re
from collections.abc import Sequence

from lmcompare.errors import InputError
from lmcompare.files.records import Record
from lmcompare.stimuli.former.cell_numbers import column_of_numbers
from lmcompare.stimuli.former.markup import Cleaner, joined
from lmcompare.stimuli.former.shapes import Shape, Stimuli, StimulusRow
from lmcompare.text.items import Item

#: The regions around a word's position, by their distance from it.
AROUND_A_POSITION = {"before2": -2, "before1": -1, "target": 0, "after1": 1, "after2": 2}

# Any closing quotation marks go with the punctuation. The point of `.5` closes nothing.
_CLOSING = re.compile(r"""(?![.,]\d)[,.;:?!)]+(?:["'”’»)]+[,.;:?!]*$)?""")


def add_sentence_rows(stimuli: Stimuli, records: Sequence[Record], cleaner: Cleaner) -> None:
    shape = stimuli.shape
    for record in records:
        context: list[str] = []
        if shape.context_field:
            typed = record.text(shape.context_field, "--context-field")
            context = cleaner.words(typed, record.place)
        parts = {name: cleaner.words(text, record.place) for name, text in _parts(record, shape)}
        if not any(parts.values()):
            raise InputError(f"{record.place}: the item has no text")
        text, spans = joined_regions(context, list(parts.values()), shape)
        words = slice(len(context), spans[-1].stop)
        row = StimulusRow(record, stimuli.add(Item(text)), words, context=len(context))
        if shape.has_regions:
            row = row._replace(regions=dict(zip(parts, spans, strict=True)))
            _require_as_many_regions(row, stimuli)
        elif shape.position_field:
            row = _at_position(row, shape.position_field)
        stimuli.rows.append(row)


def _parts(record: Record, shape: Shape) -> list[tuple[str, str]]:
    """Return each region's name and text. A sentence with no regions is one part."""
    if shape.regions:
        return [(column, record.text(column, "--regions")) for column in shape.regions]
    text = record.text(shape.text_field, "--text-field")
    parts = text.split(shape.region_mark) if shape.region_mark else [text]
    return [(str(number), part) for number, part in enumerate(parts, 1)]


def joined_regions(
    context: Sequence[str], regions: Sequence[Sequence[str]], shape: Shape
) -> tuple[str, list[slice]]:
    """Return the whole text, and each region's words in it.

    Closing punctuation at the start of a region joins the word before, and is counted with it.
    """
    cells = [list(context)]
    spans = []
    start = len(context)
    for region in regions:
        words = list(region)
        closing = _CLOSING.match(words[0]) if words else None
        if closing and start > len(context):
            last_filled = next(cell for cell in reversed(cells) if cell)
            last_filled[-1] += closing[0]
            rest = words.pop(0).removeprefix(closing[0])
            words = [rest, *words] if rest else words
        cells.append(words)
        spans.append(slice(start, start + len(words)))
        start += len(words)
    return joined(cells, shape.no_spaces), spans


def _require_as_many_regions(row: StimulusRow, stimuli: Stimuli) -> None:
    first = stimuli.rows[0] if stimuli.rows else row
    mark = stimuli.shape.region_mark
    if len(row.regions) != len(first.regions):
        raise InputError(
            f"{row.record.place}: this sentence has {len(row.regions)} regions, and the first has "
            f"{len(first.regions)}; mark an empty region with two {mark!r} in a row"
        )
    if mark and len(row.regions) == 1:
        raise InputError(
            f"{row.record.place}: this sentence holds no {mark!r}; "
            "name the mark between regions with --region-mark"
        )


def _at_position(row: StimulusRow, column: str) -> StimulusRow:
    (position,) = column_of_numbers([row.record], column).tolist()
    length = row.words.stop - row.words.start
    if not (position.is_integer() and 1 <= position <= length):
        raise InputError(
            f"{row.record.place}: the position {row.record.cells[column]!r} is no word of this "
            f"sentence; give a whole number from 1 to {length} in the column {column!r}"
        )
    target = row.words.start + int(position) - 1
    regions = {}
    for name, distance in AROUND_A_POSITION.items():
        word = target + distance
        if row.words.start <= word < row.words.stop:
            regions[name] = slice(word, word + 1)
    return row._replace(words=regions["target"], regions=regions)
