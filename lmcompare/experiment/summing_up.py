"""A run's stored scores are measured, and summed up in results.json."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import BAD_CONTENT
from lmcompare.evaluation.methods import measure
from lmcompare.evaluation.metrics import WHOLE, Measured
from lmcompare.evaluation.statistics import Bootstrap
from lmcompare.experiment import leaks, records
from lmcompare.experiment.grid import Cell, Grid, first_item
from lmcompare.experiment.settings import Entry, Experiment
from lmcompare.experiment.tuning import Search
from lmcompare.paths import ShortPaths
from lmcompare.results.folder import RESULTS_FILE
from lmcompare.results.layout import (
    VERDICTS,
    MetricValue,
    ResultRow,
    RunRecord,
    TaskRecord,
    totals_name,
)
from lmcompare.results.store import Store, Totals
from lmcompare.storage import digest
from lmcompare.stored_formats import RESULTS
from lmcompare.tasks.contract import Analysis, Scores, Task
from lmcompare.trained.user_tables import renamed_apart
from lmcompare.version import __version__


@dataclass
class SummingUp:
    folder: Path
    experiment: Experiment
    dataset: Dataset
    tasks: Mapping[str, Task]
    models: Mapping[str, Entry]
    paths: ShortPaths

    def __post_init__(self) -> None:
        self._store = Store(self.folder)
        self._signature = self.dataset.signature
        self._first_seed = self.experiment.run_seeds[0]
        examples = {label: list(task.items.examples) for label, task in self.tasks.items()}
        self._totals = Totals({}, examples)

    def results(self, grid: Grid, failures: Mapping[str, str], searches: Sequence[Search]) -> bytes:
        """Store the totals that the paired tests need, and return the content of results.json."""
        tasks: dict[str, TaskRecord] = {}
        rows = []
        for label, task in self.tasks.items():
            cells = [cell for cell in grid.cells if cell.task == label]
            passages = np.arange(task.items.layout.passages.max() + 1)
            bootstrap = Bootstrap(passages, self.experiment.seed)
            record = records.task_record(task, bootstrap.passages, self.paths)
            record.left_out = self.paths.throughout(grid.left_out[label])
            record.first_item = first_item(task, cells)
            if task.scoring == "slots" and task.items.text:
                train_counts = self.dataset.train.counts()
                record.test_text = self._store.save_test_text(task.items.text, train_counts)
                has_main_slots = any(other.is_main_slots for other in tasks.values())
                record.is_main_slots = task.needs_test_split and not has_main_slots
            tasks[label] = record
            finished = [cell for cell in cells if cell.key not in failures]
            rows += self._rows(label, finished, record, bootstrap)

        unchecked = leaks.unchecked_models(self.models)
        failed = [search.failure for search in searches if search.failure]
        failed += records.failure_records(grid.cells, failures, self.models)
        content = RunRecord(
            experiment=records.settings_record(self.experiment, self.dataset),
            signature=self._signature,
            versions=records.versions_used(),
            data=records.data_record(self.dataset),
            notes=[*self.dataset.notes, *unchecked, *records.task_notices(self.tasks)],
            tasks=tasks,
            models=records.model_records(grid.cells, self.models, self.dataset),
            results=rows,
            totals=self._store.save_totals(self._totals),
            failures=failed,
            tuning=[search.record() for search in searches if not search.failure],
        ).model_dump(mode="json", by_alias=True)
        # Tasks and results hold the user's own text, in which a level such as /s/ is no path.
        for part in ("experiment", "data", "notes", "models", "failures", "tuning"):
            content[part] = self.paths.throughout(content[part])
        return _or_as_published(RESULTS.encoded(content), self.folder / RESULTS_FILE)

    def _rows(
        self, label: str, cells: Sequence[Cell], record: TaskRecord, bootstrap: Bootstrap
    ) -> list[ResultRow]:
        """Measure one task's results. A model with no value is noted in `record` as left out."""
        task = self.tasks[label]
        rows = []
        columns: dict[str, np.ndarray] = {}
        for row, analysis in self._analyses(task, cells):
            task_and_mode = f"task:{record.signature}|mode:{row.mode}"
            row.signature = (
                f"data:{digest(self._signature)}|{task_and_mode}|lmcompare:{__version__}"
            )
            row.unknown_share = analysis.unknown_share
            row.findings = analysis.findings
            self._measure(row, record, analysis, bootstrap)
            if row.values:
                rows.append(row)
            else:
                record.left_out[row.model] = "none of these metrics applies to it"
            if row.seed == self._first_seed:  # the largest size comes last
                columns |= {f"{name}_{row.model}": own for name, own in analysis.columns.items()}
        table = _item_table(task.items.own_rows, columns) if columns else None
        self._totals.add(label, table, task.scored_texts())
        return rows

    def _analyses(self, task: Task, cells: Sequence[Cell]) -> Iterator[tuple[ResultRow, Analysis]]:
        for cell in cells:
            scores = self._store.load(cell.key)
            yield self._row_of(cell, scores), task.analysed(scores)
        for model, entry in self.models.items():
            if entry.is_column and task.takes_columns:
                column = entry.name.source
                row = ResultRow(
                    task=task.label, model=model, seed=self._first_seed, job=f"column:{column}"
                )
                yield row, task.analysed_column(column)

    def _measure(
        self, row: ResultRow, record: TaskRecord, analysis: Analysis, bootstrap: Bootstrap
    ) -> None:
        """Give a row its values. At the first seed, keep what the paired tests need."""
        task = self.tasks[row.task]
        statistics = analysis.statistics
        kept = self._totals.arrays if row.seed == self._first_seed else {}
        for measured in measure(task.metrics(), task.items.layout, statistics, bootstrap):
            row.values.append(_metric_value(measured))
            if measured.group in record.main_groups:
                kept[totals_name(row, measured.group, measured.metric)] = measured.values
        if task.verdict:
            kept[totals_name(row, WHOLE, VERDICTS)] = statistics[task.verdict]

    def _row_of(self, cell: Cell, scores: Scores) -> ResultRow:
        trained = self.models[cell.label].trained
        prefix = cell.data.prefix(cell.size)
        return ResultRow(
            task=cell.task,
            model=cell.label,
            context=cell.scorer.context,
            mode=cell.mode,
            seed=cell.data.seed,
            train_sentences=trained.train_sentences if trained else cell.size,
            train_tokens=trained.train_tokens if trained else prefix.token_count,
            folds_case=scores.folds_case,
            parameters=scores.parameters,
            fit_seconds=scores.fit_seconds,
            score_seconds=scores.score_seconds,
            job=cell.key,
            notes=self.paths.throughout(scores.notes),
            warnings=self.paths.throughout(scores.warnings),
        )


