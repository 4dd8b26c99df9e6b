"""Workbooks of Excel and LibreOffice, as rows of text."""

import datetime
import re
import zipfile
from collections.abc import Collection
from io import BytesIO
from typing import Any

from lmcompare.errors import InputError, cause_of, suggestion, unreadable_input
from lmcompare.files.delimited import Sheet, SheetRow, sheet_of
from lmcompare.files.opening import File

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
#: From the first row and column to the last that hold a value. The library keeps them all.
MAX_CELLS = 20_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')
_SAVE_AS_CSV = "save the sheet that you need as CSV"


def read_workbook(
    path: File, name: str | None, wanted: Collection[str], has_headings: bool = True
) -> Sheet:
    """Read the sheet of that name, or the only one. The `wanted` headings show their row."""
    from python_calamine import CalamineWorkbook, PasswordError

    with unreadable_input(path, "cannot read"), path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    _require_small(path, content)
    try:
        sheet = _chosen_sheet(path, CalamineWorkbook.from_filelike(BytesIO(content)), name)
        values = sheet.to_python(skip_empty_area=False)
        merges = sheet.merged_cell_ranges or []
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        if isinstance(error, PasswordError) or "EncryptedPackage".encode("utf-16-le") in content:
            raise InputError(f"{path}: it is encrypted; save it with no password") from error
        raise InputError(
            f"{path}: damaged, or not a workbook ({cause_of(Exception(error))}); save it again"
        ) from error
    cells = [[as_text(value) for value in row] for row in values]
    _fill_merged_cells(cells, merges)
    rows = [SheetRow(number, row) for number, row in enumerate(cells, 1) if any(row)]
    return sheet_of(rows, wanted, has_headings)


def _require_small(path: File, content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: a workbook may have at most {MAX_FILE_BYTES / 1e6:g} MB; {_SAVE_AS_CSV}"
        )
    if not content.startswith(b"PK"):  # the old format, which holds fewer cells than the limit
        return
    with unreadable_input(path, "damaged, or not a workbook; save it again"):
        archive = zipfile.ZipFile(BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path}: a workbook may unpack to at most {MAX_UNPACKED_BYTES / 1e6:g} MB; "
                f"{_SAVE_AS_CSV}"
            )
        for member in archive.namelist():
            if "worksheets/" in member:
                _require_few_cells(path, archive.read(member))


def _require_few_cells(path: File, sheet_xml: bytes) -> None:
    column_names = set()
    rows = 0
    for cell in _FILLED_CELL.finditer(sheet_xml):
        column_names.add(cell[1].decode())
        rows = max(rows, int(cell[2]))
    last_column = max(column_names, key=lambda name: (len(name), name), default="")
    columns = 0
    for letter in last_column:
        columns = 26 * columns + ord(letter) - ord("A") + 1
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{path}: a sheet reaches to row {rows:,} and column {last_column}, and may span at "
            f"most {MAX_CELLS:,} cells; delete any stray cells, or {_SAVE_AS_CSV}"
        )


def _chosen_sheet(path: File, book: Any, name: str | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    if name is not None:
        for found in names:
            if found.strip().casefold() == name.strip().casefold():
                return book.get_sheet_by_name(found)
        raise InputError(
            f"{path}: it has no sheet {name!r}{suggestion(name, names)}; "
            f"choose from {', '.join(map(repr, names))} with --sheet"
        )
    visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    filled = [found for found in visible if book.get_sheet_by_name(found).height]
    if len(filled) > 1:
        raise InputError(
            f"{path}: it has {len(filled)} sheets; "
            f"choose from {', '.join(map(repr, filled))} with --sheet"
        )
    return book.get_sheet_by_name([*filled, *names][0])


def as_text(value: Any) -> str:
    """Return a cell as a spreadsheet shows it by default, so that item 1 is not `1.0`."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value).strip()


def _fill_merged_cells(cells: list[list[str]], merges: Collection[Any]) -> None:
    """A merged cell's value belongs to all of its rows."""
    for (top, left), (bottom, _) in merges:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = cells[top][left]
