"""Each task's headline is its finding, its main table and its pictures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lmcompare.evaluation.metrics import Metric
from lmcompare.report import numbers
from lmcompare.report.plot_style import Quantity
from lmcompare.report.plots import Line, dot_plot, line_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import Row
from lmcompare.tasks.findings import Published

CONTEXTS = {"both": "Sees both sides", "left": "Sees the left only", "none": "Sees no context"}


def grouped(ranking: Ranking, rows: Iterable[Row] | None = None) -> dict[str, list[Row]]:
    """Group rows by case and context, best first. The default is the largest size's rows."""
    ranked = ranking.ranked(ranking.at_size() if rows is None else rows)
    groups = {}
    for folds_case in (True, False):
        same_case = [row for row in ranked if row.folds_case == folds_case]
        for context, heading in CONTEXTS.items():
            members = [row for row in same_case if row.context == context]
            if members:
                groups[heading + _case_words(ranking, members[0])] = members
    return groups


def _case_words(ranking: Ranking, row: Row) -> str:
    if not ranking.mixes_cases:
        return ""
    return ", and folds case" if row.folds_case else ", and keeps case"


def in_table_order(ranking: Ranking) -> list[Row]:
    """Return the largest size's rows, in the order of the main table."""
    rows = []
    for members in grouped(ranking).values():
        rows += members
    return rows


def measured(ranking: Ranking, rows: Iterable[Row]) -> list[Row]:
    """Return those of the rows that have the ranking's metric."""
    return [row for row in rows if row.figure(ranking.metric.name, ranking.group)]


def best_first(ranking: Ranking) -> list[Row]:
    """Return the largest size's rows that have the ranking's metric, best first."""
    return ranking.ranked(measured(ranking, ranking.at_size()))


def contenders(ranking: Ranking) -> list[Row]:
    """Return the largest size's rows that are on equal terms, best first.

    Those are the frozen models that were trained on this text alone, if there are any.
    """
    ranked = best_first(ranking)
    fair = [row for row in ranked if not ranking.caveat(row)]
    frozen = [row for row in fair if row.mode == "frozen"]
    chosen = frozen or fair or ranked
    if not chosen:
        return []
    # The kind that is shown is the first model's, and not the one that its figures flatter.
    first = next(row for row in ranking.rows if row in chosen)
    return [row for row in chosen if ranking.are_alike(row, first)]


def marked_label(ranking: Ranking, row: Row) -> str:
    """Return the model's label, with its caveat if it has one."""
    caveat = ranking.caveat(row)
    return f"{row.model} ({caveat})" if caveat else row.model


def _printed(ranking: Ranking, row: Row) -> str:
    """Print the row's figure on the ranking's metric."""
    return numbers.figure(ranking.metric, ranking.estimate(row).value)


def finding(ranking: Ranking) -> str:
    """Say in a sentence or two which model did best, and by how much."""
    rows = contenders(ranking)
    if not rows:
        return f"No model finished {ranking.title}."
    best, *others = rows
    subject = _subject(ranking, best)
    score = _score(ranking, best)
    if others:
        among = _among(ranking, best)
        lead = _lead(ranking, best, others[0])
        sentences = f"{subject} {ranking.task.aim} best{among}, with {score}, {lead}."
    else:
        sentences = f"{subject} has {score}."
    asides = "; ".join(_asides(ranking, best, others))
    if asides:
        sentences += f" {_with_a_capital(asides)}."
    return sentences


def _with_a_capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _subject(ranking: Ranking, best: Row) -> str:
    """Name the best model, after its task and training size where those need saying."""
    circumstances = []
    if len(ranking.results.rankings) > 1:
        circumstances.append(f"on {ranking.title}")
    if best.train_sentences and not ranking.caveat(best):
        circumstances.append(f"with {best.train_sentences:,} training sentences")
    if not circumstances:
        return best.name
    return _with_a_capital(", ".join([*circumstances, best.name]))


def _score(ranking: Ranking, row: Row) -> str:
    score = f"{numbers.in_a_sentence(ranking.metric)} {_printed(ranking, row)}"
    interval = numbers.interval(ranking.metric, ranking.estimate(row))
    if interval == numbers.ABSENT:
        return score
    return f"{score} (95% interval {interval})"


def _among(ranking: Ranking, best: Row) -> str:
    """Say which models the best one is the best of, unless that is all of them."""
    if ranking.mixes_cases and ranking.metric.depends_on_case:
        verb = "fold" if best.folds_case else "keep"
        return f" of the models that {verb} case"
    has_outsiders = any(ranking.caveat(row) for row in ranking.at_size())
    if has_outsiders and not ranking.caveat(best):
        return " of the models trained on this text"
    return ""


def _lead(ranking: Ranking, best: Row, second: Row) -> str:
    difference = ranking.difference(best, second)
    assert difference is not None
    if not difference.significant:
        return f"though {second.name} is not significantly behind ({difference.p_text})"
    if ranking.metric.scale == "ratio" and ranking.metric.better == "lower":
        saving = 1 - difference.ratio.value
        return f"{saving:.1%} below that of the next, {second.name} ({difference.p_text})"
    return f"ahead of {second.name} ({difference.p_text})"


