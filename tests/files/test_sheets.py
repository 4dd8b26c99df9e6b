"""Whole tables, and the formats of R and Hugging Face."""

import csv
import random
import sys

import pytest

from lmcompare.errors import InputError
from lmcompare.files import delimited, parquet
from lmcompare.files.records import column_names
from tests.spreadsheets import records_of, save_csv, table_of
from tests.support import write


def rows_of(path, *columns):
    records = records_of(path, dict.fromkeys(columns, "--text-field"))
    return [[record.line, *record.cells.values()] for record in records]


def outcome(path):
    try:
        return rows_of(path, "b")
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_quick_parser_agrees_with_the_strict_one(tmp_path, monkeypatch, delimiter):
    common = ["owl", "NA", "007", "", " é ", '"a,;b"', '"say ""hi"""', "#", "b"]
    odd = ['"a\nb"', '"a"b', 'a"b', ' "a"', '"', "\n", delimiter, "\x0c", "a\\", '""']
    generator = random.Random(0)
    accepted = 0
    for _ in range(200):
        rows = [generator.choices(common, k=3) for _ in range(9)]
        for row in generator.sample(rows, generator.randrange(3)):
            row[generator.randrange(3) :] = generator.choices(odd, k=generator.randrange(1, 3))
        path = write(tmp_path / "a.csv", map(delimiter.join, [["a", "b", "c"], *rows]))
        monkeypatch.setattr(delimited, "_BATCH_LINES", 3)
        quick = outcome(path)
        with monkeypatch.context() as strict:
            strict.setattr(delimited, "_regular_cells", lambda *_: None)
            assert outcome(path) == quick
        accepted += isinstance(quick, list)
    assert 50 < accepted < 200


def test_each_row_has_its_true_line(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_LINES", 2)
    lines = ["Study", "a,b", "1,x", '2,"y', 'z"', "3,x", "4,x", "", "a,b", "5,x"]
    rows = rows_of(write(tmp_path / "a.csv", lines), "b")
    assert [row[0] for row in rows] == [3, 4, 6, 7, 10]


def test_json_keeps_what_was_no_string(tmp_path):
    path = write(tmp_path / "a.jsonl", ['{"a": "x", "b": null}', "", '{"a": 2, "c": "y"}'])
    assert rows_of(path, "a") == [[1, "x", "", ""], [3, "2", "", "y"]]
    table = table_of(path, {})
    assert table.texts("c", "text_field").tolist() == ["", "y"]
    for column, line in {"b": 1, "a": 3}.items():
        with pytest.raises(InputError, match=f":{line}: no text in the field '{column}'"):
            table.texts(column, "text_field")


def test_batches_of_records_may_differ_in_their_fields(tmp_path, monkeypatch):
    monkeypatch.setattr("lmcompare.files.records._BATCH_RECORDS", 1)
    path = write(tmp_path / "a.jsonl", ['{"a": "x", "b": "y"}', '{"c": "z", "a": "w"}'])
    assert rows_of(path, "a") == [[1, "x", "y", ""], [2, "w", "", "z"]]


def test_the_heading_of_a_list_may_be_one_of_its_words(tmp_path):
    path = write(tmp_path / "a.csv", ["word", "owl", "word"])
    assert rows_of(path, "word") == [[2, "owl"], [3, "word"]]


def test_many_columns_without_names():
    names = column_names("a.csv", ["", "x"] * 20_000, {})
    assert names[-2:] == ["column_39999", "x_20000"]


@pytest.mark.parametrize("row_names", [False, True])
@pytest.mark.parametrize(("space", "quotes"), [(" ", '"'), ("\t", '"'), (" ", ""), ("\t", "")])
def test_tables_of_r(tmp_path, space, row_names, quotes):
    second = 'said \\"no\\"' if quotes else "said"
    rows = [["'n'", "'word'"], ["7", "'She'"], ["NA", f"'{second}'"]]
    if row_names:
        rows[1:] = [["'1'", *rows[1]], ["'5'", *rows[2]]]
    path = write(tmp_path / "a.txt", [space.join(row).replace("'", quotes) for row in rows])
    frame = table_of(path, {"word": ""}).cells
    assert frame["n"].tolist() == ["7", "NA"]
    assert frame["word"].tolist() == ["She", second.replace("\\", "")]


@pytest.mark.parametrize(
    "lines", [["id,text", "1,yes, no", "2,so, so"], ["text\tn", "yes\tno\t1", "so\tso\t2"]]
)
def test_an_extra_cell_in_each_row_is_not_always_its_name(tmp_path, lines):
    with pytest.raises(InputError, match=":2: 3 cells under 2"):
        rows_of(write(tmp_path / "a.csv", lines), "text")


@pytest.mark.parametrize(
    "lines",
    [
        ['"word","rt"', '"1","owl",3', '"2","naps",4'],
        ['"word" "rt" ', '"1" "owl" 3 ', '"2" "naps" 4 '],
        ['"word" "note"', '"1" "owl" ""', '"2" "naps" ""'],
    ],
)
def test_row_names_shift_no_column(tmp_path, lines):
    frame = table_of(write(tmp_path / "a.txt", lines), {"word": ""}).cells
    assert frame["word"].tolist() == ["owl", "naps"]


def test_a_backslash_before_a_doubled_quotation_mark_is_text(tmp_path):
    texts = ['print(\\"a\\")', "C:\\", 'a\\"\nb']
    rows = [["the id", "the whole text"], *enumerate(texts)]
    path = save_csv(tmp_path / "a.csv", rows, quoting=csv.QUOTE_ALL)
    assert [row[-1] for row in rows_of(path)] == texts


@pytest.fixture
def shipped(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow.parquet import write_table

    columns = {
        "Text": ["The owl", None, "naps.\nSo"],
        "rt": pyarrow.array([0.1, 2.0, None], "float32"),
        "tags": [["a"], [], None],
    }
    write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    return tmp_path / "a.parquet"


def test_parquet(shipped):
    expected = [[1, "The owl", "0.1", "['a']"], [2, "", "2", "[]"], [3, "naps.\nSo", "", ""]]
    assert rows_of(shipped, "text") == expected
    with pytest.raises(InputError, match="'tags' holds list"):
        rows_of(shipped, "tags")
    shipped.write_bytes(shipped.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged, or not a Parquet file"):
        rows_of(shipped)


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_UNPACKED_BYTES"])
def test_a_large_parquet_file_is_refused_by_its_footer(shipped, monkeypatch, limit):
    monkeypatch.setattr(parquet, limit, 8)
    with pytest.raises(InputError, match="may hold at most"):
        parquet.read_parquet(shipped, [])


def test_parquet_without_its_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match="`hf` extra"):
        rows_of(write(tmp_path / "a.parquet", ["PAR1"]))
