"""Tables as people save them, and a model whose scores can be worked out by hand."""

import csv
import math
from collections import namedtuple

import xlsxwriter

from lmcompare.files.records import read_batches
from lmcompare.files.table import Table
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.pairs import PairColumns, read_pairs
from tests.support import write

Pair = namedtuple("Pair", "good bad group category context", defaults=[""])
Record = namedtuple("Record", "line cells")


def table_of(path, columns, sheet=None):
    return Table.stacked(list(read_batches(path, "utf-8", columns, sheet)))


def records_of(path, columns, sheet=None):
    table = table_of(path, columns, sheet)
    return [Record(table.origins.line[row], dict(cells)) for row, cells in table.cells.iterrows()]


def pairs_in(path, **settings):
    """Return a file's different pairs, and the notices."""
    notices = Notices()
    _, pairs = read_pairs(path, PairColumns(**settings), notices)
    return [Pair(*row) for row in pairs.drop_duplicates().to_numpy()], notices.sentences()


def save_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return path


def save_workbook(path, sheets, merges=()):
    """`sheets` has the rows of each sheet, by its name. The merges are in the first."""
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for merge in merges if len(book.worksheets()) == 1 else ():
                sheet.merge_range(merge, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def save_unigrams(path):
    """Save an ARPA file in which w1 has a probability of 1%, w2 has 2%, and so on up to w11."""
    percents = {f"w{number}": number for number in range(1, 12)}
    percents |= {",": 4, "</s>": 25, "<unk>": 5}
    lines = [f"{math.log10(percent / 100):.8f}\t{word}" for word, percent in percents.items()]
    opening = ["\\data\\", f"ngram 1={len(lines) + 1}", "", "\\1-grams:", "-99\t<s>"]
    return write(path, [*opening, *lines, "", "\\end\\"])


def bits(*percents):
    """Return the surprisal of these words of that model, by their numbers."""
    return sum(-math.log2(percent / 100) for percent in percents)


def refusal(outcome):
    assert outcome.status == 2, outcome.err
    (line,) = outcome.err.splitlines()
    return line
