"""The commands that compare models: run, report, check and replicate."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.options import PATH, Command, corpus_flags, given, grid_flags, many
from lmcompare.errors import InputError

if TYPE_CHECKING:
    from lmcompare.results.check import Finding
    from lmcompare.results.finished_run import Results

_REPORTS = Path("reports")
_log = logging.getLogger(__name__)


@click.command(cls=Command)
@click.argument("experiment", type=PATH, required=False)
@corpus_flags
@many("--models", "SPEC", "name or name:setting=value,...; see `lmcompare models`.")
@many("--tasks", "TASK", "Written like a SPEC; see `lmcompare tasks`.  [default: slots]")
@many("--sizes", "N|all", "Training sentences at each point of the curve.")
@many("--modes", "frozen|online", "[default: both]")
@many("--seeds", "N", "Repeat over these training orders and initial weights.")
@grid_flags
def run(
    experiment: Path | None,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
    **flags: Any,
) -> int:
    """Train and score models, and write a report.

    Flags override the EXPERIMENT file. The same command resumes a run that was stopped.
    """
    from lmcompare.api import run_and_report
    from lmcompare.experiment.runner import Run
    from lmcompare.experiment.scheduling import Resources
    from lmcompare.experiment.settings import load_experiment
    from lmcompare.results.folder import Folder

    settings = load_experiment(experiment, given(flags))
    prepared = Run(settings)
    if out is None:
        text = Path([*settings.corpus, *settings.train, *settings.test, "sotu"][0])
        name = experiment.stem if experiment else text.name.partition(".")[0]
        out = _REPORTS / (re.sub(r"[^\w-]", "", name) or "run")
        files = [experiment] if experiment else []
        Folder(out).require_same_sources({**prepared.sources(), "experiment": files})
    resources = Resources(jobs, scheduler, quiet)
    return _print_results(run_and_report(prepared, out, resources, file=experiment))


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
def report(folder: Path) -> int:
    """Redraw a run's report from its saved results, with no training."""
    from lmcompare.report.files import write_report
    from lmcompare.results.finished_run import Results
    from lmcompare.results.folder import claim_folder

    Results(folder)  # refuses any other folder before it is marked as ours
    with claim_folder(folder, ()) as claimed:
        results = Results(folder)
        write_report(results, claimed)
    return _print_results(results)


def _print_results(results: "Results") -> int:
    """The exit status, which a closed pipe does not change."""
    with suppress(BrokenPipeError):
        _print_tables(results)
    return 1 if results.record.failures else 0


def _print_tables(results: "Results") -> None:
    from lmcompare.report import provenance, summary

    for _, own in groupby(results.rankings, key=lambda ranking: ranking.label):
        for ranking in own:
            if ranking.at_size():
                click.echo(f"{summary.caption(ranking)}\n\n{summary.main_table(ranking).text()}\n")
            click.echo(f"{summary.finding(ranking)}\n")
        if below := list(
            filter(None, [*summary.left_out(ranking), ranking.task.footnote, ranking.task.credit])
        ):
            click.echo("\n".join(below) + "\n")
    for notice in provenance.notices(results):
        _log.warning(notice)
    click.echo(f"Report: {results.folder / 'report.html'}")


