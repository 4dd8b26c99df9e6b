"""What Windows does differently, imitated on any system."""

import ntpath
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from lmcompare import paths
from lmcompare.errors import InputError
from lmcompare.storage import write_file
from tests.support import CORPORA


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
