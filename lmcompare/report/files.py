"""The files of a run's folder that are drawn from its saved results."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from lmcompare.files.writing import delimited, safe_for_programs
from lmcompare.report import columns, effects, summary
from lmcompare.report.methods import methods_of
from lmcompare.report.sections import report_page
from lmcompare.report.tables import Table, escaped_markdown
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.folder import (
    ITEMS_FOLDER,
    REPORT_FILE,
    RESULTS_FILE,
    UNNUMBERED_PLOTS,
    Files,
    Folder,
)
from lmcompare.storage import utf8
from lmcompare.tasks.contract import Plot

_LONGEST_STEM = 40
# Windows takes these for devices, whatever their extension. `aux` is a likely label for a task.
_DEVICE_NAME = re.compile(r"aux|con|nul|prn|com\d|lpt\d", re.IGNORECASE)
_TABLES = ("results.csv", "metrics.csv", "differences.csv", "table.md", "table.tex")
_METHODS = ("methods.md", "references.bib")
_PLOTS = (*UNNUMBERED_PLOTS, "sweep", "effects", *get_args(Plot))


def run_folder(path: Path, tasks: Iterable[str]) -> Folder:
    """Return the folder of a run whose tasks have these labels."""
    findings = [f"{name}.csv" for name in columns.FINDINGS]
    items = _item_files(tasks).values()
    return Folder(path, [RESULTS_FILE, REPORT_FILE, *_TABLES, *_METHODS, *findings, *items], _PLOTS)


def report_files(results: Results) -> Files:
    # Only the CSV files, which programs read, keep the full labels.
    shown = Results(results.folder, results.encoded, short_names=True)
    rankings = [ranking for ranking in shown.rankings if summary.best_first(ranking)]
    methods = methods_of(shown)
    page = report_page(shown, rankings, [*methods.paragraphs, methods.models])

    markdown_tables = []
    latex_tables = []
    for caption, table in _captioned_tables(shown, rankings):
        markdown_tables.append(f"{escaped_markdown(caption)}\n\n{table.markdown()}")
        on_one_line = " ".join(caption.split())
        latex_tables.append(f"% {on_one_line}\n{table.latex()}")

    metrics = [row.values() for row in columns.metrics_rows(results.rows)]
    texts = {
        "metrics.csv": delimited([columns.METRICS, *metrics]),
        "differences.csv": delimited([columns.DIFFERENCES, *columns.differences_rows(results)]),
        "table.md": "\n".join(markdown_tables),
        "table.tex": "\n".join(latex_tables),
        "methods.md": methods.markdown(),
        "references.bib": methods.bibtex,
    }
    if any(task.is_main_slots for task in results.record.tasks.values()):
        texts["results.csv"] = delimited([columns.RESULTS, *columns.results_rows(results)])
    for name, rows in _further_tables(results):
        texts[name] = delimited(rows, made_safe=safe_for_programs)
    encoded = {name: utf8(text) for name, text in texts.items()}
    return {RESULTS_FILE: results.encoded, **page, **encoded}


def _captioned_tables(results: Results, rankings: Sequence[Ranking]) -> Iterator[tuple[str, Table]]:
    for ranking in rankings:
        yield summary.caption(ranking), summary.main_table(ranking)
    for task in map(results.of_task, results.record.tasks):
        if effects.has_effects(task):
            yield effects.caption(task), effects.effects_table(task)


def _further_tables(results: Results) -> Iterator[tuple[str, list[Any]]]:
    """Yield the tables that only some runs have, each with its file's name."""
    for name, headings in columns.FINDINGS.items():
        rows = list(columns.findings_rows(results, name))
        if rows:
            yield f"{name}.csv", [headings, *rows]
    for label, name in _item_files(results.record.tasks).items():
        rows = results.totals.item_table(label)
        if rows:
            yield name, rows


def _item_files(tasks: Iterable[str]) -> dict[str, str]:
    """Name each task's table of items. Names must differ by more than case, for some disks."""
    names: dict[str, str] = {}
    for label in tasks:
        without_settings = label.partition(":")[0]
        stem = re.sub(r"[^\w-]+", "-", without_settings).strip("-")[:_LONGEST_STEM] or "task"
        if _DEVICE_NAME.fullmatch(stem):
            stem += "-task"
        taken = {name.casefold() for name in names.values()}
        stems = [stem, *(f"{stem}-{number}" for number in range(2, len(names) + 2))]
        paths = (f"{ITEMS_FOLDER}/{one}.csv" for one in stems)
        names[label] = next(path for path in paths if path.casefold() not in taken)
    return names
