"""The overview sets every model's leading figure on every task in one table."""

from collections.abc import Sequence

from lmcompare.report import numbers
from lmcompare.report.charts import CONTEXTS
from lmcompare.report.summary import in_table_order, marked_label, measured
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import Row, result_name


def overview(results: Results) -> Table:
    """Tabulate models by tasks, frozen where there is a choice. A significant lead is bold."""
    rankings = [ranking for ranking in results.rankings if ranking.at_size()]
    rows: list[list[str] | str] = []
    bold = set()
    for context, heading in CONTEXTS.items():
        labels = _marked_labels(rankings, context)
        if labels:
            rows.append(heading)
        for label, marked in labels.items():
            cells = [marked]
            for ranking in rankings:
                row = ranking.find(label) or ranking.find(result_name(label, "online"))
                if row and _is_best_of_its_mode(ranking, row):
                    bold.add((len(rows), len(cells)))
                cells.append(_cell(ranking, row) if row else numbers.ABSENT)
            rows.append(cells)

    headings = ["Model"]
    for ranking in rankings:
        headings.append(f"{ranking.title} ({numbers.in_a_sentence(ranking.metric)})")
    return Table(headings, rows, bold=bold, stacked=True)


def _marked_labels(rankings: Sequence[Ranking], context: str) -> dict[str, str]:
    """Map the label of each model that sees this context to that label with its caveat."""
    labels: dict[str, str] = {}
    for ranking in rankings:
        for row in in_table_order(ranking):
            if row.context == context:
                labels.setdefault(row.model, marked_label(ranking, row))
    return labels


def _is_best_of_its_mode(ranking: Ranking, row: Row) -> bool:
    same_mode = [other for other in ranking.at_size() if other.mode == row.mode]
    rivals = [other for other in same_mode if other is not row and ranking.are_alike(other, row)]
    rivals = measured(ranking, rivals)
    return bool(rivals) and all(ranking.is_ahead(row, rival) for rival in rivals)


def _cell(ranking: Ranking, row: Row) -> str:
    text = numbers.figure_and_interval(ranking.metric, ranking.estimate(row))
    if ranking.mixes_cases and ranking.metric.depends_on_case:
        text += " folded" if row.folds_case else " cased"
    if row.mode == "online":
        text += " online"
    return text
