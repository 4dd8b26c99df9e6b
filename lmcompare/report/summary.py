"""Each task's headline: its finding, its table and its pictures; and the overview of them all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from lmcompare.evaluation.metrics import Metric
from lmcompare.report import numbers
from lmcompare.report.plot_style import Quantity
from lmcompare.report.plots import Line, dot_plot, line_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import Row

CONTEXTS = {"both": "Sees both sides", "left": "Sees the left only", "none": "Sees no context"}


def grouped(ranking: Ranking, rows: Iterable[Row] | None = None) -> dict[str, list[Row]]:
    """By the context that a model sees and by case, best first. By default, at the largest size."""
    ranked = ranking.ranked(ranking.at_size() if rows is None else rows)
    groups: dict[str, list[Row]] = {}
    for folds_case, (context, heading) in product((True, False), CONTEXTS.items()):
        for row in ranked:
            if (row.folds_case, row.context) == (folds_case, context):
                groups.setdefault(heading + _case_words(ranking, row), []).append(row)
    return groups


def _case_words(ranking: Ranking, row: Row) -> str:
    if not ranking.mixes_cases:
        return ""
    return ", and folds case" if row.folds_case else ", and keeps case"


def in_table_order(ranking: Ranking) -> list[Row]:
    return [row for rows in grouped(ranking).values() for row in rows]


def measured(ranking: Ranking, rows: Iterable[Row]) -> list[Row]:
    """Those that have the ranking's metric."""
    return [row for row in rows if row.figure(ranking.metric.name, ranking.group)]


def contenders(ranking: Ranking) -> list[Row]:
    """The largest size's rows that are on equal terms, best first: frozen, and trained on this text alone."""
    ranked = ranking.ranked(measured(ranking, ranking.at_size()))
    fair = [row for row in ranked if not ranking.record.models[row.model].caveat]
    chosen = [row for row in fair if row.mode == "frozen"] or fair or ranked
    # The kind that is shown is the first model's, and not the one that its figures flatter.
    first = next((row for row in ranking.rows if row in chosen), None)
    return [row for row in chosen if first and ranking.are_alike(row, first)]


def finding(ranking: Ranking) -> str:
    if not contenders(ranking):
        return f"No model finished {ranking.title}."
    metric, (best, *others) = ranking.metric, contenders(ranking)
    estimate = ranking.estimate(best)
    score = f"{numbers.in_a_sentence(metric)} {numbers.figure(metric, estimate.value)}"
    if (interval := numbers.interval(metric, estimate)) != numbers.ABSENT:
        score += f" (95% interval {interval})"
    models = ranking.record.models
    setting = [f"on {ranking.title}"] if len(ranking.results.rankings) > 1 else []
    if best.train_sentences and not models[best.model].caveat:
        setting.append(f"with {best.train_sentences:,} training sentences")
    opening = ", ".join(setting)
    subject = f"{opening[0].upper()}{opening[1:]}, {best.name}" if opening else best.name
    if not others:
        return f"{subject} has {score}.{_asides(ranking, best, others)}"
    has_outsiders = not models[best.model].caveat and any(
        models[row.model].caveat for row in ranking.at_size()
    )
    among = " of the models trained on this text" if has_outsiders else ""
    if ranking.mixes_cases and metric.depends_on_case:
        among = f" of the models that {'fold' if best.folds_case else 'keep'} case"
    lead = _lead(ranking, best, others[0])
    return f"{subject} {ranking.task.aim} best{among}, with {score}, {lead}.{_asides(ranking, best, others)}"


def _lead(ranking: Ranking, best: Row, second: Row) -> str:
    difference = ranking.difference(best, second)
    assert difference is not None
    if not difference.significant:
        return f"though {second.name} is not significantly behind ({difference.p_text})"
    if ranking.metric.scale == "ratio" and ranking.metric.better == "lower":
        return f"{1 - difference.ratio.value:.1%} below that of the next, {second.name} ({difference.p_text})"
    return f"ahead of {second.name} ({difference.p_text})"


