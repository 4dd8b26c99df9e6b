import csv
import io

import pytest

from lmcompare.report.tables import Table, delimited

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
    harmless, formulas = ['"', "null", "a,b\tc", "--", "=", "-1.5", "+3"], ["=1+1", "@SUM(A1)", "-2+3", "+cmd"]
    (row,) = csv.reader(io.StringIO(delimited([harmless + formulas], delimiter)), delimiter=delimiter)
    assert row == harmless + [f"'{cell}" for cell in formulas]
