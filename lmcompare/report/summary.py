"""Each task's main table, with its heading, its caption and the order of its models."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from lmcompare.errors import counted, in_a_list
from lmcompare.evaluation.methods import METHODS
from lmcompare.evaluation.metrics import Metric
from lmcompare.report import numbers
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import ResultRow

CONTEXTS = {"both": "Sees both sides", "left": "Sees the left only", "none": "Sees no context"}
_HEADINGS = {
    "slots": "Predicting a hidden word",
    "left-to-right": "Predicting the next word",
    "perplexity": "Predicting whole documents",
    "pairs": "Minimal pairs",
    "suites": "Test suites",
    "human": "Fit to people",
    "effects": "Effects by region",
}
_SETTINGS_OF_A_SPEC = re.compile(r":(\w+=.*)")
_MOST_MODELS_NAMED = 3


def task_name(ranking: Ranking) -> str:
    """Return the task's short name, with any settings that set it apart in words."""
    name, *settings = _SETTINGS_OF_A_SPEC.split(ranking.results.task_names[ranking.label])
    in_words = "".join(settings).replace("=", " ").replace(",", ", ")
    return f"{name} ({in_words})" if in_words else name


def task_heading(ranking: Ranking) -> str:
    """Say in plain words what the task is, and among several tasks which one."""
    kind = ranking.task.kind
    name = task_name(ranking)
    if kind not in _HEADINGS:
        return name
    if name == kind or len(ranking.record.tasks) == 1:
        return _HEADINGS[kind]
    return f"{_HEADINGS[kind]}: {name.removeprefix(f'{kind} on ')}"


def heading(ranking: Ranking) -> str:
    return f"{task_heading(ranking)} ({ranking.group})" if ranking.group else task_heading(ranking)


def short_heading(ranking: Ranking) -> str:
    name = "" if ranking.group and len(ranking.record.tasks) == 1 else task_name(ranking)
    return ": ".join(filter(None, [name, ranking.group]))


def grouped(
    ranking: Ranking, rows: Iterable[ResultRow] | None = None
) -> dict[str, list[ResultRow]]:
    """Group rows by their terms and context, best first. The default is the largest size's rows."""
    ranked = ranking.ranked(ranking.at_size() if rows is None else rows)
    ranked.sort(key=lambda row: (ranking.terms(row), list(CONTEXTS).index(row.context)))
    groups = defaultdict(list)
    for row in ranked:
        groups[CONTEXTS[row.context] + case_words(ranking, row)].append(row)
    return groups


def case_words(ranking: Ranking, row: ResultRow) -> str:
    terms = ranking.terms(row)
    return f", and {terms}" if terms else ""


def in_table_order(ranking: Ranking) -> list[ResultRow]:
    return list(chain.from_iterable(grouped(ranking).values()))


def measured(ranking: Ranking, rows: Iterable[ResultRow]) -> list[ResultRow]:
    return [row for row in rows if row.value(ranking.metric.name, ranking.group)]


def best_first(ranking: Ranking) -> list[ResultRow]:
    """Return the largest size's rows that have the ranking's metric, best first."""
    return ranking.ranked(measured(ranking, ranking.at_size()))


def comparable_rows(ranking: Ranking) -> list[ResultRow]:
    """Return the largest size's rows whose values compare, best first: the frozen ones, if any."""
    ranked = best_first(ranking)
    chosen = [row for row in ranked if row.mode == "frozen"] or ranked
    # The kind that is shown is the first model's, and not the one that its values flatter.
    first = min(chosen, key=ranking.rows.index, default=None)
    return [row for row in chosen if first and ranking.are_alike(row, first)]


def _are_all_pretrained(ranking: Ranking) -> bool:
    return all(model.is_pretrained for model in ranking.record.models.values())


def marked_label(ranking: Ranking, row: ResultRow) -> str:
    """Return the model's label with its caveat. Among pretrained models alone there is none."""
    model = ranking.record.models[row.model]
    caveat = model.origin if model.is_pretrained else model.caveat
    return f"{row.model} ({caveat})" if caveat and not _are_all_pretrained(ranking) else row.model


def with_intervals(ranking: Ranking) -> str:
    """End a plot's caption, saying that it has intervals if its metric has any."""
    has_any = any(not math.isnan(ranking.estimate(row).low) for row in ranking.rows)
    return ", with 95% intervals." if has_any else "."


