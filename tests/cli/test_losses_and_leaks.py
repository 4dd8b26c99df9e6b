"""No command loses a user's file, or puts their folders' names into what they share."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

import lmcompare
from lmcompare.cli import checking
from lmcompare.paths import ShortPaths
from tests.support import CORPORA, ENVIRONMENT, markov_lines, read_csv, tsv, write

QUICK = "--tokenized", "--models", "kn1", "--sizes", 50, "--quiet"


def corpus(tmp_path, folder, seed):
    (tmp_path / folder).mkdir()
    return write(tmp_path / folder / "text.txt", markov_lines(200, seed))


def test_an_update_says_what_it_changes_and_drops_no_pin_unasked(cli, data, tmp_path):
    assert cli("run", *data, "--models", "kn1", "kn2", "--sizes", 50, "--out", "both").status == 0
    assert cli("run", *data, "--models", "kn1", "gt2", "--sizes", 50, "--out", "other").status == 0
    pin = "--against", "pins.json", "--update"
    assert "2 new" in cli("check", "both", *pin, "--expect", "kn2 beats kn1 by top1").out
    pinned = (tmp_path / "pins.json").read_text(encoding="utf-8")
    assert "holds" in cli("check", "both", "--against", "pins.json").out
    refused = cli("check", "other", *pin)
    assert (refused.status, "--replace" in refused.err) == (2, True)
    assert (tmp_path / "pins.json").read_text(encoding="utf-8") == pinned
    replaced = cli("check", "other", *pin, "--replace")
    assert (replaced.status, "2 dropped, 1 new" in replaced.out, "passed" in replaced.out) == (
        0,
        True,
        False,
    )


def test_shared_files_hold_no_absolute_path_and_old_pins_still_match(cli, tmp_path):
    text = corpus(tmp_path, "secret", 1)
    lmcompare.train("kn2", corpus=corpus(tmp_path, "other", 2), tokenized=True).save_arpa(
        tmp_path / "lm.arpa"
    )
    tasks = []
    for folder in ("secret", "other"):
        (tmp_path / folder / "pairs.csv").write_text(
            (CORPORA / "pairs.csv").read_text(encoding="utf-8"), encoding="utf-8"
        )
        tasks.append(f"pairs:path={tmp_path / folder / 'pairs.csv'}")
    arpa = f"arpa:path={tmp_path / 'lm.arpa'}"
    assert (
        cli(
            "run",
            "--corpus",
            text,
            *QUICK,
            "--models",
            arpa,
            "--tasks",
            "slots",
            *tasks,
            "--out",
            "r",
        ).status
        == 0
    )
    ordering = f"{arpa} beats kn1 on slots"
    assert (
        cli("check", "r", "--against", "r/pins.json", "--update", "--expect", ordering).status == 0
    )
    mixture = {"name": "mixture", "settings": {"members": ["kn1", arpa]}}
    lmcompare.train(mixture, corpus=text, tokenized=True, out="r/mixture.model")
    assert len(lmcompare.load("r/mixture.model").score("w1 w2")) == 2
    for path in (tmp_path / "r").rglob("*.*"):
        content = (
            zipfile.ZipFile(path).read("header.json")
            if zipfile.is_zipfile(path)
            else path.read_bytes()
        )
        assert tmp_path.name.encode() not in content, path
    labels = {row["task"] for row in read_csv(tmp_path / "r/metrics.csv")}
    assert labels == {"slots", "pairs:path=secret/pairs.csv", "pairs:path=other/pairs.csv"}

    pins = (tmp_path / "r/pins.json").read_text(encoding="utf-8")
    old = pins.replace("path=", f"path={tmp_path.as_posix()}/")
    assert tmp_path.as_posix() in json.loads(old)["orderings"][0]
    outcome = cli("check", "r", "--against", write(tmp_path / "old.json", [old]))
    assert (outcome.status, "new" in outcome.out) == (0, False)


def test_short_paths():
    paths = ShortPaths(["/a/b/x.csv", "x.csv", "/a/data/", "task:path=/c/d,e.txt,drop=/"])
    assert paths.throughout("/a/b/x.csv and x.csv") == "b/x.csv and x.csv"
    assert paths.throughout(["/a/data/one.txt:3", "/a/data/"]) == ["data/one.txt:3", "data"]
    assert paths.throughout({"task:path=/c/d,e.txt,drop=/": 1}) == {"task:path=d,e.txt,drop=/": 1}


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a limit on a file's size")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_a_failure(tmp_path, harbour, unbuffered):
    import resource

    harbour("kn2").save(tmp_path / "m")
    items = write(tmp_path / "a.txt", ["The ferry comes in. " * 20])
    harbour("kn2").score(items)  # so that nothing is compiled, and stored, under the limit
    with (tmp_path / "out.tsv").open("wb") as stream:
        done = subprocess.run(
            [sys.executable, "-m", "lmcompare", "score", tmp_path / "m", items],
            stdout=stream,
            stderr=subprocess.PIPE,
            env=os.environ | ENVIRONMENT | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert (done.returncode, done.stderr.count(b"standard output")) == (2, 1)


def test_a_sign_before_plain_words_comes_back_unchanged(cli, harbour, tmp_path):
    plain = ["+wh", "-wh", "-gap +that", "-ing", "+3"]
    risky = ["=wh", "@wh", "+A1", "-$B$2", "+sum(1)", "-a|b", "+sheet!a", "-1+R1C1", "+a:a"]
    harbour("kn2").save("m")
    path = write(tmp_path / "a.csv", ["kind,text", *(f"{kind},Boats" for kind in plain + risky)])
    assert [row["kind"] for row in tsv(cli("score", "m", path))] == plain + [
        f"'{kind}" for kind in risky
    ]


def test_an_interruption_says_what_is_true_of_the_command(cli, monkeypatch):
    def interrupt(*arguments, **settings):
        raise KeyboardInterrupt

    monkeypatch.setattr("lmcompare.api.train", interrupt)
    monkeypatch.setattr(checking, "_findings", interrupt)
    for command in (["train", "kn2", "--out", "m"], ["check", "r", "--against", "a.json"]):
        outcome = cli(*command)
        assert (outcome.status, "jobs" in outcome.err) == (130, False)


def test_a_level_that_looks_like_a_path_is_stored_as_it_is(cli, harbour, tmp_path):
    lines = ["item,sound,start,end"]
    for item, start in enumerate(["The boat", "The ferry", "The harbour"]):
        lines += [f"{item},/s/,{start},is here.", f"{item},/z/,{start},was here."]
    file = write(tmp_path / "sounds.csv", lines)
    harbour("kn2").save("m")
    flags = "--factors", "sound", "--regions", "start", "end", "--reference", "/s/", "--out", "r"
    assert cli("effects", file, "--models", "m", *flags).status == 0
    assert {row["term"] for row in read_csv(tmp_path / "r/effects.csv")} == {"sound: /z/ vs /s/"}
    stored = json.loads((tmp_path / "r/results.json").read_text(encoding="utf-8"))
    settings = stored["tasks"]["effects"]["settings"]
    assert (settings["reference"], settings["path"]) == ("/s/", "sounds.csv")
