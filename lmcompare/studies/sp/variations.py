"""Changing the model: its rate (figure 6), its paradigmatic size, a second bank (figure 7), and lesions."""

from itertools import pairwise

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import comparisons, numbers
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.plots import Line, line_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.studies.claims import Claim, Evidence, Part
from lmcompare.studies.sp.measures import on_the_fly, on_the_fly_perplexity, ratio, row

RATES = (0.25, 0.5, 1, 2, 3, 4, 6, 8)
SIZES = (50, 100, 200, 400, 800)
SECOND_DECAYS = (0.01, 0.03, 0.1)
SWEEPS = {
    "rate": list(RATES),
    "paradigmatic": list(SIZES),
    "decay": [[1], *([1, decay] for decay in SECOND_DECAYS)],
}
# The lesion, what it removes, and the paper's perplexity with it.
LESIONS = (
    ("direct", "the paradigmatic and associative layers", 70.69),
    ("associative", "the associative bank", 90.60),
    ("right", "the right context", 107.58),
)
_PAPER_INTACT = 45.46
_NEAR_FOUR = (3, 4, 6)
_LITTLE = 0.05


def learning_rate(results: SlotRanking) -> Part:
    frozen = {rate: row(results, f"sp:rate={rate}") for rate in RATES}
    lines = [
        Line(
            "frozen, on test text",
            RATES,
            [results.estimate(scored) for scored in frozen.values()],
            0,
        ),
        Line(
            "online, on test text",
            RATES,
            [results.estimate(row(results, f"{r.model} (online)")) for r in frozen.values()],
            1,
            True,
        ),
    ]
    traced = [on_the_fly_perplexity(results, scored) for scored in frozen.values()]
    if not np.isnan(traced[0].value):
        lines.append(Line("on the fly, on training text", RATES, traced, 2, True))
    picture = line_plot({f"{results.largest_size:,} training sentences": lines}, "Learning rate")
    near, far = (
        [on_the_fly(results, frozen[rate]) for rate in RATES if (rate in _NEAR_FOUR) == side]
        for side in (True, False)
    )
    value = min(loss for loss, _ in near) - min(loss for loss, _ in far)
    resampled = np.min([losses for _, losses in near], axis=0) - np.min(
        [losses for _, losses in far], axis=0
    )
    best = RATES[int(np.argmin([estimate.value for estimate in traced]))]
    best_near = Evidence(
        f"best of rates 3 to 6 / best other (the best is {best})",
        Estimate.of(value, resampled).exp(),
        below=1,
    )
    rises = [
        Evidence(f"rate {b} / rate {a}", ratio(results, frozen[b], frozen[a]), above=1)
        for a, b in pairwise(RATES)
    ]
    claims = [
        Claim("The best on-the-fly rate is near 4", "about 4", [best_near]),
        Claim("Frozen scores worsen as the rate rises", "they worsen", rises),
    ]
    caption = (
        "Slot perplexity against the learning rate (the paper's figure 6), with 95% intervals."
    )
    return Part(Section("Learning rate", [Picture(picture, caption)]), claims)


def architecture(results: SlotRanking) -> Part:
    def changes_little(labels: list[str], usual: str) -> list[Evidence]:
        return [
            Evidence(
                f"{label} / {usual}",
                ratio(results, row(results, f"sp:{label}"), row(results, f"sp:{usual}")),
                1 - _LITTLE,
                1 + _LITTLE,
            )
            for label in labels
            if label != usual
        ]

    pictures = comparisons.sweep_plots(results)
    blocks: list[Block] = [
        f'"Matters little" is taken to mean that frozen perplexity moves by less than {_LITTLE:.0%}. '
        "In the second plot, 1+0.1 is a first bank with decay 1 and a second with decay 0.1 (the paper's figure 7).",
        pictures["sp", "paradigmatic"],
        pictures["sp", "decay"],
    ]
    claims = [
        Claim(
            "Paradigmatic size matters little",
            "little change; 100 to 200 best",
            changes_little([f"paradigmatic={size}" for size in SIZES], "paradigmatic=200"),
        ),
        Claim(
            "A second bank matters little",
            "very little change",
            changes_little([f"decay=1+{decay}" for decay in SECOND_DECAYS], "decay=1"),
        ),
    ]
    return Part(Section("Paradigmatic size and a second bank", blocks), claims)


def lesions(results: SlotRanking) -> Part:
    intact, rows, claims = row(results, "sp"), [], []
    for lesion, removed, published in (("", "nothing", _PAPER_INTACT), *LESIONS):
        scored = row(results, f"sp:lesion={lesion}") if lesion else intact
        worsening, fly = (
            ratio(results, scored, intact),
            on_the_fly_perplexity(results, scored).value,
        )
        ours = [
            *map(
                numbers.perplexity,
                (
                    fly,
                    scored.estimate("perplexity").value,
                    scored.estimate("perplexity_no_oov").value,
                ),
            ),
            numbers.with_interval(worsening),
        ]
        rows.append([removed, f"{published:.2f}", f"{published / _PAPER_INTACT:.2f}", *ours])
        if lesion:
            paper = (
                f"{published:.2f} against {_PAPER_INTACT} (ratio {published / _PAPER_INTACT:.2f})"
            )
            claims.append(
                Claim(
                    f"Removing {removed} hurts",
                    paper,
                    [Evidence("lesioned / intact", worsening, above=1)],
                )
            )
    headings = [
        "Removed",
        "The paper",
        "Its ratio",
        "Slot perplexity on the fly",
        "Frozen",
        "Without <unk>",
        "Frozen ratio",
    ]
    return Part(Section("Lesions", [Table(headings, rows)]), claims)
