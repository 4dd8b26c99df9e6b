"""What a workbook's XML shows that the library which reads its cells does not report.

That is how far each sheet reaches, which cells hold errors, and the merged cells of LibreOffice.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

Cell = tuple[int, int]  # a row and a column, from 0

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')
_ERROR_OR_FORMULA = re.compile(rb' t="e"|<(?:\w+:)?f[ >]')
_NO_VALUE = "#N/A"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class Survey:
    """One sheet, as far as its last row and its last column that hold a value."""

    rows: int = 0
    columns: int = 0
    #: The first and the last cell of each.
    merges: list[tuple[Cell, Cell]] = field(default_factory=list)
    #: As the spreadsheet shows them, such as `#REF!`.
    errors: dict[Cell, str] = field(default_factory=dict)


def surveys(archive: ZipFile) -> dict[str, Survey]:
    """Return a survey of each sheet, by its name."""
    members = archive.namelist()
    if "content.xml" in members:
        return _open_document_surveys(archive)
    if "xl/workbook.xml" in members:
        return {name: _excel_survey(archive.read(file)) for name, file in _excel_sheets(archive)}
    return {}


def _excel_sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Yield each worksheet's name, and that of its file in the archive."""
    files = {}
    for member in archive.namelist():
        if "worksheets/" in member:
            files[PurePosixPath(member).name] = member
    targets = {}
    for link in fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        target = link.attrib["Target"]
        if "worksheets/" in target:
            targets[link.get("Id")] = files.get(PurePosixPath(target).name)
    for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        file = targets.get(link_id)
        if file:
            yield sheet.attrib["name"], file


def _excel_survey(sheet_xml: bytes) -> Survey:
    survey = Survey()
    column_names = set()
    for cell in _FILLED_CELL.finditer(sheet_xml):
        column_names.add(cell[1].decode())
        survey.rows = max(survey.rows, int(cell[2]))
    survey.columns = max(map(_column_number, column_names), default=0)
    if _ERROR_OR_FORMULA.search(sheet_xml):
        survey.errors = dict(_excel_errors(sheet_xml))
    return survey


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _excel_errors(sheet_xml: bytes) -> Iterator[tuple[Cell, str]]:
    """A formula that a script wrote, and that no spreadsheet has worked out, counts as an error."""
    for _, row in iterparse(BytesIO(sheet_xml)):
        if not row.tag.endswith("}row"):
            continue
        for cell in row:
            value = cell.findtext("{*}v")
            is_formula = cell.find("{*}f") is not None
            lacks_its_value = is_formula and not value and cell.get("t", "n") == "n"
            place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
            if place and (cell.get("t") == "e" or lacks_its_value):
                yield (int(place[2]) - 1, _column_number(place[1]) - 1), value or _NO_VALUE
        row.clear()


def _open_document_surveys(archive: ZipFile) -> dict[str, Survey]:
    by_name = {}
    survey = Survey()
    top = 0
    with archive.open("content.xml") as stream:
        for _, element in iterparse(stream):
            if element.tag == f"{_TABLE}table-row":
                _add_row(survey, element, top)
                top += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                by_name[element.get(f"{_TABLE}name", "")] = survey
                survey = Survey()
                top = 0
    return by_name


def _add_row(survey: Survey, row: Element, top: int) -> None:
    left = 0
    for cell in row:
        width = _count(cell, "columns-repeated")
        if cell.get(_VALUE_TYPE):
            survey.rows = top + _count(row, "rows-repeated")
            survey.columns = max(survey.columns, left + width)
        height = _count(cell, "rows-spanned")
        if height > 1:
            survey.merges.append(((top, left), (top + height - 1, left)))
        if cell.get(_CALC_TYPE) == "error":
            survey.errors[top, left] = cell.findtext("{*}p") or _NO_VALUE
        left += width


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
