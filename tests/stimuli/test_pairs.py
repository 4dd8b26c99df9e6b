import json
import zipfile
from collections import Counter

import pytest

from lmcompare.errors import InputError
from tests.spreadsheets import Pair, pairs_in
from tests.support import CORPORA, write


def read(path, **settings):
    return pairs_in(path, **settings)[0]


def blimp_line(paradigm, term):
    fields = {
        "sentence_good": "Owls nap.",
        "sentence_bad": "Owls naps.",
        "UID": paradigm,
        "linguistics_term": term,
    }
    return json.dumps({**fields, "simple_LM_method": True})


def test_the_sample():
    pairs = read(CORPORA / "pairs.csv")
    assert pairs[1] == Pair(
        "The children are on the beach.", "The children is on the beach.", "agreement", ""
    )
    assert list(Counter(pair.group for pair in pairs).values()) == [10] * 4


def test_blimp_from_a_zip_or_the_folder_that_it_unpacks_to(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("data/b.jsonl", blimp_line("b", "s-selection"))
        archive.writestr("data/a.jsonl", blimp_line("a", "binding"))
        archive.writestr("data/README.md", "About these files")
        archive.writestr("__MACOSX/data/._a.jsonl", b"\0\5")
        archive.extractall(tmp_path / "unpacked")
    expected = [
        Pair("Owls nap.", "Owls naps.", "a", "binding"),
        Pair("Owls nap.", "Owls naps.", "b", "argument_structure"),
    ]
    assert read(tmp_path / "all.zip") == expected
    assert read(tmp_path / "unpacked") == expected


def test_columns_can_be_renamed_and_sentences_are_tidied(tmp_path):
    path = str(
        write(
            tmp_path / "a.tsv",
            ["Right\tWrong\tSet", "A  cafe\u0301\u00a0shuts.\tA ca\u00adfé shut s.\tx"],
        )
    )
    assert read(path, good="right", bad="wrong") == [
        Pair("A café shuts.", "A café shut s.", "", "")
    ]
    assert read(path, good="right", bad="wrong", group="set")[0].group == "x"
    with pytest.raises(InputError, match=r"no column 'kind'.*--group"):
        read(path, good="right", bad="wrong", group="kind")


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.csv", ["good,bad", "a,b", "c,\u200b"], "a.csv:3: the sentence under 'bad' is empty"),
        ("a.csv", ["good,worse", "a,b"], "no column 'bad'.*--bad"),
        ("a.csv", ["good,bad"], "no pairs"),
        ("a.jsonl", ['{"good": "a", "bad": null}'], "a.jsonl:1: no text in the field 'bad'"),
        ("a.jsonl", ['{"sentence_bad": "a"}'], "a.jsonl:1: no column 'sentence_good'"),
        ("a.zip", ["good,bad"], "a.zip: damaged, or not a zip"),
    ],
)
def test_bad_files_are_named(tmp_path, name, lines, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / name, lines))


def test_a_fault_in_a_zip_names_the_member(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("data/a.jsonl", blimp_line("a", "binding") + "\n{")
    with pytest.raises(InputError, match=r"all.zip/data/a.jsonl:2: not JSON"):
        read(tmp_path / "all.zip")
