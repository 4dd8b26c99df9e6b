"""Versioned files that are written whole or not at all: JSON, and archives of arrays with a JSON header."""

import hashlib
import json
import os
import re
import socket
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Event
from typing import IO, Any

import numpy as np
import psutil

from lmcompare.errors import InputError, unreadable_input

_HEADER = "header.json"
_MACHINE = hashlib.sha256(os.fsencode(socket.gethostname())).hexdigest()[:8]
_PARTIAL = re.compile(r"\..+\.(?P<process>\d{1,9})@(?P<machine>[0-9a-f]{8})\.partial")
_ABANDONED_SECONDS = 24 * 3600
_SYNC_SECONDS = 0.5


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Name the file if writing fails. The error of a full disk does not."""
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, which is no fault
        raise
    except OSError as error:
        raise InputError(f"{place}: cannot write: {error.strerror or error}") from error


@contextmanager
def atomic_file(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A stream whose content replaces `path` only once all of it is on disk. A file that can be made again need not
    be `durable`, and then nothing waits for the disk."""
    partial = path.parent / f".{path.name}.{os.getpid()}@{_MACHINE}.partial"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        sweep_partial_files(path.parent)
        try:
            with partial.open("wb") as stream, _synced(stream) if durable else nullcontext():
                yield stream
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _synced(stream: IO[bytes]) -> Iterator[None]:
    """The disk takes a large file while it is still being made, so that the wait at the end is short."""
    finished = Event()

    def sync_meanwhile() -> None:
        while not finished.wait(_SYNC_SECONDS):
            os.fsync(stream.fileno())

    with ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(sync_meanwhile)
        try:
            yield
        finally:
            finished.set()
    syncing.result()
    stream.flush()
    os.fsync(stream.fileno())


def sweep_partial_files(folder: Path) -> None:
    """Remove what killed writers left. On a shared disk, another machine's writer is taken for dead after a day."""
    with suppress(OSError):
        for writer in filter(None, map(_PARTIAL.fullmatch, os.listdir(folder))):
            partial = folder / writer.string
            has_died = writer["machine"] == _MACHINE and not psutil.pid_exists(
                int(writer["process"])
            )
            with suppress(OSError):
                if has_died or time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as stream:
        stream.write(_utf8(content) if isinstance(content, str) else content)


def _utf8(text: str) -> bytes:
    """Bytes of a file name that are not UTF-8 become escapes, which JSON reads back as they were."""
    return text.encode(errors="backslashreplace")


Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Format:
    """One kind of stored file. Every file names its format and version, and readers check both."""

    name: str
    version: int
    #: By version, what makes a file of that version into one of the next.
    migrations: Mapping[int, Callable[[Header, Arrays], None]] = field(default_factory=dict)

    def write_json(self, path: Path, content: Mapping[str, Any]) -> None:
        write_file(path, self._dumps(content) + "\n")

    def read_json(self, path: Path) -> Header:
        with self.reading(path):
            return self._migrated(self._checked(path, json.loads(path.read_bytes())), {})

    def write_archive(
        self,
        path: Path,
        header: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
        durable: bool = True,
    ) -> None:
        with atomic_file(path, durable) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_HEADER, _utf8(self._dumps(header)))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    def require_archive(self, path: Path) -> None:
        """Raise InputError unless the file is an archive of this format."""
        with self.reading(path), zipfile.ZipFile(path) as archive:
            self._checked(path, json.loads(archive.read(_HEADER)))

    def read_archive(self, path: Path) -> tuple[Header, Arrays]:
        with self.reading(path), zipfile.ZipFile(path) as archive:
            header = self._checked(path, json.loads(archive.read(_HEADER)))
            # We write no comment, and a damaged one can hide the members after it.
            if any(member.comment for member in archive.infolist()):
                raise ValueError("its list of contents is broken")
            arrays = {}
            for name in archive.namelist():
                if name != _HEADER:
                    arrays[name.removesuffix(".npy")] = np.load(
                        archive.open(name), allow_pickle=False
                    )
            return self._migrated(header, arrays), arrays

    def archive_digest(self, path: Path) -> str:
        """Return a hash of an archive's content, from the checksums that its list already holds."""
        with self.reading(path), zipfile.ZipFile(path) as archive:
            return digest([(one.filename, one.file_size, one.CRC) for one in archive.infolist()])

    def _migrated(self, header: Header, arrays: Arrays) -> Header:
        del header["format"]
        for version in range(header.pop("format_version"), self.version):
            self.migrations[version](header, arrays)
        return header

    def reading(self, path: Path) -> AbstractContextManager[None]:
        """Blame the file for whatever goes wrong while its content is unpacked."""
        return unreadable_input(path, f"damaged, or not an {self.name} file")

    def _dumps(self, content: Mapping[str, Any]) -> str:
        stamped = {"format": self.name, "format_version": self.version, **content}
        return json.dumps(stamped, indent=1, ensure_ascii=False)

    def _checked(self, path: Path, content: Any) -> dict[str, Any]:
        if not (
            isinstance(content, dict)
            and content.get("format")
            and isinstance(content.get("format_version"), int)
        ):
            raise ValueError("it names no format, or no format_version")
        if content["format"] != self.name:
            raise InputError(
                f"{path}: this is an {content['format']} file, not an {self.name} file"
            )
        if content["format_version"] > self.version:
            raise InputError(
                f"{path}: format version {content['format_version']} is newer than this release reads "
                f"({self.version}); upgrade lmcompare"
            )
        return content


def digest(*parts: Any) -> str:
    """A short hash of arrays and JSON values, the same on every machine."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:20]


def file_digest(path: Path) -> str:
    with unreadable_input(path, "not a usable path"), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:20]


@cache
def source_digest(*parts: str) -> str:
    """A hash of the package's own modules that match the given globs: the code version of a result."""
    package = Path(__file__).parent
    return digest([file_digest(path) for part in parts for path in sorted(package.glob(part))])
