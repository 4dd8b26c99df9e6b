"""Nothing is lost, whatever stops a run."""

import os
import signal
import zipfile
from contextlib import suppress

import psutil
import pytest

from tests.support import markov_lines, needs_unix, read_csv, scores_in, start, wait_until, write


def job_files(folder):
    return {
        path.name: (path.stat().st_mtime_ns, path.stat().st_ino)
        for path in folder.glob("jobs/[!t.]*.npz")
    }


@pytest.fixture
def gated(data, tmp_path):
    """Give the arguments, process and worker of a run that waits in the last of three models."""
    arguments = ["run", *data, "--sizes", "all", "--jobs", 1, "--models", "uniform", "kn2"]
    arguments.append(f"tests.plugins:Gated:folder={tmp_path}")
    process = start(*arguments, "--out", tmp_path / "stopped")
    worker = psutil.Process(int(wait_until(lambda: list(tmp_path.glob("*.pid")))[0].stem))
    yield arguments, process, worker
    (tmp_path / "go").touch()
    process.communicate()


@needs_unix
@pytest.mark.parametrize("stop", ["ctrl-c", "kill -9", "kill the worker"])
def test_a_stopped_run_resumes_to_the_same_numbers(gated, cli, tmp_path, stop):
    arguments, process, worker = gated
    finished = job_files(tmp_path / "stopped")
    assert len(finished) == 2
    if stop == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        (process if stop == "kill -9" else worker).kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    (tmp_path / "go").touch()
    err = process.communicate()[1]
    assert process.returncode == {"ctrl-c": 130, "kill -9": -9, "kill the worker": 0}[stop]
    assert "Traceback" not in err
    assert (
        cli(*arguments, "--out", "stopped").status == cli(*arguments, "--out", "whole").status == 0
    )
    assert finished.items() < job_files(tmp_path / "stopped").items()
    assert scores_in(tmp_path / "stopped") == scores_in(tmp_path / "whole")


@needs_unix
def test_ctrl_c_says_one_line_though_a_model_has_a_progress_bar(data, tmp_path):
    lines = [
        "from lmcompare.models.progress import with_progress",
        "from tests.plugins import Gated",
        "class Barred(Gated):",
        "    def fit(self, train, dev):",
        "        for _ in with_progress([1, 2], 2, 'training'):",
        "            super().fit(train, dev)",
    ]
    write(tmp_path / "barred.py", lines)
    model = f"barred:Barred:folder={tmp_path}"
    process = start("run", *data, "--sizes", "all", "--models", model, "--quiet", cwd=tmp_path)
    wait_until(lambda: list(tmp_path.glob("*.pid")))
    os.killpg(process.pid, signal.SIGINT)
    introduction, line = process.communicate()[1].splitlines()
    assert introduction.startswith("lmcompare: slots: read")
    assert "interrupted" in line


@needs_unix
def test_ctrl_c_does_not_reach_a_worker_that_is_still_starting(data, tmp_path):
    process = start(
        "run", *data, "--sizes", "all", "--models", "tests.plugins:Unigram", "--quiet", cwd=tmp_path
    )
    parent = psutil.Process(process.pid)

    def interrupt_workers():
        with suppress(psutil.NoSuchProcess):
            for child in parent.children():
                if "popen_loky" in " ".join(child.cmdline()):
                    child.send_signal(signal.SIGINT)
                    interrupted.add(child.pid)
        return process.poll() is not None

    interrupted = set()
    wait_until(interrupt_workers)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, len(interrupted)) == (0, 1)


def test_a_second_run_on_the_folder_is_refused(gated, cli, tmp_path):
    arguments, process, _ = gated
    second = cli(*arguments, "--out", "stopped")
    assert (second.status, "another run" in second.err) == (2, True)
    (tmp_path / "go").touch()
    assert process.wait() == 0


