"""Arrays of numbers that were slow to compute, kept by key in the user's cache folder.

Nothing here raises. An entry that is missing or damaged is absent, and one that cannot be written
is not kept. Each entry's checksum covers its key, so no damage can give one key another's numbers.
"""

import hashlib
import json
import math
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from platformdirs import user_cache_path

Arrays = dict[str, np.ndarray]
Value = TypeVar("Value")

#: Past this size, the oldest quarter of the entries is dropped.
CAP_BYTES = 500_000_000
_FILE = "scores-1.sqlite"
_SECONDS_TO_WAIT = 5  # for another process's write
_PASSING_FAULTS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL")


def folder() -> Path:
    cache = os.environ.get("LMCOMPARE_CACHE") or user_cache_path("lmcompare")
    return Path(os.path.expanduser(cache)) / "scores"


def load(keys: Iterable[str]) -> dict[str, Arrays]:
    """Return the arrays of the keys that have entries, as far as the store is intact."""
    found = {}
    with _dropped_if_damaged(), closing(_connection()) as database, database:
        database.execute("BEGIN")  # one lock for all the look-ups
        for key in keys:
            query = "SELECT content, checksum FROM entries WHERE key = ?"
            for content, checksum in database.execute(query, [key]):
                if not isinstance(content, bytes) or checksum != _checksum(key, content):
                    raise ValueError("an entry is damaged")
                found[key] = _unpacked(content)
    return found


def save(entries: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """Keep each key's arrays. Once this returns, killing the process does not lose them."""
    rows = []
    for key, arrays in entries.items():
        content = _packed(arrays)
        rows.append((key, content, _checksum(key, content)))
    with _dropped_if_damaged(), closing(_connection()) as database, database:
        database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
        _keep_within_cap(database)


def cached(key: str, compute: Callable[[], Value]) -> Value:
    """Return a JSON value, which is computed only if it is not yet kept under this key."""
    for arrays in load([key]).values():
        return json.loads(arrays["value"].tobytes())
    value = compute()
    save({key: {"value": np.frombuffer(json.dumps(value).encode(), np.uint8)}})
    return value


def _connection() -> sqlite3.Connection:
    folder().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(folder() / _FILE, timeout=_SECONDS_TO_WAIT)
    try:
        # A power cut may then damage the file, which the checksums make harmless.
        database.execute("PRAGMA synchronous = OFF")
        database.execute(
            "CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE, content BLOB, checksum BLOB)"
        )
    except Exception:
        database.close()  # or Windows could not delete it
        raise
    return database


@contextmanager
def _dropped_if_damaged() -> Iterator[None]:
    """Swallow any fault of the store, and start it afresh unless the fault will pass."""
    try:
        yield
    except (sqlite3.Error, OSError, ValueError, MemoryError) as error:
        if not getattr(error, "sqlite_errorname", "").startswith(_PASSING_FAULTS):
            with suppress(OSError):
                (folder() / _FILE).unlink()


def _keep_within_cap(database: sqlite3.Connection) -> None:
    def number(query: str) -> int:
        return database.execute(query).fetchone()[0]

    most_pages = CAP_BYTES // number("PRAGMA page_size")
    while number("PRAGMA page_count") - number("PRAGMA freelist_count") > most_pages:
        quarter = math.ceil(number("SELECT count(*) FROM entries") / 4)
        oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT ?"
        deleted = database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})", [quarter])
        if not deleted.rowcount:
            return


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.blake2b(f"{key}\n".encode() + content, digest_size=16).digest()


def _packed(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return a line that gives each array's name, type and shape, and then all their bytes."""
    assert all(array.dtype.kind in "biuf" for array in arrays.values()), "only numbers are kept"
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    values = b"".join(array.tobytes() for array in arrays.values())
    return json.dumps(layout, separators=(",", ":")).encode() + b"\n" + values


def _unpacked(content: bytes) -> Arrays:
    layout, _, values = content.partition(b"\n")
    arrays = {}
    start = 0
    for name, dtype, shape in json.loads(layout):
        array = np.frombuffer(values, dtype, math.prod(shape), start)
        arrays[name] = array.reshape(shape).copy()
        start += array.nbytes
    return arrays
