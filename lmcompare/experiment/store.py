"""A run's folder: finished jobs, kept so that reports can be redrawn and a stopped run can resume."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import SlotScores
from lmcompare.experiment.jobs import Outcome
from lmcompare.storage import Format, digest, write_file
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary

_SCORES = Format("lmcompare scores", 1)
_TEST_TEXT = Format("lmcompare test text", 1)
_MARKER = ".lmcompare"


@contextmanager
def claim_folder(folder: Path, outputs: Sequence[str]) -> Iterator[None]:
    """Hold the folder for one run. One that has another program's files under our names is refused."""
    if folder.is_file():
        raise InputError(f"{folder}: this is a file; --out names a folder")
    if not (folder / _MARKER).exists():
        for path in (path for name in outputs for path in folder.glob(name)):
            raise InputError(f"{path}: lmcompare did not write this, and would replace it; choose another --out")
        write_file(folder / _MARKER, "lmcompare writes its results here.\n")
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{folder}: another run is using this folder; wait for it, or choose another --out") from error
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {error.strerror}") from error
    with lock:
        yield


class Store:
    def __init__(self, folder: Path) -> None:
        self._jobs = folder / "jobs"

    def has(self, key: str) -> bool:
        """Whether the cell is finished. Its file is read whole, so damage is found before any training."""
        if not (self._jobs / f"{key}.npz").exists():
            return False
        self.load(key)
        return True

    def save(self, key: str, outcome: Outcome) -> None:
        arrays = {**outcome.scores._asdict(), "trace": outcome.trace}
        _SCORES.write_archive(self._jobs / f"{key}.npz", {"key": key, "facts": outcome.facts}, arrays)

    def load(self, key: str) -> Outcome:
        path = self._jobs / f"{key}.npz"
        with _remedy(), _SCORES.reading(path):
            header, arrays = _SCORES.read_archive(path)
            if header["key"] != key:
                raise ValueError("it holds another job's scores")
            return Outcome(SlotScores(*(arrays[name] for name in SlotScores._fields)), header["facts"], arrays["trace"])

    def save_test_text(self, test: Text, train_counts: np.ndarray) -> str:
        """What reports need beside the scores. Returns its key."""
        arrays = {**test.arrays(), "train_counts": train_counts}
        key = "text-" + digest(test.fingerprint, *arrays.values())
        if not (self._jobs / f"{key}.npz").exists():
            _TEST_TEXT.write_archive(self._jobs / f"{key}.npz", {"words": test.vocabulary.words}, arrays)
        self.load_test_text(key)
        return key

    def load_test_text(self, key: str) -> tuple[Text, np.ndarray]:
        path = self._jobs / f"{key}.npz"
        with _remedy(), _TEST_TEXT.reading(path):
            header, arrays = _TEST_TEXT.read_archive(path)
            return Text.from_arrays(arrays, Vocabulary(tuple(header["words"]))), arrays["train_counts"]


@contextmanager
def _remedy() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}; without that file, the same `run` command makes it anew") from error
