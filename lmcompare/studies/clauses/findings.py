"""The study's tables, pictures and claims, from the measures of every condition and seed."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from lmcompare.corpus.clause_language import NOUNS, VERBS
from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.clauses.encoding import STYLES, SYMBOLS
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.plot_style import canvas, png
from lmcompare.report.tables import Table
from lmcompare.studies.claims import Claim, Evidence, Part
from lmcompare.studies.clauses.measures import CLOSE, STAGES

PAPER, DEPARTURES = "The paper's settings", "With the departures"
NEW_SENTENCES, NEW_TEMPLATES = "Held-out sentences", "Held-out templates"
_GOOD = 95  # per cent of words: what "about 97%" is taken to require
_SAME_LEVEL = 5  # percentage points
_DEPTHS = {
    "depth 0": ["one act"],
    "depth 1": ["tail, depth 1", "centre, depth 1", "one centre, one tail"],
    "depth 2": ["tail, depth 2", "centre inside tail", "tail inside centre", "centre, depth 2"],
}
_DENOMINATORS = {"right": "words", "close": "units", "error": "units", "exact": "sentences"}


def over_seeds(values: Sequence[float] | pd.Series) -> Estimate:
    """The mean, with Student's 95% interval."""
    mean = float(np.mean(values))
    half = float(
        stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values))
    )
    return Estimate(mean, mean - half, mean + half)


def _percentage(values: pd.Series) -> Estimate:
    return Estimate(*np.clip(over_seeds(values), 0, 100).tolist())


def _cell(values: pd.Series) -> str:
    return "–" if values.empty else "{:.1f} ({:.1f}–{:.1f})".format(*_percentage(values))