def _asides(ranking: Ranking, best: Row, others: list[Row]) -> Iterator[str]:
    """Yield a clause for the leader of each kind of model that is not on the best one's terms."""
    ranked = best_first(ranking)
    alike = [row for row in ranked if ranking.are_alike(row, best)]
    unlike = [row for row in ranked if not ranking.are_alike(row, best)]
    if unlike:
        verb = "folds" if unlike[0].folds_case else "keeps"
        yield f"the figure for {unlike[0].name}, which {verb} case, does not compare with that"

    left_only = [row for row in others if row.context == "left"]
    if left_only and best.context == "both":
        figure = _printed(ranking, left_only[0])
        yield f"the best model that sees only the left, {left_only[0].name}, has {figure}"

    online = [row for row in alike if row.mode == "online" and not ranking.caveat(row)]
    if online and best.mode == "frozen":
        figure = _printed(ranking, online[0])
        yield f"learning from the test text as it goes, {online[0].model} reaches {figure}"

    outsiders = [row for row in alike if ranking.caveat(row)]
    if outsiders and not ranking.caveat(best):
        figure = _printed(ranking, outsiders[0])
        yield f"the figure for {marked_label(ranking, outsiders[0])} is {figure}"


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    metric: Metric | None = None  # if the cells are its values


def _columns(ranking: Ranking, rows: Sequence[Row]) -> Iterator[_Column]:
    """Yield the main table's columns, each with a cell for each of the rows."""
    yield _Column("Model", [marked_label(ranking, row) for row in rows])
    if ranking.task.test_text:
        yield _Column("Mode", [row.mode for row in rows])
    metrics = _tabled_metrics(ranking, rows)
    for metric in metrics:
        estimates = [ranking.estimate(row, metric) for row in rows]
        values = [numbers.figure(metric, estimate.value) for estimate in estimates]
        yield _Column(metric.title, values, metric)
        if metric in (metrics[0], ranking.metric):
            intervals = [numbers.interval(metric, estimate) for estimate in estimates]
            yield _Column("95% interval", intervals)
    if all(row.unknown_share is not None for row in rows):
        yield _Column("With unknown words", [f"{row.unknown_share:.1%}" for row in rows])
    yield _Column("Parameters", [numbers.count(row.parameters) for row in rows])


def _tabled_metrics(ranking: Ranking, rows: Sequence[Row]) -> list[Metric]:
    metrics = []
    for metric in ranking.task.metrics:
        if metric.in_table and any(row.figure(metric.name, ranking.group) for row in rows):
            metrics.append(metric)
    return metrics


def main_table(ranking: Ranking) -> Table:
    """Tabulate the models at the largest size, and below them any published figures."""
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
    """Return the main table's caption, which names the task, the text and the size."""
    size = f"{ranking.largest_size:,} training sentences, " if ranking.largest_size else ""
    text = f"{ranking.record.data.name}: " if size or ranking.task.test_text else ""
    return f"{ranking.title}. {text}{size}{ranking.task.summary}"


def left_out(ranking: Ranking) -> list[str]:
    """Say why some models have no row."""
    by_reason = defaultdict(list)
    for label, reason in ranking.task.left_out.items():
        by_reason[reason].append(label)
    return [f"No row for {', '.join(labels)}: {reason}." for reason, labels in by_reason.items()]


def comparison_plot(ranking: Ranking) -> bytes:
    """Draw the main table's leading figures as dots with intervals."""
    dots = defaultdict(list)
    for heading, rows in grouped(ranking, best_first(ranking)).items():
        for row in rows:
            printed = f"{_printed(ranking, row)}  {ranking.caveat(row)}"
            dots[heading].append((row.name, ranking.estimate(row), printed))
    size = f", {ranking.largest_size:,} training sentences" if ranking.largest_size else ""
    return dot_plot(dots, Quantity.of(ranking.metric), f"{ranking.title}{size}")


def learning_curves(ranking: Ranking) -> bytes:
    """Draw the first seed's figures against training size, with the two-sided models first."""
    rows = [row for row in measured(ranking, ranking.rows) if row.seed == ranking.first_seed]
    two_sided = [row for row in rows if row.context == "both"]
    others = [row for row in rows if row.context != "both"]
    panels = _curve_panels(ranking, two_sided, CONTEXTS["both"])
    panels |= _curve_panels(ranking, others, "Sees the left only, or nothing")
    return line_plot(panels, "Training sentences", Quantity.of(ranking.metric))


def _curve_panels(ranking: Ranking, rows: list[Row], title: str) -> dict[str, list[Line]]:
    """Return these rows' lines, in a panel for each case. A model's two modes share a style."""
    curves = defaultdict(list)
    for row in rows:
        curves[row.name].append(row)
    labels = list(dict.fromkeys(row.model for row in rows))
    panels = defaultdict(list)
    for name, points in curves.items():
        first = points[0]
        sizes = [row.train_sentences or ranking.largest_size or 1 for row in points]
        estimates = [ranking.estimate(row) for row in points]
        style = labels.index(first.model)
        line = Line(name, sizes, estimates, style, dashed=first.mode == "online")
        panels[title + _case_words(ranking, first)].append(line)
    return panels


def curve_table(ranking: Ranking) -> Table:
    """Tabulate each model's figure at each training size."""
    rows = []
    for name in dict.fromkeys(row.name for row in ranking.rows):
        cells = [name]
        for size in ranking.sizes:
            row = ranking.find(name, size)
            cells.append(_printed(ranking, row) if row else numbers.ABSENT)
        rows.append(cells)
    sizes = [f"{size:,}" for size in ranking.sizes]
    return Table([ranking.metric.title, *sizes], rows)
