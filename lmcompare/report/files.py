"""This module writes the files of a run's folder that are drawn from its saved results."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from lmcompare.report import columns, effects, summary
from lmcompare.report.methods import methods_of
from lmcompare.report.picture_files import UNNUMBERED_PLOTS, PictureFiles
from lmcompare.report.sections import report_page
from lmcompare.report.tables import Table, delimited, escaped_markdown
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.folder import ITEMS_FOLDER, Folder
from lmcompare.results.layout import RESULTS_FILE

_LONGEST_STEM = 40
# Windows takes these for devices, whatever their extension. `aux` is a likely label for a task.
_DEVICE_NAME = re.compile(r"aux|con|nul|prn|com\d|lpt\d", re.IGNORECASE)
_TABLES = ("results.csv", "metrics.csv", "differences.csv", "table.md", "table.tex")
_PLOTS = tuple(f"{kind}.png" for kind in UNNUMBERED_PLOTS)
OUTPUTS = (RESULTS_FILE, "report.html", *_TABLES, *_PLOTS)


def write_report(results: Results, folder: Folder) -> None:
    """Write the run's tables, its methods, its page and the page's pictures."""
    # Only the CSV files, which programs read, keep the full labels.
    shown = Results(results.folder, short_names=True)
    rankings = [ranking for ranking in shown.rankings if summary.contenders(ranking)]
    pictures = PictureFiles(folder)
    methods = methods_of(shown)
    page = report_page(shown, rankings, pictures, methods.paragraphs)

    markdown_tables = []
    latex_tables = []
    for caption, table in _captioned_tables(shown, rankings):
        markdown_tables.append(f"{escaped_markdown(caption)}\n\n{table.markdown()}")
        on_one_line = " ".join(caption.split())
        latex_tables.append(f"% {on_one_line}\n{table.latex()}")

    files: dict[str, str | bytes] = {
        "results.csv": delimited([columns.RESULTS, *columns.results_rows(results)]),
        "metrics.csv": delimited([columns.METRICS, *columns.metrics_rows(results)]),
        "differences.csv": delimited([columns.DIFFERENCES, *columns.differences_rows(results)]),
        "table.md": "\n".join(markdown_tables),
        "table.tex": "\n".join(latex_tables),
        "report.html": page,
        **pictures.files,
    }
    for stem, rows in _further_tables(results):
        files[_free_name(stem, "csv", folder, taken=files)] = delimited(rows)
    files[_free_name("methods", "md", folder, taken=files)] = methods.markdown()
    files[_free_name("references", "bib", folder, taken=files)] = methods.bibtex
    folder.write(files)


def _captioned_tables(results: Results, rankings: Sequence[Ranking]) -> Iterator[tuple[str, Table]]:
    for ranking in rankings:
        yield summary.caption(ranking), summary.main_table(ranking)
    for task in map(results.of_task, results.record.tasks):
        if effects.has_effects(task):
            yield effects.caption(task), effects.effects_table(task)


def _further_tables(results: Results) -> Iterator[tuple[str, list[Any]]]:
    """Yield the tables that only some runs have, each with its file's name less the extension."""
    effects_rows = list(columns.effects_rows(results))
    if effects_rows:
        yield "effects", [columns.EFFECTS, *effects_rows]
    coefficients_rows = list(columns.coefficients_rows(results))
    if coefficients_rows:
        yield "coefficients", [columns.COEFFICIENTS, *coefficients_rows]
    for label in results.record.tasks:
        rows = results.totals.item_table(label)
        if rows:
            without_settings = label.partition(":")[0]
            stem = re.sub(r"[^\w-]+", "-", without_settings).strip("-")[:_LONGEST_STEM]
            if _DEVICE_NAME.fullmatch(stem):
                stem += "-task"
            yield f"{ITEMS_FOLDER}/{stem or 'task'}", rows


def _free_name(stem: str, extension: str, folder: Folder, taken: Collection[str]) -> str:
    """Return a file's name, with a number if the user or another of our files has that name."""
    folded = {name.casefold() for name in taken}
    name = f"{stem}.{extension}"
    number = 1
    while name.casefold() in folded or not folder.is_free(name):
        number += 1
        name = f"{stem}-{number}.{extension}"
    return name
