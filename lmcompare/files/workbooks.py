"""Workbooks as rows of text: `.xlsx` by openpyxl, `.xls` by xlrd and `.ods` by calamine."""

import datetime
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO, StringIO
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from lmcompare.errors import InputError, cause_of, counted, option, suggestion, unreadable_input
from lmcompare.files.opening import File, extension
from lmcompare.files.raw_table import (
    MAX_CELLS,
    ROWS_SEARCHED,
    RawTable,
    headings_row,
    names_columns_by_number,
)

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
#: Stands for a formula that a script wrote, and that no spreadsheet has worked out.
UNCALCULATED = "#UNCALCULATED!"
CELL_ERRORS = frozenset(
    {"#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#N/A", "#NUM!", "#NULL!", "#ERROR!"}
    | {"#SPILL!", "#CALC!", UNCALCULATED}
)

_SAVE_AS_CSV = "save the sheet that you need as CSV"
_ZIP = b"PK"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ASKS_FOR_RECALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class _Worksheet:
    #: The text of each filled cell, by its row and then its column, from 1.
    grid: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: set[int] = field(default_factory=set)

    def put(self, row: int, column: int, value: Any) -> None:
        text = _as_text(value)
        if text.strip():
            self.grid[row][column] = text

    def merge(self, top: int, bottom: int, column: int) -> None:
        """Give a merged cell's value to all of its rows."""
        if column in self.grid.get(top, ()):
            for row in self.grid.keys() & range(top + 1, bottom + 1):
                self.grid[row][column] = self.grid[top][column]


class _Workbook(NamedTuple):
    #: For each worksheet, by its name.
    is_visible: dict[str, bool]
    read: Callable[[str], _Worksheet]


def is_workbook(path: File) -> bool:
    """Go by the extension, except that EyeLink and others give `.xls` to tab-separated text."""
    if extension(path) != ".xls":
        return extension(path) in (".xlsx", ".xlsm", ".ods")
    with unreadable_input(path, "cannot read"), path.open("rb") as stream:
        start = stream.read(16).removeprefix(b"\xef\xbb\xbf")
    # A web page under this name is no table of text either, and is refused as no workbook.
    return start.lstrip().startswith((_ZIP, _COMPOUND_FILE, b"<"))


def read_workbook(
    path: File, sheet: str | None, wanted: Collection[str], has_headings: bool = True
) -> RawTable:
    """Read the sheet of that name, or the only one. The `wanted` headings show their row."""
    with unreadable_input(path, "cannot read"), path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    try:
        # openpyxl warns of all that it would lose on saving, such as lists of choices.
        with warnings.catch_warnings(action="ignore"):
            chosen = _chosen_sheet(path, _opened(path, content), sheet)
    except InputError:
        raise
    except Exception as error:  # each library has many kinds of its own
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in content
        if is_encrypted or re.search("is encrypted|password", str(error)):
            raise InputError(f"{path}: it is encrypted; save it with no password") from error
        raise InputError(
            f"{path}: damaged, or not a workbook ({cause_of(error)}); save it again as .xlsx or CSV"
        ) from error
    return _table(path, chosen, wanted, has_headings) if chosen.grid else RawTable([])


def _opened(path: File, content: bytes) -> _Workbook:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: a workbook may have at most {MAX_FILE_BYTES / 1e6:g} MB; {_SAVE_AS_CSV}"
        )
    if content.startswith(_COMPOUND_FILE):
        return _open_xls(content)
    archive = ZipFile(BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: a workbook may unpack to at most {MAX_UNPACKED_BYTES / 1e6:g} MB; "
            f"{_SAVE_AS_CSV}"
        )
    return _open_ods(path, content) if "content.xml" in archive.namelist() else _open_xlsx(content)


def _chosen_sheet(path: File, book: _Workbook, name: str | None) -> _Worksheet:
    names = list(book.is_visible)
    if name is not None:
        for found in names:
            if found.strip().casefold() == name.strip().casefold():
                return book.read(found)
        raise InputError(
            f"{path}: it has no sheet {name!r}{suggestion(name, names)}; "
            f"choose from {', '.join(map(repr, names))} with {option('sheet')}"
        )
    visible = {found: book.read(found) for found in names if book.is_visible[found]}
    filled = [found for found, sheet in visible.items() if sheet.grid]
    if len(filled) > 1:
        raise InputError(
            f"{path}: it has {len(filled)} sheets; "
            f"choose from {', '.join(map(repr, filled))} with {option('sheet')}"
        )
    return visible[filled[0]] if filled else book.read(names[0])


def _table(path: File, sheet: _Worksheet, wanted: Collection[str], has_headings: bool) -> RawTable:
    """Lay out the rows and columns that hold anything, so that a stray cell costs little."""
    grid = sheet.grid
    lines = sorted(grid)
    numbers = sorted(set().union(*grid.values()))
    _require_few_cells(path, len(lines), len(numbers))
    rows = [[grid[line].get(number, "") for number in numbers] for line in lines]
    chosen = headings_row(rows[:ROWS_SEARCHED], wanted)
    headings = [" ".join(cell.split()) for cell in rows[chosen]]
    first = chosen + 1
    if not has_headings or names_columns_by_number(headings, wanted):
        first = 0
        headings = [""] * len(numbers)
    hidden = len(sheet.hidden_rows & grid.keys())
    notes = (counted(hidden, "hidden row"),) if hidden else ()
    below = [(lines[first:], rows[first:])]
    return RawTable(headings, below, column_numbers=numbers, notes=notes)


