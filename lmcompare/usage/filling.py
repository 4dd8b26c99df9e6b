"""A model's distribution for one blank."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from lmcompare.errors import InputError
from lmcompare.evaluation.distributions import ask
from lmcompare.models.saved import SavedModel
from lmcompare.models.sp.base import TwoLayerModel
from lmcompare.report.tables import Table
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text
from lmcompare.text.reading import without_markers
from lmcompare.text.vocabulary import UNK

_BLANK = "___"
_STAND_IN = f"a{_BLANK}"  # the splitter would take a bare blank for the start of a sentence
_BLANKS = re.compile(r"_{3,}")
_WITHIN_A_WORD = re.compile(r"[A-Za-z]___|___[A-Za-z]")


class Blank:
    """The sentence that holds the blank; any others are ignored, as they are in training."""

    def __init__(self, saved: SavedModel, typed: str) -> None:
        if len(_BLANKS.findall(typed)) != 1:
            raise InputError(f"the sentence needs exactly one {_BLANK}; it has {len(_BLANKS.findall(typed))}")
        if _WITHIN_A_WORD.search(typed):
            raise InputError(f"{_BLANK} stands for a whole token, so it cannot be part of a word")
        sentences = saved.tokenizer.sentences(_BLANKS.sub(f" {_STAND_IN} ", without_markers(typed, "the sentence")))
        words = next(words for words in sentences if _STAND_IN in words)
        self.only_sentence = " ".join(words).replace(_STAND_IN, _BLANK) if len(sentences) > 1 else None
        tokens = saved.tokenizer.tokens(" ".join(words))
        if len(tokens) > MAX_SENTENCE_TOKENS:
            raise InputError(f"the sentence has {len(tokens):,} tokens; the limit is {MAX_SENTENCE_TOKENS:,}")
        self._saved, self._slot = saved, tokens.index(_STAND_IN)
        self._text = Text.from_words([tokens], saved.vocabulary)
        self.unknown = list(dict.fromkeys(t for t in tokens if t not in saved.vocabulary.ids and t != _STAND_IN))
        self._log_probs = ask(saved.model, self._text)[self._slot].astype(float)

    def _row(self, word: str, index: int) -> list[str]:
        rank = 1 + (self._log_probs > self._log_probs[index]).sum()
        return [word, f"{np.exp(self._log_probs[index]):.4g}", str(rank)]

    def best(self, top: int) -> Table:
        words = self._saved.vocabulary.words
        ranked = np.argsort(-self._log_probs, kind="stable")[:top]
        return Table(["word", "probability", "rank"], [self._row(words[index], index) for index in ranked])

    def ranked(self, choices: Sequence[str]) -> Table:
        """The choices, best first, with their probabilities among all candidates and among themselves."""
        ids: dict[int, str] = {}
        for choice in choices:
            tokens = self._saved.tokenizer.tokens(choice)
            if len(tokens) != 1:
                raise InputError(
                    f"the choice {choice!r} is {len(tokens)} tokens ({' '.join(tokens)}); a slot holds one"
                )
            if tokens[0] not in self._saved.vocabulary.ids:
                raise InputError(
                    f"the choice {choice!r} is not in the model's vocabulary; train with --vocab FILE to keep it, "
                    f"or give {UNK} for all unknown words together"
                )
            ids.setdefault(self._saved.vocabulary.ids[tokens[0]], choice)
        order = sorted(ids, key=lambda index: -self._log_probs[index])
        shares = softmax(self._log_probs[order])
        rows = [[*self._row(ids[index], index), f"{share:.4g}"] for index, share in zip(order, shares, strict=True)]
        return Table(["word", "probability", "rank", "among choices"], rows)

    def paradigmatic(self, top: int) -> Table:
        model = self._saved.model
        if not (isinstance(model, TwoLayerModel) and len(model.paradigmatic_words_)):
            raise InputError(f"--paradigmatic: this {self._saved.name} model has no paradigmatic layer")
        pattern, words = model.paradigmatic_patterns(self._text)[self._slot], self._saved.vocabulary.words
        rows = [[words[model.paradigmatic_words_[unit]], f"{pattern[unit]:.4g}"] for unit in np.argsort(-pattern)[:top]]
        return Table(["paradigmatic unit", "activation"], rows)
