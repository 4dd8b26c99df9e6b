"""A finished run, as reports, checks and studies read it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.statistics import Bootstrap, Difference, Estimate
from lmcompare.experiment.jobs import Outcome
from lmcompare.experiment.store import Store
from lmcompare.models.contract import Context
from lmcompare.storage import Format
from lmcompare.text.encoded import Text

RESULTS_FILE = "results.json"
RESULTS_FORMAT = Format("lmcompare results", 1)


class Columns(BaseModel):
    """The columns of results.csv."""

    model: str
    context: Context
    mode: Mode
    seed: int
    train_sentences: int
    train_tokens: int
    slots: int
    oov_slots: int
    perplexity: float
    perplexity_low: float
    perplexity_high: float
    perplexity_no_oov: float | None
    top1: float
    top10: float
    chain_perplexity: float | None
    parameters: int | None
    fit_seconds: float
    score_seconds: float


class Row(Columns):
    job: str
    signature: str
    notes: list[str]

    @property
    def name(self) -> str:
        return self.model if self.mode == "frozen" else f"{self.model} (online)"

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.perplexity, self.perplexity_low, self.perplexity_high)


class ModelRecord(BaseModel):
    name: str
    settings: dict[str, Any]
    caveat: str
    sweep: dict[str, Any] | None


class Failure(BaseModel):
    model: str
    train_sentences: list[int]
    reason: str


class Record(BaseModel):
    """The content of results.json."""

    experiment: dict[str, Any]
    signature: dict[str, Any]
    versions: dict[str, str]
    data: dict[str, Any]
    notes: list[str]
    test_text: str
    models: dict[str, ModelRecord]
    results: list[Row]
    failures: list[Failure]
    tuning: list[dict[str, Any]]


class Results:
    def __init__(self, folder: Path) -> None:
        path = folder / RESULTS_FILE
        if not path.exists():
            raise InputError(f"{folder}: there is no {RESULTS_FILE} here; give the folder of a finished run")
        with RESULTS_FORMAT.reading(path):
            self.record = Record.model_validate(RESULTS_FORMAT.read_json(path))
        self.folder, self.rows = folder, self.record.results
        self._store = Store(folder)
        self._outcomes: dict[str, Outcome] = {}

    @cached_property
    def _test_text(self) -> tuple[Text, np.ndarray]:
        return self._store.load_test_text(self.record.test_text)

    @property
    def test(self) -> Text:
        return self._test_text[0]

    @property
    def train_counts(self) -> np.ndarray:
        return self._test_text[1]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap.over(self.test, self.record.experiment["seed"])

    @property
    def first_seed(self) -> int:
        return int(self.record.experiment["seeds"][0])

    @property
    def largest_size(self) -> int:
        return max((row.train_sentences for row in self.rows), default=0)

    def at_size(self, size: int | None = None) -> list[Row]:
        """The first seed's rows at one size, by default the largest."""
        wanted = self.first_seed, size or self.largest_size
        return [row for row in self.rows if (row.seed, row.train_sentences) == wanted]

    def find(self, name: str, size: int | None = None) -> Row | None:
        """By label, followed by ` (online)` for that mode."""
        return next((row for row in self.at_size(size) if row.name == name), None)

    def outcome(self, row: Row) -> Outcome:
        if row.job not in self._outcomes:
            self._outcomes[row.job] = self._store.load(row.job)
        return self._outcomes[row.job]

    def log_probs(self, row: Row) -> np.ndarray:
        return self.outcome(row).scores.log_prob

    def difference(self, first: Row, second: Row) -> Difference:
        return self.bootstrap.difference(self.log_probs(first), self.log_probs(second))
