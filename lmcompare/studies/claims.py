"""The one rule that turns evidence on a paper's claims into verdicts, and a study's report."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from lmcompare.evaluation.statistics import Estimate
from lmcompare.files.writing import delimited
from lmcompare.report import numbers
from lmcompare.report.page import Block, Section, page_files, pictures_in
from lmcompare.report.tables import Table
from lmcompare.results.folder import REPORT_FILE, Files, Folder
from lmcompare.storage import utf8

Verdict = Literal["holds", "does not hold", "unclear"]

RULE = (
    "Each claim names one or more measures and the range in which it says that they lie. "
    "It holds if every 95% interval is inside its range, does not hold if any is wholly outside, "
    "and is otherwise unclear."
)
_MOST_SHOWN = 2


class Evidence(NamedTuple):
    """A measure, with the open range in which the claim puts it."""

    measure: str
    estimate: Estimate
    above: float = -math.inf
    below: float = math.inf

    @property
    def verdict(self) -> Verdict:
        if self.above < self.estimate.low and self.estimate.high < self.below:
            return "holds"
        if self.estimate.high <= self.above or self.estimate.low >= self.below:
            return "does not hold"
        return "unclear"  # also where there was too little data for an interval

    @property
    def margin(self) -> float:
        return min(self.estimate.value - self.above, self.below - self.estimate.value)

    @property
    def claimed(self) -> str:
        limits = []
        if math.isfinite(self.above):
            limits.append(f"above {self.above:g}")
        if math.isfinite(self.below):
            limits.append(f"below {self.below:g}")
        return " and ".join(limits)

    @property
    def printed(self) -> str:
        value, low, high = self.estimate
        if math.isnan(value):
            return "too little data"
        form = ".3f" if abs(value) < 10 else ".1f"
        return format(value, form) if low == high else numbers.with_interval(self.estimate, form)


class Claim(NamedTuple):
    """A statement, with what the paper found and our evidence on it."""

    claim: str
    paper: str
    evidence: Sequence[Evidence]

    @property
    def verdict(self) -> Verdict:
        verdicts = {evidence.verdict for evidence in self.evidence}
        if "does not hold" in verdicts:
            return "does not hold"
        return "holds" if verdicts == {"holds"} else "unclear"

    @property
    def ours(self) -> str:
        """Return our values, or only the least favourable if there are many."""
        if len(self.evidence) <= _MOST_SHOWN:
            return "; ".join(f"{one.measure}: {one.printed}" for one in self.evidence)
        deciding = [evidence for evidence in self.evidence if evidence.verdict == self.verdict]
        weakest = min(deciding, key=lambda evidence: evidence.margin)
        return f"{weakest.measure}: {weakest.printed}, the least favourable of {len(self.evidence)}"


@dataclass
class Chapter:
    """One section of a study's report, with the claims that it tests."""

    title: str
    blocks: Sequence[Block]
    claims: list[Claim] = field(default_factory=list)

    def claim(self, claim: str, paper: str, *evidence: Evidence) -> None:
        self.claims.append(Claim(claim, paper, evidence))


def claims_table(claims: Sequence[Claim]) -> Table:
    headings = ["Claim", "The paper", "Ours (95% interval)", "Verdict"]
    rows = [[claim.claim, claim.paper, claim.ours, claim.verdict] for claim in claims]
    verdict_cells = {(row, headings.index("Verdict")) for row in range(len(rows))}
    return Table(headings, rows, text_columns=4, bold=verdict_cells)


def _evidence_table(claims: Sequence[Claim]) -> Table:
    headings = ["Measure", "Claimed to be", "Verdict", "Ours (95% interval)"]
    rows: list[list[str] | str] = []
    for claim in claims:
        rows.append(claim.claim)
        for evidence in claim.evidence:
            rows.append([evidence.measure, evidence.claimed, evidence.verdict, evidence.printed])
    return Table(headings, rows, text_columns=3)


def study_folder(path: Path) -> Folder:
    return Folder(path, [REPORT_FILE, "claims.csv"], plots=["figure"])


def claims_of(chapters: Sequence[Chapter]) -> list[Claim]:
    return [claim for chapter in chapters for claim in chapter.claims]


def study_files(title: str, caveats: Sequence[Block], chapters: Sequence[Chapter]) -> Files:
    claims = claims_of(chapters)
    table = claims_table(claims)
    sections = [
        Section("Claims", [table, RULE]),
        *(Section(chapter.title, chapter.blocks) for chapter in chapters),
        Section("All the evidence", [_evidence_table(claims)]),
    ]
    for picture in pictures_in(sections):
        picture.kind = "figure"
    verdicts = Counter(claim.verdict for claim in claims)
    tally = (
        f"Of {len(claims)} claims, {verdicts['holds']} hold, {verdicts['does not hold']} do not, "
        f"and {verdicts['unclear']} are unclear."
    )
    as_csv = delimited([["claim", "paper", "ours", "verdict"], *table.rows])
    return {"claims.csv": utf8(as_csv), **page_files(title, [tally, *caveats], sections)}
