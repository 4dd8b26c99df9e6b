"""This module pins a run in place of earlier pinned results, and says what that changes."""

from pathlib import Path

from lmcompare.errors import InputError
from lmcompare.results.check import differences_in_data, figure_findings
from lmcompare.results.findings import Finding
from lmcompare.results.finished_run import Results
from lmcompare.results.orderings import ordering_finding
from lmcompare.results.pinned import PinnedResults

_AS_CHANGES = {"REGRESSED": "worse", "MOVED": "moved", "MISSING": "dropped"}


def repinned(
    results: Results, earlier: PinnedResults, source: Path, replace: bool
) -> tuple[PinnedResults, list[Finding]]:
    """Return the new pinned results, and what has changed. Pins are dropped only on `replace`."""
    changes = []
    if earlier.results:
        for part in differences_in_data(results, earlier):
            changes.append(Finding(part, "data", "", "", "changed"))
    for finding in figure_findings(results, earlier):
        status = _AS_CHANGES.get(finding.status, finding.status)
        changes.append(finding._replace(status=status))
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
    kept = earlier.model_copy(update={"orderings": orderings})
    return kept.pinning(results), changes
