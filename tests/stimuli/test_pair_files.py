"""Minimal pairs as people publish them."""

import gzip
import json
import shutil
import zipfile

import pytest

from lmcompare.errors import InputError
from lmcompare.experiment.runner import Run
from lmcompare.experiment.settings import load_experiment
from lmcompare.files import opening as files
from tests.spreadsheets import pairs_in as read
from tests.support import CORPORA, loaded, write

PAIRS = [("Seals bark.", "Seals barks."), ("A gull dives, once.", "A gull dive, once.")]


def table(*groups):
    return [
        "good,bad,group",
        *(f"good {row},bad {row},{group}" for row, group in enumerate(groups)),
    ]


def test_each_file_of_a_folder_is_a_paradigm(tmp_path):
    (tmp_path / "set/more").mkdir(parents=True)
    write(tmp_path / "set/verbs.csv", ["good,bad", *(f"a {n},b {n}" for n in range(5))])
    write(
        tmp_path / "set/verbs.jsonl",
        [json.dumps({"good": f"a {n}", "bad": f"b {n}"}) for n in range(5)],
    )
    write(tmp_path / "set/more/verbs.tsv", ["good\tbad", "c\td"])
    for source in (
        tmp_path / "set",
        shutil.make_archive(tmp_path / "all", "zip", tmp_path / "set"),
    ):
        assert [pair.group for pair in read(source)[0]] == ["more/verbs", *["verbs"] * 5]
        assert loaded(f"pairs:path={source},sample=2").items.summary == "3 pairs in 2 paradigms"


def test_a_pair_counts_once_in_its_paradigm(tmp_path):
    heading, *rows = (CORPORA / "pairs.csv").read_text(encoding="utf-8").splitlines()
    pairs, notices = read(write(tmp_path / "a.csv", [heading, *rows * 3]))
    assert pairs == read(CORPORA / "pairs.csv")[0]
    assert "repeat an earlier one: 80," in notices[0]
    assert len(read(write(tmp_path / "b.csv", ["good,bad,group", "a,b,one", "a,b,two"]))[0]) == 2


def test_an_item_counts_once_in_its_suite(tmp_path):
    suite = json.loads((CORPORA / "suite.json").read_text(encoding="utf-8"))
    suite["items"] *= 3
    items = loaded(f"suites:path={write(tmp_path / 'a.json', [json.dumps(suite)])}").items
    assert items.fingerprint == loaded(f"suites:path={CORPORA / 'suite.json'}").items.fingerprint
    assert "repeat an earlier one: 24," in items.notices[0]


def test_group_names_are_filled_down_and_their_case_makes_no_difference(tmp_path):
    pairs, notices = read(write(tmp_path / "a.csv", table("number", "", "Number ", "binding", "")))
    assert [pair.group for pair in pairs] == ["number"] * 3 + ["binding"] * 2
    assert len(notices) == 2


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (("", "verbs"), r"a\.csv:2: the column 'group' is empty"),
        (("Bb", "BB"), "only in case"),
    ],
)
def test_doubtful_group_names_are_refused(tmp_path, groups, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.csv", table(*groups)))


@pytest.mark.parametrize(
    "marked",
    ["*Seals barks.", "? Seals barks.", "?*Seals barks.", "#Seals barks.", "Seals *barks."],
)
def test_a_mark_of_judgement_is_dropped(tmp_path, marked):
    path = write(tmp_path / "a.csv", ["good,bad", f"Seals bark.,{marked}"])
    (pair,), (notice,) = read(path)
    assert (pair.bad, marked in notice) == ("Seals barks.", True)
    assert read(path, as_typed=True)[0][0].bad == marked


@pytest.mark.parametrize(
    ("name", "heading", "good", "bad", "settings"),
    [
        ("a.txt", "", "True\t{}", "False\t{}", {"rows": "labelled"}),
        ("a.csv", "", 'agr,"{}",1', 'agr,"{}",0', {"rows": "labelled"}),
        ("a.csv", "kind,sentence,ok", 'agr,"{}",1', 'agr,"{}",0', {"rows": "labelled"}),
        ("a.tsv", "ok\tlong\tline", "1\t0\t{}", "0\t1\t{}", {"rows": "labelled", "good": "ok"}),
        ("a.txt", "", "{}", "{}", {"rows": "good-first"}),
        ("a.csv", "id,text", '1,"{}"', '2,"{}"', {"rows": "good-first"}),
    ],
)
def test_pairs_on_adjacent_rows(tmp_path, name, heading, good, bad, settings):
    rows = [row for pair in PAIRS for row in (good.format(pair[0]), bad.format(pair[1]))]
    path = write(tmp_path / name, [heading, *rows])
    assert [pair[:2] for pair in read(path, **settings)[0]] == PAIRS
    with pytest.raises(InputError, match="good-first, --rows bad-first or --rows labelled"):
        read(path)
    backwards = write(tmp_path / name, [heading, *rows[::-1]])
    settings |= {"rows": settings["rows"].replace("good", "bad")}
    assert [pair[:2] for pair in read(backwards, **settings)[0]] == PAIRS[::-1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1\ta b", "0\ta c", "1\ta d"], r"a\.txt:3: .*no partner"),
        (["1\ta", "1\tb", "0\tc", "0\td"], "1 and 1"),
    ],
)
def test_rows_that_do_not_pair_up(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.txt", rows), rows="labelled")


def test_limits_on_what_a_file_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(files, "_MAX_LINE_CHARACTERS", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "good,bad\n" * 200)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a" * 2000))
    for name, message in {
        "a.zip": "the limit is",
        "a.csv.gz": ":1: the line reaches the limit",
    }.items():
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)


def prepared(task, **settings):
    return Run(
        load_experiment(
            None, {"corpus": CORPORA / "harbour.txt", "models": ["kn2"], "tasks": task, **settings}
        )
    )


def test_a_task_names_its_own_setting_for_an_encoding(tmp_path):
    (tmp_path / "a.csv").write_text("good,bad\na,b\n", "utf-16")
    with pytest.raises(InputError, match=r"with encoding=$"):
        prepared(f"pairs:path={tmp_path / 'a.csv'}")


def test_pairs_that_differ_only_in_case_need_a_cased_model(tmp_path):
    rows = ["good,bad,group", "We met Bill.,We met bill.,names", "Seals bark.,Seals barks.,verbs"]
    task = f"pairs:path={write(tmp_path / 'a.csv', rows)}"
    with pytest.raises(
        InputError, match=r"a\.csv, names: most items differ only in case.*--keep-case"
    ):
        prepared(task)
    assert prepared(task, keep_case=True)
