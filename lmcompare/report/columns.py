"""The rows of the CSV files, which are also the tables that Python callers get."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from lmcompare.report.summary import case_words, task_heading
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import ResultRow
from lmcompare.results.short_names import short_model_names
from lmcompare.tasks.findings import Coefficient, Effect

_CELL = ("model", "context", "mode", "seed", "train_sentences", "train_tokens")
METRICS = ("task", "group", "metric", *_CELL, "items", "value", "low", "high")
RESULTS = (
    *_CELL,
    "slots",
    "oov_slots",
    "perplexity",
    "perplexity_low",
    "perplexity_high",
    "perplexity_no_oov",
    "top1",
    "top10",
    "chain_perplexity",
    "parameters",
    "fit_seconds",
    "score_seconds",
)
DIFFERENCES = (
    "model",
    "mode",
    "against",
    "against_mode",
    "train_sentences",
    "difference",
    "difference_low",
    "difference_high",
    "ratio",
    "ratio_low",
    "ratio_high",
    "p",
    "task",
    "group",
    "metric",
)
#: The fields of `Findings` that are also written as NAME.csv, with their columns.
FINDINGS = {
    "effects": ("model", *Effect._fields, "task", "seed", "train_sentences"),
    "coefficients": ("model", *Coefficient._fields, "task", "seed", "train_sentences"),
}

#: The key of `plotting_facts` in the `attrs` of the table that `evaluate` returns.
FACTS = "lmcompare"


def plotting_facts(results: Results) -> dict[str, Any]:
    """Return what a plot needs to know beyond the columns of `METRICS`, as JSON values."""
    models = {}
    names = short_model_names(results.labels.values())
    for label, model in results.record.models.items():
        name = names[results.labels[label]]
        models[label] = {"name": name, "learned_here": model.learned_here, "origin": model.origin}
    tasks = {}
    for label, task in results.record.tasks.items():
        ranking = results.of_task(label)
        metrics = {}
        for one in task.metrics:
            metrics[one.name] = {"title": one.title, "better": one.better, "scale": one.scale}
        tasks[label] = {
            "title": task_heading(ranking),
            "metrics": metrics,
            "chance": task.chance,
            "categories": task.categories,
            "cases": {row.model: case_words(ranking, row) for row in ranking.rows},
            "region_texts": [list(text) for text in task.region_texts],
        }
    return {"models": models, "tasks": tasks}


def metrics_rows(rows: Iterable[ResultRow]) -> Iterator[dict[str, Any]]:
    for row in rows:
        of_row = dict(row)
        for one in row.values:
            cells = of_row | dict(one)
            yield {column: cells[column] for column in METRICS}


def results_rows(results: Results) -> Iterator[list[Any]]:
    """Yield a row of `RESULTS` for each result on the slots of the test split."""
    for row in results.rows:
        if not results.record.tasks[row.task].is_main_slots:
            continue
        cells = dict(row) | {one.metric: one.value for one in row.values}
        perplexity = row.value("perplexity")
        assert perplexity is not None
        without_unknown = row.value("perplexity_no_oov")
        known_slots = without_unknown.items if without_unknown else 0
        cells["slots"] = perplexity.items
        cells["oov_slots"] = perplexity.items - known_slots
        cells["perplexity_low"] = perplexity.low
        cells["perplexity_high"] = perplexity.high
        yield [cells.get(column) for column in RESULTS]


def differences_rows(results: Results) -> Iterator[list[Any]]:
    """Yield a row of `DIFFERENCES` for each pair in a table, on the first metric that both have."""
    for ranking in results.rankings:
        for first, second in combinations(ranking.at_size(), 2):
            metric = ranking.common_metric([first, second])
            difference = ranking.difference(first, second, metric)
            if difference is None:
                continue
            pair = [first.model, first.mode, second.model, second.mode, first.train_sentences]
            values = [*difference.gap, *difference.ratio, difference.p]
            yield [*pair, *map(_eight_digits, values), ranking.label, ranking.group, metric.name]


def findings_rows(results: Results, name: str) -> Iterator[list[Any]]:
    """Yield a row for every finding of one of the kinds in `FINDINGS`."""
    for row in results.rows:
        for finding in getattr(row.findings, name):
            cells = dict(row) | finding._asdict()
            values = [cells[column] for column in FINDINGS[name]]
            yield [_eight_digits(cell) if isinstance(cell, float) else cell for cell in values]


def _eight_digits(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.8g}")
