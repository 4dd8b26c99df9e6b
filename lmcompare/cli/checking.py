"""The command `check` holds a run to pinned results."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmcompare.cli.command import Command
from lmcompare.cli.options import ANALYSIS, FILE, OUTPUT, PATH, flag
from lmcompare.errors import InputError

if TYPE_CHECKING:
    from lmcompare.results.check import Finding


@click.command(cls=Command)
@click.argument("folder", type=PATH, metavar="DIR")
@flag(FILE, "--against", "FILE", "The pinned results.", type=PATH, required=True)
@flag(FILE, "--update", "", "Pin this run's results in that file.", default=False)
@flag(FILE, "--replace", "", "With --update, drop the pins that this run lacks.", default=False)
@flag(ANALYSIS, "--expect", "ORDERING ...", "Such as 'kn3 beats kn2 on blimp, significantly'.")
@flag(ANALYSIS, "--tolerance", "METRIC=X ...", "How far it may worsen.  [default: mostly 0.005]")
@flag(OUTPUT, "--junit", "FILE", "Also write JUnit XML.", type=PATH)
def check(against: Path, junit: Path | None, **flags: Any) -> int:
    """Compare the run in DIR with pinned results, as a test in CI.

    It exits with 1 on a regression, a broken ordering or a missing model, and with 2 if the data
    differ. A tolerance is relative for perplexities and bits per byte, and otherwise absolute.
    """
    from lmcompare.report import gate
    from lmcompare.storage import write_file

    if junit and (junit.resolve() == against.resolve() or not gate.may_replace(junit)):
        raise InputError(
            f"{junit}: --junit would replace a file that is not JUnit XML; choose another name"
        )
    try:
        findings, table = _findings(against=against, **flags)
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


def _findings(
    folder: Path,
    against: Path,
    update: bool,
    replace: bool,
    expect: Sequence[str],
    tolerance: Sequence[str],
) -> tuple[list["Finding"], str]:
    """Return what the check finds, and the table to print."""
    from lmcompare.report import gate
    from lmcompare.results.check import check, repinned
    from lmcompare.results.finished_run import Results
    from lmcompare.results.pinned import PinnedResults, read_pinned

    if replace and not update:
        raise InputError("--replace goes with --update")
    tolerances = _tolerances(tolerance)
    results = Results(folder)
    if not (update or against.exists()):
        raise InputError(f"{against}: no such file; --update creates it")
    pinned = read_pinned(against).in_labels_of(results) if against.exists() else PinnedResults()
    changes: list[Finding] = []
    if update:
        pinned, changes = repinned(results, pinned, against, replace)
    amended = pinned.amended(tolerances, expect)
    pinned = amended.in_labels_of(results)
    findings = check(results, pinned, against)
    if not update:
        return findings, gate.markdown(findings)
    pinned.write(against)
    click.echo(f"Pinned {len(pinned.results)} results in {against}", err=True)
    judged = [finding for finding in findings if finding.measure == "ordering"]
    return findings, gate.changes_markdown(changes, judged)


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
