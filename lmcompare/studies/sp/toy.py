"""SP learns the paper's toy corpus, and is asked who loves mary."""

from collections import Counter
from itertools import chain

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.sp.model import SP
from lmcompare.report.page import Block
from lmcompare.report.tables import Table
from lmcompare.studies.claims import Chapter, Evidence
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary

GAIN = 2.5
_COUPLES = {
    "mike": "sue",
    "bert": "ellen",
    "gary": "bob",
    "adam": "eve",
    "todd": "sarah",
    "barak": "michelle",
}
_QUESTION = "who loves mary ? xxx"
_STATEMENT = "john loves mary"
_SMALLEST_SHOWN = 0.03

# The paper's activations, in hundredths, slot by slot. It has no output pattern for the statement.
_PAPER = {
    (_QUESTION, "Paradigmatic"): [
        "who 92, loves 3",
        "loves 93",
        "loves 13, who 13, each beloved 10, ? 7",
        "? 37, each beloved 7, five lovers 3",
        "each lover 9, ? 8, five beloved 5",
    ],
    (_QUESTION, "Output"): [
        "who 97, john 3",
        "loves 100",
        "each beloved 11, each lover 5",
        "? 92, john 4",
        "john 28, each lover 6, five beloved 5",
    ],
    (_STATEMENT, "Paradigmatic"): [
        "who 29, john 19, loves 6, each lover 5",
        "loves 42, john 10, mary 10",
        "mary 17, ? 11, each beloved 8",
    ],
    (_STATEMENT, "Output"): ["not given"] * 3,
}

_Trained = tuple[SP, Vocabulary]
_Pattern = dict[str, float]  # each word's activation


def train_toy(associative_gain: float) -> _Trained:
    statements = [[lover, "loves", beloved] for lover, beloved in _COUPLES.items()]
    questions = [["who", "loves", beloved, "?", lover] for lover, beloved in _COUPLES.items()]
    sentences = [_STATEMENT.split(), *statements, *questions]
    counts = Counter(chain.from_iterable(sentences))
    vocabulary = Vocabulary.from_counts(counts, 100)
    # The paper brings in the weight bound only for its corpus simulations.
    model = SP(
        decay=(0.1,),
        rate=0.1,
        bound=np.inf,
        passes=2000,
        paradigmatic=len(vocabulary),
        associative_gain=associative_gain,
    )
    model.fit(Text.from_words(sentences, vocabulary), None)
    return model, vocabulary


def patterns(model: SP, vocabulary: Vocabulary, sentence: str, layer: str) -> list[_Pattern]:
    """Return the activations of one layer, for each slot of a sentence."""
    text = Text.from_words([sentence.split()], vocabulary)
    if layer == "Paradigmatic":
        rows = model.paradigmatic_patterns(text)
    else:
        rows = np.exp(model.log_probs(text))
    return [dict(zip(vocabulary.words, row.tolist(), strict=True)) for row in rows]


def _summarise(pattern: _Pattern) -> str:
    """List activations as the paper does, with a mean for the lovers and one for the beloved."""
    groups = {"each lover": list(_COUPLES), "each beloved": list(_COUPLES.values())}
    shown = dict(pattern)
    for name, words in groups.items():
        shown[name] = float(np.mean([shown.pop(word) for word in words]))
    ranked = sorted(shown.items(), key=lambda entry: -entry[1])
    listed = [f"{word} {100 * value:.0f}" for word, value in ranked if value >= _SMALLEST_SHOWN]
    return ", ".join(listed)


def _answer(trained: _Trained) -> Evidence:
    pattern = patterns(*trained, _QUESTION, "Output")[-1]
    john = pattern.pop("john")
    best_other = max(pattern.values())
    ratio = john / best_other
    measure = f"john ({john:.2f}) over the best other word ({best_other:.2f})"
    return Evidence(measure, Estimate(ratio, ratio, ratio), above=1)


def _table(printed: _Trained, boosted: _Trained) -> Table:
    headings = ["Slot", "The paper", "As printed", f"Associative gain {GAIN}"]
    rows: list[list[str] | str] = []
    for (sentence, layer), published in _PAPER.items():
        rows.append(f"{layer} layer: {sentence}")
        as_printed = patterns(*printed, sentence, layer)
        with_gain = patterns(*boosted, sentence, layer)
        for slot, word in enumerate(sentence.split()):
            ours = [_summarise(as_printed[slot]), _summarise(with_gain[slot])]
            rows.append([word, published[slot], *ours])
    return Table(headings, rows, text_columns=4)


def toy() -> Chapter:
    printed = train_toy(1.0)
    boosted = train_toy(GAIN)
    lovers = ", ".join(_COUPLES)
    beloved = ", ".join(_COUPLES.values())
    blocks: list[Block] = [
        "Thirteen sentences, decay 0.1, rate 0.1, 2,000 passes, no weight bound. Activations are "
        f"in hundredths, from 3 up. The lovers are {lovers}; the beloved are {beloved}. The gain "
        f"of {GAIN} is not in the paper: it was chosen to reproduce the paper's answer, so that "
        "outcome is no test of the model. Training is deterministic, so these values have no "
        "intervals.",
        _table(printed, boosted),
    ]
    paper = "john 0.28, the next word 0.06"
    chapter = Chapter("The toy corpus", blocks)
    answers = "The toy answers john, with"
    chapter.claim(f"{answers} the equations as printed", paper, _answer(printed))
    chapter.claim(f"{answers} an associative gain of {GAIN}", paper, _answer(boosted))
    return chapter
