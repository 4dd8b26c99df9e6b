"""A folder of results knows who holds it, which run it is for, and which files in it are ours."""

import hashlib
import json
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lmcompare.errors import InputError
from lmcompare.files.opening import user_path
from lmcompare.paths import relative_path
from lmcompare.storage import Format, digest, write_file

#: The paths that a run reads, by their role, such as "test".
Sources = Mapping[str, Sequence[str | Path]]

ITEMS_FOLDER = "items"

_MARKER = ".lmcompare"
_MARKER_FORMAT = Format("lmcompare folder", 1)
_TASKS = "tasks"
_EMBEDDED_PICTURE = re.compile(rb"base64,([A-Za-z0-9+/=]+)")


class Folder:
    """A folder's marker file has a hash of each path that its run read and each file written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._sources: dict[str, list[str]] = {}
        self._written: dict[str, list[str]] = {}
        try:
            marker = _MARKER_FORMAT.read_json(path / _MARKER)
            self._sources = marker["sources"]
            self._written = marker["written"]
        except (InputError, KeyError):
            # Releases before 0.3 kept no list of files or paths.
            self._recover_pictures()
            self._recover_sources()

    def _recover_pictures(self) -> None:
        """Count as ours each numbered picture that the folder's page embeds."""
        with suppress(OSError, ValueError):
            page = (self.path / "report.html").read_bytes()
            embedded = {_hash(b64decode(code)) for code in _EMBEDDED_PICTURE.findall(page)}
            for picture in self.path.glob("*.png"):
                picture_hash = _hash(picture.read_bytes())
                is_numbered = re.search(r"-\d+$", picture.stem)
                if is_numbered and picture_hash in embedded:
                    self._written[picture.name] = [picture_hash]

    def _recover_sources(self) -> None:
        """Take the paths of the run's text from its results."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            run = json.loads((self.path / "results.json").read_bytes())
            self._sources = self._hashed(text_sources(run["experiment"]))

    def require_same_sources(self, sources: Sources) -> None:
        """Refuse a run from other paths than those of the folder's run.

        A default folder is named after one path's end, so other runs may get the same one.
        """
        hashed = self._hashed(sources)
        for role, paths in self._sources.items():
            earlier = set(paths)
            now = set(hashed.get(role, ()))
            only_adds_or_drops_tasks = role == _TASKS and (earlier <= now or now <= earlier)
            if earlier and now and earlier != now and not only_adds_or_drops_tasks:
                raise InputError(
                    f"{self.path}: this holds a run from other paths (its {role}), which would be "
                    "lost; name a folder with --out"
                )

    def set_sources(self, sources: Sources) -> None:
        self._sources = self._hashed(sources)
        self.save_marker()

    def _hashed(self, sources: Sources) -> dict[str, list[str]]:
        """Hash each path as seen from this folder, so that a project may be moved as a whole."""
        hashed = {}
        for role, paths in sources.items():
            resolved = [user_path(path).resolve() for path in paths]
            hashed[role] = [digest(relative_path(path, self.path.resolve())) for path in resolved]
        return hashed

    def is_free(self, name: str) -> bool:
        """Say whether there is no such file, or only one that is still as we wrote it."""
        path = self.path / name
        if not path.exists():
            return True
        return path.is_file() and _hash(path.read_bytes()) in self._written.get(name, ())

    def written(self) -> list[str]:
        """Return the names of the files that the last report wrote."""
        return list(self._written)

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write these files. Delete an earlier run's others, which would pass for this one's."""
        contents = {name: _as_bytes(content) for name, content in files.items()}
        hashes = {name: [_hash(content)] for name, content in contents.items()}
        # Recorded first, so that a run that is killed leaves no file that seems to be the user's.
        for name in hashes:
            self._written[name] = self._written.get(name, []) + hashes[name]
        self.save_marker()
        for name, content in contents.items():
            write_file(self.path / name, content)
        for name in self._written.keys() - contents.keys():
            is_inside = name.removeprefix(f"{ITEMS_FOLDER}/") == Path(name).name
            if is_inside and self.is_free(name):
                (self.path / name).unlink(missing_ok=True)
        self._written = hashes
        self.save_marker()

    def save_marker(self) -> None:
        marker = {"sources": self._sources, "written": self._written}
        _MARKER_FORMAT.write_json(self.path / _MARKER, marker)


@contextmanager
def claim_folder(path: Path, outputs: Sequence[str]) -> Iterator[Folder]:
    """Hold the folder for one run. One with another program's files under our names is refused."""
    if path.is_file():
        raise InputError(f"{path}: this is a file; --out names a folder")
    if not (path / _MARKER).exists():
        for name in outputs:
            if (path / name).exists():
                raise InputError(
                    f"{path / name}: lmcompare did not write this, and would replace it; "
                    "choose another --out"
                )
        Folder(path).save_marker()
    try:
        lock = FileLock(path / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(
            f"{path}: another run is using this folder; wait for it, or choose another --out"
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error
    with lock:
        yield Folder(path)


def text_sources(settings: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str | Path]]:
    """Return the paths of a run's text by their role, given the run's settings."""
    training = [*settings["corpus"], *settings["train"]]
    if not (training or settings["test"]):
        training = ["sotu"]
    return {"text": training, "test text": settings["test"], "development text": settings["dev"]}


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