def _asides(ranking: Ranking, best: Row, others: list[Row]) -> str:
    def value(row: Row) -> str:
        return numbers.figure(ranking.metric, ranking.estimate(row).value)

    asides, models = [], ranking.record.models
    ranked = ranking.ranked(measured(ranking, ranking.at_size()))
    unlike = [row for row in ranked if not ranking.are_alike(row, best)]
    ranked = [row for row in ranked if row not in unlike]
    if unlike:
        does = "folds" if unlike[0].folds_case else "keeps"
        asides.append(
            f"the figure for {unlike[0].name}, which {does} case, does not compare with that"
        )
    if best.context == "both" and (
        left := next((row for row in others if row.context == "left"), None)
    ):
        asides.append(f"the best model that sees only the left, {left.name}, has {value(left)}")
    online = [row for row in ranked if row.mode == "online" and not models[row.model].caveat]
    if online and best.mode == "frozen":
        asides.append(
            f"learning from the test text as it goes, {online[0].model} reaches {value(online[0])}"
        )
    outsiders = [row for row in ranked if models[row.model].caveat]
    if outsiders and not models[best.model].caveat:
        asides.append(
            f"the figure for {marked_label(ranking, outsiders[0])} is {value(outsiders[0])}"
        )
    aside = "; ".join(asides)
    return f" {aside[0].upper()}{aside[1:]}." if aside else ""


def marked_label(ranking: Ranking, row: Row) -> str:
    caveat = ranking.record.models[row.model].caveat
    return f"{row.model} ({caveat})" if caveat else row.model


class _Column(NamedTuple):
    heading: str
    cell: Callable[[Row], str]
    metric: Metric | None = None  # if the cell is its value


def _columns(ranking: Ranking) -> Iterator[_Column]:
    def of_metric(metric: Metric, with_interval: bool) -> Iterator[_Column]:
        yield _Column(
            metric.title,
            lambda row: numbers.figure(metric, ranking.estimate(row, metric).value),
            metric,
        )
        if with_interval:
            yield _Column(
                "95% interval", lambda row: numbers.interval(metric, ranking.estimate(row, metric))
            )

    shown = ranking.at_size()
    yield _Column("Model", lambda row: marked_label(ranking, row))
    if ranking.task.test_text:
        yield _Column("Mode", lambda row: row.mode)
    metrics = [
        m
        for m in ranking.task.metrics
        if m.in_table and any(r.figure(m.name, ranking.group) for r in shown)
    ]
    for metric in metrics:
        yield from of_metric(metric, metric in (metrics[0], ranking.metric))
    if all(row.unknown_share is not None for row in shown):
        yield _Column("With unknown words", lambda row: f"{row.unknown_share:.1%}")
    yield _Column("Parameters", lambda row: numbers.count(row.parameters))


def main_table(ranking: Ranking) -> Table:
    columns = list(_columns(ranking))
    rows: list[list[str] | str] = []
    for heading, members in grouped(ranking).items():
        rows += [heading, *([column.cell(row) for column in columns] for row in members)]
    if ranking.task.published:
        rows.append("Published, not measured here")
    for model, name, value in ranking.task.published:
        cells = [
            numbers.as_published(c.metric, value) if c.metric and c.metric.name == name else ""
            for c in columns[1:]
        ]
        rows.append([model, *cells])
    return Table(
        [column.heading for column in columns],
        rows,
        text_columns=2 if ranking.task.test_text else 1,
    )


def caption(ranking: Ranking) -> str:
    size = f"{ranking.largest_size:,} training sentences, " if ranking.largest_size else ""
    text = f"{ranking.record.data.name}: " if size or ranking.task.test_text else ""
    return f"{ranking.title}. {text}{size}{ranking.task.summary}"


def left_out(ranking: Ranking) -> list[str]:
    """Why some models have no row."""
    labels = defaultdict(list)
    for label, reason in ranking.task.left_out.items():
        labels[reason].append(label)
    return [f"No row for {', '.join(own)}: {reason}." for reason, own in labels.items()]


