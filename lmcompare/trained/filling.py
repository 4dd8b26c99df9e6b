"""A model's distribution for one blank."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lmcompare.corpus.builder import without_markers
from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import blank_distribution, require_distribution
from lmcompare.models.abilities import warnings_of
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.sp.contract import Paradigmatic
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.text.vocabulary import UNK
from lmcompare.trained.item_scorer import ItemScorer

if TYPE_CHECKING:
    import pandas as pd


_BLANK = "___"
_STAND_IN = f"a{_BLANK}"  # the splitter would take a bare blank for the start of a sentence
_BLANKS = re.compile(r"_{3,}")
_WITHIN_A_WORD = re.compile(r"[A-Za-z]___|___[A-Za-z]")
_log = logging.getLogger(__name__)


class Blank:
    """A model over our vocabulary sees only the sentence that holds the blank, as it did in training."""

    def __init__(self, scorer: ItemScorer, typed: str) -> None:
        if len(_BLANKS.findall(typed)) != 1:
            raise InputError(
                f"the sentence needs exactly one {_BLANK}; it has {len(_BLANKS.findall(typed))}"
            )
        if _WITHIN_A_WORD.search(typed):
            raise InputError(f"{_BLANK} stands for a whole token, so it cannot be part of a word")
        self._scorer = scorer
        for warning in warnings_of(scorer.model):
            _log.warning(warning)
        self._before, self._after = _BLANKS.split(
            " ".join(without_markers(typed, "the sentence").split())
        )
        if scorer.vocabulary:
            self._keep_one_sentence()

    def _keep_one_sentence(self) -> None:
        sentences = self._scorer.tokenizer.sentences(f"{self._before} {_STAND_IN} {self._after}")
        if len(sentences) > 1:
            before, after = " ".join(
                next(words for words in sentences if _STAND_IN in words)
            ).split(_STAND_IN)
            self._before = before if self._before.endswith(" ") else before.rstrip()
            self._after = after if self._after.startswith(" ") else after.lstrip()
            _log.warning(
                f"models see one sentence, so only this was used: {self._before}{_BLANK}{self._after}"
            )

    @cached_property
    def _slot(self) -> tuple[Text, int]:
        vocabulary = self._scorer.vocabulary
        assert vocabulary is not None
        item = Item(
            f"{self._before.strip()} {_STAND_IN} {self._after.strip()}".strip(), one_sentence=True
        )
        (sentence,) = sentences_of(item, self._scorer.tokenizer)
        tokens = [token.spelling for token in sentence.tokens]
        if len(tokens) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the sentence has {len(tokens):,} tokens; the limit is {MAX_SENTENCE_TOKENS:,}"
            )
        if unknown := [
            token for token in tokens if token not in vocabulary.ids and token != _STAND_IN
        ]:
            _log.warning(f"read as <unk>: {', '.join(dict.fromkeys(unknown))}")
        return encoded([sentence], vocabulary), tokens.index(_STAND_IN)

    @cached_property
    def _log_probs(self) -> "pd.Series":
        """By candidate."""
        import pandas as pd

        model, vocabulary = self._scorer.model, self._scorer.vocabulary
        if vocabulary:
            return pd.Series(blank_distribution(model, *self._slot), vocabulary.words)
        assert isinstance(model, Pretrained)
        log_probs = pd.Series(model.blank_log_probs(self._before, self._after), dtype=float)
        require_distribution(log_probs.to_numpy(), whole=False)
        return log_probs

    def _table(self, shown: Sequence[str], candidates: Sequence[str]) -> "pd.DataFrame":
        import pandas as pd

        ranks = self._log_probs.rank(method="min", ascending=False).astype(int)
        probabilities = np.exp(self._log_probs[list(candidates)].to_numpy())
        return pd.DataFrame(
            {
                "word": shown,
                "probability": probabilities,
                "rank": ranks[list(candidates)].to_numpy(),
            }
        )

    def best(self, top: int) -> "pd.DataFrame":
        words = self._log_probs.sort_values(ascending=False, kind="stable").index[:top].tolist()
        return self._table(words, words)

    def ranked(self, choices: Sequence[str]) -> "pd.DataFrame":
        """Best first. Choices of one token each are read from the blank's distribution."""
        choices = [" ".join(without_markers(choice, "--choices").split()) for choice in choices]
        if not all(choices):
            raise InputError("a choice is empty")
        if self._scorer.vocabulary:
            tokens = [self._scorer.tokenizer.tokens(choice) for choice in choices]
            candidates = [own[0] for own in tokens if len(own) == 1]
        else:
            candidates = [choice for choice in choices if choice in self._log_probs]
        if len(candidates) < len(choices):
            return self._by_whole_sentence(list(dict.fromkeys(choices)))
        shown: dict[str, str] = {}
        for choice, candidate in zip(choices, candidates, strict=True):
            if candidate not in self._log_probs:
                raise InputError(
                    f"the choice {choice!r} is not in the model's vocabulary; train with --vocab FILE to keep it, "
                    f"or give {UNK} for all unknown words together"
                )
            shown.setdefault(candidate, choice)
        order = sorted(shown, key=lambda candidate: -self._log_probs[candidate])
        table = self._table([shown[candidate] for candidate in order], order)
        return table.assign(among_choices=_shares(self._log_probs[order].to_numpy()))

    def _by_whole_sentence(self, choices: list[str]) -> "pd.DataFrame":
        import pandas as pd

        # A model of tokenised text would read `bread.` as one token.
        gap = " " if self._scorer.tokenizer.tokenized else ""
        texts = [
            " ".join(gap.join([self._before, choice, self._after]).split()) for choice in choices
        ]
        scored = self._scorer.word_scores(
            [Item(text, one_sentence=True) for text in texts], plain=True
        )
        if unknown := [
            w
            for t, s in zip(texts, scored, strict=True)
            for w in np.array(t.split())[s.unknown].tolist()
        ]:
            _log.warning(
                f"unknown to the model, and charged for their spelling: {', '.join(dict.fromkeys(unknown))}"
            )
        totals = pd.Series([words.total for words in scored])
        table = {
            "word": choices,
            self._scorer.own_kind: -totals / np.log(2),
            "rank": totals.rank(method="min", ascending=False).astype(int),
            "among_choices": _shares(totals.to_numpy()),
        }
        return pd.DataFrame(table).sort_values("rank", kind="stable", ignore_index=True)

    def paradigmatic(self, top: int) -> "pd.DataFrame":
        import pandas as pd

        model = self._scorer.model
        if not (isinstance(model, Paradigmatic) and len(model.paradigmatic_words_)):
            raise InputError(
                f"--paradigmatic: this {self._scorer.name} model has no paradigmatic layer"
            )
        text, slot = self._slot
        pattern = model.paradigmatic_patterns(text)[slot]
        units = np.argsort(-pattern)[:top]
        words = [text.vocabulary.words[word] for word in model.paradigmatic_words_[units]]
        return pd.DataFrame(
            {"paradigmatic_unit": words, "activation": pattern[units].astype(float)}
        )


def _shares(log_probs: np.ndarray) -> np.ndarray:
    return np.exp(log_probs - np.logaddexp.reduce(log_probs))
