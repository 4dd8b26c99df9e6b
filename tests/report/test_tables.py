import csv
import io

import pytest

from lmcompare.files.writing import delimited
from lmcompare.report.tables import Table

TABLE = Table(["<unk>", "n"], ["a & b", ["[a_b|$x$]\\", "50%"]])


def test_markdown_and_latex_keep_text_as_text():
    assert TABLE.markdown().splitlines() == [
        r"| \<unk\> | n |",
        "| --- | ---: |",
        r"| **a \& b** |  |",
        r"| \[a\_b\|\$x\$\]\\ | 50% |",
    ]
    lines = TABLE.latex().splitlines()
    assert r"\multicolumn{2}{l}{\emph{a \& b}} \\" in lines
    assert r"{[}a\_b\textbar{}\$x\${]}\textbackslash{} & 50\% \\" in lines


@pytest.mark.parametrize("delimiter", ",\t")
def test_cells_read_back_and_formulas_are_disarmed(delimiter):
    harmless, formulas = (
        ['"', "null", "a,b\tc", "--", "=", "-1.5", "+3"],
        ["=1+1", "@SUM(A1)", "-2+3", "+cmd"],
    )
    (row,) = csv.reader(
        io.StringIO(delimited([harmless + formulas], delimiter)), delimiter=delimiter
    )
    assert row == harmless + [f"'{cell}" for cell in formulas]


def test_text_is_aligned_under_its_groups_and_numbers_stay_as_written():
    table = Table(
        ["Model", "n"], ["Left", ["kn5", "1.50"], "A long heading of a group", ["007", ""]]
    )
    assert table.text().split("\n") == [
        "  Model     n",
        "Left",
        "  kn5    1.50",
        "A long heading of a group",
        "  007",
    ]
    assert Table(["a", "b"], []).text() == "a  b"


@pytest.mark.parametrize(
    ("cell", "typeset"),
    [
        ("--flag", "-{}-flag"),
        ("1–2", "1--2"),
        ("1–-2", "1--{}-2"),
        ("!`", r"!\textasciigrave{}"),
        ("''", "'{}'"),
        ("α≤1 é", r"\ensuremath{\alpha}\ensuremath{\leq}1 é"),
    ],
)
def test_latex_neither_joins_marks_nor_stops_at_greek(cell, typeset):
    lines = Table([cell], []).latex().splitlines()
    assert (lines[0], lines[3]) == (r"% Needs \usepackage{booktabs}", rf"{typeset} \\")


def test_latex_says_what_other_scripts_need():
    assert "XeLaTeX" in Table(["模型"], []).latex().splitlines()[0]
