"""Experiments that change SP's rate and paradigmatic size, add a bank, and make lesions.

The rate is the paper's figure 6, and the second bank its figure 7.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import numbers, pictures
from lmcompare.report.line_plot import Line, XAxis, line_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.studies.claims import Chapter, Evidence
from lmcompare.studies.sp.measures import estimate_of, on_the_fly, on_the_fly_perplexity, ratio, row

RATES = (0.25, 0.5, 1, 2, 3, 4, 6, 8)
SIZES = (50, 100, 200, 400, 800)
SECOND_DECAYS = (0.01, 0.03, 0.1)
SWEEPS = {
    "rate": list(RATES),
    "paradigmatic": list(SIZES),
    "decay": [[1], *([1, decay] for decay in SECOND_DECAYS)],
}
#: By each lesion's setting: what it removes, and the paper's perplexity without that.
LESIONS = {
    "direct": ("the paradigmatic and associative layers", 70.69),
    "associative": ("the associative bank", 90.60),
    "right": ("the right context", 107.58),
}
_PAPER_INTACT = 45.46
_NEAR_FOUR = (3, 4, 6)
_LITTLE = 0.05


def learning_rate(results: SlotRanking) -> Chapter:
    frozen = {rate: row(results, f"sp:rate={rate}") for rate in RATES}
    traced = [on_the_fly_perplexity(results, scored) for scored in frozen.values()]
    chapter = Chapter("Learning rate", [_rate_picture(results, traced)])

    # The best of each kind is chosen afresh in every resample.
    near = [on_the_fly(results, frozen[rate]) for rate in _NEAR_FOUR]
    others = [on_the_fly(results, frozen[rate]) for rate in RATES if rate not in _NEAR_FOUR]
    near_over_others = estimate_of(np.min(near, axis=0) - np.min(others, axis=0)).exp()
    best = RATES[int(np.argmin([estimate.value for estimate in traced]))]
    measure = f"best of rates 3 to 6 / best other (the best is {best})"
    best_near = Evidence(measure, near_over_others, below=1)
    chapter.claim("The best on-the-fly rate is near 4", "about 4", best_near)

    rises = []
    for lower, higher in pairwise(RATES):
        rise = ratio(results, frozen[higher], frozen[lower])
        rises.append(Evidence(f"rate {higher} / rate {lower}", rise, above=1))
    chapter.claim("Frozen scores worsen as the rate rises", "they worsen", *rises)
    return chapter


def _rate_picture(results: SlotRanking, traced: list[Estimate]) -> Picture:
    frozen = [results.estimate(row(results, f"sp:rate={rate}")) for rate in RATES]
    online = [results.estimate(row(results, f"sp:rate={rate} (online)")) for rate in RATES]
    lines = [
        Line("frozen, on test text", RATES, frozen, style=0),
        Line("online, on test text", RATES, online, style=1, linestyle="--"),
    ]
    if not np.isnan(traced[0].value):
        lines.append(Line("on the fly, on training text", RATES, traced, style=2, linestyle="--"))
    heading = f"{results.largest_size:,} training sentences"
    return Picture(
        line_plot({heading: lines}, XAxis("Learning rate (log scale)")),
        "Slot perplexity against the learning rate (the paper's figure 6), with 95% intervals.",
    )


def architecture(results: SlotRanking) -> Chapter:
    sweeps = pictures.sweeps(results)
    blocks: list[Block] = [
        '"Matters little" is taken to mean that frozen perplexity moves by less than '
        f"{_LITTLE:.0%}. In the second plot, 1+0.1 is a first bank with decay 1 and a second with "
        "decay 0.1 (the paper's figure 7).",
        sweeps["sp", "paradigmatic"],
        sweeps["sp", "decay"],
    ]
    chapter = Chapter("Paradigmatic size and a second bank", blocks)
    sizes = [f"paradigmatic={size}" for size in SIZES]
    by_size = _changes_little(results, sizes, usual="paradigmatic=200")
    chapter.claim("Paradigmatic size matters little", "little change; 100 to 200 best", *by_size)
    second_banks = [f"decay=1+{decay}" for decay in SECOND_DECAYS]
    by_bank = _changes_little(results, second_banks, usual="decay=1")
    chapter.claim("A second bank matters little", "very little change", *by_bank)
    return chapter


def _changes_little(results: SlotRanking, settings: list[str], usual: str) -> Iterator[Evidence]:
    """Yield the evidence that each setting scores about as the usual one does."""
    for setting in settings:
        if setting != usual:
            change = ratio(results, row(results, f"sp:{setting}"), row(results, f"sp:{usual}"))
            yield Evidence(f"{setting} / {usual}", change, above=1 - _LITTLE, below=1 + _LITTLE)


def lesions(results: SlotRanking, size: int) -> Chapter:
    intact = row(results, "sp", size)
    variants = [(intact, "nothing", _PAPER_INTACT)]
    for setting, (removed, published) in LESIONS.items():
        variants.append((row(results, f"sp:lesion={setting}", size), removed, published))
    rows: list[list[str]] = []
    of_ours = ["Slot perplexity on the fly", "Frozen", "Without <unk>", "Frozen ratio"]
    table = Table(["Removed", "The paper", "Its ratio", *of_ours], rows)
    chapter = Chapter("Lesions", [f"Each model was trained on {size:,} sentences.", table])
    for scored, removed, published in variants:
        theirs = [f"{published:.2f}", f"{published / _PAPER_INTACT:.2f}"]
        frozen = [scored.estimate("perplexity"), scored.estimate("perplexity_no_oov")]
        estimates = [on_the_fly_perplexity(results, scored), *frozen]
        ours = [numbers.perplexity(estimate.value) for estimate in estimates]
        worsening = ratio(results, scored, intact)
        rows.append([removed, *theirs, *ours, numbers.with_interval(worsening)])
        if scored is not intact:
            paper = f"{theirs[0]} against {_PAPER_INTACT} (ratio {theirs[1]})"
            evidence = Evidence("lesioned / intact", worsening, above=1)
            chapter.claim(f"Removing {removed} hurts", paper, evidence)
    return chapter
