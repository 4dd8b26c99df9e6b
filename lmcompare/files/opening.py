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
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from lmcompare.errors import InputError, unreadable_input

File = Path | zipfile.Path

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_CLUTTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
# Markup, which would pass for plain text and be counted as words, and office files.
_NOT_TEXT = (
    ".html",
    ".htm",
    ".xml",
    ".rtf",
    ".pdf",
    ".doc",
    ".docx",
    ".odt",
    ".xls",
    ".xlsx",
    ".ods",
)
_ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar")
_ABOUT_THE_DATA = ("readme", "license", "licence")
_MAX_UNPACKED_BYTES = 10**9
_MAX_LINE_CHARACTERS = 200_000_000  # a whole corpus may be one line, as text8 is


def user_path(typed: str | Path) -> Path:
    """Expand `~` as a shell does: `~name` stays as it is where there is no such user. `Path.expanduser` raises."""
    return Path(os.path.expanduser(typed))


def find_files(source: str) -> list[Path]:
    """The file, the files under the folder, or the glob's matches, in the same order on every machine."""
    path = user_path(source)
    with unreadable_input(source, "not a usable path"):
        matches = (
            [path]
            if path.exists()
            else [Path(match) for match in glob.glob(str(path), recursive=True)]
        )
        files = {
            file
            for match in matches
            for file in (_files_under(match) if match.is_dir() else [match])
        }
    if not matches:
        raise InputError(f"{source}: no such file or folder")
    if not files:
        raise InputError(f"{source}: the folder holds no files")
    return sorted(files, key=Path.as_posix)


def find_data_files(source: str, extensions: Collection[str], remedy: str = "") -> list[File]:
    """As `find_files`, but a zip counts as a folder, and a folder's other files (its README) are passed over."""
    path = user_path(source)
    found = find_files(source)
    files: list[File] = []
    if path.is_dir():
        files += [file for file in found if _holds_data(file, extensions)]
    else:
        for file in found:
            files += _zip_members(file, extensions) if file.suffix.lower() == ".zip" else [file]
    if not files:
        fault = f"{source}: it holds no {' or '.join(extensions)} file"
        raise InputError(f"{fault}; {remedy}" if remedy else fault)
    return files


def _holds_data(file: File, extensions: Collection[str]) -> bool:
    return extension(file) in extensions and not file.name.lower().startswith(_ABOUT_THE_DATA)


def relative_stems(files: Sequence[File]) -> list[str]:
    """Each file's path below the folder that holds them all, less its extension."""
    paths = [PurePath(os.path.abspath(str(file))) for file in files]
    folder = os.path.commonpath([path.parent for path in paths])
    stems = []
    for file, path in zip(files, paths, strict=True):
        relative = path.relative_to(folder)
        if file.suffix.lower() in _DECOMPRESSORS:
            relative = relative.with_suffix("")
        stems.append(relative.with_suffix("").as_posix())
    return stems


def _files_under(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not path.name.startswith(_CLUTTER):
            yield from _files_under(path) if path.is_dir() else [path]


def _zip_members(path: Path, extensions: Collection[str]) -> list[File]:
    with unreadable_input(path, "damaged, or not a zip file"):
        archive = zipfile.ZipFile(path)  # it closes when its last member is let go
    names = [
        name
        for name in archive.namelist()
        if not any(part.startswith(_CLUTTER) for part in PurePath(name).parts)
    ]
    members = [zipfile.Path(archive, name) for name in sorted(names)]
    members = [member for member in members if _holds_data(member, extensions) and member.is_file()]
    unpacked = sum(archive.getinfo(member.at).file_size for member in members)
    if unpacked > _MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: it unpacks to {unpacked / 1e9:.1f} GB, and the limit is "
            f"{_MAX_UNPACKED_BYTES / 1e9:g} GB; unpack the files that you need"
        )
    return list(members)


def extension(path: File) -> str:
    """The extension that names the format: `.csv` for `a.CSV.gz`."""
    name = PurePath(path.name.lower())
    return (name.with_suffix("") if name.suffix in _DECOMPRESSORS else name).suffix


def require_text(path: File) -> None:
    if extension(path) in _ARCHIVES:
        raise InputError(f"{path}: this is an archive; unpack it, and name the folder")
    if extension(path) in _NOT_TEXT:
        raise InputError(
            f"{path}: {extension(path)} files are not read; save the text as .txt, .csv or .jsonl"
        )


def read_lines(
    path: File, encoding: str = "utf-8", remedy: str = "name its encoding with --encoding"
) -> Iterator[str]:
    """Stream a file's lines, decompressed, with no byte-order mark and with `\\n` for every line end."""
    if extension(path) in _ARCHIVES:
        require_text(path)
    decompressed = _DECOMPRESSORS.get(path.suffix.lower(), nullcontext)
    with (
        unreadable_input(path, "cannot read: it is damaged"),
        path.open("rb") as raw,
        decompressed(raw) as stream,
    ):
        try:
            with io.TextIOWrapper(stream, encoding) as text:
                lines = iter(partial(text.readline, _MAX_LINE_CHARACTERS), "")
                for number, line in enumerate(lines, 1):
                    if len(line) == _MAX_LINE_CHARACTERS:
                        raise InputError(
                            f"{path}:{number}: the line reaches the limit of "
                            f"{_MAX_LINE_CHARACTERS:,} characters; break it into several"
                        )
                    if "\0" in line:
                        raise InputError(
                            f"{path}:{number}: holds NUL bytes; if it is text, {remedy}"
                        )
                    yield line.removeprefix("\ufeff")
        except UnicodeError as error:
            raise InputError(f"{path}: not {encoding} text; {remedy}") from error
        except LookupError as error:
            raise InputError(f"--encoding: {encoding!r} is not a known text encoding") from error
