"""Experiments that change SP's rate and paradigmatic size, add a bank, and make lesions.

The rate is the paper's figure 6, and the second bank its figure 7.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import comparisons, numbers
from lmcompare.report.line_plot import Across, Line, line_plot
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.studies.claims import Chapter, Claim, Evidence
from lmcompare.studies.sp.measures import estimate_of, ratio, row
from lmcompare.studies.sp.traces import on_the_fly, on_the_fly_perplexity


class Lesion(NamedTuple):
    setting: str
    removed: str
    published: float  # the paper's perplexity with it


RATES = (0.25, 0.5, 1, 2, 3, 4, 6, 8)
SIZES = (50, 100, 200, 400, 800)
SECOND_DECAYS = (0.01, 0.03, 0.1)
SWEEPS = {
    "rate": list(RATES),
    "paradigmatic": list(SIZES),
    "decay": [[1], *([1, decay] for decay in SECOND_DECAYS)],
}
LESIONS = (
    Lesion("direct", "the paradigmatic and associative layers", 70.69),
    Lesion("associative", "the associative bank", 90.60),
    Lesion("right", "the right context", 107.58),
)
_PAPER_INTACT = 45.46
_NEAR_FOUR = (3, 4, 6)
_LITTLE = 0.05


def learning_rate(results: SlotRanking) -> Chapter:
    frozen = {rate: row(results, f"sp:rate={rate}") for rate in RATES}
    traced = [on_the_fly_perplexity(results, scored) for scored in frozen.values()]
    section = Section("Learning rate", [_rate_picture(results, frozen, traced)])

    best = RATES[int(np.argmin([estimate.value for estimate in traced]))]
    measure = f"best of rates 3 to 6 / best other (the best is {best})"
    best_near = Evidence(measure, _near_four_over_others(results, frozen), below=1)
    rises = []
    for lower, higher in pairwise(RATES):
        rise = ratio(results, frozen[higher], frozen[lower])
        rises.append(Evidence(f"rate {higher} / rate {lower}", rise, above=1))
    claims = [
        Claim("The best on-the-fly rate is near 4", "about 4", [best_near]),
        Claim("Frozen scores worsen as the rate rises", "they worsen", rises),
    ]
    return Chapter(section, claims)


def _rate_picture(
    results: SlotRanking, frozen: dict[float, ResultRow], traced: list[Estimate]
) -> Picture:
    when_frozen = []
    when_online = []
    for scored in frozen.values():
        online = row(results, f"{scored.model} (online)")
        when_frozen.append(results.estimate(scored))
        when_online.append(results.estimate(online))
    lines = [
        Line("frozen, on test text", RATES, when_frozen, style=0),
        Line("online, on test text", RATES, when_online, style=1, dashed=True),
    ]
    if not np.isnan(traced[0].value):
        lines.append(Line("on the fly, on training text", RATES, traced, style=2, dashed=True))
    plot = line_plot(
        {f"{results.largest_size:,} training sentences": lines}, Across("Learning rate (log scale)")
    )
    caption = (
        "Slot perplexity against the learning rate (the paper's figure 6), with 95% intervals."
    )
    return Picture.of(plot, caption)


def _near_four_over_others(results: SlotRanking, frozen: dict[float, ResultRow]) -> Estimate:
    """Return the best on-the-fly perplexity of the rates near 4, over the best of the others.

    The best of each is chosen afresh in every resample.
    """
    near = [on_the_fly(results, frozen[rate]) for rate in _NEAR_FOUR]
    others = [on_the_fly(results, frozen[rate]) for rate in RATES if rate not in _NEAR_FOUR]
    extra_loss = np.min(near, axis=0) - np.min(others, axis=0)
    return estimate_of(extra_loss).exp()


def architecture(results: SlotRanking) -> Chapter:
    pictures = comparisons.sweep_plots(results)
    blocks: list[Block] = [
        '"Matters little" is taken to mean that frozen perplexity moves by less than '
        f"{_LITTLE:.0%}. In the second plot, 1+0.1 is a first bank with decay 1 and a second with "
        "decay 0.1 (the paper's figure 7).",
        pictures["sp", "paradigmatic"],
        pictures["sp", "decay"],
    ]
    sizes = [f"paradigmatic={size}" for size in SIZES]
    second_banks = [f"decay=1+{decay}" for decay in SECOND_DECAYS]
    by_size = _changes_little(results, sizes, usual="paradigmatic=200")
    by_bank = _changes_little(results, second_banks, usual="decay=1")
    claims = [
        Claim("Paradigmatic size matters little", "little change; 100 to 200 best", by_size),
        Claim("A second bank matters little", "very little change", by_bank),
    ]
    return Chapter(Section("Paradigmatic size and a second bank", blocks), claims)


def _changes_little(results: SlotRanking, settings: list[str], usual: str) -> list[Evidence]:
    """Return the evidence that each setting scores about as the usual one does."""
    unchanged = row(results, f"sp:{usual}")
    evidence = []
    for setting in settings:
        if setting != usual:
            change = ratio(results, row(results, f"sp:{setting}"), unchanged)
            measure = f"{setting} / {usual}"
            evidence.append(Evidence(measure, change, above=1 - _LITTLE, below=1 + _LITTLE))
    return evidence


def lesions(results: SlotRanking, size: int) -> Chapter:
    intact = row(results, "sp", size)
    unchanged = ratio(results, intact, intact)
    rows = [["nothing", *_published_cells(_PAPER_INTACT), *_our_cells(results, intact, unchanged)]]
    claims = []
    for setting, removed, published in LESIONS:
        lesioned = row(results, f"sp:lesion={setting}", size)
        worsening = ratio(results, lesioned, intact)
        their_perplexity, their_ratio = _published_cells(published)
        ours = _our_cells(results, lesioned, worsening)
        rows.append([removed, their_perplexity, their_ratio, *ours])
        paper = f"{their_perplexity} against {_PAPER_INTACT} (ratio {their_ratio})"
        evidence = Evidence("lesioned / intact", worsening, above=1)
        claims.append(Claim(f"Removing {removed} hurts", paper, [evidence]))
    headings = [
        "Removed",
        "The paper",
        "Its ratio",
        "Slot perplexity on the fly",
        "Frozen",
        "Without <unk>",
        "Frozen ratio",
    ]
    blocks: list[Block] = [f"Each model was trained on {size:,} sentences.", Table(headings, rows)]
    return Chapter(Section("Lesions", blocks), claims)


def _published_cells(perplexity: float) -> tuple[str, str]:
    """Write one of the paper's perplexities, and its ratio to that of the intact model."""
    return f"{perplexity:.2f}", f"{perplexity / _PAPER_INTACT:.2f}"


def _our_cells(results: SlotRanking, scored: ResultRow, worsening: Estimate) -> list[str]:
    return [
        numbers.perplexity(on_the_fly_perplexity(results, scored).value),
        numbers.perplexity(scored.estimate("perplexity").value),
        numbers.perplexity(scored.estimate("perplexity_no_oov").value),
        numbers.with_interval(worsening),
    ]