def printed(ranking: Ranking, row: ResultRow) -> str:
    return numbers.formatted(ranking.metric, ranking.estimate(row).value)


def style_of(ranking: Ranking, label: str) -> int:
    """Return the number that decides a model's colour and marker in every figure of its run."""
    return list(ranking.record.models).index(label)


def main_table(ranking: Ranking) -> Table:
    """Tabulate the models at the largest size, and below them any published values."""
    shown = ranking.at_size()
    metrics = {}
    for metric in ranking.task.metrics:
        if metric.in_table and any(row.value(metric.name, ranking.group) for row in shown):
            metrics[metric.name] = metric
    headings = [heading for heading, _ in _cells(ranking, shown[0], metrics.values())]
    rows: list[list[str] | str] = []
    for context, members in grouped(ranking).items():
        rows.append(context)
        rows += [[cell for _, cell in _cells(ranking, row, metrics.values())] for row in members]
    published = [one for one in ranking.task.published if one.metric in metrics]
    if published:
        rows.append("Published, not measured here")
    for model, name, value in published:
        # Someone else's value has no more digits than its source gives.
        cell = f"{value:.1%}" if metrics[name].scale == "share" else f"{value:g}"
        cells = {"Model": model, numbers.heading(metrics[name]): cell}
        rows.append([cells.get(heading, "") for heading in headings])
    return Table(headings, rows, text_columns=2).without_empty_columns()


def _cells(
    ranking: Ranking, row: ResultRow, metrics: Collection[Metric]
) -> Iterator[tuple[str, str]]:
    """Yield a row's cells with their headings. One that applies to no model is empty."""
    shown = ranking.at_size()
    yield "Model", marked_label(ranking, row)
    yield "Mode", row.mode if any(other.mode == "online" for other in shown) else ""
    with_interval = [metric for metric in metrics if METHODS[metric.method].has_intervals]
    for metric in metrics:
        estimate = ranking.estimate(row, metric)
        yield numbers.heading(metric), numbers.formatted(metric, estimate.value)
        if metric in with_interval and metric in (with_interval[0], ranking.metric):
            yield "95% interval", numbers.interval(metric, estimate)
    if any(other.unknown_share for other in shown):
        share = row.unknown_share
        yield "With unknown words", numbers.ABSENT if share is None else f"{share:.1%}"
    if ranking.task.kind == "perplexity":
        details = ranking.record.models[row.model].details
        yield "Window", details.get("window") or numbers.ABSENT
        yield "Stride", details.get("stride") or numbers.ABSENT
    yield "Parameters", numbers.count(row.parameters)


def training(ranking: Ranking) -> str:
    """Give the main table's training size, if any model in it had one, and say whose it is."""
    shown = ranking.at_size()
    learners = list(dict.fromkeys(row.model for row in shown if ranking.learned_here(row)))
    size = f"{ranking.largest_size:,} training sentences"
    if all(map(ranking.learned_here, shown)):
        return size
    if len(learners) > _MOST_MODELS_NAMED:
        return f"{size} for the models trained here"
    return f"{size} for {in_a_list(learners)}" if learners else ""


def what_was_read(ranking: Ranking) -> str:
    """Count the task's items. From left to right, pretrained models use no vocabulary of ours."""
    if ranking.task.kind == "left-to-right" and _are_all_pretrained(ranking) and ranking.rows:
        return counted(ranking.rows[0].values[0].items, "test word")
    return ranking.task.summary


def caption(ranking: Ranking) -> str:
    """Describe the main table where it stands alone: in a file, or on the console."""
    items, _, _ = what_was_read(ranking).partition("; ")
    size = training(ranking)
    text = f"{ranking.record.data.name}: " if size or ranking.task.is_on_test_split else ""
    facts = f"{size}, {items}" if size else items
    return f"{heading(ranking)}. {text}{facts}"


def left_out(ranking: Ranking) -> list[str]:
    """Say why some models have no row."""
    by_reason = defaultdict(list)
    for label, reason in ranking.task.left_out.items():
        by_reason[reason].append(label)
    shown = {row.model for row in ranking.at_size()}
    for label in dict.fromkeys(row.model for row in ranking.rows if row.model not in shown):
        reason = f"no result at {ranking.largest_size:,} sentences; metrics.csv has every size"
        by_reason[reason].append(label)
    return [f"No row for {', '.join(labels)}: {reason}." for reason, labels in by_reason.items()]
