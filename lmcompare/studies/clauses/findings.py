"""The study's tables, picture and claims, from the measures of every condition and seed."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from lmcompare.corpus.clause_language import NOUNS, VERBS
from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.clauses.encoding import STYLES, SYMBOLS
from lmcompare.report.page import Picture
from lmcompare.report.plot_style import canvas
from lmcompare.report.tables import Table
from lmcompare.studies.claims import Chapter, Evidence
from lmcompare.studies.clauses.measures import CLOSE, STAGES

PAPER = "The paper's settings"
DEPARTURES = "With the departures"
NEW_SENTENCES = "Held-out sentences"
NEW_TEMPLATES = "Held-out templates"

_GOOD = 95  # per cent of words: what "about 97%" is taken to require
_SAME_LEVEL = 5  # percentage points
_DEPTHS = {
    "depth 0": ["one act"],
    "depth 1": ["tail, depth 1", "centre, depth 1", "one centre, one tail"],
    "depth 2": ["tail, depth 2", "centre inside tail", "tail inside centre", "centre, depth 2"],
}
_DENOMINATORS = {"right": "words", "close": "units", "error": "units", "exact": "sentences"}


def over_seeds(values: Sequence[float] | pd.Series) -> Estimate:
    """Return the mean, with Student's 95% interval."""
    mean = float(np.mean(values))
    reach = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return Estimate(mean, mean - reach, mean + reach)


def _percentage(values: pd.Series) -> Estimate:
    return Estimate(*np.clip(over_seeds(values), 0, 100).tolist())


def _cell(values: pd.Series) -> str:
    if values.empty:
        return "–"
    mean, low, high = _percentage(values)
    return f"{mean:.1f} ({low:.1f}–{high:.1f})"


def _rate(
    counts: pd.DataFrame,
    condition: str = PAPER,
    stage: str = "act generator, complex",
    what: str = "right",
    chained: bool = True,
    structures: Sequence[str] = (),
) -> pd.Series:
    """Return a percentage for each seed."""
    is_wanted = (counts.condition == condition) & (counts.stage == stage)
    chosen = counts[is_wanted & (counts.chained == chained)]
    if structures:
        chosen = chosen[chosen.structure.isin(structures)]
    out_of = _DENOMINATORS[what]
    sums = chosen.groupby("seed")[[what, out_of]].sum()
    return 100 * sums[what] / sums[out_of]


def paraphrases(counts: pd.DataFrame) -> Chapter:
    explanation = (
        "Percentages through the whole chain. Words, punctuation included, are scored with each "
        "generator run for the right number of steps; exact sentences are generated freely. The "
        "first two rows train and test on all 388 sentences, as the paper does. The departures are "
        "a lexicon rate of 0.1, an end-of-sentence input and clean-up. The last two rows have the "
        "paper's settings, and are scored on a fifth of each template's sentences, and on the "
        "doubly centre-embedded templates 16 and 17, when those are left out of training."
    )
    chapter = Chapter("Paraphrases", [explanation, _paraphrase_table(counts)])

    def words_right(condition: str, style: str = "complex", **limits: float) -> Evidence:
        rates = _rate(counts, condition, f"act generator, {style}")
        return Evidence("% of words", _percentage(rates), **limits)

    repeated = words_right(PAPER, above=_GOOD)
    chapter.claim("The chain reproduces relative-clause sentences", "about 97% of words", repeated)
    simplified = words_right(PAPER, "simple", above=_GOOD)
    chapter.claim("It paraphrases them as simple sentences", "about 97% of words", simplified)
    new_sentences = words_right(NEW_SENTENCES, above=_GOOD)
    chapter.claim("It does as well on new sentences", "not tried", new_sentences)
    new_structures = words_right(NEW_TEMPLATES, below=_GOOD)
    chapter.claim("It does not generalise to new structures", "stated, not tried", new_structures)
    return chapter


def _paraphrase_table(counts: pd.DataFrame) -> Table:
    headings = ["", "Words, relative", "Words, simple", "Exact, relative", "Exact, simple"]
    rows = []
    for condition in (PAPER, DEPARTURES, NEW_SENTENCES, NEW_TEMPLATES):
        row = [condition]
        for what, style in product(("right", "exact"), STYLES):
            row.append(_cell(_rate(counts, condition, f"act generator, {style}", what)))
        rows.append(row)
    return Table(headings, rows)


