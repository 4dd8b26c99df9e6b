"""The outcome of `check`, for people and for CI servers."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from lmcompare.report.tables import Table
from lmcompare.results.check import Finding


def markdown(findings: Sequence[Finding]) -> str:
    """Give the verdict, and list what moved and every ordering, with the failures first."""
    failed = [finding for finding in findings if finding.failed]
    notable = [finding for finding in findings if not finding.failed and finding.status != "ok"]
    unmoved = len(findings) - len(failed) - len(notable)
    verdict = "**Check passed.**"
    if failed:
        verdict = f"**Check failed**: {len(failed)} of {len(findings)} checks."
    return f"{verdict} {unmoved} values are within tolerance.\n{_table(failed + notable)}"


def changes_markdown(changes: Sequence[Finding], orderings: Sequence[Finding]) -> str:
    """Say what an update did to the pinned results, and whether the orderings hold."""
    counts = Counter(change.status for change in changes)
    unmoved = counts.pop("ok", 0)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no change"
    lines = f"**Pins updated**: {summary}. "
    lines += f"{unmoved:,} values moved by less than their tolerance.\n"
    broken = sum(ordering.failed for ordering in orderings)
    if broken:
        lines += f"\n**Check failed**: {broken} of {len(orderings)} orderings.\n"
    shown = [change for change in [*changes, *orderings] if change.status != "ok"]
    return lines + _table(shown)


def _table(findings: Sequence[Finding]) -> str:
    table = Table(["Result", "Measure", "Pinned", "Now", "Status"], findings, text_columns=5)
    return f"\n{table.markdown()}" if findings else ""


def refusal(cause: str) -> list[Finding]:
    """Return the findings that JUnit gets when the check could not be made at all."""
    return [Finding("the run and the pinned results can be compared", "input", "", cause, "FAILED")]


def may_replace(path: Path) -> bool:
    """Say whether a JUnit file may go here. Only an empty or earlier JUnit file is overwritten."""
    try:
        if not path.exists() or not path.stat().st_size:
            return True
        return ElementTree.parse(path).getroot().tag == "testsuites"
    except (OSError, ElementTree.ParseError):
        return False


def junit(findings: Sequence[Finding]) -> bytes:
    failures = sum(finding.failed for finding in findings)
    counts = {"tests": str(len(findings)), "failures": str(failures)}
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="lmcompare check")
    for finding in findings:
        subject, measure, pinned, now, status = [_printable(text) for text in finding]
        case = ElementTree.SubElement(suite, "testcase", classname=measure, name=subject)
        if finding.failed:
            message = f"pinned {pinned}, now {now}" if pinned else now
            ElementTree.SubElement(case, "failure", type=status, message=message)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    return "".join(character for character in text if character.isprintable())
