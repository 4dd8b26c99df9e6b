import errno
import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from lmcompare.errors import InputError, unreadable_input
from lmcompare.storage import Format, atomic_file, write_file

FORMAT = Format("example", 1)


@pytest.mark.parametrize(
    ("value", "cause"),
    [("[" * 200_000, "nested too deeply"), ("1" * 5000, "more than 4,300 digits")],
    ids=["deep", "huge"],
)
def test_the_parsers_limits_are_stated(tmp_path, value, cause):
    (tmp_path / "a.json").write_text(value, encoding="utf-8")
    with pytest.raises(InputError, match=rf"a.json: damaged.*{cause}\)$"):
        FORMAT.read_json(tmp_path / "a.json")
    with (
        pytest.raises(InputError, match=rf"^a.toml: not TOML.*{cause}\)$"),
        unreadable_input("a.toml", "not TOML"),
    ):
        tomllib.loads(f"a = {value}")


def test_a_flipped_bit_is_named_or_harmless(tmp_path):
    path = tmp_path / "a.zip"
    FORMAT.write_archive(path, {"n": 1}, {"a": np.arange(3)})
    whole, refused = path.read_bytes(), []
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 1
        path.write_bytes(damaged)
        try:
            header, arrays = FORMAT.read_archive(path)
        except InputError as error:
            refused.append(str(error))
        else:
            assert (header, {name: array.tolist() for name, array in arrays.items()}) == (
                {"n": 1},
                {"a": [0, 1, 2]},
            )
    assert all(message.startswith(f"{path}: ") for message in refused)
    assert any("marked as encrypted" in message for message in refused)


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_file(tmp_path / "a", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"a: cannot write: No space left"):
        write_file(tmp_path / "a", "new")
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == ["old"]


def test_only_abandoned_partial_files_are_swept(tmp_path):
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    with atomic_file(tmp_path / "busy"):
        (live,) = os.listdir(tmp_path)
        dead, elsewhere = (
            live.replace(f".{os.getpid()}@", f".{ended.pid}@"),
            f".a.{ended.pid}@00000000.partial",
        )
        old = ".b.1@00000000.partial"
        for name in (dead, elsewhere, old, "notes.partial"):
            (tmp_path / name).touch()
        os.utime(tmp_path / old, (0, 0))
        write_file(tmp_path / "new", "")
        assert set(os.listdir(tmp_path)) == {live, elsewhere, "notes.partial", "new"}


def test_a_file_name_that_is_not_utf8_is_stored_and_read_back(tmp_path):
    content = {"corpus": b"caf\xe9.txt".decode(errors="surrogateescape")}
    FORMAT.write_json(tmp_path / "a", content)
    FORMAT.write_archive(tmp_path / "b", content, {})
    assert FORMAT.read_json(tmp_path / "a") == FORMAT.read_archive(tmp_path / "b")[0] == content


def test_an_earlier_version_goes_through_each_migration_in_turn(tmp_path):
    Format("lmcompare toy", 1).write_archive(tmp_path / "a", {"steps": []}, {"values": np.ones(2)})

    def double(header, arrays):
        header["steps"].append("doubled")
        arrays["values"] *= 2

    def add_one(header, arrays):
        header["steps"].append("added")
        arrays["values"] += 1

    header, arrays = Format("lmcompare toy", 3, {1: double, 2: add_one}).read_archive(
        tmp_path / "a"
    )
    assert (header, arrays["values"].tolist()) == ({"steps": ["doubled", "added"]}, [3, 3])
