"""The clause network at work on one sentence."""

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
        self._network, self._fragments = network, fragments_of(symbols_of(self._words))
        self._internal = network.understand(self._fragments)

    def warning(self) -> str | None:
        if not any(
            sentence.words == tuple(self._words) for sentence in clause_language.sentences()
        ):
            return "this is not one of the language's 388 sentences, so expect mistakes"
        if (
            not self._network.end_input
            and self._network.speak(self._internal, "complex") != self._fragments
        ):
            return (
                "with the paper's settings the network often slips or adds clauses; "
                "clauses:lexicon_rate=0.1,end_input=true,clean_up=true seldom does"
            )
        return None

    def acts(self) -> list[list[str]]:
        acts = self._network.nearest(self._internal).reshape(ACTS, ROLES)
        return [[SYMBOLS[symbol] for symbol in act] for act in acts if (act != BLANK).any()]

    def text(self, style: str) -> str:
        spoken = self._network.speak(self._internal, style)
        parts = [
            " ".join(SYMBOLS[symbol] for symbol in fragment if symbol != BOUNDARY)
            for fragment in spoken
        ]
        sentences = parts if style == "simple" else [", ".join(parts)]
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences if sentence)

    def expectations(self) -> list[tuple[str, list[dict[str, float]]]]:
        """After each word, each role's pattern, read as a blend of words."""
        triples = [
            triple
            for fragment in self._fragments
            for triple in self._network.expectations(fragment)
        ]
        return [
            (word, [self._network.blend(assembly) for assembly in triple.reshape(ROLES, -1)])
            for word, triple in zip(self._words, triples, strict=True)
        ]


def _checked(words: list[str]) -> list[str]:
    if not words:
        raise InputError("the sentence is empty")
    if unknown := [word for word in words if word not in clause_language.WORDS]:
        raise InputError(f"{unknown[0]!r} is not in the lexicon: {' '.join(clause_language.WORDS)}")
    acts = max(sum(word in clause_language.VERBS for word in words), words.count("who") + 1)
    if acts > ACTS:
        raise InputError(f"the sentence has {acts} acts; the network holds at most {ACTS}")
    if "." in words[:-1]:
        raise InputError("give one sentence at a time")
    return words if words[-1] == "." else [*words, "."]
