"""What a run's page shows, and in what order."""

from collections.abc import Callable, Sequence

from lmcompare.errors import in_a_list
from lmcompare.report import (
    breakdowns,
    comparisons,
    effects,
    headlines,
    human,
    numbers,
    pictures,
    provenance,
    summary,
)
from lmcompare.report.differing import differing_items
from lmcompare.report.page import Block, Note, Notice, Section, page_files
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.folder import Files
from lmcompare.results.layout import ResultRow, as_first_seen, result_name

_CATEGORIES_UNFOLDED = 15
_CURVES = "Learning curves"
_COMPARISON = "The table as a plot"
#: What is folded away under a task, by its title.
_DETAILS: dict[str, Callable[[Ranking], Sequence[Block]]] = {
    _CURVES: pictures.learning_curves,
    "Every size as a table": breakdowns.by_size,
    _COMPARISON: pictures.comparison,
    "Coefficients": human.coefficients,
    "Paired differences": comparisons.paired_differences,
    "Contrasts": comparisons.contrasts,
    "Sweeps": lambda ranking: list(pictures.sweeps(ranking).values()),
    "Seeds": comparisons.seed_spread,
    "Every group": breakdowns.by_group,
    "By kind of slot": breakdowns.by_kind_of_slot,
    "Sample slots": breakdowns.samples,
}


def report_page(results: Results, rankings: Sequence[Ranking], methods: Sequence[Block]) -> Files:
    """Return the page that shows these rankings, and its pictures' files."""
    lead: list[Block] = []
    for ranking in results.rankings:
        lead += headlines.answer(ranking)
    sections = []
    if len(rankings) > 1:
        key = "Each task's main metric, with any 95% interval. Bold marks a significant lead."
        sections.append(Section("Overview", [_overview(rankings), Note(key)]))
    for task in map(results.of_task, results.record.tasks):
        of_task = [ranking for ranking in rankings if ranking.label == task.label]
        if of_task:
            heading = summary.task_heading(task) if of_task[1:] else summary.heading(of_task[0])
            sections.append(Section(heading, _task_blocks(of_task)))
        elif effects.has_effects(task):
            lead += headlines.significant_effects(task)
            sections.append(Section(summary.task_heading(task), _effects_blocks(task)))
    lead += map(Notice, provenance.notices(results))
    sections.append(Section("Tuning", comparisons.tuning_trials(results.record)))
    sections.append(Section("Methods", methods))
    sections.append(Section("Data and settings", provenance.provenance(results)))
    return page_files(_title(results), lead, sections)


def _title(results: Results) -> str:
    """Name the page after what the models were tested on."""
    record = results.record
    subjects = []
    for task in map(results.of_task, record.tasks):
        subjects.append(record.test_name if task.task.is_on_test_split else summary.task_name(task))
    listed = in_a_list(list(dict.fromkeys(subjects)))
    if not results.rankings:
        return f"Surprisal by region in {listed}"
    if len(record.models) == 1:
        return f"{next(iter(record.models))} on {listed}"
    return f"Language models compared on {listed}"


def _task_blocks(rankings: Sequence[Ranking]) -> list[Block]:
    """Return a task's tables and chief pictures, with the rest folded away."""
    first = rankings[0]
    has_one_table = len(rankings) == 1
    details = {title: _of_each(rankings, blocks_of) for title, blocks_of in _DETAILS.items()}
    curves = details.pop(_CURVES) if has_one_table else []
    blocks: list[Block] = [first.task.description, *curves]
    blocks += _of_each(rankings, lambda ranking: [summary.main_table(ranking)])
    blocks += _notes(first)

    by_category = pictures.categories(first)
    if len(first.task.categories) > _CATEGORIES_UNFOLDED:
        details["By category"] = list(by_category)
        by_category = []
    shown = [*human.fit_pictures(rankings), *human.residual_pictures(first), *by_category]
    blocks += shown
    if has_one_table and not (curves or shown) and len(first.at_size()) > 1:
        blocks += details.pop(_COMPARISON)
    blocks += [*_listings(first), differing_items(first)]
    return blocks + [Section(title, inside) for title, inside in details.items()]


def _of_each(
    rankings: Sequence[Ranking], blocks_of: Callable[[Ranking], Sequence[Block]]
) -> list[Block]:
    """Gather one task's rankings' blocks, each under its group's name if there are several."""
    blocks: list[Block] = []
    for ranking in rankings:
        own = blocks_of(ranking)
        blocks += [f"{ranking.group}:", *own] if own and len(rankings) > 1 else own
    return blocks


def _effects_blocks(ranking: Ranking) -> list[Block]:
    return [
        ranking.task.description,
        *effects.group_pictures(ranking),
        *effects.region_pictures(ranking),
        effects.effects_table(ranking),
        *_notes(ranking, effects.unlisted(ranking)),
        differing_items(ranking),
        Section("The conditions' means", [effects.means_table(ranking)]),
        Section("The conditions' lengths and frequencies", _listings(ranking)),
    ]


def _notes(ranking: Ranking, further: str = "") -> list[Note]:
    """Say under a task's table what it rests on, and what it lacks."""
    task = ranking.task
    training = summary.training(ranking)
    size = f"The table has the results after {training}." if training else ""
    of_the_table = [size, further, *summary.left_out(ranking), task.footnote, task.credit]
    items = f"The run read {summary.what_was_read(ranking)}.{as_first_seen(task.first_item)}"
    return [Note(" ".join(filter(None, of_the_table))), Note(items)]


def _listings(ranking: Ranking) -> list[Block]:
    blocks: list[Block] = []
    for caption, headings, rows, text_columns in ranking.task.listings:
        blocks += [caption, Table(headings, rows, text_columns)]
    return blocks


def _overview(rankings: Sequence[Ranking]) -> Table:
    """Tabulate models by tasks, frozen where there is a choice. A significant lead is bold."""
    rows: list[list[str] | str] = []
    bold = set()
    for context, heading in summary.CONTEXTS.items():
        labels = {}
        for ranking in rankings:
            for row in summary.in_table_order(ranking):
                if row.context == context:
                    labels[row.model] = summary.marked_label(ranking, row)
        if labels:
            rows.append(heading)
        for label, marked in labels.items():
            cells = [marked]
            for ranking in rankings:
                found = ranking.find(label) or ranking.find(result_name(label, "online"))
                if found and _is_best_of_its_mode(ranking, found):
                    bold.add((len(rows), len(cells)))
                cells.append(_cell(ranking, found) if found else numbers.ABSENT)
            rows.append(cells)

    headings = ["Model"]
    for ranking in rankings:
        metric = numbers.in_a_sentence(ranking.metric)
        headings.append(f"{summary.short_heading(ranking)} ({metric})")
    return Table(headings, rows, bold=bold, stacked=True)


def _is_best_of_its_mode(ranking: Ranking, row: ResultRow) -> bool:
    same_mode = [other for other in summary.best_first(ranking) if other.mode == row.mode]
    rivals = [other for other in same_mode if other is not row and ranking.are_alike(other, row)]
    return bool(rivals) and all(ranking.is_ahead(row, rival) for rival in rivals)


def _cell(ranking: Ranking, row: ResultRow) -> str:
    remarks = [numbers.interval(ranking.metric, ranking.estimate(row))]
    if ranking.metric.depends_on_case:
        remarks.append(ranking.terms(row))
    if row.mode == "online":
        remarks.append("online")
    said = ", ".join(remark for remark in remarks if remark not in ("", numbers.ABSENT))
    value = summary.printed(ranking, row)
    return f"{value} ({said})" if said else value
