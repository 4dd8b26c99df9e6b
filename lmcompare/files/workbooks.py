"""Workbooks as rows of text: `.xlsx` by openpyxl, `.xls` by xlrd and `.ods` by calamine."""

import datetime
import re
import warnings
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator
from io import BytesIO, StringIO
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from lmcompare.errors import InputError, cause_of, counted, option, suggestion, unreadable_input
from lmcompare.files.opening import File, extension
from lmcompare.files.raw_table import (
    MAX_CELLS,
    ROWS_SEARCHED,
    Batch,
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

#: A row and a column, from 1, and the value there.
_Cell = tuple[int, int, Any]
#: The text of each filled cell, by its row and then its column.
_Grid = dict[int, dict[int, str]]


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
            book = _opened(path, content)
            grid = book.grid(_chosen_sheet(path, book, sheet))
    except InputError:
        raise
    except Exception as error:  # each library has many kinds of its own
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in content
        if is_encrypted or re.search("is encrypted|password", str(error)):
            raise InputError(f"{path}: it is encrypted; save it with no password") from error
        raise InputError(
            f"{path}: damaged, or not a workbook ({cause_of(error)}); save it again as .xlsx or CSV"
        ) from error
    hidden = len(book.hidden_rows & grid.keys())
    notes = (counted(hidden, "hidden row"),) if hidden else ()
    return _table(path, grid, wanted, has_headings)._replace(notes=notes)


def _opened(path: File, content: bytes) -> "_Workbook":
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: a workbook may have at most {MAX_FILE_BYTES / 1e6:g} MB; {_SAVE_AS_CSV}"
        )
    if content.startswith(_COMPOUND_FILE):
        return _Xls(content)
    archive = ZipFile(BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: a workbook may unpack to at most {MAX_UNPACKED_BYTES / 1e6:g} MB; "
            f"{_SAVE_AS_CSV}"
        )
    return _Ods(path, content) if "content.xml" in archive.namelist() else _Xlsx(content)


def _chosen_sheet(path: File, book: "_Workbook", name: str | None) -> str:
    names = list(book.is_visible)
    if name is not None:
        for found in names:
            if found.strip().casefold() == name.strip().casefold():
                return found
        raise InputError(
            f"{path}: it has no sheet {name!r}{suggestion(name, names)}; "
            f"choose from {', '.join(map(repr, names))} with {option('sheet')}"
        )
    filled = [found for found in names if book.is_visible[found] and any(book.cells(found))]
    if len(filled) > 1:
        raise InputError(
            f"{path}: it has {len(filled)} sheets; "
            f"choose from {', '.join(map(repr, filled))} with {option('sheet')}"
        )
    return [*filled, *names][0]


def _table(path: File, grid: _Grid, wanted: Collection[str], has_headings: bool) -> RawTable:
    """Lay out the rows and columns that hold anything, so that a stray cell costs little."""
    if not grid:
        return RawTable([])
    lines = sorted(grid)
    numbers = sorted(set().union(*grid.values()))
    _require_few_cells(path, len(lines), len(numbers))
    rows = [[grid[line].get(number, "") for number in numbers] for line in lines]
    chosen = headings_row(rows[:ROWS_SEARCHED], wanted)
    headings = [" ".join(cell.split()) for cell in rows[chosen]]
    if has_headings and not names_columns_by_number(headings, wanted):
        batch = Batch(lines[chosen + 1 :], rows[chosen + 1 :])
        return RawTable(headings, [batch], column_numbers=numbers)
    return RawTable([""] * len(numbers), [Batch(lines, rows)], column_numbers=numbers)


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


class _Workbook(ABC):
    #: For each worksheet, by its name.
    is_visible: dict[str, bool]
    #: Of the sheet whose cells were last read through.
    hidden_rows: set[int]
    #: Of the same sheet: the first row, the last row and the first column of each merged range.
    merges: list[tuple[int, int, int]]

    @abstractmethod
    def cells(self, sheet: str) -> Iterator[_Cell]:
        """Yield the cells that have a value. A later one at the same place overrules."""

    def grid(self, sheet: str) -> _Grid:
        """Return a sheet's text. A merged cell's value belongs to all of its rows."""
        grid: _Grid = defaultdict(dict)
        for row, column, value in self.cells(sheet):
            text = _as_text(value)
            if text.strip():
                grid[row][column] = text
        for top, bottom, column in self.merges:
            if column in grid.get(top, ()):
                for row in grid.keys() & range(top + 1, bottom + 1):
                    grid[row][column] = grid[top][column]
        return grid


