"""The command `check` holds a run to pinned results."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lmcompare.cli.options import PATH, Command, many
from lmcompare.errors import InputError

if TYPE_CHECKING:
    from lmcompare.results.check import Finding
    from lmcompare.results.pinned import PinnedResults


@click.command(cls=Command)
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--against", type=PATH, required=True, metavar="FILE", help="The pinned results.")
@click.option("--update", is_flag=True, help="Pin this run, keeping the tolerances and orderings.")
@click.option("--replace", is_flag=True, help="With --update, drop the pins that this run lacks.")
@many("--expect", "ORDERING", "Such as 'kn3 beats kn2, significantly' or 'kn5 beats kn2 on blimp'.")
@many(
    "--tolerance",
    "METRIC=X",
    "Relative for perplexities and bits per byte, otherwise absolute.  [default: mostly 0.005]",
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

    It exits with 1 on a regression, a broken ordering or a missing model, and with 2 if the data
    differ.
    """
    from lmcompare.report import gate
    from lmcompare.storage import write_file

    if junit:
        _require_replaceable(junit, against)
    try:
        findings, table = _findings(folder, against, update, replace, expect, tolerance)
    except InputError as error:
        if junit:
            refusal = gate.refusal(str(error))
            write_file(junit, gate.junit(refusal))
        raise
    if junit:
        write_file(junit, gate.junit(findings))
    with suppress(BrokenPipeError):  # the verdict stands, though no one reads it
        click.echo(table, nl=False)
    has_failed = any(finding.failed for finding in findings)
    return 1 if has_failed else 0


def _require_replaceable(junit: Path, against: Path) -> None:
    from lmcompare.report import gate

    is_the_pinned_file = junit.resolve() == against.resolve()
    if is_the_pinned_file or not gate.may_replace(junit):
        raise InputError(
            f"{junit}: --junit would replace a file that is not JUnit XML; choose another name"
        )


def _findings(
    folder: Path,
    against: Path,
    update: bool,
    replace: bool,
    orderings: Sequence[str],
    typed_tolerances: Sequence[str],
) -> tuple[list["Finding"], str]:
    """Return what the check finds, and the table to print."""
    from lmcompare.report import gate
    from lmcompare.results.check import check, repinned
    from lmcompare.results.finished_run import Results

    if replace and not update:
        raise InputError("--replace goes with --update")
    tolerances = _tolerances(typed_tolerances)
    results = Results(folder)
    pinned = _pinned_in(against, may_be_new=update).in_labels_of(results)
    changes: list[Finding] = []
    if update:
        pinned, changes = repinned(results, pinned, against, replace)
    amended = pinned.amended(tolerances, orderings)
    pinned = amended.in_labels_of(results)
    findings = check(results, pinned, against)
    if not update:
        return findings, gate.markdown(findings)
    pinned.write(against)
    click.echo(f"Pinned {len(pinned.results)} results in {against}", err=True)
    judged = [finding for finding in findings if finding.measure == "ordering"]
    return findings, gate.changes_markdown(changes, judged)


def _pinned_in(file: Path, may_be_new: bool) -> "PinnedResults":
    from lmcompare.results.pinned import PinnedResults, read_pinned

    if file.exists():
        return read_pinned(file)
    if not may_be_new:
        raise InputError(f"{file}: no such file; --update creates it")
    return PinnedResults()


def _tolerances(typed: Sequence[str]) -> dict[str, float]:
    tolerances = {}
    for setting in typed:
        metric, _, value = setting.partition("=")
        try:
            tolerances[metric] = float(value)
        except ValueError as error:
            raise InputError("write --tolerance as METRIC=NUMBER, as in perplexity=0.01") from error
    return tolerances


COMMANDS = (check,)
