"""The rows of the CSV files, which are also what Python gets."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from lmcompare.results.finished_run import Results
from lmcompare.results.layout import Figure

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
    *("model", "mode", "against", "against_mode", "train_sentences"),
    *("difference", "difference_low", "difference_high", "ratio", "ratio_low", "ratio_high", "p"),
    *("task", "group", "metric"),
)


def metrics_rows(results: Results) -> Iterator[list[Any]]:
    for row in results.rows:
        for figure in row.figures:
            cells = dict(row) | dict(figure)
            yield [cells[column] for column in METRICS]


def results_rows(results: Results) -> Iterator[list[Any]]:
    """The slots of the test split alone."""
    for row in results.rows:
        if results.record.tasks[row.task].is_home:
            figures: dict[str, Figure] = {figure.metric: figure for figure in row.figures}
            main, known = figures["perplexity"], figures.get("perplexity_no_oov")
            cells = dict(row) | {metric: figure.value for metric, figure in figures.items()}
            cells |= {"slots": main.items, "oov_slots": main.items - (known.items if known else 0)}
            cells |= {"perplexity_low": main.low, "perplexity_high": main.high}
            yield [cells.get(column) for column in RESULTS]


def differences_rows(results: Results) -> Iterator[list[Any]]:
    """Every two rows of each table, on the first metric that both have."""
    for ranking in results.rankings:
        for first, second in combinations(ranking.at_size(), 2):
            metric = ranking.common_metric([first, second])
            if found := ranking.difference(first, second, metric):
                figures = [
                    None if math.isnan(v) else float(f"{v:.8g}")
                    for v in (*found.gap, *found.ratio, found.p)
                ]
                pair = [first.model, first.mode, second.model, second.mode, first.train_sentences]
                yield [*pair, *figures, ranking.label, ranking.group, metric.name]
