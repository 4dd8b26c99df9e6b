"""A run's folder keeps finished jobs, so that reports can be redrawn and a run can resume."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lmcompare.errors import InputError
from lmcompare.results.folder import jobs_folder
from lmcompare.storage import Arrays, Format, Header, digest
from lmcompare.stored_formats import SCORES, TEST_TEXT, TOTALS
from lmcompare.tasks.contract import Scores
from lmcompare.tasks.findings import ScoredTexts
from lmcompare.text.encoded import Text, Typed
from lmcompare.text.vocabulary import Vocabulary

_STATISTICS = "statistics/"
_ITEMS = "items/"
_TEXTS = "texts/"
_FACTS = [one.name for one in fields(Scores) if one.name not in ("statistics", "details")]


class Totals(NamedTuple):
    """With the totals, reports and checks need no task's code or data."""

    #: What the paired tests need of each value, such as its resamples, by its `totals_name`.
    arrays: dict[str, np.ndarray]
    #: Each task's items in words, by its label.
    examples: dict[str, list[str]]

    def item_table(self, label: str) -> list[list[Any]]:
        """Return the user's rows of a task with the models' scores, under their headings."""
        return self._unpacked(_ITEMS + label) or []

    def scored_texts(self, label: str) -> ScoredTexts | None:
        stored = self._unpacked(_TEXTS + label)
        return ScoredTexts(*stored) if stored else None

    def add(self, label: str, table: Any, texts: ScoredTexts | None) -> None:
        """Keep a task's table and texts as arrays, so that only reports need to parse them."""
        for name, content in {_ITEMS + label: table, _TEXTS + label: texts}.items():
            if content:
                packed = zlib.compress(json.dumps(content).encode(), level=1)
                self.arrays[name] = np.frombuffer(packed, np.uint8)

    def _unpacked(self, name: str) -> Any:
        packed = self.arrays.get(name)
        return None if packed is None else json.loads(zlib.decompress(packed.tobytes()))


class Store:
    """A file for each cell's scores, for each test text and for the totals."""

    def __init__(self, folder: Path) -> None:
        self._jobs = jobs_folder(folder)

    def has(self, key: str) -> bool:
        """Say whether a cell is finished. Reading its whole file finds damage before training."""
        if not self._path(key).exists():
            return False
        self.load(key)
        return True

    def save(self, key: str, scores: Scores) -> None:
        arrays = dict(scores.details)
        for name, values in scores.statistics.items():
            arrays[_STATISTICS + name] = values
        facts = {name: getattr(scores, name) for name in _FACTS}
        SCORES.write_archive(self._path(key), {"key": key, "facts": facts}, arrays)

    def load(self, key: str) -> Scores:
        with self._reading(SCORES, key) as (header, arrays):
            if header["key"] != key:
                raise ValueError("it holds another job's scores")
            names = [name for name in arrays if name.startswith(_STATISTICS)]
            statistics = {name.removeprefix(_STATISTICS): arrays.pop(name) for name in names}
            return Scores(statistics, arrays, **{name: header["facts"][name] for name in _FACTS})

    def save_test_text(self, test: Text, train_counts: np.ndarray) -> str:
        """Save what reports need beside the slots' scores, and return its key."""
        typed = test.as_typed()
        header = {"words": test.vocabulary.words, "typed": typed.sentences.tolist()}
        arrays = test.arrays() | {"train_counts": train_counts, "spans": typed.spans}
        return self._save_by_content("text", TEST_TEXT, header, arrays)

    def load_test_text(self, key: str) -> tuple[Text, np.ndarray]:
        """Return a test text, and how often the training text has each token of its vocabulary."""
        with self._reading(TEST_TEXT, key) as (header, arrays):
            typed = None
            if header["typed"]:
                typed = Typed(np.array(header["typed"], object), arrays["spans"])
            vocabulary = Vocabulary(tuple(header["words"]))
            text = Text.from_arrays(arrays, vocabulary)
            return replace(text, typed=typed), arrays["train_counts"]

    def save_totals(self, totals: Totals) -> str:
        return self._save_by_content("totals", TOTALS, {"examples": totals.examples}, totals.arrays)

    def load_totals(self, key: str) -> Totals:
        with self._reading(TOTALS, key) as (header, arrays):
            return Totals(arrays, header["examples"])

    @contextmanager
    def _reading(self, form: Format, key: str) -> Iterator[tuple[Header, Arrays]]:
        try:
            with form.reading(self._path(key)):
                yield form.read_archive(self._path(key))
        except InputError as error:
            remedy = "without that file, the same `run` command makes it anew"
            raise InputError(f"{error}; {remedy}") from error

    def _save_by_content(self, kind: str, form: Format, header: Header, arrays: Arrays) -> str:
        """Save an archive under a key that is made from its content, and return that key."""
        key = f"{kind}-{digest(header, list(arrays), *arrays.values())}"
        try:
            form.read_archive(self._path(key))
        except InputError:  # it is new, or damaged
            form.write_archive(self._path(key), header, arrays)
        return key

    def _path(self, key: str) -> Path:
        return self._jobs / f"{key}.npz"
