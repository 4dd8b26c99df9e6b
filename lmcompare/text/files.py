"""Finding a user's files, and reading their lines."""

import bz2
import glob
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from lmcompare.errors import InputError

_DECOMPRESSORS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CLUTTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")


def find_files(source: str) -> list[Path]:
    """The file, the files under the folder, or the glob's matches, in the same order on every machine."""
    path = Path(source).expanduser()
    matches = [path] if path.exists() else [Path(match) for match in glob.glob(str(path), recursive=True)]
    if not matches:
        raise InputError(f"{source}: no such file or folder")
    files = {file for match in matches for file in (_files_under(match) if match.is_dir() else [match])}
    if not files:
        raise InputError(f"{source}: the folder holds no files")
    return sorted(files, key=Path.as_posix)


def _files_under(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not path.name.startswith(_CLUTTER):
            yield from _files_under(path) if path.is_dir() else [path]


def extension(path: Path) -> str:
    """The extension that names the format: `.csv` for `a.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()


def read_lines(path: Path, encoding: str = "utf-8", remedy: str = "name its encoding with --encoding") -> Iterator[str]:
    """Stream a file's lines, decompressed, with no byte-order mark and with `\\n` for every line end."""
    try:
        with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as stream:
            for number, line in enumerate(stream, 1):
                if "\0" in line:
                    raise InputError(f"{path}:{number}: holds NUL bytes; if it is text, {remedy}")
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text; {remedy}") from error
    except LookupError as error:
        raise InputError(f"--encoding: {encoding!r} is not a known text encoding") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: cannot read: {getattr(error, 'strerror', None) or error}") from error