def _item_table(theirs: pd.DataFrame, ours: Mapping[str, np.ndarray]) -> list[list[Any]]:
    """Return the headings and the rows of the user's table, with the models' scores beside them."""
    table = renamed_apart(theirs, ours).reset_index(drop=True).assign(**ours).astype(object)
    return [list(table), *table.where(table.notna(), None).to_numpy().tolist()]


def _or_as_published(encoded: bytes, path: Path) -> bytes:
    """Prefer the results that are in the folder already, if only the timings or limits differ."""
    with suppress(OSError, *BAD_CONTENT):
        published = path.read_bytes()
        if _without_incidentals(published) == _without_incidentals(encoded):
            return published
    return encoded


def _without_incidentals(encoded: bytes) -> dict[str, Any]:
    record = json.loads(encoded)
    del record["experiment"]["memory_gb"], record["experiment"]["model_cache_gb"]
    for row in record["results"]:
        del row["fit_seconds"], row["score_seconds"]
    return record


def _metric_value(measured: Measured) -> MetricValue:
    return MetricValue(
        group=measured.group,
        metric=measured.metric,
        items=measured.items,
        value=_tidy(measured.estimate.value),
        low=_tidy(measured.estimate.low),
        high=_tidy(measured.estimate.high),
    )


def _tidy(value: float) -> Any:
    """Round to ten digits, or return None for a value that is not finite.

    Further digits are rounding error, and would make a uniform model score 1000.9999999999.
    """
    return float(f"{value:.10g}") if math.isfinite(value) else None
