"""The outcome of `check`, for people and for CI servers."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from lmcompare.experiment.check import Finding
from lmcompare.report.tables import Table


def markdown(findings: Sequence[Finding]) -> str:
    """What moved, and every ordering."""
    failed, unmoved = sum(f.failed for f in findings), sum(f.status == "ok" for f in findings)
    verdict = f"**Check failed**: {failed} of {len(findings)} checks." if failed else "**Check passed.**"
    shown = sorted((f for f in findings if f.status != "ok"), key=lambda finding: not finding.failed)
    table = Table(["Result", "Measure", "Pinned", "Now", "Status"], shown, text_columns=5)
    return f"{verdict} {unmoved} figures are within tolerance.\n" + (f"\n{table.markdown()}" if shown else "")


def refusal(cause: str) -> list[Finding]:
    """For JUnit, where the check could not be made at all."""
    return [Finding("the run and the baseline can be compared", "input", "", cause, "FAILED")]


def may_replace(path: Path) -> bool:
    """Only an earlier JUnit file is overwritten."""
    try:
        return not path.exists() or not path.stat().st_size or ElementTree.parse(path).getroot().tag == "testsuites"
    except (OSError, ElementTree.ParseError):
        return False


def junit(findings: Sequence[Finding]) -> bytes:
    counts = {"tests": str(len(findings)), "failures": str(sum(finding.failed for finding in findings))}
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="lmcompare check")
    for finding in findings:
        subject, measure, pinned, now, status = ("".join(filter(str.isprintable, text)) for text in finding)
        case = ElementTree.SubElement(suite, "testcase", classname=measure, name=subject)
        if finding.failed:
            ElementTree.SubElement(
                case, "failure", type=status, message=f"pinned {pinned}, now {now}" if pinned else now
            )
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
