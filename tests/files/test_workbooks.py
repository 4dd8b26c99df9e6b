"""Workbooks, as people save them."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

import lmcompare
from lmcompare.errors import InputError
from lmcompare.files import workbooks
from tests.spreadsheets import records_of, save_workbook, table_of
from tests.support import markov_lines

HEADINGS = ["item", "text"]
OPEN_DOCUMENT = """<office:document-content
xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0">
<office:body><office:spreadsheet><table:table table:name="items">{}</table:table>
</office:spreadsheet></office:body></office:document-content>"""


def cells_of(path, sheet=None):
    records = records_of(path, dict.fromkeys(HEADINGS, "--text-field"), sheet)
    return [[record.line, *record.cells.values()] for record in records]


def calc_cell(text, attributes=""):
    opening = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


def calc_row(*cells, times=1):
    opening = f'<table:table-row table:number-rows-repeated="{times}">'
    return f"{opening}{''.join(cells)}</table:table-row>"


def save_calc(path, rows):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        headings = calc_row(*map(calc_cell, HEADINGS))
        archive.writestr("content.xml", OPEN_DOCUMENT.format(headings + "".join(rows)))
    return path


def test_a_title_merged_cells_and_words_that_look_like_no_value(tmp_path):
    rows = [["Study 1"], [], ["Item", "Text"], [1, "None"], [None, "null"], [2.5, "NA"], [3, 0]]
    path = save_workbook(tmp_path / "s.xlsx", {"items": rows, "blank": []}, ["A1:B1", "A4:A5"])
    assert cells_of(path) == [[4, "1", "None"], [5, "1", "null"], [6, "2.5", "NA"], [7, "3", "0"]]


def test_a_book_of_several_sheets_needs_one_named(tmp_path):
    sheets = {"Fillers": [HEADINGS, [1, "a"]], "Items": [HEADINGS, [2, "b"]]}
    path = save_workbook(tmp_path / "s.xlsx", sheets)
    assert cells_of(path, "items") == [[2, "2", "b"]]
    for sheet in (None, "Item"):
        with pytest.raises(InputError, match="choose from 'Fillers', 'Items' with --sheet"):
            cells_of(path, sheet)


def test_a_formula_gives_its_value_and_an_error_is_no_empty_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "s.xlsx") as book:
        book.add_worksheet("blank")
        sheet = book.add_worksheet("items")
        sheet.write_row(0, 0, HEADINGS)
        for row, value in enumerate(["ab", "#REF!", 0, 7], 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, "=C1", None, value)
    expected = [[2, "1", "ab"], [3, "2", "#REF!"], [4, "3", "0"], [5, "4", "7"]]
    assert cells_of(tmp_path / "s.xlsx") == expected


def test_merged_cells_and_errors_of_libreoffice(tmp_path):
    blank = "<table:table-cell/>"
    error = calc_cell("#NAME?", 'office:string-value="" calcext:value-type="error"')
    rows = [
        calc_row(blank, times=2),
        calc_row(calc_cell(1), calc_cell("None", 'table:number-rows-spanned="2"')),
        calc_row(calc_cell(2), "<table:covered-table-cell/>"),
        calc_row(calc_cell(3), error),
        calc_row('<table:table-cell table:number-columns-repeated="1024"/>', times=1_048_000),
    ]
    expected = [[4, "1", "None"], [5, "2", "None"], [6, "3", "#NAME?"]]
    assert cells_of(save_calc(tmp_path / "s.ods", rows)) == expected


def test_a_workbook_that_is_too_large_is_refused(tmp_path, monkeypatch):
    rows = [HEADINGS, *[[]] * 9, [None, None, "stray"]]
    excel = save_workbook(tmp_path / "s.xlsx", {"items": rows})
    stray = calc_row('<table:table-cell table:number-columns-repeated="2"/>', calc_cell("stray"))
    calc = save_calc(tmp_path / "s.ods", [calc_row("<table:table-cell/>", times=9), stray])
    limits = {
        "MAX_CELLS": "rows and 3 columns",
        "MAX_UNPACKED_BYTES": "may unpack to at most",
        "MAX_FILE_BYTES": "may have at most",
    }
    for limit, cause in limits.items():
        monkeypatch.setattr(workbooks, limit, 5)
        for path in (excel, calc):
            with pytest.raises(InputError, match=f"{cause}.*as CSV"):
                cells_of(path)


def test_a_damaged_or_encrypted_workbook_is_refused(tmp_path):
    path = save_workbook(tmp_path / "s.xlsx", {"items": [HEADINGS, [1, "a"]]})
    for content in (path.read_bytes()[:900], b"", b"item,text\n1,a\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"damaged.*save it again"):
            cells_of(path)
    path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(InputError, match="encrypted; save it with no password"):
        cells_of(path)


def test_a_workbook_is_a_corpus(tmp_path):
    lines = markov_lines(30, 1)
    sheets = {"notes": [["x"]], "speech": [["said"], *([line] for line in lines)]}
    path = save_workbook(tmp_path / "c.xlsx", sheets)
    from_book = lmcompare.train("kn2", corpus=path, sheet="speech", text_field="said")
    from_lines = lmcompare.train("kn2", texts=lines)
    assert from_book.score("w1 w2 w0").equals(from_lines.score("w1 w2 w0"))


def save_formulas(path, value):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*HEADINGS, "rt"])
        for row in (1, 2):
            sheet.write_row(row, 0, [row, "owl"])
            sheet.write_formula(row, 2, "=A2-A2", None, value)
    return path


@pytest.mark.parametrize("stored", [0, ""])
def test_formulas_that_were_never_worked_out(tmp_path, stored):
    path = save_formulas(tmp_path / "s.xlsx", stored)
    with pytest.raises(InputError, match=r"s\.xlsx:2: .*'rt' were never worked out"):
        table_of(path, {"rt": "--measures"})
    unused = table_of(path, {"text": "--text-field"}).cells["rt"]
    assert set(unused) == {workbooks.UNCALCULATED}


def test_zeros_that_a_spreadsheet_worked_out_are_read(tmp_path):
    path = tmp_path / "saved.xlsx"
    with (
        zipfile.ZipFile(save_formulas(tmp_path / "s.xlsx", 0)) as written,
        zipfile.ZipFile(path, "w") as saved,
    ):
        for name in written.namelist():
            saved.writestr(name, written.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert table_of(path, {"rt": ""}).cells["rt"].tolist() == ["0", "0"]


def test_hidden_rows_are_read_and_counted(tmp_path):
    book = openpyxl.Workbook()
    for row in [HEADINGS, [1, "a_x000D_b"], [2, datetime.date(2024, 3, 1)], [3, True]]:
        book.active.append(row)
    for row in (3, 4, 9):
        book.active.row_dimensions[row].hidden = True
    book.save(tmp_path / "s.xlsx")
    sheet = table_of(tmp_path / "s.xlsx", {})
    assert sheet.cells["text"].tolist() == ["a\rb", "2024-03-01", "TRUE"]
    assert sheet.notes == ("2 hidden rows",)
    shown = calc_row(calc_cell(1), calc_cell("a"))
    filtered = shown.replace("<table:table-row ", '<table:table-row table:visibility="filter" ')
    calc = save_calc(tmp_path / "s.ods", [shown, filtered])
    assert table_of(calc, {}).notes == ("1 hidden row",)


def test_the_old_format_has_errors_merges_dates_and_hidden_rows():
    sheet = table_of(Path(__file__).with_name("items.xls"), {"text": ""})
    assert sheet.cells.set_index(sheet.origins.line).reset_index().to_numpy().tolist() == [
        [2, "1", "The owl", "2024-03-01"],
        [3, "1", "#REF!", "TRUE"],
        [4, "2", "naps.", "0.5"],
    ]
    assert sheet.notes == ("1 hidden row",)


@pytest.mark.parametrize("stray_row", [0, 1_000_000])
def test_stray_cells_cost_nothing(tmp_path, stray_row):
    book = openpyxl.Workbook()
    items = book.create_sheet("items")
    for row in range(3000):
        items.append([row, "owl"] if row else HEADINGS)
    items.cell(stray_row + 1, 16384, "stray")
    book.create_sheet("notes").cell(1_000_001, 16384, "a")
    book.save(tmp_path / "s.xlsx")
    frame = table_of(tmp_path / "s.xlsx", {"text": ""}, "items").cells
    assert list(frame) == (HEADINGS if stray_row else [*HEADINGS, "stray"])
    assert frame["text"].tolist() == ["owl"] * 2999


def test_text_that_is_named_as_a_workbook(tmp_path):
    path = tmp_path / "report.xls"
    path.write_bytes(b'item\ttext\r\n1\t"Stop,\r\n')
    assert cells_of(path) == [[2, "1", '"Stop,']]
    path.write_bytes(b"<html><table><tr><td>item")
    with pytest.raises(InputError, match="not a workbook"):
        cells_of(path)
