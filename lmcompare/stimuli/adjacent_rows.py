"""Minimal pairs with a sentence a row, as in CLAMS, CLiMP and Zorro."""

from collections.abc import Iterator, Mapping, Sequence

from lmcompare.errors import InputError, shortened
from lmcompare.files.opening import File, extension, read_lines
from lmcompare.files.records import JSON_LINES, RECORD_EXTENSIONS, Record, read_records

_LABELS = {"true": True, "1": True, "false": False, "0": False}
_TEXT_HEADINGS = ("text", "sentence")
_LINE = "text"


def adjacent_pairs(
    file: File,
    encoding: str,
    rows: str,
    label_field: str | None,
    text_field: str | None,
    required: Mapping[str, str],
) -> Iterator[tuple[str, str, Record]]:
    """Each pair's good sentence, its bad one, and the first of its two rows."""
    named = {label_field: "good=", text_field: "text_field="}
    columns = {column: setting for column, setting in named.items() if column} | dict(required)
    records = _records(file, encoding, columns, rows == "labelled")
    if not records:
        return
    if len(records) % 2:
        raise InputError(f"{records[-1].place}: this row has no partner; each pair takes two rows")
    text_field = text_field or _text_column(records)
    if rows == "labelled":
        label_field = label_field or _label_column(records)
    for first, second in zip(records[::2], records[1::2], strict=True):
        sentences = [record.text(text_field, "text_field=") for record in (first, second)]
        if label_field and rows == "labelled":
            is_good_first = _is_good_first(first, second, label_field)
        else:
            is_good_first = rows == "good-first"
        good, bad = sentences if is_good_first else sentences[::-1]
        yield good, bad, first


def _records(file: File, encoding: str, columns: Mapping[str, str], labelled: bool) -> list[Record]:
    if columns or extension(file) in JSON_LINES:
        return list(read_records(file, encoding, columns))
    numbered = enumerate(read_lines(file, encoding), 1)
    lines = [Record(f"{file}:{n}", {_LINE: line.strip()}) for n, line in numbered if line.strip()]
    has_tabs = any("\t" in line.cells[_LINE] for line in lines)
    if not (labelled or has_tabs or extension(file) in RECORD_EXTENSIONS):
        return lines
    # Headings make the number of rows odd.
    records = list(read_records(file, encoding, {}, has_headings=False))
    if len(records) % 2 and not any(cell.lower() in _LABELS for cell in records[0].cells.values()):
        headed = list(read_records(file, encoding, {}))
        if labelled or _usual_text_heading(headed):
            return headed
    return records


def _usual_text_heading(records: Sequence[Record]) -> str | None:
    headings = records[0].cells if records else ()
    return next((name for name in headings if name.lower() in _TEXT_HEADINGS), None)


def _text_column(records: Sequence[Record]) -> str:
    """The one with a usual heading, or else the one whose cells differ most from row to row."""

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
            f"{records[0].place}: rows=labelled needs one column of True and False, or of 1 and 0, "
            f"and there are {len(found)}; name it with good="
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
