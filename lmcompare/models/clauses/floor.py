"""No model can do better on the clause language than its grammar does."""

from collections import defaultdict
from functools import cache

import numpy as np

from lmcompare.corpus import clause_language
from lmcompare.models.abilities import Explained
from lmcompare.models.clauses.model import sentences_in
from lmcompare.text.encoded import Text

Frame = tuple[tuple[str, ...], tuple[str, ...]]


def _frame(words: tuple[str, ...], slot: int) -> Frame:
    return words[:slot], words[slot + 1 :]


@cache
def _fillers() -> dict[Frame, list[str]]:
    """Return the words that the language allows in each frame."""
    fillers = defaultdict(list)
    for sentence in clause_language.sentences():
        for slot, word in enumerate(sentence.words):
            fillers[_frame(sentence.words, slot)].append(word)
    return dict(fillers)


class GrammarFloor(Explained):
    """The clause language's exact slot distributions, with its 388 sentences equally likely."""

    caveat = "the grammar itself"
    description = "As a bound, {names} gave the exact distribution of the grammar."

    def prepare(self, train: Text) -> str:
        sentences_in(train, "clauses-floor")
        return ""

    def fit(self, train: Text, dev: Text | None) -> None:
        """There is nothing to learn."""

    def log_probs(self, sentences: Text) -> np.ndarray:
        vocabulary = sentences.vocabulary
        log_probs = np.full((len(sentences.tokens), len(vocabulary)), -np.inf)
        for index, start in enumerate(sentences.offsets[:-1]):
            words = tuple(sentences[index : index + 1].words())
            for slot in range(len(words)):
                allowed = _fillers().get(_frame(words, slot), vocabulary.words)
                log_probs[start + slot, vocabulary.encode(allowed)] = -np.log(len(allowed))
        return log_probs

    def parameters(self) -> int:
        return 0
