"""The scorer of a pretrained model, which reads items as typed, in its own pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmcompare import score_store
from lmcompare.errors import ModelError
from lmcompare.evaluation.audit import agree
from lmcompare.evaluation.distributions import entropies
from lmcompare.models.abilities import rounding_of
from lmcompare.models.pretrained.contract import PieceScore, Pretrained
from lmcompare.storage import digest
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.word_scores import DocumentScores, WordScores, in_bits
from lmcompare.text.word_search import BestWords
from lmcompare.trained.scorer import WORDS_SHOWN, NextWordDistribution, Scorer, TokenRow

_SECONDS_A_CHUNK = 15  # as estimated, so that a kill loses under a minute on a slow machine too
_BYTES_A_PIECE = 4
_ABOVE_CERTAINTY = 0.01  # nats by which rounding may lift a log-probability over 0


@dataclass(frozen=True, eq=False, kw_only=True)
class PretrainedScorer(Scorer):
    model: Pretrained

    is_pretrained = True

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.training_tokenizer.for_model(None, self.raw)

    @property
    def own_vocabulary(self) -> None:
        return None

    @property
    def kinds(self) -> tuple[str, ...]:
        return ("slot_surprisal",) if self.context == "both" else ("surprisal",)

    @property
    def folds_case(self) -> bool:
        return self.model.folds_case

    @property
    def scores_first_word(self) -> bool:
        return self.model.scores_first_word

    def make_room(self) -> None:
        self.model.make_room()

    def as_seen(self, item: Item) -> str:
        return item.shown

    def best_words(self, frame: Frame, top: int) -> BestWords:
        return self.model.best_words(frame, top)

    def word_scores(
        self, items: Sequence[Item], uncorrected: bool = False, kind: str | None = None
    ) -> list[WordScores]:
        """Take from the store what it has, and add the rest to it a chunk at a time."""
        model_key = self.model.score_key()
        keys = {
            item: digest(model_key, "words", item, uncorrected) for item in dict.fromkeys(items)
        }
        stored = score_store.load(keys.values()) if model_key else {}
        scores = {item: WordScores(**stored[key]) for item, key in keys.items() if key in stored}

        def score_and_store(chunk: Sequence[Item]) -> list[WordScores]:
            scored = self._checked_scores(chunk, uncorrected)
            if len(chunk) > 1:
                shortest = min(chunk, key=lambda item: len(item.text))
                self._require_same_alone(shortest, scored[chunk.index(shortest)], uncorrected)
            # A training run may have saved new weights in the model's folder meanwhile.
            if model_key and model_key == self.model.score_key():
                paired = zip(chunk, scored, strict=True)
                score_store.save({keys[item]: _for_store(own) for item, own in paired})
            return scored

        missing = [item for item in keys if item not in scores]
        made = self._for_each(missing, score_and_store)
        scores.update(zip(missing, made, strict=True))
        return [scores[item] for item in items]

    def _shares_of_a_chunk(self, items: Sequence[Item]) -> np.ndarray:
        # No clock decides the chunks, since a batch's shape moves the rounding of its scores.
        sizes = np.array([len(item.text.encode(errors="replace")) for item in items])
        by_time = self.model.seconds_for(sizes / _BYTES_A_PIECE) / _SECONDS_A_CHUNK
        return np.maximum(by_time, super()._shares_of_a_chunk(items))

    def document_scores(self, texts: Sequence[str]) -> list[DocumentScores]:
        return self.model.document_scores(texts)

    def _checked_scores(self, items: Sequence[Item], uncorrected: bool) -> list[WordScores]:
        given = self.model.word_scores(items, uncorrected)
        return [_checked(item, scores) for item, scores in zip(items, given, strict=True)]

    def _require_same_alone(self, item: Item, among_others: WordScores, uncorrected: bool) -> None:
        (alone,) = self._checked_scores([item], uncorrected)
        before = np.nan_to_num(among_others.log_probs)
        again = np.nan_to_num(alone.log_probs)
        rounding = rounding_of(self.model)
        if not agree(again, before, rounding):
            fault = f"its scores for {item.text[:60]!r} depend on the other items"
            raise ModelError(fault + rounding.hint)

    def _distributions(self, items: Sequence[Item]) -> list[list[NextWordDistribution | None]]:
        """Take each word's distribution from a blank in place of its first token."""
        by_item: list[list[NextWordDistribution | None]] = []
        places = []
        blanks = []
        for number, item in enumerate(items):
            by_item.append([None] * len(item.text.split()))
            for word, blank in enumerate(_blanks(item)):
                if word > 0 or self.scores_first_word:
                    places.append((number, word))
                    blanks.append(blank)
        for blank_number, log_probs, words in self.model.expectations(blanks, WORDS_SHOWN):
            number, word = places[blank_number]
            likeliest = {spelling: float(np.exp(value)) for spelling, value in words.items()}
            by_item[number][word] = NextWordDistribution(float(entropies(log_probs)), likeliest)
        return by_item

    def _token_rows(self, items: Sequence[Item]) -> list[list[TokenRow]]:
        by_item = self.model.piece_scores(items)
        return [[self._piece_row(piece) for piece in own] for own in by_item]

    def _piece_row(self, score: PieceScore) -> TokenRow:
        return {
            "token": score.piece,
            "word_id": score.word_number + 1,
            "word": score.word,
            self.kinds[0]: in_bits(score.log_prob),
            "entropy": in_bits(-score.entropy),
            "rank": score.rank,
            "unknown": int(score.is_unknown),
        }


def _checked(item: Item, given: WordScores) -> WordScores:
    """Require a log-probability for each word of an item. Only the first may have no score."""
    values = np.array(given.log_probs, float)
    words = len(item.text.split())
    start = item.text[:60]
    if values.shape != (words,) or np.shape(given.unknown) != (words,):
        raise ModelError(f"it gave {values.size} scores for the {words} words of {start!r}")
    is_wrong = np.isinf(values) | (values > _ABOVE_CERTAINTY)
    if is_wrong.any() or np.isnan(values[1:]).any():
        raise ModelError(f"its scores for {start!r} are not all log-probabilities")
    return WordScores(values, np.array(given.unknown, bool), tokens=given.tokens)


def _for_store(scores: WordScores) -> dict[str, np.ndarray]:
    return {name: array for name, array in scores._asdict().items() if array is not None}


def _blanks(item: Item) -> list[tuple[str, str]]:
    """Return the text before each word, and the text after that word's first token."""
    text = item.shown
    blanks = []
    stop = 0
    for word in item.text.split():
        start = text.index(word, stop)
        stop = start + len(word)
        first_token = Tokenizer().split(word)[0]
        blanks.append((text[:start], text[start + len(first_token) :]))
    return blanks
