"""The outcome of `check`, for people and for CI servers."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from lmcompare.report.tables import Table
from lmcompare.results.check import Finding


def markdown(findings: Sequence[Finding]) -> str:
    """What moved, and every ordering."""
    failed, unmoved = sum(f.failed for f in findings), sum(f.status == "ok" for f in findings)
    verdict = (
        f"**Check failed**: {failed} of {len(findings)} checks." if failed else "**Check passed.**"
    )
    shown = sorted(
        (f for f in findings if f.status != "ok"), key=lambda finding: not finding.failed
    )
    return f"{verdict} {unmoved} figures are within tolerance.\n{_table(shown)}"


def changes_markdown(changes: Sequence[Finding], orderings: Sequence[Finding]) -> str:
    """What an update did to the pins, and whether the orderings hold."""
    counts = Counter(change.status for change in changes)
    unmoved = counts.pop("ok", 0)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no change"
    lines = (
        f"**Pins updated**: {summary}. {unmoved:,} figures moved by less than their tolerance.\n"
    )
    broken = sum(ordering.failed for ordering in orderings)
    if broken:
        lines += f"\n**Check failed**: {broken} of {len(orderings)} orderings.\n"
    shown = [change for change in [*changes, *orderings] if change.status != "ok"]
    return lines + _table(shown)


def _table(findings: Sequence[Finding]) -> str:
    table = Table(["Result", "Measure", "Pinned", "Now", "Status"], findings, text_columns=5)
    return f"\n{table.markdown()}" if findings else ""


def refusal(cause: str) -> list[Finding]:
    """For JUnit, where the check could not be made at all."""
    return [Finding("the run and the baseline can be compared", "input", "", cause, "FAILED")]


def may_replace(path: Path) -> bool:
    """Only an earlier JUnit file is overwritten."""
    try:
        return (
            not path.exists()
            or not path.stat().st_size
            or ElementTree.parse(path).getroot().tag == "testsuites"
        )
    except (OSError, ElementTree.ParseError):
        return False


def junit(findings: Sequence[Finding]) -> bytes:
    counts = {
        "tests": str(len(findings)),
        "failures": str(sum(finding.failed for finding in findings)),
    }
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="lmcompare check")
    for finding in findings:
        subject, measure, pinned, now, status = (
            "".join(filter(str.isprintable, text)) for text in finding
        )
        case = ElementTree.SubElement(suite, "testcase", classname=measure, name=subject)
        if finding.failed:
            ElementTree.SubElement(
                case,
                "failure",
                type=status,
                message=f"pinned {pinned}, now {now}" if pinned else now,
            )
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
