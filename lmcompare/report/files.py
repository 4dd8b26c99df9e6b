"""The files of a run's folder that are drawn from its saved results."""

from itertools import count, takewhile
from pathlib import Path

from lmcompare.experiment.results import RESULTS_FILE, Columns, Results
from lmcompare.report import breakdowns, comparisons, numbers, provenance, summary
from lmcompare.report.page import Block, Folded, Notice, Picture, Section, render
from lmcompare.report.tables import Table, delimited
from lmcompare.storage import write_file

_PLOTS = ("comparison.png", "learning-curves.png")
OUTPUTS = (
    RESULTS_FILE,
    "report.html",
    "results.csv",
    "differences.csv",
    "table.md",
    "table.tex",
    *_PLOTS,
    "sweep-*.png",
)


def write_report(results: Results) -> None:
    table = summary.main_table(results)
    columns = list(Columns.model_fields)
    files: dict[str, str | bytes] = {
        "results.csv": delimited([columns, *([getattr(row, column) for column in columns] for row in results.rows)]),
        "differences.csv": delimited(comparisons.all_differences(results)),
        "table.md": table.markdown(),
        "table.tex": table.latex(),
    }
    sections = []
    if results.at_size():
        comparison = Picture(
            summary.comparison_plot(results), "Perplexity at the largest training size, on a logarithmic axis."
        )
        curves = Picture(
            summary.learning_curves(results),
            "Perplexity against training size, on logarithmic axes. Bands are 95% intervals; dashed lines are online.",
        )
        sweeps = list(comparisons.sweep_plots(results).values())
        files |= {name: picture.png for name, picture in zip(_PLOTS, (comparison, curves), strict=True)}
        files |= {f"sweep-{number}.png": picture.png for number, picture in enumerate(sweeps, 1)}
        by_size: list[Block] = [curves, Folded("Every size as a table", _curve_table(results))]
        sections = [
            Section("Results", [_explanation(results), table, comparison]),
            Section("Learning curves", by_size if len({row.train_sentences for row in results.rows}) > 1 else []),
            Section("Paired differences", comparisons.paired_differences(results)),
            Section("Contrasts", comparisons.contrasts(results)),
            Section("Sweeps", sweeps),
            Section("Seeds", comparisons.seed_spread(results)),
            Section("Tuning", comparisons.tuning_trials(results)),
            Section("By kind of slot", breakdowns.breakdowns(results)),
            Section("Sample slots", breakdowns.samples(results)),
        ]
    sections.append(Section("Data, settings and signature", provenance.provenance(results)))
    lead: list[Block] = [summary.finding(results), *map(Notice, provenance.notices(results))]
    files["report.html"] = render(f"Predicting hidden words in {results.record.data['name']}", lead, sections)
    for name, content in files.items():
        write_file(results.folder / name, content)
    # An earlier run's further plots would pass for this one's.
    further_sweeps = (results.folder / name for n in count(1) if (name := f"sweep-{n}.png") not in files)
    for path in [*takewhile(Path.exists, further_sweeps), *(results.folder / n for n in _PLOTS if n not in files)]:
        path.unlink(missing_ok=True)


def _explanation(results: Results) -> str:
    return (
        f"{summary.caption(results)}. Each test token is hidden in turn. Perplexity is the number of equally likely "
        "words that would leave a model as unsure, so lower is better. A frozen model is fixed; an online one scores "
        "each sentence and then learns from it."
    )


def _curve_table(results: Results) -> Table:
    sizes = sorted({row.train_sentences for row in results.rows})
    rows = [
        [name, *(numbers.perplexity(row.perplexity if (row := results.find(name, size)) else None) for size in sizes)]
        for name in dict.fromkeys(row.name for row in results.rows)
    ]
    return Table(["Model", *(f"{size:,}" for size in sizes)], rows)
