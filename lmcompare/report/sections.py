"""What a run's page shows, and in what order."""

from collections import defaultdict
from collections.abc import Sequence

from lmcompare.report import (
    breakdowns,
    comparisons,
    effects,
    groups,
    headlines,
    human,
    numbers,
    provenance,
    summary,
)
from lmcompare.report.charts import charts_of
from lmcompare.report.differing import differing_items
from lmcompare.report.page import Block, Folded, Notice, Picture, PictureFiles, Section, render
from lmcompare.report.summary import CONTEXTS, in_table_order, marked_label, measured
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results, SlotRanking
from lmcompare.results.layout import ResultRow, as_first_seen, result_name

_CATEGORIES_UNFOLDED = 15
_CURVES = "Learning curves"
_COMPARISON = "The table as a plot"


def report_page(
    results: Results, rankings: Sequence[Ranking], pictures: PictureFiles, methods: Sequence[Block]
) -> str:
    """Return the page that shows these rankings as HTML, and add its pictures to `pictures`."""
    lead: list[Block] = [headlines.finding(ranking) for ranking in results.rankings]
    sections = []
    if len(rankings) > 1:
        key = "Each task's main metric, with any 95% interval. Bold marks a significant lead."
        sections.append(Section("Overview", [key, _overview(results)]))
    for label, name in results.task_names.items():
        of_task = [ranking for ranking in rankings if ranking.label == label]
        whole_task = results.of_task(label)
        if of_task:
            sections.append(Section(name, _task_blocks(of_task, pictures)))
        elif effects.has_effects(whole_task):
            lead += headlines.significant_effects(whole_task)
            sections.append(Section(name, _effects_blocks(whole_task, pictures)))
    lead += [Notice(text) for text in provenance.notices(results)]
    sections.append(Section("Tuning", comparisons.tuning_trials(results.record)))
    sections.append(Section("Methods", methods))
    details = Folded("Show", provenance.provenance(results))
    sections.append(Section("Data, settings and signature", [details]))
    return render(_title(results), lead, sections)


def _title(results: Results) -> str:
    """Name the page after what the models were tested on."""
    subjects = []
    for label, task in results.record.tasks.items():
        subjects.append(
            results.record.test_name if task.is_on_test_split else results.task_names[label]
        )
    listed = numbers.in_a_list(list(dict.fromkeys(subjects)))
    if not results.rankings:
        return f"Surprisal by region in {listed}"
    return f"Language models compared on {listed}"


def _task_blocks(rankings: Sequence[Ranking], pictures: PictureFiles) -> list[Block]:
    """Return a task's tables and chief pictures, with the rest folded away."""
    first = rankings[0]
    blocks = _about(first)
    for ranking in rankings:
        blocks.append(f"{summary.caption(ranking)}.")
        blocks.append(summary.main_table(ranking))
    blocks += summary.left_out(first)
    if first.task.footnote:
        blocks.append(first.task.footnote)
    blocks += _listings(first)
    blocks += _task_pictures(rankings, pictures)

    details = _merged_details(rankings, pictures)
    if len(rankings) == 1:
        blocks += details.pop(_CURVES) or details.pop(_COMPARISON)
    blocks += _differing(first)
    blocks += [Folded(title, inside) for title, inside in details.items() if inside]
    return blocks


def _effects_blocks(ranking: Ranking, pictures: PictureFiles) -> list[Block]:
    blocks: list[Block] = []
    for picture in effects.group_pictures(ranking):
        pictures.add("effects", picture)
        blocks.append(picture)
    for picture in effects.region_pictures(ranking):
        pictures.add("regions", picture)
        blocks.append(picture)
    blocks += _about(ranking)
    blocks += [f"{effects.caption(ranking)}.", effects.effects_table(ranking)]
    blocks += summary.left_out(ranking)
    blocks += _listings(ranking)
    blocks.append(Folded("The figure as a table", [effects.means_table(ranking)]))
    return blocks + _differing(ranking)


def _differing(ranking: Ranking) -> list[Block]:
    blocks = differing_items(ranking)
    return (
        [Folded("Where the first two models differ most", blocks, is_open=True)] if blocks else []
    )


