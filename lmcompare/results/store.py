"""A run's folder: finished jobs, kept so that reports can be redrawn and a stopped run can resume."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lmcompare.errors import InputError
from lmcompare.storage import Format, digest
from lmcompare.stored_formats import SCORES, TEST_TEXT, TOTALS
from lmcompare.tasks.contract import Scores
from lmcompare.text.encoded import Text, Typed
from lmcompare.text.vocabulary import Vocabulary

_STATISTICS = "statistics/"
_FACTS = (
    "notes",
    "warnings",
    "unknown_share",
    "folds_case",
    "parameters",
    "fit_seconds",
    "score_seconds",
)


class Store:
    def __init__(self, folder: Path) -> None:
        self._jobs = folder / "jobs"

    def has(self, key: str) -> bool:
        """Whether the cell is finished. Its file is read whole, so damage is found before any training."""
        if not (self._jobs / f"{key}.npz").exists():
            return False
        self.load(key)
        return True

    def save(self, key: str, scores: Scores) -> None:
        arrays = {
            **scores.details,
            **{_STATISTICS + name: values for name, values in scores.statistics.items()},
        }
        header = {"key": key, "facts": {name: getattr(scores, name) for name in _FACTS}}
        SCORES.write_archive(self._jobs / f"{key}.npz", header, arrays)

    def load(self, key: str) -> Scores:
        path = self._jobs / f"{key}.npz"
        with _remedy(), SCORES.reading(path):
            header, arrays = SCORES.read_archive(path)
            if header["key"] != key:
                raise ValueError("it holds another job's scores")
            summed = [name for name in arrays if name.startswith(_STATISTICS)]
            statistics = {name.removeprefix(_STATISTICS): arrays.pop(name) for name in summed}
            return Scores(statistics, arrays, **{name: header["facts"][name] for name in _FACTS})

    def save_test_text(self, test: Text, train_counts: np.ndarray) -> str:
        """What reports need beside the slots' scores. Returns its key."""
        typed = test.as_typed()
        header = {"words": test.vocabulary.words, "typed": typed.sentences.tolist()}
        return self._save_by_content(
            "text",
            TEST_TEXT,
            header,
            test.arrays() | {"train_counts": train_counts, "spans": typed.spans},
        )

    def load_test_text(self, key: str) -> tuple[Text, np.ndarray]:
        path = self._jobs / f"{key}.npz"
        with _remedy(), TEST_TEXT.reading(path):
            header, arrays = TEST_TEXT.read_archive(path)
            typed = (
                Typed(np.array(header["typed"], object), arrays["spans"])
                if header["typed"]
                else None
            )
            return replace(
                Text.from_arrays(arrays, Vocabulary(tuple(header["words"]))), typed=typed
            ), arrays["train_counts"]

    def save_totals(
        self, resampled: Mapping[str, np.ndarray], examples: Mapping[str, Sequence[str]]
    ) -> str:
        """Each figure on every resample, and each task's items in words: with these, reports and checks need
        no task's code or data. Returns its key."""
        return self._save_by_content("totals", TOTALS, {"examples": examples}, resampled)

    def load_totals(self, key: str) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
        path = self._jobs / f"{key}.npz"
        with _remedy(), TOTALS.reading(path):
            header, arrays = TOTALS.read_archive(path)
            return arrays, header["examples"]

    def forget_other_totals(self, key: str) -> None:
        for path in self._jobs.glob("totals-" + "[0-9a-f]" * 20 + ".npz"):
            if path.stem != key:
                path.unlink(missing_ok=True)

    def _save_by_content(
        self, kind: str, layout: Format, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
    ) -> str:
        key = f"{kind}-{digest(header, list(arrays), *arrays.values())}"
        layout.write_archive(self._jobs / f"{key}.npz", header, arrays)
        return key


@contextmanager
def _remedy() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{error}; without that file, the same `run` command makes it anew"
        ) from error