def modules(counts: pd.DataFrame) -> Chapter:
    explanation = (
        "The measures of the paper's table 3, whose own values were not available to us. "
        "Blank roles count."
    )
    chapter = Chapter("Modules", [explanation, _module_table(counts)])

    in_chain = {stage: _rate(counts, stage=stage) for stage in STAGES}
    losses = []
    for stage in STAGES[1:]:
        alone = _rate(counts, stage=stage, chained=False)
        loss = over_seeds(alone - in_chain[stage])
        losses.append(Evidence(f"points lost by the {stage}", loss, below=_SAME_LEVEL))
    chapter.claim("Errors do not build up along the chain", "about the same level", *losses)
    leads = []
    for stage in STAGES:
        if stage != "sentence parser":
            lead = over_seeds(in_chain[stage] - in_chain["sentence parser"])
            leads.append(Evidence(f"points behind the {stage}", lead, above=0))
    chapter.claim("The sentence parser scores lowest", "somewhat lower", *leads)
    return chapter


def _module_table(counts: pd.DataFrame) -> Table:
    headings = ["Module", "Words right, %", f"Units within {CLOSE}, %", "Mean error"]
    rows: list[list[str] | str] = []
    for chained in (False, True):
        rows.append("In the chain" if chained else "Alone, on clean input")
        for stage in STAGES:
            right = _rate(counts, PAPER, stage, "right", chained)
            close = _rate(counts, PAPER, stage, "close", chained)
            error = _rate(counts, PAPER, stage, "error", chained).mean() / 100
            rows.append([stage, _cell(right), _cell(close), f"{error:.3f}"])
    return Table(headings, rows)


def embedding(counts: pd.DataFrame) -> Chapter:
    explanation = (
        "Per cent of words right in the relative-clause paraphrase. Depth is how far clauses nest."
    )
    chapter = Chapter("Embedding", [explanation, _embedding_table(counts)])

    def lead(measure: str, easier: list[str], harder: list[str]) -> Evidence:
        gaps = _rate(counts, structures=easier) - _rate(counts, structures=harder)
        return Evidence(measure, over_seeds(gaps), above=0)

    by_depth = lead("points, depth 1 less depth 2", _DEPTHS["depth 1"], _DEPTHS["depth 2"])
    by_kind = lead("points, tail less centre at depth 2", ["tail, depth 2"], ["centre, depth 2"])
    chapter.claim("Deeper recursion is harder", "it degrades", by_depth)
    chapter.claim("Tail embedding is easier than centre embedding", "easier", by_kind)
    return chapter


def _embedding_table(counts: pd.DataFrame) -> Table:
    conditions = (PAPER, DEPARTURES, NEW_SENTENCES)

    def row(name: str, structures: list[str]) -> list[str]:
        return [name, *(_cell(_rate(counts, one, structures=structures)) for one in conditions)]

    rows: list[list[str] | str] = []
    for depth, structures in _DEPTHS.items():
        rows.append(depth.capitalize())
        rows += [row(structure, [structure]) for structure in structures]
        if len(structures) > 1:
            rows.append(row(f"all of {depth}", structures))
    return Table(["Structure", *conditions], rows)


def word_vectors(lexicons: Sequence[np.ndarray]) -> Chapter:
    """Report on the word vectors that each seed learned with the paper's settings."""
    chapter = Chapter("Word vectors", [_lexicon_picture(lexicons[0])])
    closeness = over_seeds([_within_over_between(lexicon) for lexicon in lexicons])
    evidence = Evidence("distance within nouns or verbs / between them", closeness, below=1)
    chapter.claim("Words used alike get similar vectors", "stated", evidence)
    return chapter


def _lexicon_picture(lexicon: np.ndarray) -> Picture:
    caption = "The word vectors that the first seed learned with the paper's settings."
    # The last row, the blank, is left out. The one before it is for both punctuation marks.
    vectors = lexicon[:-1]
    names = [*SYMBOLS[:-2], ", and ."]
    units = range(lexicon.shape[1])
    with canvas(2.4) as figure:
        axes = figure.subplots()
        image = axes.imshow(vectors, cmap="Greys", vmin=0, vmax=1, aspect="auto")
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks(units, [str(unit + 1) for unit in units])
        axes.set_xlabel("Unit")
        axes.grid(False)
        figure.colorbar(image, label="Activation")
        return Picture(figure, caption)


def _within_over_between(lexicon: np.ndarray) -> float:
    """Return the mean distance within the nouns or the verbs, over that from a noun to a verb."""
    nouns = lexicon[[SYMBOLS.index(noun) for noun in NOUNS]]
    verbs = lexicon[[SYMBOLS.index(verb) for verb in VERBS]]
    within = np.concatenate([pdist(nouns), pdist(verbs)])
    return float(within.mean() / cdist(nouns, verbs).mean())
