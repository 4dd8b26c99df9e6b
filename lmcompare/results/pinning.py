"""Pinning a run in place of earlier pins, and saying what that changes."""

from pathlib import Path

from lmcompare.errors import InputError
from lmcompare.results.check import (
    Finding,
    differences_in_data,
    figure_findings,
    ordering_finding,
)
from lmcompare.results.finished_run import Results
from lmcompare.results.pinned import PinnedResults

_AS_CHANGES = {"REGRESSED": "worse", "MISSING": "dropped"}


def repinned(
    results: Results, earlier: PinnedResults, source: Path, replace: bool
) -> tuple[PinnedResults, list[Finding]]:
    """The new pins, and what differs from the earlier ones. Pins are dropped only on `replace`."""
    changes = []
    for part in differences_in_data(results, earlier) if earlier.results else ():
        changes.append(Finding(part, "data", "", "", "changed"))
    for finding in figure_findings(results, earlier):
        changes.append(finding._replace(status=_AS_CHANGES.get(finding.status, finding.status)))
    dropped = [change for change in changes if change.status == "dropped"]
    if dropped and not replace:
        raise InputError(
            f"{source}: --update would drop {len(dropped):,} pins that this run lacks, such as "
            f"{dropped[0].subject}; give --replace if that is meant"
        )
    orderings = []
    for ordering in earlier.orderings:
        if replace and ordering_finding(results, ordering).status == "MISSING":
            changes.append(Finding(ordering, "ordering", "", "no result", "dropped"))
        else:
            orderings.append(ordering)
    return earlier.model_copy(update={"orderings": orderings}).pinning(results), changes
