"""Stored files have versions, and are written whole or not at all.

Each is either JSON, or an archive of arrays with a JSON header.
"""

import hashlib
import json
import os
import re
import socket
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil

from lmcompare.errors import InputError, unreadable_input

_HEADER = "header.json"
_MACHINE = hashlib.sha256(os.fsencode(socket.gethostname())).hexdigest()[:8]
_PARTIAL = re.compile(r"\..+\.(?P<process>\d{1,9})@(?P<machine>[0-9a-f]{8})\.partial")
_ABANDONED_SECONDS = 24 * 3600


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
    """Give a stream whose content replaces `path` only once all of it is on disk.

    A file that can be made again need not be `durable`, and then nothing waits for the disk.
    """
    partial = path.parent / f".{path.name}.{os.getpid()}@{_MACHINE}.partial"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        sweep_partial_files(path.parent)
        try:
            with partial.open("wb") as stream:
                yield stream
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            put_in_place(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def put_in_place(file: Path, path: Path) -> None:
    try:
        file.replace(path)
    except PermissionError as error:  # Windows keeps a file that Excel or a PDF viewer has open.
        raise InputError(
            f"{path}: cannot write: {error.strerror}; if another program has it open, close that "
            "and repeat the command"
        ) from error


def require_not_an_input(outputs: Iterable[Path], inputs: Iterable[Path], remedy: str) -> None:
    """Refuse an output that is one of the inputs, under whatever name or link."""
    existing = [output for output in outputs if os.path.isfile(output)]
    if not existing:
        return
    for source in filter(os.path.isfile, inputs):
        for output in existing:
            if output.samefile(source):
                raise InputError(f"{output}: this is an input, and would be replaced; {remedy}")


def sweep_partial_files(folder: Path) -> None:
    """Remove the files that killed writers left."""
    for partial in folder.glob(".*.partial"):
        writer = _PARTIAL.fullmatch(partial.name)
        with suppress(OSError):
            if writer and _is_abandoned(partial, writer["machine"], int(writer["process"])):
                partial.unlink()


def _is_abandoned(partial: Path, machine: str, process: int) -> bool:
    """Tell whether a file's writer is dead. Another machine's is taken for dead after a day."""
    if machine == _MACHINE and not psutil.pid_exists(process):
        return True
    age = time.time() - partial.stat().st_mtime
    return age > _ABANDONED_SECONDS


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as stream:
        stream.write(utf8(content) if isinstance(content, str) else content)


def utf8(text: str) -> bytes:
    """Encode text. A file name's bytes that are not UTF-8 become escapes, which JSON reads back."""
    return text.encode(errors="backslashreplace")


Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Format:
    """One kind of stored file. Each file names its format and version."""

    name: str
    version: int
    #: By version, what makes a file of that version into one of the next.
    migrations: Mapping[int, Callable[[Header, Arrays], None]] = field(default_factory=dict)

    def write_json(self, path: Path, content: Mapping[str, Any]) -> None:
        write_file(path, self.encoded(content))

    def read_json(self, path: Path) -> Header:
        with self.reading(path):
            return self.decoded(path, path.read_bytes())

    def encoded(self, content: Mapping[str, Any]) -> bytes:
        return utf8(self._dumps(content) + "\n")

    def decoded(self, path: Path, encoded: bytes) -> Header:
        return self._migrated(self._checked(path, encoded), {})

    def write_archive(
        self,
        path: Path,
        header: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray],
        durable: bool = True,
    ) -> None:
        with atomic_file(path, durable) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_HEADER, utf8(self._dumps(header)))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    def require_archive(self, path: Path) -> None:
        with self.reading(path), zipfile.ZipFile(path) as archive:
            self._checked(path, archive.read(_HEADER))

    def read_archive(self, path: Path) -> tuple[Header, Arrays]:
        with self.reading(path), zipfile.ZipFile(path) as archive:
            header = self._checked(path, archive.read(_HEADER))
            # We write no comment, and a damaged one can hide the members after it.
            if any(member.comment for member in archive.infolist()):
                raise ValueError("its list of contents is broken")
            arrays = {}
            for name in archive.namelist():
                if name != _HEADER:
                    with archive.open(name) as member:
                        array = np.load(member, allow_pickle=False)
                    arrays[name.removesuffix(".npy")] = array
            return self._migrated(header, arrays), arrays

    def archive_digest(self, path: Path) -> str:
        """Return a hash of an archive's content, from the checksums that its list already holds."""
        with self.reading(path), zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            return digest([(member.filename, member.file_size, member.CRC) for member in members])

    def _migrated(self, header: Header, arrays: Arrays) -> Header:
        del header["format"]
        written_as = header.pop("format_version")
        for version in range(written_as, self.version):
            self.migrations[version](header, arrays)
        return header

    def reading(self, path: Path) -> AbstractContextManager[None]:
        """Blame the file for whatever goes wrong while its content is unpacked."""
        return unreadable_input(path, f"damaged, or not an {self.name} file")

    def _dumps(self, content: Mapping[str, Any]) -> str:
        stamped = {"format": self.name, "format_version": self.version, **content}
        return json.dumps(stamped, indent=1, ensure_ascii=False)

    def _checked(self, path: Path, encoded: bytes) -> Header:
        """Parse a header, and refuse it unless this release can read it as this format."""
        header = json.loads(encoded)
        stamp = header if isinstance(header, dict) else {}
        name = stamp.get("format")
        version = stamp.get("format_version")
        if not name or not isinstance(version, int):
            raise ValueError("it names no format, or no format_version")
        if name != self.name:
            raise InputError(f"{path}: this is an {name} file, not an {self.name} file")
        if version > self.version:
            raise InputError(
                f"{path}: format version {version} is newer than this release reads "
                f"({self.version}); upgrade lmcompare"
            )
        return header


def digest(*parts: Any) -> str:
    """Return a short hash of arrays and JSON values, which is the same on every machine."""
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
def source_digest(*globs: str) -> str:
    """Return a hash of the package's modules that match the globs, as a version of that code."""
    package = Path(__file__).parent
    paths = []
    for glob in globs:
        paths += sorted(package.glob(glob))
    return digest([file_digest(path) for path in paths])