def _listings(ranking: Ranking) -> list[Block]:
    blocks: list[Block] = []
    for caption, headings, rows, text_columns in ranking.task.listings:
        blocks += [caption, Table(headings, rows, text_columns)]
    return blocks


def _about(ranking: Ranking) -> list[Block]:
    task = ranking.task
    description = f"{task.description} {task.credit}".strip()
    introduction = f"The run read {task.summary}.{as_first_seen(task.first_item)}"
    return [text for text in (description, introduction) if text]


def _task_pictures(rankings: Sequence[Ranking], pictures: PictureFiles) -> list[Block]:
    ranking = rankings[0]
    blocks: list[Block] = []
    of_people = {"fit": human.fit_picture(rankings), "residuals": human.residual_picture(ranking)}
    for kind, drawn in of_people.items():
        if drawn:
            pictures.add(kind, drawn)
            blocks.append(drawn)
    by_category = groups.category_pictures(ranking)
    for picture in by_category:
        pictures.add("categories", picture)
    if by_category and len(ranking.task.categories) > _CATEGORIES_UNFOLDED:
        return [*blocks, Folded("By category", by_category)]
    return [*blocks, *by_category]


def _merged_details(rankings: Sequence[Ranking], pictures: PictureFiles) -> dict[str, list[Block]]:
    """Gather the details of one task's rankings under their titles."""
    by_title: dict[str, list[Block]] = defaultdict(list)
    for ranking in rankings:
        for title, blocks in _details(ranking, pictures):
            if blocks and ranking.group:
                by_title[title].append(f"{ranking.group}:")
            by_title[title] += blocks
    return by_title


def _details(ranking: Ranking, pictures: PictureFiles) -> list[Section]:
    curves = _curves(ranking, pictures)
    caption = f"{ranking.metric.title} on {ranking.title}{summary.with_intervals(ranking)}"
    comparison = Picture.of(charts_of(ranking).comparison(), caption)
    pictures.add("comparison", comparison)
    sweeps = list(comparisons.sweep_plots(ranking).values())
    for sweep in sweeps:
        pictures.add("sweep", sweep)

    sections = [
        Section(_COMPARISON, [comparison]),
        Section(_CURVES, curves),
        Section("Coefficients", human.coefficients(ranking)),
        Section("Paired differences", comparisons.paired_differences(ranking)),
        Section("Contrasts", comparisons.contrasts(ranking)),
        Section("Sweeps", sweeps),
        Section("Seeds", comparisons.seed_spread(ranking)),
        Section("Every group", groups.group_table(ranking)),
    ]
    if isinstance(ranking, SlotRanking):
        sections.append(Section("By kind of slot", breakdowns.breakdowns(ranking)))
        sections.append(Section("Sample slots", breakdowns.samples(ranking)))
    return sections


def _curves(ranking: Ranking, pictures: PictureFiles) -> list[Block]:
    """Return the learning curves, if the run trained models at more than one size."""
    charts = charts_of(ranking)
    if not charts.has_curves:
        return []
    caption = f"{ranking.metric.title} against training size{summary.with_intervals(ranking)}"
    if not all(result.learned_here for result in charts.results):
        caption += " A model that this run did not train is a level line."
    picture = Picture.of(charts.curves(), caption)
    pictures.add("learning-curves", picture)
    return [picture, Folded("Every size as a table", [summary.curve_table(ranking)])]


def _overview(results: Results) -> Table:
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


def _is_best_of_its_mode(ranking: Ranking, row: ResultRow) -> bool:
    same_mode = [other for other in ranking.at_size() if other.mode == row.mode]
    rivals = [other for other in same_mode if other is not row and ranking.are_alike(other, row)]
    rivals = measured(ranking, rivals)
    return bool(rivals) and all(ranking.is_ahead(row, rival) for rival in rivals)


def _cell(ranking: Ranking, row: ResultRow) -> str:
    text = numbers.value_and_interval(ranking.metric, ranking.estimate(row))
    if ranking.terms(row) and ranking.metric.depends_on_case:
        text += f" ({ranking.terms(row)})"
    if row.mode == "online":
        text += " online"
    return text