@click.command(cls=Command)
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--against", type=PATH, required=True, metavar="FILE", help="The pinned results.")
@click.option(
    "--update", is_flag=True, help="Pin this run in FILE, keeping its tolerances and orderings."
)
@click.option("--replace", is_flag=True, help="With --update, drop the pins that this run lacks.")
@many(
    "--expect",
    "ORDERING",
    "Such as 'kn3-both beats kn3, significantly' or 'kn5 beats kn2 on blimp'.",
)
@many(
    "--tolerance",
    "METRIC=X",
    "Relative for perplexities and bits, otherwise absolute.  [default: mostly 0.005]",
)
@click.option("--junit", type=PATH, metavar="FILE", help="Also write JUnit XML.")
def check(
    folder: Path,
    against: Path,
    update: bool,
    replace: bool,
    expect: tuple[str, ...],
    tolerance: tuple[str, ...],
    junit: Path | None,
) -> int:
    """Compare a run with pinned results: the CI gate.

    Exits with 1 on a regression, a broken ordering or a missing model, and with 2 if the data differ.
    """
    from lmcompare.report import gate
    from lmcompare.storage import write_file

    if junit and (junit.resolve() == against.resolve() or not gate.may_replace(junit)):
        raise InputError(
            f"{junit}: --junit would replace a file that is not JUnit XML; choose another name"
        )
    try:
        findings, table = _findings(folder, against, update, replace, expect, tolerance)
    except InputError as error:
        if junit:
            write_file(junit, gate.junit(gate.refusal(str(error))))
        raise
    if junit:
        write_file(junit, gate.junit(findings))
    with suppress(BrokenPipeError):  # the verdict stands, though no one reads it
        click.echo(table, nl=False)
    return 1 if any(finding.failed for finding in findings) else 0


def _findings(
    folder: Path,
    against: Path,
    update: bool,
    replace: bool,
    orderings: Sequence[str],
    typed_tolerances: Sequence[str],
) -> tuple[list["Finding"], str]:
    """Also gives the table to print."""
    from lmcompare.report import gate
    from lmcompare.results.check import check
    from lmcompare.results.finished_run import Results
    from lmcompare.results.pinned import PinnedResults, read_pinned
    from lmcompare.results.pinning import repinned

    if replace and not update:
        raise InputError("--replace goes with --update")
    try:
        tolerances = {
            metric: float(value)
            for metric, _, value in (item.partition("=") for item in typed_tolerances)
        }
    except ValueError as error:
        raise InputError("write --tolerance as METRIC=NUMBER, such as perplexity=0.01") from error
    results = Results(folder)
    if not (update or against.exists()):
        raise InputError(f"{against}: no such file; --update creates it")
    pinned = read_pinned(against) if against.exists() else PinnedResults()
    pinned = pinned.in_labels_of(results)
    changes: list[Finding] = []
    if update:
        pinned, changes = repinned(results, pinned, against, replace)
    pinned = pinned.amended(tolerances, orderings).in_labels_of(results)
    findings = check(results, pinned, against)
    if not update:
        return findings, gate.markdown(findings)
    pinned.write(against)
    click.echo(f"Pinned {len(pinned.results)} results in {against}", err=True)
    judged = [finding for finding in findings if finding.measure == "ordering"]
    return findings, gate.changes_markdown(changes, judged)


@click.command(cls=Command)
@click.argument("study", type=click.Choice(["sp", "clauses"]))
@click.option("--quick", is_flag=True, help="All of it, at a small size.")
@corpus_flags
@grid_flags
def replicate(
    study: str,
    quick: bool,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
    **flags: Any,
) -> None:
    """Rerun a paper's experiments, with a verdict on each claim."""
    from lmcompare.experiment.scheduling import Resources
    from lmcompare.experiment.settings import load_experiment
    from lmcompare.results.folder import Folder, text_sources
    from lmcompare.studies.claims import claims_table
    from lmcompare.studies.clauses.study import replicate_clauses
    from lmcompare.studies.sp.study import replicate_sp

    folder = out or _REPORTS / (f"replicate-{study}-quick" if quick else f"replicate-{study}")
    if out is None and study == "sp":
        text = load_experiment(None, given(flags)).model_dump(
            include={"corpus", "train", "dev", "test"}
        )
        Folder(folder).require_same_sources(text_sources(text))
    run_study = replicate_sp if study == "sp" else replicate_clauses
    claims = run_study(given(flags), quick, folder, Resources(jobs, scheduler, quiet))
    click.echo(f"{claims_table(claims).markdown()}\nReport: {folder / 'report.html'}")


COMMANDS = (run, report, check, replicate)