@needs_unix
def test_a_full_disk_loses_nothing(cli, data, tmp_path):
    import resource

    arguments = "run", *data, "--sizes", "all", "--models", "uniform"
    assert cli(*arguments, "--out", "full").status == 0
    before = {path: path.read_bytes() for path in (tmp_path / "full").rglob("*.*")}

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    arguments += ("tests.plugins:Unigram",)
    err = (
        process := start(*arguments, "--out", tmp_path / "full", preexec_fn=no_room)
    ).communicate()[1]
    assert (process.returncode, "cannot write" in err, "Traceback" in err) == (2, True, False)
    assert {path: path.read_bytes() for path in (tmp_path / "full").rglob("*.*")} == before
    assert cli(*arguments, "--out", "full").status == cli(*arguments, "--out", "whole").status == 0
    assert scores_in(tmp_path / "full") == scores_in(tmp_path / "whole")


def test_only_what_changed_is_trained(cli, tmp_path):
    train, test = (
        write(tmp_path / "train", markov_lines(50, 1)),
        write(tmp_path / "test", markov_lines(9, 2)),
    )
    source = write(
        tmp_path / "edited.py", ["from tests.plugins import Unigram", "class Mine(Unigram): pass"]
    )
    write(
        tmp_path / "e.toml",
        ['train = "train"', 'test = "test"', "tokenized = true", 'sizes = "all"'],
    )

    def run(*models):
        before = job_files(tmp_path / "r")
        assert cli("run", "e.toml", "--out", "r", "--models", *models).status == 0
        assert before.items() <= job_files(tmp_path / "r").items()
        return len(job_files(tmp_path / "r")) - len(before)

    assert run("kn2", "edited:Mine") == 2
    assert run("edited:Mine:add=1", "kn2", "kn2-both") == 1
    source.write_text(source.read_text(encoding="utf-8") + "# changed\n", encoding="utf-8")
    assert run("kn2", "edited:Mine") == 1
    for path in (train, test):
        write(path, path.read_text(encoding="utf-8").splitlines()[::-1])
        assert run("kn2") == 1


def test_failures_leave_the_other_results_and_are_named(cli, data, tmp_path):
    bad = [f"tests.plugins:{name}" for name in ("Peeker", "Unnormalised", "Broken", "Crashing")]
    outcome = cli("run", *data, "--sizes", "all", "--models", *bad, "kn2", "--out", "r")
    assert outcome.status == 1
    assert [row["model"] for row in read_csv(tmp_path / "r/results.csv")] == ["kn2"]
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    for name, cause in zip(
        bad,
        ("it peeks", "its distribution sums to", "RuntimeError: no luck", "its worker"),
        strict=True,
    ):
        assert f"{name} failed at 300 sentences: {cause}" in outcome.err
        assert f"{name} failed at 300 sentences: {cause}" in page


def test_other_files_are_left_alone(cli, data, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    notes, theirs = write(folder / "notes.txt", ["keep"]), write(folder / "results.csv", ["keep"])
    arguments = "run", *data, "--sizes", "all", "--models", "uniform", "--out", folder
    assert (cli(*arguments).status, theirs.read_text(encoding="utf-8")) == (2, "keep\n")
    theirs.unlink()
    assert (cli(*arguments).status, notes.read_text(encoding="utf-8")) == (0, "keep\n")


def test_damaged_and_newer_files_are_named(cli, data, tmp_path):
    arguments = "run", *data, "--sizes", "all", "--models", "uniform", "--out", "r"
    assert cli(*arguments).status == 0
    (name,) = job_files(tmp_path / "r")
    job = tmp_path / "r/jobs" / name
    content = job.read_bytes()
    middle = zipfile.ZipFile(job).getinfo("log_prob.npy").header_offset + 400
    for damaged in (content[:500], content[:middle] + b"\1\2\3" + content[middle + 3 :]):
        job.write_bytes(damaged)
        for outcome in (cli(*arguments), cli("report", "r")):
            assert (outcome.status, f"{name}: damaged" in outcome.err) == (2, True)
    results = tmp_path / "r/results.json"
    write(results, ['{"format": "lmcompare results", "format_version": 99}'])
    assert "format version 99 is newer" in cli("report", "r").err
    job.unlink()
    assert cli(*arguments).status == 0
    assert "99" in (tmp_path / "r/earlier/1/results.json").read_text(encoding="utf-8")
