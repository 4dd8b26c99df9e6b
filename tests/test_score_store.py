"""The store gives back what was saved under a key, or nothing."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from lmcompare import score_store


def entries(count, first=0):
    return {
        f"key {number}": {"values": np.full(20, number / 7), "flags": np.arange(3) == number % 3}
        for number in range(first, first + count)
    }


def store_file():
    (file,) = score_store.folder().glob("*.sqlite")
    return file


def execute(statement):
    with closing(sqlite3.connect(store_file())) as database, database:
        database.execute(statement)


def test_arrays_come_back_with_their_types_and_shapes():
    arrays = {
        "grid": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "none": np.zeros(0, bool),
        "odd": np.array([np.nan, -np.inf]),
        "large": np.array([2**64 - 1], np.uint64),
    }
    score_store.save({"a": arrays})
    found = score_store.load(["a", "b"])
    np.testing.assert_equal(found, {"a": arrays})
    assert [one.dtype for one in found["a"].values()] == [one.dtype for one in arrays.values()]


def test_a_value_is_computed_once():
    assert score_store.cached("a", lambda: None) is None
    assert score_store.cached("a", lambda: 1) is None
    assert score_store.cached("b", lambda: 2) == 2


@pytest.mark.parametrize("seed", range(60))
def test_random_damage_gives_no_wrong_number_and_the_store_recovers(seed):
    saved = entries(60)
    score_store.save(saved)
    random = np.random.RandomState(seed)
    content = np.frombuffer(store_file().read_bytes(), np.uint8).copy()
    reach = [len(content), 200][seed % 4 == 0]  # a quarter of the trials hit the header
    places = random.randint(reach, size=random.choice([1, 10, 300]))
    content[places] = random.randint(256, size=len(places))
    length = random.randint(len(content)) if seed % 5 == 0 else len(content)
    store_file().write_bytes(content[:length].tobytes())

    for key, arrays in score_store.load(saved).items():
        np.testing.assert_equal(arrays, saved[key])
    for _ in range(2):  # the first write may be what finds the damage
        score_store.save(saved)
    np.testing.assert_equal(score_store.load(saved), saved)


def test_an_entry_under_another_key_is_absent():
    score_store.save(entries(1))
    execute("UPDATE entries SET key = 'key 1'")
    assert score_store.load(["key 0", "key 1"]) == {}


def test_a_folder_that_cannot_be_made_only_keeps_nothing(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("", encoding="utf-8")
    monkeypatch.setenv("LMCOMPARE_CACHE", str(tmp_path / "file"))
    score_store.save(entries(1))
    assert score_store.load(["key 0"]) == {}


def test_a_locked_store_is_left_whole(monkeypatch):
    score_store.save(entries(1))
    monkeypatch.setattr(score_store, "_SECONDS_TO_WAIT", 0)
    with closing(sqlite3.connect(store_file())) as other:
        other.execute("BEGIN EXCLUSIVE")
        score_store.save(entries(1, first=1))
    assert list(score_store.load(["key 0", "key 1"])) == ["key 0"]


def test_the_oldest_entries_go_past_the_cap(monkeypatch):
    monkeypatch.setattr(score_store, "CAP_BYTES", 100_000)
    for first in range(0, 2000, 20):
        score_store.save(entries(20, first))
    kept = list(score_store.load(entries(2000)))
    assert 100 < len(kept) < 500
    assert kept == list(entries(len(kept), 2000 - len(kept)))
    assert store_file().stat().st_size < 120_000


def test_two_processes_write_at_once():
    program = (
        "import sys, numpy\n"
        "from lmcompare import score_store\n"
        "for number in range(int(sys.argv[1]), 300, 2):\n"
        "    score_store.save({str(number): {'value': numpy.array([number])}})"
    )
    writers = [subprocess.Popen([sys.executable, "-c", program, start]) for start in "01"]
    assert [writer.wait() for writer in writers] == [0, 0]
    found = score_store.load(map(str, range(300)))
    assert [arrays["value"][0] for arrays in found.values()] == list(range(300))