class Findings:
    def __init__(self, counts: pd.DataFrame, lexicons: Sequence[np.ndarray]) -> None:
        self._counts, self._lexicons = counts, lexicons

    def rate(
        self,
        condition: str = PAPER,
        stage: str = "act generator, complex",
        what: str = "right",
        chained: bool = True,
        structures: Sequence[str] = (),
    ) -> pd.Series:
        """A percentage for each seed."""
        counts = self._counts
        chosen = counts[
            (counts.condition == condition) & (counts.stage == stage) & (counts.chained == chained)
        ]
        if structures:
            chosen = chosen[chosen.structure.isin(structures)]
        sums = chosen.groupby("seed")[[what, _DENOMINATORS[what]]].sum()
        return 100 * sums[what] / sums[_DENOMINATORS[what]]

    def paraphrases(self) -> Part:
        columns = [(what, style) for what in ("right", "exact") for style in STYLES]
        rows = [
            [
                condition,
                *(
                    _cell(self.rate(condition, f"act generator, {style}", what))
                    for what, style in columns
                ),
            ]
            for condition in (PAPER, DEPARTURES, NEW_SENTENCES, NEW_TEMPLATES)
        ]
        blocks: list[Block] = [
            "Percentages through the whole chain. Words, punctuation included, are scored with each generator run for "
            "the right number of steps; exact sentences are generated freely. The first two rows train and test on "
            "all 388 sentences, as the paper does. The departures are a lexicon rate of 0.1, an end-of-sentence input "
            "and clean-up. The last two rows have the paper's settings, and are scored on a fifth of each template's "
            "sentences, and on the doubly centre-embedded templates 16 and 17, when those are left out of training.",
            Table(
                ["", "Words, relative", "Words, simple", "Exact, relative", "Exact, simple"], rows
            ),
        ]

        def words(condition: str, style: str = "complex") -> Estimate:
            return _percentage(self.rate(condition, f"act generator, {style}"))

        claims = [
            Claim(
                "The chain reproduces relative-clause sentences",
                "about 97% of words",
                [Evidence("% of words", words(PAPER), above=_GOOD)],
            ),
            Claim(
                "It paraphrases them as simple sentences",
                "about 97% of words",
                [Evidence("% of words", words(PAPER, "simple"), above=_GOOD)],
            ),
            Claim(
                "It does as well on new sentences",
                "not tried",
                [Evidence("% of words", words(NEW_SENTENCES), above=_GOOD)],
            ),
            Claim(
                "It does not generalise to new structures",
                "stated, not tried",
                [Evidence("% of words", words(NEW_TEMPLATES), below=_GOOD)],
            ),
        ]
        return Part(Section("Paraphrases", blocks), claims)

    def modules(self) -> Part:
        rows: list[list[str] | str] = []
        for chained in (False, True):
            rows.append("In the chain" if chained else "Alone, on clean input")
            for stage in STAGES:
                right, close, error = (
                    self.rate(PAPER, stage, what, chained) for what in ("right", "close", "error")
                )
                rows.append([stage, _cell(right), _cell(close), f"{error.mean() / 100:.3f}"])
        blocks: list[Block] = [
            "The measures of the paper's table 3, whose own figures were not available to us. Blank roles count.",
            Table(["Module", "Words right, %", f"Units within {CLOSE}, %", "Mean error"], rows),
        ]
        losses = [
            Evidence(
                f"points lost by the {stage}",
                over_seeds(self.rate(stage=stage, chained=False) - self.rate(stage=stage)),
                below=_SAME_LEVEL,
            )
            for stage in STAGES[1:]
        ]
        leads = [
            Evidence(
                f"points behind the {stage}",
                over_seeds(self.rate(stage=stage) - self.rate(stage="sentence parser")),
                above=0,
            )
            for stage in STAGES
            if stage != "sentence parser"
        ]
        claims = [
            Claim("Errors do not build up along the chain", "about the same level", losses),
            Claim("The sentence parser scores lowest", "somewhat lower", leads),
        ]
        return Part(Section("Modules", blocks), claims)

    def embedding(self) -> Part:
        def cells(structures: list[str]) -> list[str]:
            return [
                _cell(self.rate(condition, structures=structures))
                for condition in (PAPER, DEPARTURES, NEW_SENTENCES)
            ]

        rows: list[list[str] | str] = []
        for depth, structures in _DEPTHS.items():
            rows += [
                depth.capitalize(),
                *([structure, *cells([structure])] for structure in structures),
            ]
            if len(structures) > 1:
                rows.append([f"all of {depth}", *cells(structures)])

        def lead(measure: str, easier: list[str], harder: list[str]) -> list[Evidence]:
            return [
                Evidence(
                    measure,
                    over_seeds(self.rate(structures=easier) - self.rate(structures=harder)),
                    above=0,
                )
            ]

        claims = [
            Claim(
                "Deeper recursion is harder",
                "it degrades",
                lead("points, depth 1 less depth 2", _DEPTHS["depth 1"], _DEPTHS["depth 2"]),
            ),
            Claim(
                "Tail embedding is easier than centre embedding",
                "easier",
                lead("points, tail less centre at depth 2", ["tail, depth 2"], ["centre, depth 2"]),
            ),
        ]
        blocks: list[Block] = [
            "Per cent of words right in the relative-clause paraphrase. Depth is how far clauses nest.",
            Table(["Structure", PAPER, DEPARTURES, NEW_SENTENCES], rows),
        ]
        return Part(Section("Embedding", blocks), claims)

    def lexicon(self) -> Part:
        with canvas(3.6) as figure:
            axes = figure.subplots()
            image = axes.imshow(self._lexicons[0][:-1], cmap="Greys", vmin=0, vmax=1, aspect="auto")
            axes.set_yticks(range(len(SYMBOLS) - 1), [*SYMBOLS[:-2], ", and ."])
            axes.set_xticks(
                range(units := self._lexicons[0].shape[1]), [str(unit + 1) for unit in range(units)]
            )
            axes.set_xlabel("Unit")
            axes.grid(False)
            figure.colorbar(image, label="Activation")
            picture = Picture(
                png(figure),
                "The word vectors that the first seed learned with the paper's settings.",
            )
        closeness = over_seeds([_within_over_between(lexicon) for lexicon in self._lexicons])
        evidence = Evidence("distance within nouns or verbs / between them", closeness, below=1)
        return Part(
            Section("Word vectors", [picture]),
            [Claim("Words used alike get similar vectors", "stated", [evidence])],
        )


def _within_over_between(lexicon: np.ndarray) -> float:
    distances: dict[bool, list[float]] = {True: [], False: []}
    for a, b in combinations((*NOUNS, *VERBS), 2):
        gap = lexicon[SYMBOLS.index(a)] - lexicon[SYMBOLS.index(b)]
        distances[(a in NOUNS) == (b in NOUNS)].append(float(np.linalg.norm(gap)))
    return float(np.mean(distances[True]) / np.mean(distances[False]))
