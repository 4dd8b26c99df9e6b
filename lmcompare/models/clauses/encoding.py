"""Sentences as the network sees them: symbols, fragments and case-role triples."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.corpus.clause_language import MARKS, NOUNS, VERBS, ClauseSentence
from lmcompare.models.clauses.fgrep import TrainingSteps
from lmcompare.text.encoded import offsets_of

# One symbol stands for both comma and period: a triple does not say whether it is the last.
SYMBOLS = (*NOUNS, *VERBS, "the", "who", ",", "_")
BOUNDARY = SYMBOLS.index(",")
BLANK = SYMBOLS.index("_")
ACTS = 3
ROLES = 3
STYLES = ("complex", "simple")
MODULES = (
    "act parser",
    "sentence parser",
    "complex generator",
    "simple generator",
    "act generator",
)

Symbols = list[int]


def symbols_of(words: Iterable[str]) -> Symbols:
    """Return each word's symbol. A word outside the lexicon is read as the blank."""
    symbols = []
    for word in words:
        if word in MARKS:
            symbols.append(BOUNDARY)
        elif word in SYMBOLS:
            symbols.append(SYMBOLS.index(word))
        else:
            symbols.append(BLANK)
    return symbols


def fragments_of(symbols: Symbols) -> list[Symbols]:
    """Cut a sentence after each boundary."""
    fragments = []
    start = 0
    for stop, symbol in enumerate(symbols, 1):
        if symbol == BOUNDARY or stop == len(symbols):
            fragments.append(symbols[start:stop])
            start = stop
    return fragments


def triple_of(fragment: Symbols) -> Symbols:
    """Return a fragment's agent, act and patient, with a blank for any that it lacks.

    `who` is the patient if a noun follows it, and otherwise the agent.
    """
    words = [SYMBOLS[symbol] for symbol in fragment if SYMBOLS[symbol] not in ("the", ",")]
    if words[0] == "who" and words[1] in NOUNS:
        act = words[2] if len(words) > 2 else "_"
        return symbols_of([words[1], act, "who"])
    if words[0] in VERBS:
        words = ["_", *words]
    padded = [*words, "_", "_"]
    return symbols_of(padded[:ROLES])


class Analysis(NamedTuple):
    """What each module should produce for a sentence. The keys are styles."""

    internal: Symbols
    fragments: dict[str, list[Symbols]]
    triples: dict[str, list[Symbols]]

    @classmethod
    def of(cls, sentence: ClauseSentence) -> "Analysis":
        roles = []
        simple = []
        for agent, verb, patient in sentence.acts:
            roles += symbols_of([agent, verb, patient])
            simple.append(symbols_of(["the", agent, verb, "the", patient, "."]))
        internal = roles + [BLANK] * (ACTS * ROLES - len(roles))

        fragments = {"complex": fragments_of(symbols_of(sentence.words)), "simple": simple}
        triples = {}
        for style in STYLES:
            triples[style] = [triple_of(fragment) for fragment in fragments[style]]
        return cls(internal, fragments, triples)


class _Step(NamedTuple):
    """One input to a module, with the output that it should give."""

    input: Symbols
    target: Symbols
    clears: bool  # whether the context is cleared first


def _steps(analysis: Analysis, end_input: bool) -> dict[str, list[_Step]]:
    """Return each module's steps. The act generator learns from complex sentences only."""
    steps: dict[str, list[_Step]] = {module: [] for module in MODULES}
    triples = analysis.triples["complex"]
    for fragment, triple in zip(analysis.fragments["complex"], triples, strict=True):
        for place, word in enumerate(fragment):
            steps["act parser"].append(_Step([word], triple, clears=place == 0))
            steps["act generator"].append(_Step(triple, [word], clears=place == 0))

    stop = [BLANK] * ROLES
    heard = [*triples, stop] if end_input else triples
    for place, triple in enumerate(heard):
        steps["sentence parser"].append(_Step(triple, analysis.internal, clears=place == 0))

    for style in STYLES:
        spoken = [*analysis.triples[style], stop]
        for place, triple in enumerate(spoken):
            steps[f"{style} generator"].append(_Step(analysis.internal, triple, clears=place == 0))
    return steps


def training_steps(
    sentences: Sequence[ClauseSentence], end_input: bool
) -> tuple[TrainingSteps, ...]:
    """Return the training steps of each of MODULES, in that order."""
    by_sentence = [_steps(Analysis.of(sentence), end_input) for sentence in sentences]
    training = []
    for module in MODULES:
        steps = []
        lengths = []
        for by_module in by_sentence:
            steps += by_module[module]
            lengths.append(len(by_module[module]))
        inputs = np.array([step.input for step in steps])
        targets = np.array([step.target for step in steps])
        clears = np.array([step.clears for step in steps])
        training.append(TrainingSteps(inputs, targets, clears, offsets_of(lengths)))
    return tuple(training)
