"""A model fills one blank in a sentence from its distribution over the candidates."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from lmcompare.corpus.builder import without_markers
from lmcompare.errors import InputError
from lmcompare.evaluation.evaluator import blank_distribution, require_distribution
from lmcompare.models.abilities import warnings_of
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.sp.contract import Paradigmatic
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS, Text
from lmcompare.text.items import Item, encoded, in_pieces, whole_token_sentences
from lmcompare.text.markers import UNK
from lmcompare.trained.scorer import Scorer

if TYPE_CHECKING:
    import pandas as pd


_BLANK = "___"
_STAND_IN = f"a{_BLANK}"  # the splitter would take a bare blank for the start of a sentence
_BLANKS = re.compile(r"_{3,}")
_WITHIN_A_WORD = re.compile(r"[A-Za-z]___|___[A-Za-z]")
_log = logging.getLogger(__name__)


class Blank:
    """A blank is the `___` in a typed sentence, which one model is asked to fill.

    A model over our vocabulary sees only the sentence that holds the blank, as it did in training.
    """

    def __init__(self, scorer: Scorer, typed: str) -> None:
        blanks = len(_BLANKS.findall(typed))
        if blanks != 1:
            raise InputError(f"the sentence needs exactly one {_BLANK}; it has {blanks}")
        if _WITHIN_A_WORD.search(typed):
            raise InputError(f"{_BLANK} stands for a whole token, so it cannot be part of a word")
        self._scorer = scorer
        for warning in warnings_of(scorer.model):
            _log.warning(warning)
        sentence = _single_spaced(without_markers(typed, "the sentence"))
        self._before, self._after = _BLANKS.split(sentence)
        if scorer.vocabulary:
            self._keep_one_sentence()

    def _keep_one_sentence(self) -> None:
        sentences = self._scorer.tokenizer.sentences(f"{self._before} {_STAND_IN} {self._after}")
        if len(sentences) <= 1:
            return
        with_blank = next(words for words in sentences if _STAND_IN in words)
        before, after = " ".join(with_blank).split(_STAND_IN)
        self._before = before if self._before.endswith(" ") else before.rstrip()
        self._after = after if self._after.startswith(" ") else after.lstrip()
        used = f"{self._before}{_BLANK}{self._after}"
        _log.warning(f"models see one sentence, so only this was used: {used}")

    @cached_property
    def _slot(self) -> tuple[Text, int]:
        """Return the sentence in the model's tokens, and the blank's place in it."""
        vocabulary = self._scorer.vocabulary
        assert vocabulary is not None
        text = f"{self._before.strip()} {_STAND_IN} {self._after.strip()}"
        item = Item(text.strip(), one_sentence=True)
        (sentence,) = whole_token_sentences(item, self._scorer.tokenizer)
        for place, token in enumerate(sentence.tokens):
            if token.typed == _STAND_IN:
                sentence.tokens[place] = token._replace(spelling=UNK)  # which is never cut
        sentence = in_pieces(sentence, vocabulary.cutter)
        tokens = [token.spelling for token in sentence.tokens]
        if len(tokens) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the sentence has {len(tokens):,} tokens; the limit is {MAX_SENTENCE_TOKENS:,}"
            )
        unknown = [token for token in tokens if token not in vocabulary.ids]
        if unknown:
            _log.warning(f"read as <unk>: {_each_once(unknown)}")
        typed = [token.typed for token in sentence.tokens]
        return encoded([sentence], vocabulary), typed.index(_STAND_IN)

    @cached_property
    def _log_probs(self) -> "pd.Series":
        """Return the log-probability of each candidate that is a whole token, by its spelling."""
        import pandas as pd

        model = self._scorer.model
        vocabulary = self._scorer.vocabulary
        if vocabulary:
            text, slot = self._slot
            whole = vocabulary.whole_tokens
            distribution = blank_distribution(model, text, slot)
            return pd.Series(distribution[list(whole.values())], list(whole))
        assert isinstance(model, Pretrained)
        log_probs = pd.Series(model.blank_log_probs(self._before, self._after), dtype=float)
        require_distribution(log_probs.to_numpy(), whole=False)
        return log_probs

    def _table(self, shown: list[str], candidates: list[str]) -> "pd.DataFrame":
        import pandas as pd

        probabilities = np.exp(self._log_probs[candidates].to_numpy())
        ranks = _ranks(self._log_probs)[candidates].to_numpy()
        return pd.DataFrame({"word": shown, "probability": probabilities, "rank": ranks})

    def best(self, top: int) -> "pd.DataFrame":
        """Return the `top` most probable candidates, best first."""
        best_first = self._log_probs.sort_values(ascending=False, kind="stable")
        candidates = best_first.index[:top].tolist()
        return self._table(candidates, candidates)

    def ranked(self, choices: Sequence[str]) -> "pd.DataFrame":
        """Rank the choices, best first.

        Choices of one token each are read from the blank's distribution. If any is longer, they
        are all compared by the scores of their whole sentences.
        """
        choices = [_single_spaced(without_markers(choice, "--choices")) for choice in choices]
        if not all(choices):
            raise InputError("a choice is empty")
        candidates = self._single_tokens(choices)
        if len(candidates) < len(choices):
            return self._by_whole_sentence(list(dict.fromkeys(choices)))
        return self._by_distribution(choices, candidates)

    def _single_tokens(self, choices: list[str]) -> list[str]:
        """Return the model's spelling of each choice that is one token to it."""
        if not self._scorer.vocabulary:
            return [choice for choice in choices if choice in self._log_probs]
        by_choice = [self._scorer.tokenizer.tokens(choice) for choice in choices]
        single = [tokens[0] for tokens in by_choice if len(tokens) == 1]
        if self._scorer.vocabulary.cutter:  # the others are scored in pieces
            return [token for token in single if token in self._scorer.vocabulary.whole_tokens]
        return single

    def _by_distribution(self, choices: list[str], candidates: list[str]) -> "pd.DataFrame":
        shown: dict[str, str] = {}
        for choice, candidate in zip(choices, candidates, strict=True):
            if candidate not in self._log_probs:
                raise InputError(
                    f"the choice {choice!r} is not in the model's vocabulary; "
                    "train with --vocab FILE to keep it, "
                    f"or give {UNK} for all unknown words together"
                )
            shown.setdefault(candidate, choice)
        order = sorted(shown, key=lambda candidate: -self._log_probs[candidate])
        table = self._table([shown[candidate] for candidate in order], order)
        shares = _shares(self._log_probs[order].to_numpy())
        return table.assign(among_choices=shares)

    def _by_whole_sentence(self, choices: list[str]) -> "pd.DataFrame":
        import pandas as pd

        # A model of tokenised text would read `bread.` as one token.
        gap = " " if self._scorer.tokenizer.tokenized else ""
        items = []
        for choice in choices:
            filled = gap.join([self._before, choice, self._after])
            items.append(Item(_single_spaced(filled), one_sentence=True))
        scored = self._scorer.word_scores(items, plain=True)
        unknown: list[str] = []
        for item, scores in zip(items, scored, strict=True):
            unknown += compress(item.text.split(), scores.unknown)
        if unknown:
            listed = _each_once(unknown)
            _log.warning(f"unknown to the model, and charged for their spelling: {listed}")
        totals = pd.Series([scores.total for scores in scored])
        table = {
            "word": choices,
            self._scorer.kinds[0]: -totals / np.log(2),
            "rank": _ranks(totals),
            "among_choices": _shares(totals.to_numpy()),
        }
        return pd.DataFrame(table).sort_values("rank", kind="stable", ignore_index=True)

    def paradigmatic(self, top: int) -> "pd.DataFrame":
        """Return the `top` units of the paradigmatic layer that are most active at the blank."""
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
        activations = pattern[units].astype(float)
        return pd.DataFrame({"paradigmatic_unit": words, "activation": activations})


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _each_once(words: list[str]) -> str:
    return ", ".join(dict.fromkeys(words))


def _ranks(log_probs: "pd.Series") -> "pd.Series":
    """Rank the most probable as 1. Ties share their best rank."""
    return log_probs.rank(method="min", ascending=False).astype(int)


def _shares(log_probs: np.ndarray) -> np.ndarray:
    """Return the probabilities, scaled so that they sum to 1."""
    return np.exp(log_probs - np.logaddexp.reduce(log_probs))
