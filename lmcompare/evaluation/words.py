"""The log-probability of each word as typed. Tasks see one kind of scorer, whatever the model."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.audit import PRETRAINED_TOLERANCE, agree, rounding_hint
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.evaluation.spelling import Speller
from lmcompare.models.contract import Model
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.encoded import offsets_of
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import UNK, Vocabulary
from lmcompare.text.word_scores import WordScores

_CHARACTERS_AT_ONCE = 60_000
_log = logging.getLogger(__name__)


class WordScorer(Protocol):
    def __call__(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        """With `plain`, a pretrained model makes no correction for where a word ends."""


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Runs of items that are long enough to batch well, and short enough to bound the memory."""
    start = characters = 0
    for stop, item in enumerate(items, 1):
        characters += len(item.text)
        if characters >= _CHARACTERS_AT_ONCE or stop == len(items):
            yield items[start:stop]
            start, characters = stop, 0


class PretrainedScorer:
    def __init__(self, model: Pretrained) -> None:
        self._model = model

    def __call__(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        texts = [item.text for item in items]
        scored = self._checked(texts, plain)
        shortest = min(range(len(texts)), key=lambda index: len(texts[index]))
        (alone,) = self._checked([texts[shortest]], plain)
        if not agree(
            np.nan_to_num(alone.log_probs),
            np.nan_to_num(scored[shortest].log_probs),
            PRETRAINED_TOLERANCE,
        ):
            fault = f"its scores for {texts[shortest][:60]!r} depend on the other items"
            raise ModelError(fault + rounding_hint(self._model))
        return scored

    def _checked(self, texts: list[str], plain: bool) -> list[WordScores]:
        scored = []
        for text, (log_probs, unknown, _) in zip(
            texts, self._model.word_scores(texts, plain), strict=True
        ):
            values = np.array(log_probs, float)
            if not values.shape == np.shape(unknown) == (len(text.split()),):
                raise ModelError(
                    f"it gave {values.size} scores for the {len(text.split())} words of {text[:60]!r}"
                )
            if (
                np.isinf(values).any()
                or np.isnan(values[1:]).any()
                or (values > PRETRAINED_TOLERANCE).any()
            ):
                raise ModelError(f"its scores for {text[:60]!r} are not all log-probabilities")
            scored.append(WordScores(values, np.array(unknown, bool)))
        return scored


class TokenScorer:
    """For a model over one of our vocabularies. A word is the sum of its tokens, and a token outside the
    vocabulary costs p(<unk>) times p(its spelling)."""

    def __init__(
        self,
        model: Model,
        vocabulary: Vocabulary,
        tokenizer: Tokenizer,
        unseen: np.ndarray,
        left_to_right: bool,
    ) -> None:
        """`unseen` lists the vocabulary's words that training never saw."""
        self._model, self._vocabulary, self._tokenizer = model, vocabulary, tokenizer
        self._unknown_ids = np.append(unseen, vocabulary.unk)
        self._left_to_right = left_to_right
        self._warned = False

    @cached_property
    def _speller(self) -> Speller:
        return Speller(word for word in self._vocabulary.words if word != UNK)

    def __call__(self, items: Sequence[Item], plain: bool) -> list[WordScores]:
        by_item = [sentences_of(item, self._tokenizer) for item in items]
        sentences = [sentence for own in by_item for sentence in own]
        tokens = [token for sentence in sentences for token in sentence.tokens]
        text = encoded(sentences, self._vocabulary)
        ends = np.zeros(len(tokens))  # each sentence's end, at its last token
        if self._left_to_right:
            chain = chain_scores(self._model, text)
            log_probs, ends[text.offsets[1:] - 1] = (
                chain.log_probs[~text.is_end],
                chain.log_probs[text.is_end],
            )
            if chain.warnings and not self._warned:
                _log.warning(" ".join(chain.warnings))
                self._warned = True
        else:
            log_probs = np.concatenate(
                [batch.ranked.log_prob for batch in checked_batches(self._model, text)]
            )
        for slot in np.flatnonzero(text.tokens == self._vocabulary.unk):
            if tokens[slot].spelling != UNK:
                log_probs[slot] += self._speller.log_prob(tokens[slot].spelling)
        unknown, word = (
            np.isin(text.tokens, self._unknown_ids),
            np.array([token.word for token in tokens]),
        )
        edges = offsets_of([sum(len(sentence.tokens) for sentence in own) for own in by_item])
        scored = []
        for item, start, stop in zip(items, edges[:-1], edges[1:], strict=True):
            own = slice(start, stop)
            words = len(item.text.split())
            by_word = np.bincount(word[own], log_probs[own], words)
            is_unknown = np.bincount(word[own], unknown[own], words) > 0
            scored.append(WordScores(by_word, is_unknown, ends[own].sum()))
        return scored
