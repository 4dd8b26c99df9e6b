"""A paper's claims, our evidence, and the one rule that turns evidence into a verdict."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Literal, NamedTuple

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import numbers
from lmcompare.report.page import Block, Picture, Section, render
from lmcompare.report.tables import Table, delimited
from lmcompare.results.folder import Folder

Verdict = Literal["holds", "does not hold", "unclear"]

OUTPUTS = ("report.html", "claims.csv")
RULE = (
    "Each claim names one or more measures and the range in which it says that they lie. It holds if every 95% "
    "interval is inside its range, does not hold if any is wholly outside, and is otherwise unclear."
)
_MOST_SHOWN = 2


class Evidence(NamedTuple):
    """A measure, and the open range in which the claim puts it."""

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
        ends = (("above", self.above), ("below", self.below))
        return " and ".join(f"{side} {end:g}" for side, end in ends if math.isfinite(end))

    @property
    def figure(self) -> str:
        value, low, high = self.estimate
        if math.isnan(value):
            return "too little data"
        form = ".3f" if abs(value) < 10 else ".1f"
        return f"{value:{form}}" if low == high else numbers.with_interval(self.estimate, form)


class Claim(NamedTuple):
    claim: str
    paper: str
    evidence: Sequence[Evidence]

    @property
    def verdict(self) -> Verdict:
        verdicts = {item.verdict for item in self.evidence}
        return (
            "does not hold"
            if "does not hold" in verdicts
            else "holds"
            if verdicts == {"holds"}
            else "unclear"
        )

    @property
    def ours(self) -> str:
        if len(self.evidence) <= _MOST_SHOWN:
            return "; ".join(f"{item.measure}: {item.figure}" for item in self.evidence)
        weakest = min(
            (item for item in self.evidence if item.verdict == self.verdict),
            key=lambda item: item.margin,
        )
        return f"{weakest.measure}: {weakest.figure}, the least favourable of {len(self.evidence)}"


def claims_table(claims: Sequence[Claim]) -> Table:
    rows = [[claim.claim, claim.paper, claim.ours, claim.verdict] for claim in claims]
    bold = {(row, 3) for row in range(len(rows))}
    return Table(
        ["Claim", "The paper", "Ours (95% interval)", "Verdict"], rows, text_columns=4, bold=bold
    )


def _evidence_table(claims: Sequence[Claim]) -> Table:
    rows: list[list[str] | str] = []
    for claim in claims:
        rows += [
            claim.claim,
            *([item.measure, item.claimed, item.verdict, item.figure] for item in claim.evidence),
        ]
    return Table(
        ["Measure", "Claimed to be", "Verdict", "Ours (95% interval)"], rows, text_columns=3
    )


def write_study(
    folder: Folder,
    title: str,
    caveats: Sequence[Block],
    claims: Sequence[Claim],
    sections: Sequence[Section],
) -> None:
    table, verdicts = claims_table(claims), [claim.verdict for claim in claims]
    tally = (
        f"Of {len(claims)} claims, {verdicts.count('holds')} hold, {verdicts.count('does not hold')} do not, "
        f"and {verdicts.count('unclear')} are unclear."
    )
    pages = [
        Section("Claims", [table, RULE]),
        *sections,
        Section("All the evidence", [_evidence_table(claims)]),
    ]
    files: dict[str, str | bytes] = {
        "claims.csv": delimited([["claim", "paper", "ours", "verdict"], *table.rows]),
        "report.html": render(title, [tally, *caveats], pages),
    }
    pictures = [
        block for section in sections for block in section.blocks if isinstance(block, Picture)
    ]
    names = filter(folder.is_free, (f"figure-{number}.png" for number in count(1)))
    files |= {name: picture.png for picture, name in zip(pictures, names, strict=False)}
    folder.write(files)


class Part(NamedTuple):
    """One experiment of a study."""

    section: Section
    claims: list[Claim]
