"""The files of a run's folder that are drawn from its saved results."""

from collections import Counter
from collections.abc import Sequence

from lmcompare.report import breakdowns, columns, comparisons, groups, provenance, summary
from lmcompare.report.page import Block, Folded, Notice, Picture, Section, render
from lmcompare.report.tables import Table, delimited, escaped_markdown
from lmcompare.results.finished_run import Ranking, Results, SlotRanking
from lmcompare.results.folder import Folder
from lmcompare.results.layout import RESULTS_FILE

_UNNUMBERED_PLOTS = ("comparison", "learning-curves")
_CATEGORIES_UNFOLDED = 15
_CURVES = "Learning curves"
_TABLES = ("results.csv", "metrics.csv", "differences.csv", "table.md", "table.tex")
OUTPUTS = (RESULTS_FILE, "report.html", *_TABLES, *(f"{kind}.png" for kind in _UNNUMBERED_PLOTS))


class _Pictures:
    """Names each picture's file. A number that the user has taken for a file is passed over."""

    def __init__(self, folder: Folder) -> None:
        self.files: dict[str, bytes] = {}
        self._folder = folder
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, picture: Picture) -> Picture:
        self._counts[kind] += 1
        if kind in _UNNUMBERED_PLOTS and self._counts[kind] == 1:
            self.files[f"{kind}.png"] = picture.png
            return picture
        while not self._folder.is_free(f"{kind}-{self._counts[kind]}.png"):
            self._counts[kind] += 1
        self.files[f"{kind}-{self._counts[kind]}.png"] = picture.png
        return picture


def write_report(results: Results, folder: Folder) -> None:
    pictures = _Pictures(folder)
    rankings = [ranking for ranking in results.rankings if summary.contenders(ranking)]
    lead: list[Block] = [summary.finding(results.rankings[0])]
    lead += map(Notice, provenance.notices(results))
    sections = []
    if len(rankings) > 1:
        reading = (
            "Each task's leading figure, with its 95% interval. The best in each column is bold."
        )
        sections.append(Section("Overview", [reading, summary.overview(results)]))
    for label in dict.fromkeys(ranking.label for ranking in rankings):
        own = [ranking for ranking in rankings if ranking.label == label]
        sections.append(Section(label, _task_blocks(own, pictures)))
    sections.append(Section("Tuning", comparisons.tuning_trials(results.record)))
    details = Folded("Show", provenance.provenance(results))
    sections.append(Section("Data, settings and signature", [details]))
    tables = [(summary.caption(ranking), summary.main_table(ranking)) for ranking in rankings]
    files: dict[str, str | bytes] = {
        "results.csv": delimited([columns.RESULTS, *columns.results_rows(results)]),
        "metrics.csv": delimited([columns.METRICS, *columns.metrics_rows(results)]),
        "differences.csv": delimited([columns.DIFFERENCES, *columns.differences_rows(results)]),
        "table.md": _markdown(tables),
        "table.tex": "\n".join(
            f"% {' '.join(caption.split())}\n{table.latex()}" for caption, table in tables
        ),
        "report.html": render(_title(results), lead, sections),
        **pictures.files,
    }
    folder.write(files)


def _title(results: Results) -> str:
    """The run's text names it only where the models were tested on that text."""
    record = results.record
    is_on_its_text = any(task.is_home for task in record.tasks.values())
    is_on_its_text |= "left-to-right" in record.tasks
    return f"Language models compared on {record.data.name if is_on_its_text else ', '.join(record.tasks)}"


def _markdown(tables: Sequence[tuple[str, Table]]) -> str:
    return "\n".join(
        f"{escaped_markdown(caption)}\n\n{table.markdown()}" for caption, table in tables
    )


def _about(ranking: Ranking) -> list[Block]:
    description = f"{ranking.task.description} {ranking.task.credit}".strip()
    return list(filter(None, [description, ranking.task.introduction]))


def _task_pictures(ranking: Ranking, pictures: _Pictures) -> list[Block]:
    found: list[Block] = [
        pictures.add("fit", fit) for fit in groups.fit_pictures(ranking.results, ranking.label)
    ]
    if by_category := groups.category_picture(ranking):
        shown = pictures.add("categories", by_category)
        found.append(
            Folded("By category", [shown])
            if len(ranking.task.categories) > _CATEGORIES_UNFOLDED
            else shown
        )
    return found


def _task_blocks(rankings: Sequence[Ranking], pictures: _Pictures) -> list[Block]:
    """Return a task's findings, tables and chief pictures, with the rest folded away."""
    leads_the_page = rankings[0].results.rankings[0]
    blocks: list[Block] = [summary.finding(one) for one in rankings if one is not leads_the_page]
    blocks += _about(rankings[0])
    for ranking in rankings:
        blocks += [f"{summary.caption(ranking)}.", summary.main_table(ranking)]
    blocks += filter(None, [*summary.left_out(rankings[0]), rankings[0].task.footnote])
    blocks += _task_pictures(rankings[0], pictures)
    folded: dict[str, list[Block]] = {}
    for ranking in rankings:
        for title, inside in _details(ranking, pictures):
            heading = [f"{ranking.group}:"] if inside and ranking.group else []
            folded.setdefault(title, []).extend([*heading, *inside])
    if len(rankings) == 1:
        blocks += folded.pop(_CURVES)
    return [*blocks, *(Folded(title, inside) for title, inside in folded.items() if inside)]


def _details(ranking: Ranking, pictures: _Pictures) -> list[Section]:
    title = ranking.metric.title
    comparison = Picture(
        summary.comparison_plot(ranking),
        f"{title} at the largest training size, with 95% intervals.",
    )
    curves: list[Block] = []
    if len(ranking.sizes) > 1 or not pictures.files:
        caption = (
            f"{title} against training size. Bands are 95% intervals; dashed lines are online."
        )
        drawn = pictures.add("learning-curves", Picture(summary.learning_curves(ranking), caption))
        curves = [drawn, Folded("Every size as a table", [summary.curve_table(ranking)])]
    sections = [
        Section("The table as a plot", [pictures.add("comparison", comparison)]),
        Section(_CURVES, curves if len(ranking.sizes) > 1 else []),
        Section("Paired differences", comparisons.paired_differences(ranking)),
        Section("Contrasts", comparisons.contrasts(ranking)),
        Section(
            "Sweeps",
            [pictures.add("sweep", sweep) for sweep in comparisons.sweep_plots(ranking).values()],
        ),
        Section("Seeds", comparisons.seed_spread(ranking)),
        Section("Every group", groups.group_table(ranking)),
        Section("Where the best two disagree", groups.disagreements(ranking)),
    ]
    if isinstance(ranking, SlotRanking):
        sections.append(Section("By kind of slot", breakdowns.breakdowns(ranking)))
        sections.append(Section("Sample slots", breakdowns.samples(ranking)))
    return sections