def overview(results: Results) -> Table:
    """Models by tasks, frozen where there is a choice. The best in each column is bold."""
    rankings = [ranking for ranking in results.rankings if ranking.at_size()]
    labels: dict[str, dict[str, str]] = {heading: {} for heading in CONTEXTS.values()}
    for ranking in rankings:
        for row in in_table_order(ranking):
            labels[CONTEXTS[row.context]].setdefault(row.model, marked_label(ranking, row))
    rows: list[list[str] | str] = []
    bold = set()
    for heading, models in labels.items():
        rows += [heading] if models else []
        for model, shown in models.items():
            cells = [_overview_cell(ranking, model) for ranking in rankings]
            bold |= {(len(rows), column) for column, (_, is_best) in enumerate(cells, 1) if is_best}
            rows.append([shown, *(text for text, _ in cells)])
    headings = [
        f"{ranking.title} ({numbers.in_a_sentence(ranking.metric)})" for ranking in rankings
    ]
    return Table(["Model", *headings], rows, bold=bold, stacked=True)


def _overview_cell(ranking: Ranking, model: str) -> tuple[str, bool]:
    """Its text, and whether it is the best of its mode."""
    if (row := ranking.find(model) or ranking.find(f"{model} (online)")) is None:
        return numbers.ABSENT, False
    rivals = [other for other in ranking.ranked(ranking.at_size()) if ranking.are_alike(other, row)]
    best = next(other for other in rivals if other.mode == row.mode)
    text = numbers.figure_and_interval(ranking.metric, ranking.estimate(row))
    if ranking.mixes_cases and ranking.metric.depends_on_case:
        text += " folded" if row.folds_case else " cased"
    return (text if row.mode == "frozen" else f"{text} online"), row is best


def comparison_plot(ranking: Ranking) -> bytes:
    def printed(row: Row) -> str:
        return f"{numbers.figure(ranking.metric, ranking.estimate(row).value)}  {ranking.record.models[row.model].caveat}"

    groups = {
        heading: [(row.name, ranking.estimate(row), printed(row)) for row in rows]
        for heading, rows in grouped(ranking, measured(ranking, ranking.at_size())).items()
    }
    size = f", {ranking.largest_size:,} training sentences" if ranking.largest_size else ""
    return dot_plot(groups, Quantity.of(ranking.metric), f"{ranking.title}{size}")


def learning_curves(ranking: Ranking) -> bytes:
    curves: dict[str, list[Row]] = defaultdict(list)
    for row in measured(ranking, ranking.rows):
        if row.seed == ranking.first_seed:
            curves[row.name].append(row)
    panels: dict[str, list[Line]] = {}
    styles: dict[bool, dict[str, int]] = defaultdict(dict)
    for name, rows in sorted(curves.items(), key=lambda curve: curve[1][0].context != "both"):
        two_sided = rows[0].context == "both"
        style = styles[two_sided].setdefault(rows[0].model, len(styles[two_sided]))
        sizes = [row.train_sentences or ranking.largest_size or 1 for row in rows]
        line = Line(
            name, sizes, [ranking.estimate(row) for row in rows], style, rows[0].mode == "online"
        )
        title = CONTEXTS["both"] if two_sided else "Sees the left only, or nothing"
        panels.setdefault(title + _case_words(ranking, rows[0]), []).append(line)
    return line_plot(panels, "Training sentences", Quantity.of(ranking.metric))


def curve_table(ranking: Ranking) -> Table:
    def cell(name: str, size: int) -> str:
        row = ranking.find(name, size)
        return (
            numbers.figure(ranking.metric, ranking.estimate(row).value) if row else numbers.ABSENT
        )

    names = dict.fromkeys(row.name for row in ranking.rows)
    rows = [[name, *(cell(name, size) for size in ranking.sizes)] for name in names]
    return Table([ranking.metric.title, *(f"{size:,}" for size in ranking.sizes)], rows)
