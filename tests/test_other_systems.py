"""What Windows and macOS do differently, imitated on any system."""

import ntpath
import os
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from lmcompare import cli as command_line
from lmcompare import paths
from lmcompare.corpus.sources import files_of
from lmcompare.errors import InputError
from lmcompare.results.older_runs import OlderLabels
from lmcompare.storage import write_file
from tests.support import CORPORA, write


@pytest.fixture
def windows_paths(monkeypatch):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath, sep="\\"))
    monkeypatch.setattr(paths, "PurePath", PureWindowsPath)


@pytest.mark.parametrize(
    ("path", "way"), [(r"C:\work\lm\gpt2", "../lm/gpt2"), (r"D:\lm\gpt2", "D:/lm/gpt2")]
)
def test_stored_paths_have_forward_slashes_also_across_drives(windows_paths, path, way):
    assert paths.relative_path(PureWindowsPath(path), PureWindowsPath(r"C:\work\saved")) == way


def test_a_file_in_a_folder_that_was_typed_with_a_backslash_is_shortened(windows_paths):
    short = paths.ShortPaths(["C:\\Users\\me\\texts\\"])
    assert short.throughout("C:\\Users\\me\\texts\\a.txt") == "texts/a.txt"


def test_a_file_that_another_program_holds_is_named_and_kept(tmp_path, monkeypatch):
    def held_open(partial, path):
        raise PermissionError(13, "Access is denied")

    table = tmp_path / "metrics.csv"
    write_file(table, "old")
    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(InputError, match=r"metrics.csv: cannot write.*has it open, close"):
        write_file(table, "new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_no_table_of_items_is_named_as_a_device(cli, tmp_path):
    task = f"pairs:path={CORPORA / 'pairs.csv'},label=Aux"
    flags = "--corpus", CORPORA / "harbour.txt", "--sizes", "all", "--out", "r"
    assert cli("run", "--models", "kn2", "--tasks", task, *flags).status == 0
    assert [path.name for path in (tmp_path / "r/items").iterdir()] == ["Aux-task.csv"]


def test_a_pinned_label_matches_with_either_slash():
    labels = OlderLabels([r"pairs:path=data\p.csv"])
    assert labels.current("pairs:path=data/p.csv") == r"pairs:path=data\p.csv"
    assert labels.current("pairs:path=other/p.csv") == "pairs:path=other/p.csv"


def test_two_cases_of_a_name_are_one_file_only_if_the_disk_says_so(tmp_path):
    text = write(tmp_path / "text.txt", ["a"])
    alias = tmp_path / "Text.txt"
    if not alias.exists():  # This disk tells the cases apart.
        assert len(files_of([text, write(tmp_path / "TEXT.txt", ["b"])])) == 2
        alias.hardlink_to(text)
    assert files_of([text, alias]) == [text]


def test_a_file_that_is_both_development_and_test_text_is_named_as_typed(cli, tmp_path):
    write(tmp_path / "train.txt", ["a b."])
    write(tmp_path / "Held.txt", ["b a."])
    outcome = cli("run", "--train", "train.txt", "--dev", "Held.txt", "--test", "Held.txt")
    assert outcome.err.startswith("lmcompare: Held.txt: given as both --dev and --test")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a file that refuses as Windows does")
def test_an_invalid_argument_means_a_closed_pipe_only_on_windows(monkeypatch):
    with command_line.Redirected(os.eventfd(0), "w") as refusing:
        with pytest.raises(OSError, match="Invalid argument"):
            refusing.write(b"x")
        monkeypatch.setattr(command_line, "_IS_WINDOWS", True)
        with pytest.raises(BrokenPipeError):
            refusing.write(b"x")
