"""Each task's main table, with its caption and the order of its models."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lmcompare.evaluation.methods import METHODS
from lmcompare.evaluation.metrics import Metric
from lmcompare.report import numbers
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import ResultRow
from lmcompare.tasks.findings import Published

CONTEXTS = {"both": "Sees both sides", "left": "Sees the left only", "none": "Sees no context"}
_MOST_MODELS_NAMED = 3


def grouped(
    ranking: Ranking, rows: Iterable[ResultRow] | None = None
) -> dict[str, list[ResultRow]]:
    """Group rows by their terms and context, best first. The default is the largest size's rows."""
    ranked = ranking.ranked(ranking.at_size() if rows is None else rows)
    groups = {}
    for terms in sorted({ranking.terms(row) for row in ranked}):
        alike = [row for row in ranked if ranking.terms(row) == terms]
        for context, heading in CONTEXTS.items():
            members = [row for row in alike if row.context == context]
            if members:
                groups[heading + case_words(ranking, members[0])] = members
    return groups


def case_words(ranking: Ranking, row: ResultRow) -> str:
    terms = ranking.terms(row)
    return f", and {terms}" if terms else ""


def in_table_order(ranking: Ranking) -> list[ResultRow]:
    """Return the largest size's rows, in the order of the main table."""
    rows = []
    for members in grouped(ranking).values():
        rows += members
    return rows


def measured(ranking: Ranking, rows: Iterable[ResultRow]) -> list[ResultRow]:
    """Return those of the rows that have the ranking's metric."""
    return [row for row in rows if row.value(ranking.metric.name, ranking.group)]


def best_first(ranking: Ranking) -> list[ResultRow]:
    """Return the largest size's rows that have the ranking's metric, best first."""
    return ranking.ranked(measured(ranking, ranking.at_size()))


def comparable_rows(ranking: Ranking) -> list[ResultRow]:
    """Return the largest size's rows whose values compare, best first: the frozen ones, if any."""
    ranked = best_first(ranking)
    chosen = [row for row in ranked if row.mode == "frozen"] or ranked
    if not chosen:
        return []
    # The kind that is shown is the first model's, and not the one that its values flatter.
    first = next(row for row in ranking.rows if row in chosen)
    return [row for row in chosen if ranking.are_alike(row, first)]


def marked_label(ranking: Ranking, row: ResultRow) -> str:
    """Return the model's label, with its caveat if it has one."""
    caveat = ranking.caveat(row)
    return f"{row.model} ({caveat})" if caveat else row.model


def with_intervals(ranking: Ranking) -> str:
    """End a plot's caption, saying that it has intervals if its metric has any."""
    has_any = any(not math.isnan(ranking.estimate(row).low) for row in ranking.rows)
    return ", with 95% intervals." if has_any else "."


def printed(ranking: Ranking, row: ResultRow) -> str:
    """Print the row's value on the ranking's metric."""
    return numbers.formatted(ranking.metric, ranking.estimate(row).value)


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    metric: Metric | None = None  # if the cells are its values


def _columns(ranking: Ranking, rows: Sequence[ResultRow]) -> Iterator[_Column]:
    """Yield the main table's columns, each with a cell for each of the rows."""
    yield _Column("Model", [marked_label(ranking, row) for row in rows])
    if ranking.task.test_text:
        yield _Column("Mode", [row.mode for row in rows])
    metrics = _tabled_metrics(ranking, rows)
    first_with_intervals = next((one for one in metrics if METHODS[one.method].has_intervals), None)
    for metric in metrics:
        estimates = [ranking.estimate(row, metric) for row in rows]
        values = [numbers.formatted(metric, estimate.value) for estimate in estimates]
        yield _Column(numbers.heading(metric), values, metric)
        is_leading = metric in (first_with_intervals, ranking.metric)
        if is_leading and METHODS[metric.method].has_intervals:
            intervals = [numbers.interval(metric, estimate) for estimate in estimates]
            yield _Column("95% interval", intervals)
    shares = [row.unknown_share for row in rows]
    if any(share is not None for share in shares):
        cells = [numbers.ABSENT if share is None else f"{share:.1%}" for share in shares]
        yield _Column("With unknown words", cells)
    if ranking.task.kind == "perplexity":
        for name in ("window", "stride"):
            sizes = [ranking.record.models[row.model].details.get(name) for row in rows]
            yield _Column(name.title(), [size or numbers.ABSENT for size in sizes])
    yield _Column("Parameters", [numbers.count(row.parameters) for row in rows])


def _tabled_metrics(ranking: Ranking, rows: Sequence[ResultRow]) -> list[Metric]:
    metrics = []
    for metric in ranking.task.metrics:
        if metric.in_table and any(row.value(metric.name, ranking.group) for row in rows):
            metrics.append(metric)
    return metrics


def main_table(ranking: Ranking) -> Table:
    """Tabulate the models at the largest size, and below them any published values."""
    shown = ranking.at_size()
    columns = list(_columns(ranking, shown))
    rows: list[list[str] | str] = []
    for heading, members in grouped(ranking).items():
        rows.append(heading)
        for member in members:
            index = shown.index(member)
            rows.append([column.cells[index] for column in columns])
    if ranking.task.published:
        rows.append("Published, not measured here")
    for published in ranking.task.published:
        cells = [_published_cell(published, column.metric) for column in columns[1:]]
        rows.append([published.model, *cells])
    headings = [column.heading for column in columns]
    return Table(headings, rows, text_columns=2 if ranking.task.test_text else 1)


def _published_cell(published: Published, metric: Metric | None) -> str:
    if metric and metric.name == published.metric:
        return numbers.as_published(metric, published.value)
    return ""


def caption(ranking: Ranking) -> str:
    """Return the main table's caption, with a size only for the models that had it."""
    shown = ranking.at_size()
    learners = list(dict.fromkeys(row.model for row in shown if ranking.learned_here(row)))
    size = f"{ranking.largest_size:,} training sentences"
    if not learners:
        size = ""
    elif all(map(ranking.learned_here, shown)):
        size += ", "
    elif len(learners) <= _MOST_MODELS_NAMED:
        size += f" for {numbers.in_a_list(learners)}; "
    else:
        size += " for the models trained here; "
    text = f"{ranking.record.data.name}: " if size or ranking.task.is_on_test_split else ""
    items, _, _ = ranking.task.summary.partition("; ")
    return f"{ranking.title}. {text}{size}{items}"


def left_out(ranking: Ranking) -> list[str]:
    """Say why some models have no row."""
    by_reason = defaultdict(list)
    for label, reason in ranking.task.left_out.items():
        by_reason[reason].append(label)
    return [f"No row for {', '.join(labels)}: {reason}." for reason, labels in by_reason.items()]


def style_of(ranking: Ranking, label: str) -> int:
    """Return the number that decides a model's colour and marker in every figure of its run."""
    return list(ranking.record.models).index(label)


def curve_table(ranking: Ranking) -> Table:
    """Tabulate each model's value at each training size."""
    rows = []
    for name in dict.fromkeys(row.name for row in ranking.rows):
        cells = [name]
        for size in ranking.sizes:
            row = ranking.find(name, size)
            cells.append(printed(ranking, row) if row else numbers.ABSENT)
        rows.append(cells)
    sizes = [f"{size:,} sentences" for size in ranking.sizes]
    return Table([numbers.heading(ranking.metric), *sizes], rows)
