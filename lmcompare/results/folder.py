"""The one rule for a folder of results: what is replaced moves to earlier/N, and is never lost."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lmcompare.errors import InputError
from lmcompare.storage import put_in_place, require_not_an_input, write_file, writing
from lmcompare.stored_formats import FOLDER, RESULTS

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
ITEMS_FOLDER = "items"
#: The first picture of each of these kinds has no number in its file's name.
UNNUMBERED_PLOTS = ("comparison", "learning-curves")

#: Each file's content, by its path within the folder.
Files = Mapping[str, bytes]

_MARKER = ".lmcompare"
_EARLIER = "earlier"
_PICTURE = re.compile(r"(?P<kind>[a-z-]+?)(?P<number>-[1-9]\d{0,2})?\.(png|pdf|svg)")
_log = logging.getLogger(__name__)


class Folder:
    """The folder of a command that may write files of these `names`, and these kinds of `plots`."""

    def __init__(self, path: Path, names: Iterable[str] = (), plots: Iterable[str] = ()) -> None:
        self.path = path
        self._names = set(names)
        self._plots = set(plots)

    def require_safe(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse to write where an input, or another program's file, has one of our names."""
        if self.path.is_file():
            raise InputError(f"{self.path}: this is a file; --out names a folder")
        outputs = [self.path / name for name in self._under_our_names()]
        require_not_an_input(outputs, inputs, "choose another --out")
        if outputs and not self._holds_a_run():
            raise InputError(
                f"{outputs[0]}: lmcompare did not write this, and would replace it; "
                "choose another --out"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Mark the folder as a run's, and keep other runs out of it."""
        if not (self.path / _MARKER).exists():
            _write_marker(self.path, [])
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout as error:
            raise InputError(
                f"{self.path}: another run is using this folder; "
                "wait for it, or choose another --out"
            ) from error
        except OSError as error:
            raise InputError(f"{self.path}: cannot write: {error.strerror}") from error
        with lock:
            yield

    def publish(self, files: Files) -> None:
        """Write those of the files that are not there already, results first and the page last."""
        self.make_way(files)
        if self.published() != list(files):
            _write_marker(self.path, list(files))
        for name in sorted(files, key=lambda name: (name != RESULTS_FILE, name == REPORT_FILE)):
            if not self._has(name, files):
                write_file(self.path / name, files[name])

    def make_way(self, files: Files) -> None:
        """Move the folder's run to earlier/N, unless each of its files is among the new ones."""
        present = self._under_our_names(files)
        if all(self._has(name, files) for name in present):
            return
        earlier = self._next_earlier()
        _write_marker(earlier, present)
        results = self.path / RESULTS_FILE
        # The results are copied, and stay until they are replaced. So wherever a kill leaves the
        # other files, the results that they were drawn from are beside them.
        if results.is_file():
            write_file(earlier / RESULTS_FILE, results.read_bytes())
            present.remove(RESULTS_FILE)
        for name in present:
            with writing(self.path / name):
                (earlier / name).parent.mkdir(exist_ok=True)
                put_in_place(self.path / name, earlier / name)
        if RESULTS_FILE not in files:
            results.unlink(missing_ok=True)
        _log.warning(f"The earlier files of {self.path} were moved to {earlier}.")

    def published(self) -> list[str]:
        """Return the names of the files that were last published here."""
        with suppress(InputError, KeyError):  # releases before 0.3 kept no list
            return FOLDER.read_json(self.path / _MARKER)["written"]
        return []

    def _has(self, name: str, files: Files) -> bool:
        path = self.path / name
        return path.is_file() and path.read_bytes() == files.get(name)

    def _under_our_names(self, further: Iterable[str] = ()) -> list[str]:
        names = {*self._names, *further, *filter(_is_inside, self.published())}
        names.update(path.name for path in self.path.glob("*.*") if self._is_a_plot(path.name))
        return sorted(name for name in names if os.path.lexists(self.path / name))

    def _is_a_plot(self, name: str) -> bool:
        picture = _PICTURE.fullmatch(name)
        if picture is None or picture["kind"] not in self._plots:
            return False
        return bool(picture["number"]) or picture["kind"] in UNNUMBERED_PLOTS

    def _holds_a_run(self) -> bool:
        if (self.path / _MARKER).exists():
            return True
        try:
            RESULTS.read_json(self.path / RESULTS_FILE)
        except InputError:
            return False
        return True

    def _next_earlier(self) -> Path:
        parent = self.path / _EARLIER
        numbers = [int(path.name) for path in parent.glob("*") if path.name.isdecimal()]
        return parent / str(max(numbers, default=0) + 1)


def jobs_folder(folder: Path) -> Path:
    """Return where a run's scores are. One in earlier/N shares those of the folder that it left."""
    own = folder / "jobs"
    parent = folder.resolve().parent
    is_earlier = parent.name == _EARLIER and (parent.parent / _MARKER).exists()
    return jobs_folder(parent.parent) if is_earlier and not own.exists() else own


def _is_inside(name: str) -> bool:
    file = name.removeprefix(f"{ITEMS_FOLDER}/")
    return file == Path(name).name and not file.startswith(".") and bool(file)


def _write_marker(folder: Path, names: list[str]) -> None:
    FOLDER.write_json(folder / _MARKER, {"written": names})
