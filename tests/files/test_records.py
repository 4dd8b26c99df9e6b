import csv
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcompare.errors import InputError
from tests.spreadsheets import records_of, table_of
from tests.support import CORPORA


@pytest.fixture
def read(tmp_path):
    def records(name, content, *columns):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return list(
            records_of(tmp_path / name, {column: f"--{column}-field" for column in columns})
        )

    return records


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.csv", "ID,Word\n007,None\n\n2,NA\n", [2, 4]),
        ("a.csv", "sep=;\nID;Word;;\n007;None;;\n;;;\nID;Word;;\n2;NA;;\n", [3, 6]),
        ("a.txt", "ID\tWord\n007\tNone\n2\tNA", [2, 3]),
        ("a.jsonl", '{"ID": "007", "Word": "None"}\n\n{"ID": 2, "word": "NA"}\n', [1, 3]),
    ],
)
def test_cells_stay_text_under_the_names_as_asked(read, name, content, lines):
    records = read(name, content, "word")
    assert [list(record.cells.items()) for record in records] == [
        [("ID", "007"), ("word", "None")],
        [("ID", "2"), ("word", "NA")],
    ]
    assert [record.line for record in records] == lines


def test_every_column_is_kept_under_a_distinct_name(read):
    (record,) = read("a.csv", ",x,text,x,x_2,\n0,a,b,c,d,e\n", "text")
    assert record.cells == {
        "column_1": "0",
        "x": "a",
        "text": "b",
        "x_3": "c",
        "x_2": "d",
        "column_6": "e",
    }


@pytest.mark.parametrize(
    "texts",
    [
        ['"Hello," she said.', '"Yes."'],
        ['"Stop', "Go on.", 'he said"'],
        ['"Never closed', "Go on."],
    ],
)
def test_tsv_without_quoting_is_read_as_typed(read, texts):
    rows = "".join(f"{item}\t{text}\n" for item, text in enumerate(texts))
    assert [record.cells["text"] for record in read("a.tsv", "id\ttext\n" + rows, "text")] == texts


def test_a_bare_quotation_mark_joins_no_cells(read):
    (record,) = read("a.tsv", 'text\tafter\n"Stop\tnow"\n', "text")
    assert record.cells == {"text": '"Stop', "after": 'now"'}


@given(
    st.lists(
        st.lists(
            st.text('ab",; \né', max_size=6).map(lambda s: f"x{s}".strip()), min_size=2, max_size=2
        )
    ),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_reads_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([["one", "two"], *rows])
    assert [list(record.cells.values()) for record in records_of(path, {})] == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "item;wrd\n",
            r"a.csv: no column 'word' \(did you mean 'wrd'\?\).*\(item, wrd\).*--word-field",
        ),
        ("a.csv", "word,Word\n", "two columns are headed 'word'"),
        ("a.csv", "item,word\n1\n", "a.csv:2: 1 cells under 2"),
        ("a.tsv", 'word\n"Stop\nhe said"\n', "a.tsv:2: .*one row or several"),
        ("a.tsv", 'word\tn\n"a\tb\nc"\t1\nd\n', "a.tsv:4: 1 cells under 2"),
        ("a.jsonl", '{"word": "a"}\n{"item": 1}\n', "a.jsonl:2: no column 'word'.*--word-field"),
        ("a.jsonl", '{"word": "\\ud800"}', "a.jsonl:1: not JSON Lines"),
        ("a.jsonl", '{"word": ' + "[" * 200_000, "a.jsonl:1: .*nested too deeply"),
        ("a.jsonl", '{"word": ' + "1" * 5000 + "}", r"a.jsonl:1: .*more than 4,300 digits\)$"),
        ("a.json", '[\n{"word": "a"}]', "a.json:1: .*this is a JSON array"),
        ("a.xlsx", "PK", "not a workbook"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content, "word")


def numbers(path, content):
    path.write_text(content, encoding="utf-8")
    return table_of(path, {"rt": ""}).numbers("rt")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            "w,rt\na,312.5\nb,-1e-3\nc,\nd,NA\ne,1.234\n",
            [312.5, -0.001, math.nan, math.nan, 1.234],
        ),
        ("a.csv", "w;rt\na;312,5\nb;-1,5E-03\nc;1,234\nd;0.125\n", [312.5, -0.0015, 1.234, 0.125]),
        ("a.jsonl", '{"rt": 312.5}\n{"rt": "7"}\n{"rt": null}\n', [312.5, 7, math.nan]),
    ],
)
def test_numbers(tmp_path, name, content, expected):
    assert numbers(tmp_path / name, content) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("delimiter", "cell"),
    [
        *((",", cell) for cell in ["fast", "inf", "1e999", "1_000", "1,234", "null", "5%"]),
        ("\t", "1,234"),
        (";", "1.234"),
        (";", "1.234,5"),
    ],
)
def test_what_is_not_surely_a_number_is_named(tmp_path, delimiter, cell):
    with pytest.raises(InputError, match=f"a.csv:2: the column 'rt' holds '{cell}'"):
        numbers(tmp_path / "a.csv", f'w{delimiter}rt\na{delimiter}"{cell}"\n')


def test_the_sample_of_reading_times():
    table = table_of(CORPORA / "reading-times.csv", {})
    assert table.cells["item"].nunique() == 25
    assert (table.numbers("made_up_rt") > 0).all()
    is_missing = [math.isnan(value) for value in table.numbers("made_up_cloze")]
    assert is_missing == (table.cells.position == "1").tolist()
