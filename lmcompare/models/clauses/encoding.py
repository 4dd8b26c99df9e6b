"""Sentences as the network sees them: symbols, fragments and case-role triples."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.corpus.clause_language import MARKS, NOUNS, VERBS, Sentence
from lmcompare.models.clauses.fgrep import Lessons
from lmcompare.text.encoded import offsets_of

# One symbol stands for both comma and period: a triple does not say whether it is the last.
SYMBOLS = (*NOUNS, *VERBS, "the", "who", ",", "_")
BOUNDARY, BLANK = len(SYMBOLS) - 2, len(SYMBOLS) - 1
ACTS, ROLES = 3, 3
STYLES = ("complex", "simple")
MODULES = (
    "act parser",
    "sentence parser",
    "complex generator",
    "simple generator",
    "act generator",
)

Symbols = list[int]
Step = tuple[Symbols, Symbols, bool]  # input, target, whether the context is cleared first


def symbols_of(words: Iterable[str]) -> Symbols:
    """A word outside the lexicon is read as the blank."""
    return [
        BOUNDARY if word in MARKS else SYMBOLS.index(word) if word in SYMBOLS else BLANK
        for word in words
    ]


def fragments_of(symbols: Symbols) -> list[Symbols]:
    """Cut after each boundary."""
    ends = [
        i + 1 for i, symbol in enumerate(symbols) if symbol == BOUNDARY or i == len(symbols) - 1
    ]
    return [symbols[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]


def triple_of(fragment: Symbols) -> Symbols:
    """Agent, act and patient. `who` is the patient if a noun follows it, and otherwise the agent."""
    words = [SYMBOLS[symbol] for symbol in fragment if SYMBOLS[symbol] not in ("the", ",")]
    if words[0] == "who" and words[1] in NOUNS:
        return symbols_of([words[1], words[2] if len(words) > 2 else "_", "who"])
    from_agent = ["_", *words] if words[0] in VERBS else words
    return symbols_of([*from_agent, "_", "_"][:ROLES])


class Analysis(NamedTuple):
    """What each module should produce for a sentence. The dictionaries are by style."""

    internal: Symbols
    fragments: dict[str, list[Symbols]]
    triples: dict[str, list[Symbols]]

    @classmethod
    def of(cls, sentence: Sentence) -> "Analysis":
        roles = symbols_of(word for act in sentence.acts for word in act)
        fragments = {
            "complex": fragments_of(symbols_of(sentence.words)),
            "simple": [
                symbols_of(["the", agent, verb, "the", patient, "."])
                for agent, verb, patient in sentence.acts
            ],
        }
        triples = {
            style: [triple_of(fragment) for fragment in fragments[style]] for style in STYLES
        }
        return cls(roles + [BLANK] * (ACTS * ROLES - len(roles)), fragments, triples)


def _steps(analysis: Analysis, end_input: bool) -> list[list[Step]]:
    """For each of MODULES. The act generator learns from complex sentences only."""
    stop = [BLANK] * ROLES
    pairs = list(zip(analysis.fragments["complex"], analysis.triples["complex"], strict=True))
    heard = analysis.triples["complex"] + ([stop] if end_input else [])
    return [
        [([word], triple, i == 0) for fragment, triple in pairs for i, word in enumerate(fragment)],
        [(triple, analysis.internal, i == 0) for i, triple in enumerate(heard)],
        *(
            [
                (analysis.internal, triple, i == 0)
                for i, triple in enumerate([*analysis.triples[style], stop])
            ]
            for style in STYLES
        ),
        [(triple, [word], i == 0) for fragment, triple in pairs for i, word in enumerate(fragment)],
    ]


def lessons_for(sentences: Sequence[Sentence], end_input: bool) -> tuple[Lessons, ...]:
    lessons = []
    for by_sentence in zip(
        *(_steps(Analysis.of(sentence), end_input) for sentence in sentences), strict=True
    ):
        inputs, targets, clears = zip(
            *(step for steps in by_sentence for step in steps), strict=True
        )
        offsets = offsets_of([len(steps) for steps in by_sentence])
        lessons.append(Lessons(np.array(inputs), np.array(targets), np.array(clears), offsets))
    return tuple(lessons)
