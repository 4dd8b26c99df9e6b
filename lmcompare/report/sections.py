"""This module chooses what a run's page shows, and in what order."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lmcompare.report import breakdowns, comparisons, effects, groups, provenance, summary
from lmcompare.report.overview import overview
from lmcompare.report.page import Block, Folded, Notice, Picture, Section, render
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, Results, SlotRanking
from lmcompare.results.folder import Folder

#: The first picture of each of these kinds has no number in its file's name.
UNNUMBERED_PLOTS = ("comparison", "learning-curves")

_CATEGORIES_UNFOLDED = 15
_CURVES = "Learning curves"


class PictureFiles:
    """It names each picture's file. A number that the user has taken for a file is passed over."""

    def __init__(self, folder: Folder) -> None:
        self.files: dict[str, bytes] = {}
        self._folder = folder
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, picture: Picture) -> None:
        self.files[self._next_name(kind)] = picture.png

    def _next_name(self, kind: str) -> str:
        while True:
            self._counts[kind] += 1
            if kind in UNNUMBERED_PLOTS and self._counts[kind] == 1:
                return f"{kind}.png"
            name = f"{kind}-{self._counts[kind]}.png"
            if self._folder.is_free(name):
                return name


def report_page(results: Results, rankings: Sequence[Ranking], pictures: PictureFiles) -> str:
    """Return the page that shows these rankings as HTML, and add its pictures to `pictures`."""
    lead: list[Block] = [summary.finding(ranking) for ranking in results.rankings[:1]]
    lead += [Notice(text) for text in provenance.notices(results)]

    sections = []
    if len(rankings) > 1:
        key = "Each task's leading figure, with its 95% interval. The best in each column is bold."
        sections.append(Section("Overview", [key, overview(results)]))
    for label in results.record.tasks:
        of_task = [ranking for ranking in rankings if ranking.label == label]
        if of_task:
            sections.append(Section(label, _task_blocks(of_task, pictures)))
        elif effects.has_effects(results.of_task(label)):
            sections.append(Section(label, _effects_blocks(results.of_task(label), pictures)))
    sections.append(Section("Tuning", comparisons.tuning_trials(results.record)))
    details = Folded("Show", provenance.provenance(results))
    sections.append(Section("Data, settings and signature", [details]))
    return render(_title(results), lead, sections)


def _title(results: Results) -> str:
    """Name the page after the run's text if the models were tested on it, or else its tasks."""
    record = results.record
    if not results.rankings:
        tables = [task.settings.get("path", label) for label, task in record.tasks.items()]
        return f"Surprisal by region in {', '.join(dict.fromkeys(tables))}"
    has_its_slots = any(task.is_home for task in record.tasks.values())
    is_on_its_text = has_its_slots or "left-to-right" in record.tasks
    subject = record.data.name if is_on_its_text else ", ".join(record.tasks)
    return f"Language models compared on {subject}"


def _task_blocks(rankings: Sequence[Ranking], pictures: PictureFiles) -> list[Block]:
    """Return a task's findings, tables and chief pictures, with the rest folded away."""
    first = rankings[0]
    leads_the_page = first.results.rankings[0]
    blocks: list[Block] = []
    for ranking in rankings:
        if ranking is not leads_the_page:
            blocks.append(summary.finding(ranking))
    blocks += _about(first)
    for ranking in rankings:
        blocks.append(f"{summary.caption(ranking)}.")
        blocks.append(summary.main_table(ranking))
    blocks += summary.left_out(first)
    if first.task.footnote:
        blocks.append(first.task.footnote)
    blocks += _listings(first)
    blocks += _task_pictures(first, pictures)

    details = _merged_details(rankings, pictures)
    if len(rankings) == 1:
        blocks += details.pop(_CURVES)
    blocks += [Folded(title, inside) for title, inside in details.items() if inside]
    return blocks


def _effects_blocks(ranking: Ranking, pictures: PictureFiles) -> list[Block]:
    blocks: list[Block] = []
    for picture in effects.region_pictures(ranking):
        pictures.add("regions", picture)
        blocks.append(picture)
    blocks += _about(ranking)
    blocks += [f"{effects.caption(ranking)}.", effects.effects_table(ranking)]
    blocks += summary.left_out(ranking)
    blocks += _listings(ranking)
    blocks.append(Folded("The figure as a table", [effects.means_table(ranking)]))
    return blocks


def _listings(ranking: Ranking) -> list[Block]:
    blocks: list[Block] = []
    for caption, headings, rows, text_columns in ranking.task.listings:
        blocks += [caption, Table(headings, rows, text_columns)]
    return blocks


def _about(ranking: Ranking) -> list[Block]:
    task = ranking.task
    description = f"{task.description} {task.credit}".strip()
    return [text for text in (description, task.introduction) if text]


def _task_pictures(ranking: Ranking, pictures: PictureFiles) -> list[Block]:
    blocks: list[Block] = []
    for fit in groups.fit_pictures(ranking.results, ranking.label):
        pictures.add("fit", fit)
        blocks.append(fit)
    residuals = groups.residual_picture(ranking)
    if residuals:
        pictures.add("residuals", residuals)
        blocks.append(residuals)
    by_category = groups.category_picture(ranking)
    if by_category:
        pictures.add("categories", by_category)
        is_long = len(ranking.task.categories) > _CATEGORIES_UNFOLDED
        blocks.append(Folded("By category", [by_category]) if is_long else by_category)
    return blocks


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
    caption = f"{ranking.metric.title} at the largest training size, with 95% intervals."
    comparison = Picture(summary.comparison_plot(ranking), caption)
    pictures.add("comparison", comparison)
    sweeps = list(comparisons.sweep_plots(ranking).values())
    for sweep in sweeps:
        pictures.add("sweep", sweep)

    sections = [
        Section("The table as a plot", [comparison]),
        Section(_CURVES, curves),
        Section("Paired differences", comparisons.paired_differences(ranking)),
        Section("Contrasts", comparisons.contrasts(ranking)),
        Section("Sweeps", sweeps),
        Section("Seeds", comparisons.seed_spread(ranking)),
        Section("Every group", groups.group_table(ranking)),
        Section("Where the best two disagree", groups.disagreements(ranking)),
    ]
    if isinstance(ranking, SlotRanking):
        sections.append(Section("By kind of slot", breakdowns.breakdowns(ranking)))
        sections.append(Section("Sample slots", breakdowns.samples(ranking)))
    return sections


def _curves(ranking: Ranking, pictures: PictureFiles) -> list[Block]:
    """Return the learning curves. With one size they are only a file, if they are drawn first."""
    has_curves = len(ranking.sizes) > 1
    if pictures.files and not has_curves:
        return []
    title = ranking.metric.title
    caption = f"{title} against training size. Bands are 95% intervals; dashed lines are online."
    picture = Picture(summary.learning_curves(ranking), caption)
    pictures.add("learning-curves", picture)
    if not has_curves:
        return []
    return [picture, Folded("Every size as a table", [summary.curve_table(ranking)])]
