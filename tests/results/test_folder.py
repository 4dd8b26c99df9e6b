"""Nothing in a run's folder is destroyed, and no kill leaves a stale file in it."""

import shutil
from itertools import count
from pathlib import Path

import pytest

import lmcompare
from lmcompare.results.folder import Folder
from tests.support import CORPORA, ROOT, read_csv, write

TRAINING = "--corpus", CORPORA / "harbour.txt", "--quiet"


class Killed(BaseException):
    pass


def pairs_file(path, rows):
    lines = (CORPORA / "pairs.csv").read_text(encoding="utf-8").splitlines()
    path.parent.mkdir(exist_ok=True)
    return write(path, lines[: rows + 1])


def finished_files(folder):
    paths = [*folder.glob("[!.]*.*"), *folder.glob("items/[!.]*")]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def stamps(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


@pytest.fixture
def pairs(cli):
    return lambda file, *flags: cli("pairs", file, "--models", "kn2", *TRAINING, *flags)


def test_a_follow_up_moves_the_first_analysis_where_report_and_check_still_work(
    cli, pairs, tmp_path
):
    folder = tmp_path / "reports/p"
    assert pairs(pairs_file(tmp_path / "a/p.csv", 30)).status == 0
    assert cli("check", folder, "--against", "pins.json", "--update").status == 0
    first = finished_files(folder)
    write(folder / "notes.txt", ["mine"])

    outcome = pairs(pairs_file(tmp_path / "b/p.csv", 20))
    assert (outcome.status, outcome.err.count(str(Path("reports/p/earlier/1")))) == (0, 1)
    assert len(read_csv(folder / "items/pairs.csv")) == 20
    assert (folder / "notes.txt").exists()
    earlier = folder / "earlier/1"
    assert finished_files(earlier) == first

    (earlier / "report.html").unlink()
    assert cli("report", earlier).status == 0
    assert finished_files(earlier) == first
    assert cli("check", earlier, "--against", "pins.json").status == 0
    assert cli("check", folder, "--against", "pins.json").status == 2


def test_the_same_figures_touch_nothing_and_an_edit_is_kept(cli, pairs, tmp_path):
    file = pairs_file(tmp_path / "p.csv", 20)
    folder = tmp_path / "r"
    assert pairs(file, "--out", folder).status == 0
    before = stamps(folder)
    assert pairs(file, "--out", folder).status == cli("report", folder).status == 0
    assert stamps(folder) == before

    drawn = finished_files(folder)
    shutil.rmtree(folder / "jobs")  # so the timings will differ
    assert pairs(file, "--out", folder, "--memory-gb", 3).status == 0
    assert not (folder / "earlier").exists()

    repeats = [lambda: pairs(file, "--out", folder), lambda: cli("report", folder)]
    for number, repeat in enumerate(repeats, 1):
        write(folder / "table.tex", [f"edit {number}"])
        assert repeat().status == 0
        assert (folder / f"earlier/{number}/table.tex").read_bytes().startswith(b"edit %d" % number)
        assert finished_files(folder) == drawn


@pytest.mark.parametrize("name", ["results.csv", "effects.csv", "items/pairs.csv"])
def test_an_input_under_one_of_our_names_is_refused_before_it_is_read(pairs, tmp_path, name):
    Folder(tmp_path).publish({"report.html": b""})
    file = pairs_file(tmp_path / name, 20)
    content = file.read_bytes()
    outcome = pairs(name, "--out", ".")
    assert (outcome.status, outcome.err.count("\n"), "is an input" in outcome.err) == (2, 1, True)
    with pytest.raises(lmcompare.InputError, match="is an input"):
        lmcompare.evaluate(["kn2"], tasks="pairs:path=" + str(file), out=tmp_path)
    assert file.read_bytes() == content


def test_a_corpus_is_an_input_too_also_of_a_study(cli, tmp_path):
    Folder(tmp_path / "texts").publish({"report.html": b""})
    shutil.copy(CORPORA / "harbour.txt", tmp_path / "texts/methods.md")
    assert "is an input" in cli("run", "--corpus", "texts", "--out", "texts").err
    shutil.copytree(tmp_path / "texts", tmp_path / "study/main")
    assert "is an input" in cli("replicate", "sp", "--corpus", "study/*/*.md", "--out", "study").err


@pytest.mark.parametrize("name", ["methods.md", "comparison.svg", "fit-2.png", "items/pairs.csv"])
def test_another_programs_file_under_one_of_our_names_is_refused(pairs, tmp_path, name):
    (tmp_path / "mine/items").mkdir(parents=True)
    theirs = write(tmp_path / "mine" / name, ["mine"])
    outcome = pairs(CORPORA / "pairs.csv", "--out", "mine")
    assert (outcome.status, "did not write this" in outcome.err) == (2, True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [theirs]


def test_files_under_other_names_stay_though_they_are_inputs(pairs, tmp_path):
    file = pairs_file(tmp_path / "items/mine.csv", 20)
    others = [write(tmp_path / name, ["mine"]) for name in ("fit.png", "figure-1.png", "a.csv")]
    for seed in (0, 1):
        assert pairs(file, "--out", ".", "--seed", seed).status == 0
    assert (tmp_path / "earlier/1/items/pairs.csv").exists()
    assert all(path.exists() for path in [file, *others])


@pytest.mark.parametrize("stored", ["v1/run", "v3/folder"])
def test_a_run_of_an_earlier_release_moves_whole(cli, pairs, tmp_path, stored):
    folder = shutil.copytree(ROOT / "tests/stored" / stored, tmp_path / "r")
    write(folder / "comparison-7.png", ["drawn by that release, or by the user"])
    before = finished_files(folder)
    assert pairs(CORPORA / "pairs.csv", "--out", folder).status == 0
    assert finished_files(folder / "earlier/1") == before
    assert not (folder / "comparison-7.png").exists()
    assert cli("report", folder / "earlier/1").status == 0


def test_a_marker_cannot_name_a_file_outside_its_folder(tmp_path):
    outside = write(tmp_path / "outside.txt", ["mine"])
    (tmp_path / "r").mkdir()
    marker = '{"format": "lmcompare folder", "format_version": 2, "written": ["../outside.txt"]}'
    write(tmp_path / "r/.lmcompare", [marker])
    Folder(tmp_path / "r").publish({"report.html": b"new"})
    assert outside.exists()


def test_a_kill_at_any_step_of_publishing_leaves_nothing_stale_and_nothing_lost(
    pairs, tmp_path, monkeypatch
):
    old_file, new_file = pairs_file(tmp_path / "a.csv", 30), pairs_file(tmp_path / "b.csv", 20)
    assert pairs(old_file, "--out", "old").status == 0
    write(tmp_path / "old/table.tex", ["edited"])
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    assert pairs(new_file, "--out", "new").status == 0
    old, new = finished_files(tmp_path / "old"), finished_files(tmp_path / "new")
    shutil.copytree(tmp_path / "new/jobs", tmp_path / "old/jobs", dirs_exist_ok=True)
    # Drawing writes nothing, and takes most of the time.
    monkeypatch.setattr("lmcompare.report.files.report_files", lambda results: new)
    rename = Path.replace

    def kept_in(folder):
        places = [folder, *folder.glob("earlier/*")]
        return {item for place in places for item in finished_files(place).items()}

    for step in count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / f"killed-{step}")
        renames = count()

        def dying(path, target, step=step, renames=renames):
            if next(renames) == step:
                raise Killed
            return rename(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)  # every change to a folder is a rename
            try:
                pairs(new_file, "--out", folder)
                break
            except Killed:
                pass
        left = finished_files(folder)
        run = old if left["results.json"] == old["results.json"] else new
        assert left.items() <= run.items()
        assert old.items() <= kept_in(folder)
        assert pairs(new_file, "--out", folder).status == 0
        assert finished_files(folder) == new
        assert old.items() <= kept_in(folder)
    assert step > len(old) + len(new)