def _require_few_cells(path: File, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{path}: the sheet spans {rows:,} rows and {columns:,} columns, and may have at most "
            f"{MAX_CELLS:,} cells; delete any stray cells, or {_SAVE_AS_CSV}"
        )


def _as_text(value: Any) -> str:
    """Return a cell as a spreadsheet shows it by default, so that item 1 is not `1.0`."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def _open_xlsx(content: bytes) -> _Workbook:
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(BytesIO(content), read_only=True, keep_links=False)
    reader.read()
    is_visible = {one.title: one.sheet_state == "visible" for one in reader.wb.worksheets}
    # openpyxl takes this setting to be on where the file is silent.
    is_stale = _ASKS_FOR_RECALCULATION.search(reader.archive.read(reader.parser.workbook_part_name))
    return _Workbook(is_visible, partial(_read_xlsx, reader.wb, bool(is_stale)))


def _read_xlsx(book: Any, asks_for_recalculation: bool, name: str) -> _Worksheet:
    """Use the parser behind openpyxl's sheets, which would fill in every empty cell."""
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    sheet = _Worksheet()
    formulas: dict[int, dict[int, Any]] = defaultdict(dict)  # their values, by column and row

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> None:
            cell = super().parse_cell(element)
            row, column, value = cell["row"], cell["column"], cell["value"]
            is_formula = element.find(FORMULA_TAG) is not None
            # Only a formula that gives text may store nothing.
            if is_formula and value is None and cell["data_type"] == "n":
                value = UNCALCULATED
            elif is_formula:
                formulas[column][row] = value
            if value is not None:
                sheet.put(row, column, unescape(value) if isinstance(value, str) else value)

    with book[name]._get_source() as source:
        parser = Parser(
            source,
            book[name]._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for row, _ in parser.parse():
            if parser.row_dimensions.get(str(row), {}).get("hidden") in ("1", "true"):
                sheet.hidden_rows.add(row)
    for column, stored in formulas.items():
        if asks_for_recalculation and set(stored.values()) == {0}:
            for row in stored:
                sheet.put(row, column, UNCALCULATED)
    for merge in parser.merged_cells.mergeCell if parser.merged_cells else []:
        sheet.merge(merge.min_row, merge.max_row, merge.min_col)
    return sheet


def _open_xls(content: bytes) -> _Workbook:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, logfile=StringIO(), formatting_info=True, ragged_rows=True
    )
    is_visible = {sheet.name: not sheet.visibility for sheet in book.sheets()}
    return _Workbook(is_visible, partial(_read_xls, book))


def _read_xls(book: Any, name: str) -> _Worksheet:
    import xlrd

    found = book.sheet_by_name(name)
    sheet = _Worksheet()
    sheet.hidden_rows = {row + 1 for row, look in found.rowinfo_map.items() if look.hidden}
    for row, cells in enumerate(found.get_rows(), 1):
        for column, cell in enumerate(cells, 1):
            value = cell.value
            if cell.ctype == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code[value]
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            elif cell.ctype == xlrd.XL_CELL_DATE:
                moment = xlrd.xldate_as_datetime(value, book.datemode)
                value = moment.time() if value < 1 else moment
            sheet.put(row, column, value)
    for top, stop, left, _ in found.merged_cells:
        sheet.merge(top + 1, stop, left + 1)
    return sheet


def _open_ods(path: File, content: bytes) -> _Workbook:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(BytesIO(content))
    is_visible = {one.name: one.visible == SheetVisibleEnum.Visible for one in book.sheets_metadata}
    return _Workbook(is_visible, partial(_read_ods, path, content, book))


def _read_ods(path: File, content: bytes, book: Any, name: str) -> _Worksheet:
    from python_calamine import CellError

    found = book.get_sheet_by_name(name, load_merged_cells=False)
    _require_few_cells(path, found.height, found.width)
    sheet = _Worksheet()
    top, left = found.start or (0, 0)
    for row, values in enumerate(found.to_python(preserve_errors=True), top + 1):
        for column, value in enumerate(values, left + 1):
            sheet.put(row, column, value.value if isinstance(value, CellError) else value)
    if sheet.grid:
        _add_ods_layout(sheet, content, name)
    return sheet


def _add_ods_layout(sheet: _Worksheet, content: bytes, name: str) -> None:
    """Find the hidden rows and merged cells, which calamine does not report for this format."""
    last_row = max(sheet.grid)
    row = 1
    is_inside = False
    source = BytesIO(ZipFile(BytesIO(content)).read("content.xml"))
    for event, element in iterparse(source, ("start", "end")):
        if element.tag == f"{_ODS_TABLE}table":
            is_inside = element.get(f"{_ODS_TABLE}name") == name
        if event == "start" or element.tag != f"{_ODS_TABLE}table-row":
            continue
        if is_inside and row <= last_row:
            next_row = min(row + _ods_count(element, "rows-repeated"), last_row + 1)
            if element.get(f"{_ODS_TABLE}visibility", "visible") != "visible":
                sheet.hidden_rows.update(range(row, next_row))
            column = 1
            for cell in element:
                sheet.merge(row, row + _ods_count(cell, "rows-spanned") - 1, column)
                column += _ods_count(cell, "columns-repeated")
            row = next_row
        element.clear()


def _ods_count(element: Any, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))
