"""Minimal pairs with a sentence a row, as in CLAMS, CLiMP and Zorro."""

from collections.abc import Iterator, Mapping, Sequence

from lmcompare.errors import InputError, shortened
from lmcompare.files.frames import Frame
from lmcompare.files.opening import File, extension, read_lines
from lmcompare.files.records import JSON_LINES, RECORD_EXTENSIONS, Record, read_records
from lmcompare.stimuli.shapes import TableReading

_LABELS = {"true": True, "1": True, "false": False, "0": False}
_TEXT_HEADINGS = ("text", "sentence")


def sentence_rows(
    table: File | Frame, reading: TableReading, required: Mapping[str, str], is_labelled: bool
) -> list[Record]:
    """Return the rows of a table with or without headings, or the lines of plain text."""

    def records(has_headings: bool) -> list[Record]:
        return list(read_records(table, reading.encoding, required, reading.sheet, has_headings))

    if required or isinstance(table, Frame) or extension(table) in JSON_LINES:
        return records(has_headings=True)
    if not is_labelled and extension(table) not in RECORD_EXTENSIONS:
        lines = _plain_lines(table, reading.encoding)
        if not any("\t" in line.cells["text"] for line in lines):
            return lines
    rows = records(has_headings=False)
    # Headings make the number of rows odd, and hold no label.
    if len(rows) % 2 and not any(cell.lower() in _LABELS for cell in rows[0].cells.values()):
        under_headings = records(has_headings=True)
        if is_labelled or _usual_text_heading(under_headings):
            return under_headings
    return rows


def _plain_lines(file: File, encoding: str) -> list[Record]:
    lines = []
    for number, line in enumerate(read_lines(file, encoding), 1):
        if line.strip():
            lines.append(Record(f"{file}:{number}", {"text": line.strip()}))
    return lines


def adjacent_pairs(
    records: Sequence[Record], rows: str, label_field: str | None, text_field: str | None
) -> Iterator[tuple[str, str, Record]]:
    """Yield each pair's good sentence, its bad one, and the first of its two rows."""
    if not records:
        return
    if len(records) % 2:
        raise InputError(f"{records[-1].place}: this row has no partner; each pair takes two rows")
    text_field = text_field or _text_column(records)
    if rows == "labelled":
        label_field = label_field or _label_column(records)
    for first, second in zip(records[::2], records[1::2], strict=True):
        sentences = [record.text(text_field, "--text-field") for record in (first, second)]
        if label_field and rows == "labelled":
            is_good_first = _is_good_first(first, second, label_field)
        else:
            is_good_first = rows == "good-first"
        good, bad = sentences if is_good_first else sentences[::-1]
        yield good, bad, first


def _usual_text_heading(records: Sequence[Record]) -> str | None:
    headings = records[0].cells if records else ()
    return next((name for name in headings if name.lower() in _TEXT_HEADINGS), None)


def _text_column(records: Sequence[Record]) -> str:
    """Return the column with a usual heading, or else the one with the most different text."""

    def different_text(column: str) -> int:
        return sum(map(len, {record.cells.get(column, "") for record in records}))

    return _usual_text_heading(records) or max(records[0].cells, key=different_text)


def _label_column(records: Sequence[Record]) -> str:
    found = []
    for column in records[0].cells:
        labels = {_LABELS.get(record.cells.get(column, "").lower()) for record in records}
        if labels == {True, False}:
            found.append(column)
    if len(found) != 1:
        raise InputError(
            f"{records[0].place}: --rows labelled needs one column of True and False, or of 1 and "
            f"0, and there are {len(found)}; name it with --good"
        )
    return found[0]


def _is_good_first(first: Record, second: Record, column: str) -> bool:
    cells = [record.cells[column].strip() for record in (first, second)]
    labels = [_LABELS.get(cell.lower()) for cell in cells]
    if set(labels) != {True, False}:
        raise InputError(
            f"{first.place}: this row and the next are labelled {shortened(' and '.join(cells))}; "
            "each pair takes one row of True or 1, and one of False or 0"
        )
    return bool(labels[0])
