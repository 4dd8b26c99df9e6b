"""A word scorer gives each typed word's log-probability, in one way whatever the model."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.audit import PRETRAINED_TOLERANCE, agree, rounding_hint
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.evaluation.spelling import Speller
from lmcompare.models.contract import Model
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.encoded import Text
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.text.markers import UNK
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.text.word_scores import WordScores

_CHARACTERS_AT_ONCE = 60_000
_log = logging.getLogger(__name__)


class WordScorer(Protocol):
    def __call__(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        """Score each item. With `plain`, a pretrained model does not correct for word ends."""


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Yield runs of items that are long enough to batch well, and short enough for the memory."""
    start = 0
    characters = 0
    for stop, item in enumerate(items, 1):
        characters += len(item.text)
        if characters >= _CHARACTERS_AT_ONCE or stop == len(items):
            yield items[start:stop]
            start = stop
            characters = 0


class PretrainedScorer:
    """This checks the word scores that a pretrained model gives."""

    def __init__(self, model: Pretrained) -> None:
        self._model = model

    def __call__(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        scored = self._scores(items, plain)
        shortest = min(items, key=lambda item: len(item.text))
        among_others = scored[items.index(shortest)]
        self._require_same_alone(shortest, among_others, plain)
        return scored

    def _scores(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        given = self._model.word_scores(items, plain)
        return [_checked(item.text, scores) for item, scores in zip(items, given, strict=True)]

    def _require_same_alone(self, item: Item, among_others: WordScores, plain: bool) -> None:
        (alone,) = self._scores([item], plain)
        before = np.nan_to_num(among_others.log_probs)
        again = np.nan_to_num(alone.log_probs)
        if not agree(again, before, PRETRAINED_TOLERANCE):
            fault = f"its scores for {item.text[:60]!r} depend on the other items"
            raise ModelError(fault + rounding_hint(self._model))


def _checked(text: str, given: WordScores) -> WordScores:
    """Require a log-probability for each word of a text. Only the first may have no score."""
    log_probs, unknown, _ = given
    values = np.array(log_probs, float)
    words = len(text.split())
    if values.shape != (words,) or np.shape(unknown) != (words,):
        raise ModelError(f"it gave {values.size} scores for the {words} words of {text[:60]!r}")
    is_wrong = np.isinf(values) | (values > PRETRAINED_TOLERANCE)
    if is_wrong.any() or np.isnan(values[1:]).any():
        raise ModelError(f"its scores for {text[:60]!r} are not all log-probabilities")
    return WordScores(values, np.array(unknown, bool))


class TokenScorer:
    """This scores words with a model over one of our vocabularies.

    A word's score is the sum of its tokens' scores, and a token outside the vocabulary has the
    probability p(<unk>) times p(its spelling).
    """

    def __init__(
        self,
        model: Model,
        vocabulary: Vocabulary,
        tokenizer: Tokenizer,
        unseen: np.ndarray,
        left_to_right: bool,
    ) -> None:
        """Take a model with its preprocessing, and the ids that its training never saw."""
        self._model = model
        self._vocabulary = vocabulary
        self._tokenizer = tokenizer
        self._unknown_ids = np.append(unseen, vocabulary.unk)
        self._left_to_right = left_to_right
        self._warned = False

    @cached_property
    def _speller(self) -> Speller:
        return Speller(word for word in self._vocabulary.words if word != UNK)

    def __call__(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        sentences = []
        tokens = []
        edges = [0]  # of the items, among the tokens
        for item in items:
            for sentence in sentences_of(item, self._tokenizer):
                sentences.append(sentence)
                tokens.extend(sentence.tokens)
            edges.append(len(tokens))
        text = encoded(sentences, self._vocabulary)

        log_probs, ends = self._token_scores(text)
        for slot in np.flatnonzero(text.tokens == self._vocabulary.unk):
            spelling = tokens[slot].spelling
            if spelling != UNK:
                log_probs[slot] += self._speller.log_prob(spelling)

        unknown = np.isin(text.tokens, self._unknown_ids)
        word_of = np.array([token.word for token in tokens])
        scored = []
        for item, (start, stop) in zip(items, pairwise(edges), strict=True):
            own = slice(start, stop)
            words = len(item.text.split())
            by_word = np.bincount(word_of[own], log_probs[own], words)
            is_unknown = np.bincount(word_of[own], unknown[own], words) > 0
            ends_by_word = np.bincount(word_of[own], ends[own], words)
            scored.append(WordScores(by_word, is_unknown, ends_by_word))
        return scored

    def _token_scores(self, text: Text) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's log-probability, and that of the sentence's end after it, or 0."""
        ends = np.zeros(len(text.tokens))
        if not self._left_to_right:
            by_batch = [batch.ranked.log_prob for batch in checked_batches(self._model, text)]
            return np.concatenate(by_batch), ends
        chain = chain_scores(self._model, text)
        if chain.warnings and not self._warned:
            _log.warning(" ".join(chain.warnings))
            self._warned = True
        last_tokens = text.offsets[1:] - 1
        ends[last_tokens] = chain.log_probs[text.is_end]
        return chain.log_probs[~text.is_end], ends
