"""The clause network at work on one sentence."""

import numpy as np

from lmcompare.corpus import clause_language
from lmcompare.errors import InputError
from lmcompare.models.clauses.encoding import (
    ACTS,
    BLANK,
    BOUNDARY,
    ROLES,
    SYMBOLS,
    fragments_of,
    symbols_of,
)
from lmcompare.models.clauses.network import Network
from lmcompare.text.tokenizer import Tokenizer


class Paraphrase:
    roles = ("agent", "act", "patient")

    def __init__(self, network: Network, typed: str) -> None:
        self._words = _checked(Tokenizer().tokens(typed))
        self._network = network
        self._fragments = fragments_of(symbols_of(self._words))
        self._internal = network.understand(self._fragments)

    def warning(self) -> str | None:
        language = [sentence.words for sentence in clause_language.sentences()]
        if tuple(self._words) not in language:
            return "this is not one of the language's 388 sentences, so expect mistakes"
        if self._network.end_input:
            return None
        if self._network.speak(self._internal, "complex") != self._fragments:
            return (
                "with the paper's settings the network often slips or adds clauses; "
                "clauses:lexicon_rate=0.1,end_input=true,clean_up=true seldom does"
            )
        return None

    def acts(self) -> list[list[str]]:
        """Return the agent, act and patient of each act that the network understood."""
        acts = []
        for act in self._network.nearest(self._internal).reshape(ACTS, ROLES):
            if (act != BLANK).any():
                acts.append([SYMBOLS[symbol] for symbol in act])
        return acts

    def text(self, style: str) -> str:
        parts = []
        for fragment in self._network.speak(self._internal, style):
            words = [SYMBOLS[symbol] for symbol in fragment if symbol != BOUNDARY]
            parts.append(" ".join(words))
        sentences = parts if style == "simple" else [", ".join(parts)]
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences if sentence)

    def expectations(self) -> list[tuple[str, list[dict[str, float]]]]:
        """Return each word with the roles' patterns after it, each read as a blend of words."""
        triples: list[np.ndarray] = []
        for fragment in self._fragments:
            triples.extend(self._network.expectations(fragment))
        expectations = []
        for word, triple in zip(self._words, triples, strict=True):
            blends = [self._network.blend(assembly) for assembly in triple.reshape(ROLES, -1)]
            expectations.append((word, blends))
        return expectations


def _checked(words: list[str]) -> list[str]:
    """Refuse a sentence that the network cannot hold, and end any other with a period."""
    if not words:
        raise InputError("the sentence is empty")
    for word in words:
        if word not in clause_language.WORDS:
            raise InputError(f"{word!r} is not in the lexicon: {' '.join(clause_language.WORDS)}")
    verbs = sum(word in clause_language.VERBS for word in words)
    acts = max(verbs, words.count("who") + 1)
    if acts > ACTS:
        raise InputError(f"the sentence has {acts} acts; the network holds at most {ACTS}")
    if "." in words[:-1]:
        raise InputError("give one sentence at a time")
    return words if words[-1] == "." else [*words, "."]
