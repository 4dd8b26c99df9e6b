"""The paper's toy corpus: who loves mary?"""

from collections import Counter

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.models.sp.model import SP
from lmcompare.report.page import Block, Section
from lmcompare.report.tables import Table
from lmcompare.studies.claims import Claim, Evidence, Part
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
_QUESTION, _STATEMENT = "who loves mary ? xxx", "john loves mary"
_SMALLEST_SHOWN = 0.03

# The paper's activations, in hundredths, slot by slot. It prints no output pattern for the statement.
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


def train_toy(gain: float) -> tuple[SP, Vocabulary]:
    sentences = [
        _STATEMENT.split(),
        *([lover, "loves", beloved] for lover, beloved in _COUPLES.items()),
        *(["who", "loves", beloved, "?", lover] for lover, beloved in _COUPLES.items()),
    ]
    vocabulary = Vocabulary.from_counts(
        Counter(word for sentence in sentences for word in sentence), 100
    )
    # The paper brings in the weight bound only for its corpus simulations.
    model = SP(
        decay=(0.1,),
        rate=0.1,
        bound=np.inf,
        passes=2000,
        paradigmatic=len(vocabulary),
        associative_gain=gain,
    )
    model.fit(Text.from_words(sentences, vocabulary), None)
    return model, vocabulary


def patterns(
    model: SP, vocabulary: Vocabulary, sentence: str, layer: str
) -> list[dict[str, float]]:
    text = Text.from_words([sentence.split()], vocabulary)
    rows = (
        model.paradigmatic_patterns(text)
        if layer == "Paradigmatic"
        else np.exp(model.log_probs(text))
    )
    return [dict(zip(vocabulary.words, row.tolist(), strict=True)) for row in rows]


def _summarise(pattern: dict[str, float]) -> str:
    """Like the paper's lists, with the six lovers and the six beloved each as their mean."""
    groups = {"each lover": list(_COUPLES), "each beloved": list(_COUPLES.values())}
    shown = {
        word: value
        for word, value in pattern.items()
        if not any(word in group for group in groups.values())
    }
    shown |= {
        name: float(np.mean([pattern[word] for word in group])) for name, group in groups.items()
    }
    ranked = sorted(shown.items(), key=lambda item: -item[1])
    return ", ".join(
        f"{word} {100 * value:.0f}" for word, value in ranked if value >= _SMALLEST_SHOWN
    )


def _answer(trained: tuple[SP, Vocabulary]) -> list[Evidence]:
    pattern = patterns(*trained, _QUESTION, "Output")[-1]
    john = pattern.pop("john")
    ratio = john / max(pattern.values())
    measure = f"john ({john:.2f}) over the best other word ({max(pattern.values()):.2f})"
    return [Evidence(measure, Estimate(ratio, ratio, ratio), above=1)]


def toy() -> Part:
    printed, boosted = train_toy(1.0), train_toy(GAIN)
    rows: list[list[str] | str] = []
    for (sentence, layer), published in _PAPER.items():
        ours = (
            map(_summarise, patterns(*trained, sentence, layer)) for trained in (printed, boosted)
        )
        rows += [
            f"{layer} layer: {sentence}",
            *map(list, zip(sentence.split(), published, *ours, strict=True)),
        ]
    blocks: list[Block] = [
        "Thirteen sentences, decay 0.1, rate 0.1, 2,000 passes, no weight bound. Activations are in hundredths, "
        "from 3 up. The lovers "
        f"are {', '.join(_COUPLES)}; the beloved are {', '.join(_COUPLES.values())}. The gain of {GAIN} is not in the "
        "paper: it was chosen to reproduce the paper's answer, so that outcome is no test of the model. Training is "
        "deterministic, so these figures have no intervals.",
        Table(
            ["Slot", "The paper", "As printed", f"Associative gain {GAIN}"], rows, text_columns=4
        ),
    ]
    paper = "john 0.28, the next word 0.06"
    claims = [
        Claim("The toy answers john, with the equations as printed", paper, _answer(printed)),
        Claim(f"The toy answers john, with an associative gain of {GAIN}", paper, _answer(boosted)),
    ]
    return Part(Section("The toy corpus", blocks), claims)