class _Xlsx(_Workbook):
    def __init__(self, content: bytes) -> None:
        from openpyxl.reader.excel import ExcelReader

        reader = ExcelReader(BytesIO(content), read_only=True, keep_links=False)
        reader.read()
        self._book = reader.wb
        self.is_visible = {one.title: one.sheet_state == "visible" for one in reader.wb.worksheets}
        # openpyxl takes this setting to be on where the file is silent.
        settings = reader.archive.read(reader.parser.workbook_part_name)
        self._asks_for_recalculation = bool(_ASKS_FOR_RECALCULATION.search(settings))

    def cells(self, sheet: str) -> Iterator[_Cell]:
        from openpyxl.utils.escape import unescape

        formulas: dict[int, dict[int, Any]] = defaultdict(dict)  # their values, by column and row
        with self._book[sheet]._get_source() as source:
            parser = self._parser(source, sheet)
            for row, cells in parser.parse():
                for cell in cells:
                    value = cell["value"]
                    # Only a formula that gives text may store nothing.
                    if cell["is_formula"] and value is None and cell["data_type"] == "n":
                        value = UNCALCULATED
                    elif cell["is_formula"]:
                        formulas[cell["column"]][row] = value
                    if isinstance(value, str) and "_x" in value:
                        value = unescape(value)
                    if value is not None:
                        yield row, cell["column"], value
        for column, stored in formulas.items():
            if self._asks_for_recalculation and set(stored.values()) == {0}:
                yield from ((row, column, UNCALCULATED) for row in stored)
        ranges = parser.merged_cells.mergeCell if parser.merged_cells else []
        self.merges = [(merge.min_row, merge.max_row, merge.min_col) for merge in ranges]
        rows = parser.row_dimensions.items()
        self.hidden_rows = {int(row) for row, look in rows if look.get("hidden") in ("1", "true")}

    def _parser(self, source: Any, sheet: str) -> Any:
        """Use the parser behind openpyxl's sheets, which would fill in every empty cell."""
        from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

        class Parser(WorkSheetParser):
            def parse_cell(self, element: Any) -> dict[str, Any]:
                cell = super().parse_cell(element)
                cell["is_formula"] = element.find(FORMULA_TAG) is not None
                return cell

        return Parser(
            source,
            self._book[sheet]._shared_strings,
            data_only=True,
            epoch=self._book.epoch,
            date_formats=self._book._date_formats,
            timedelta_formats=self._book._timedelta_formats,
        )


class _Xls(_Workbook):
    def __init__(self, content: bytes) -> None:
        import xlrd

        self._book = xlrd.open_workbook(
            file_contents=content, logfile=StringIO(), formatting_info=True, ragged_rows=True
        )
        self.is_visible = {sheet.name: not sheet.visibility for sheet in self._book.sheets()}

    def cells(self, sheet: str) -> Iterator[_Cell]:
        import xlrd

        found = self._book.sheet_by_name(sheet)
        self.merges = [(top + 1, stop, left + 1) for top, stop, left, _ in found.merged_cells]
        self.hidden_rows = {row + 1 for row, look in found.rowinfo_map.items() if look.hidden}
        for row, cells in enumerate(found.get_rows(), 1):
            for column, cell in enumerate(cells, 1):
                value = cell.value
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    value = xlrd.error_text_from_code[value]
                elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                    value = bool(value)
                elif cell.ctype == xlrd.XL_CELL_DATE:
                    moment = xlrd.xldate_as_datetime(value, self._book.datemode)
                    value = moment.time() if value < 1 else moment
                if value != "":
                    yield row, column, value


class _Ods(_Workbook):
    def __init__(self, path: File, content: bytes) -> None:
        from python_calamine import CalamineWorkbook, SheetVisibleEnum

        self._path = path
        self._archive = ZipFile(BytesIO(content))
        self._book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = self._book.sheets_metadata
        self.is_visible = {one.name: one.visible == SheetVisibleEnum.Visible for one in sheets}

    def cells(self, sheet: str) -> Iterator[_Cell]:
        from python_calamine import CellError

        found: Any = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
        _require_few_cells(self._path, found.height, found.width)
        top, left = found.start or (0, 0)
        for row, values in enumerate(found.to_python(preserve_errors=True), top + 1):
            for column, value in enumerate(values, left + 1):
                if value != "":
                    yield row, column, value.value if isinstance(value, CellError) else value
        self._read_layout(sheet, top + found.height)

    def _read_layout(self, sheet: str, last_row: int) -> None:
        """Find the hidden rows and merged cells, which calamine does not report for this format."""
        self.merges = []
        self.hidden_rows = set()
        row = 1
        is_inside = False
        for event, element in iterparse(self._archive.open("content.xml"), ("start", "end")):
            if element.tag == f"{_ODS_TABLE}table":
                is_inside = element.get(f"{_ODS_TABLE}name") == sheet
            if event == "start" or element.tag != f"{_ODS_TABLE}table-row":
                continue
            if is_inside and row <= last_row:
                next_row = min(row + _ods_count(element, "rows-repeated"), last_row + 1)
                if element.get(f"{_ODS_TABLE}visibility", "visible") != "visible":
                    self.hidden_rows.update(range(row, next_row))
                column = 1
                for cell in element:
                    height = _ods_count(cell, "rows-spanned")
                    if height > 1:
                        self.merges.append((row, row + height - 1, column))
                    column += _ods_count(cell, "columns-repeated")
                row = next_row
            element.clear()


def _ods_count(element: Any, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))
