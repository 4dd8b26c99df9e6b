"""Workbooks of Excel and LibreOffice, as rows of text."""

import datetime
import zipfile
from collections.abc import Collection, Mapping
from io import BytesIO
from typing import Any

from lmcompare.errors import InputError, cause_of, suggestion, unreadable_input
from lmcompare.files.delimited import Sheet, SheetRow, sheet_of
from lmcompare.files.opening import File
from lmcompare.files.workbook_xml import Cell, Survey, surveys

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
#: From the first row and column to the last that hold a value. The library keeps them all.
MAX_CELLS = 20_000_000

_SAVE_AS_CSV = "save the sheet that you need as CSV"


def read_workbook(
    path: File, name: str | None, wanted: Collection[str], has_headings: bool = True
) -> Sheet:
    """Read the sheet of that name, or the only one. The `wanted` headings show their row."""
    from python_calamine import CalamineWorkbook, PasswordError

    with unreadable_input(path, "cannot read"), path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    by_name = _surveys_if_small(path, content)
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
    survey = by_name.get(sheet.name, Survey())
    _show_errors(cells, survey.errors)
    _fill_merged_cells(cells, [*merges, *survey.merges])
    rows = [SheetRow(number, row) for number, row in enumerate(cells, 1) if any(row)]
    return sheet_of(rows, wanted, has_headings)


def _surveys_if_small(path: File, content: bytes) -> dict[str, Survey]:
    """Refuse a workbook that is too large, before the library makes room for its cells."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: a workbook may have at most {MAX_FILE_BYTES / 1e6:g} MB; {_SAVE_AS_CSV}"
        )
    if not content.startswith(b"PK"):  # the old format, which holds fewer cells than the limit
        return {}
    with unreadable_input(path, "damaged, or not a workbook; save it again"):
        archive = zipfile.ZipFile(BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path}: a workbook may unpack to at most {MAX_UNPACKED_BYTES / 1e6:g} MB; "
                f"{_SAVE_AS_CSV}"
            )
        by_name = surveys(archive)
    for name, survey in by_name.items():
        if survey.rows * survey.columns > MAX_CELLS:
            raise InputError(
                f"{path}: the sheet {name!r} reaches to row {survey.rows:,} and column "
                f"{survey.columns:,}, and may span at most {MAX_CELLS:,} cells; "
                f"delete any stray cells, or {_SAVE_AS_CSV}"
            )
    return by_name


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


def _show_errors(cells: list[list[str]], errors: Mapping[Cell, str]) -> None:
    """The library gives an error as an empty cell, which would pass for an empty region."""
    for (row, column), error in errors.items():
        if row < len(cells) and column < len(cells[row]):
            cells[row][column] = error


def _fill_merged_cells(cells: list[list[str]], merges: Collection[Any]) -> None:
    """A merged cell's value belongs to all of its rows."""
    for (top, left), (bottom, _) in merges:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = cells[top][left]
