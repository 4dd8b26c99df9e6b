"""Finding a user's files, and reading their lines."""

import bz2
import glob
import gzip
import io
import lzma
import os
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any

from lmcompare.errors import InputError, option, unreadable_input

File = Path | zipfile.Path

JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
RECORD_EXTENSIONS = (".csv", ".tsv", *JSON_LINES, *WORKBOOKS, ".parquet")
MAX_UNPACKED_BYTES = 10**9

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_CLUTTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
_OFFICE_FILES = (".rtf", ".pdf", ".doc", ".docx", ".odt", ".xlsb", ".numbers")
# The tags, times and tiers of these would pass for words.
_ANNOTATED = (".html", ".htm", ".xml", ".srt", ".vtt", ".mrg", ".cha")
_ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar")
_ABOUT_THE_DATA = ("readme", "license", "licence")
_MAX_LINE_CHARACTERS = 200_000_000  # a whole corpus may be one line, as text8 is
_BLOCK_CHARACTERS = 2**16


def user_path(typed: str | Path) -> Path:
    """Expand `~` as a shell does. `Path.expanduser` would raise where there is no such user."""
    names_own_home = Path(typed).parts[:1] == ("~",)
    if os.name == "nt" and not names_own_home:  # Windows would take `~draft.txt` for a user.
        return Path(typed)
    return Path(os.path.expanduser(typed))


def find_files(source: str) -> list[Path]:
    """Return the file, the files under the folder, or the glob's matches, in order of name."""
    path = user_path(source)
    files: set[Path] = set()
    with unreadable_input(source, "not a usable path"):
        matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)
        for match in map(Path, matches):
            files.update(_files_at(match))
    if not matches:
        raise InputError(f"{source}: no such file or folder")
    if not files:
        raise InputError(f"{source}: the folder holds no files")
    return sorted(files, key=Path.as_posix)


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for inner in path.iterdir():
        if not inner.name.startswith(_CLUTTER):
            yield from _files_at(inner)


def find_data_files(source: str, extensions: Collection[str], remedy: str = "") -> list[File]:
    """Find files as `find_files` does, but open zips, and pass over a folder's other files."""
    is_folder = user_path(source).is_dir()
    files: list[File] = []
    for file in find_files(source):
        if is_folder and not _holds_data(file, extensions):
            continue
        if file.suffix.lower() == ".zip":
            files += _zip_members(file, extensions)
        else:
            files.append(file)
    if not files:
        fault = f"{source}: it holds no {' or '.join(extensions)} file"
        raise InputError(f"{fault}; {remedy}" if remedy else fault)
    return files


def _holds_data(file: File, extensions: Collection[str]) -> bool:
    return extension(file) in extensions and not file.name.lower().startswith(_ABOUT_THE_DATA)


def _zip_members(path: Path, extensions: Collection[str]) -> list[File]:
    with unreadable_input(path, "damaged, or not a zip file"):
        archive = zipfile.ZipFile(path)  # it closes when its last member is let go
    members: list[File] = []
    unpacked = 0
    for name in sorted(archive.namelist()):
        member = zipfile.Path(archive, name)
        is_clutter = any(part.startswith(_CLUTTER) for part in PurePath(name).parts)
        if member.is_file() and _holds_data(member, extensions) and not is_clutter:
            members.append(member)
            unpacked += archive.getinfo(name).file_size
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: it unpacks to {unpacked / 1e9:.1f} GB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 1e9:g} GB; unpack the files that you need"
        )
    return members


def relative_stems(files: Sequence[File]) -> list[str]:
    """Return each file's path below the folder that holds them all, less its extension."""
    paths = [PurePath(os.path.abspath(str(file))) for file in files]
    folder = os.path.commonpath([path.parent for path in paths])
    return [_unpacked(path.relative_to(folder)).with_suffix("").as_posix() for path in paths]


def extension(path: File) -> str:
    """Return the extension that names the format: `.csv` for `a.CSV.gz`."""
    return _unpacked(PurePath(path.name.lower())).suffix


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


def require_text(path: File) -> None:
    _refuse_archive(path)
    if extension(path) in _OFFICE_FILES + _ANNOTATED:
        first = "remove the annotation, and " if extension(path) in _ANNOTATED else ""
        raise InputError(
            f"{path}: {extension(path)} files are not read; "
            f"{first}save the text as .txt, .csv or .xlsx"
        )


def _refuse_archive(path: File) -> None:
    if extension(path) in _ARCHIVES:
        raise InputError(f"{path}: this is an archive; unpack it, and name the folder")


def read_lines(path: File, encoding: str = "utf-8", remedy: str = "") -> Iterator[str]:
    """Stream a file's lines, decompressed, with no byte-order mark and `\\n` for each line end."""
    remedy = remedy or f"name its encoding, such as cp1252 or utf-16, with {option('encoding')}"
    return chain.from_iterable(_blocks_of_lines(path, encoding, remedy))


def _blocks_of_lines(path: File, encoding: str, remedy: str) -> Iterator[list[str]]:
    _refuse_archive(path)
    decompressed = _DECOMPRESSORS.get(path.suffix.lower(), nullcontext)
    with (
        unreadable_input(path, "cannot read: it is damaged"),
        path.open("rb") as raw,
        decompressed(raw) as stream,
    ):
        try:
            with io.TextIOWrapper(stream, encoding) as text:
                yield from _checked_blocks(path, text, remedy)
        except UnicodeError as error:
            raise InputError(f"{path}: not {encoding} text; {remedy}") from error
        except LookupError as error:
            raise InputError(
                f"{option('encoding')}: {encoding!r} is not a known text encoding"
            ) from error


def _checked_blocks(path: File, text: IO[str], remedy: str) -> Iterator[list[str]]:
    lines_before = 0
    while block := text.read(_BLOCK_CHARACTERS):
        lines = io.StringIO(block).readlines()
        if not block.endswith("\n"):
            lines[-1] += text.readline(_MAX_LINE_CHARACTERS)
        if len(lines[-1]) >= _MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}:{lines_before + len(lines)}: the line reaches the limit of "
                f"{_MAX_LINE_CHARACTERS:,} characters; break it into several"
            )
        if "\0" in block or "\0" in lines[-1]:
            numbered = enumerate(lines, lines_before + 1)
            number = next(number for number, line in numbered if "\0" in line)
            raise InputError(f"{path}:{number}: holds NUL bytes; if it is text, {remedy}")
        if "\ufeff" in block:
            lines = [line.removeprefix("\ufeff") for line in lines]
        lines_before += len(lines)
        yield lines
