"""This module writes the files of a run's folder that are drawn from its saved results."""

from lmcompare.report import columns, summary
from lmcompare.report.sections import UNNUMBERED_PLOTS, PictureFiles, report_page
from lmcompare.report.tables import delimited, escaped_markdown
from lmcompare.results.finished_run import Results
from lmcompare.results.folder import Folder
from lmcompare.results.layout import RESULTS_FILE

_TABLES = ("results.csv", "metrics.csv", "differences.csv", "table.md", "table.tex")
_PLOTS = tuple(f"{kind}.png" for kind in UNNUMBERED_PLOTS)
OUTPUTS = (RESULTS_FILE, "report.html", *_TABLES, *_PLOTS)


def write_report(results: Results, folder: Folder) -> None:
    """Write the run's tables, its page and the page's pictures."""
    rankings = [ranking for ranking in results.rankings if summary.contenders(ranking)]
    pictures = PictureFiles(folder)
    page = report_page(results, rankings, pictures)

    markdown_tables = []
    latex_tables = []
    for ranking in rankings:
        caption = summary.caption(ranking)
        table = summary.main_table(ranking)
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
    folder.write(files)
