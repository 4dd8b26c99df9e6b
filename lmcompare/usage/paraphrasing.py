"""The clause network at work on one sentence."""

from pathlib import Path

import numpy as np

from lmcompare.errors import InputError
from lmcompare.models.clauses.encoding import ACTS, BLANK, BOUNDARY, ROLES, SYMBOLS, fragments_of, symbols_of
from lmcompare.models.clauses.model import Clauses
from lmcompare.models.saved import load_model
from lmcompare.report.tables import Table
from lmcompare.text import clause_language
from lmcompare.text.tokenizer import Tokenizer

_ROLE_NAMES = ["agent", "act", "patient"]
_SMALLEST_SHARE_SHOWN = 0.1


class Paraphrase:
    def __init__(self, path: Path, typed: str) -> None:
        saved = load_model(path)
        if not isinstance(saved.model, Clauses):
            raise InputError(
                f"{path}: this is a {saved.name} model; `train clauses --corpus clauses` makes one that paraphrases"
            )
        self._words = words = _checked(Tokenizer().tokens(typed))
        self._network, self._fragments = saved.model.network, fragments_of(symbols_of(words))
        self._internal = self._network.understand(self._fragments)

    def warning(self) -> str | None:
        if not any(sentence.words == tuple(self._words) for sentence in clause_language.sentences()):
            return "this is not one of the language's 388 sentences, so expect mistakes"
        if not self._network.end_input and self._network.speak(self._internal, "complex") != self._fragments:
            return (
                "with the paper's settings the network often slips or adds clauses; "
                "clauses:lexicon_rate=0.1,end_input=true,clean_up=true seldom does"
            )
        return None

    def acts(self) -> Table:
        acts = self._network.nearest(self._internal).reshape(ACTS, ROLES)
        return Table(_ROLE_NAMES, [[SYMBOLS[symbol] for symbol in act] for act in acts if (act != BLANK).any()], ROLES)

    def text(self, style: str) -> str:
        spoken = self._network.speak(self._internal, style)
        parts = [" ".join(SYMBOLS[symbol] for symbol in fragment if symbol != BOUNDARY) for fragment in spoken]
        sentences = parts if style == "simple" else [", ".join(parts)]
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences if sentence)

    def expectations(self) -> Table:
        """Each role's pattern, read as a blend of words."""
        triples = [triple for fragment in self._fragments for triple in self._network.expectations(fragment)]
        rows = [
            [word, *(self._blend(assembly) for assembly in triple.reshape(ROLES, -1))]
            for word, triple in zip(self._words, triples, strict=True)
        ]
        return Table(["after", *_ROLE_NAMES], rows, ROLES + 1)

    def _blend(self, assembly: np.ndarray) -> str:
        shares = self._network.blend(assembly).items()
        return "  ".join(f"{word} {share:.2f}" for word, share in shares if share >= _SMALLEST_SHARE_SHOWN)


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
