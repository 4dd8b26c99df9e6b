"""The paper's own feature baseline: the five features, learned by the SP model's delta rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.models.bases import OnePass
from lmcompare.models.contract import Cost, Model
from lmcompare.models.features.base import (
    FEATURES,
    FeatureModel,
    MinCount,
    expected_features,
    frequent_features,
    net_input,
    softmax_log_probs,
)
from lmcompare.models.features.rate_search import FIRST_RATE, best_rate
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import softmax_row
from lmcompare.numerics.strips import WIDTH, aligned_zeros, load, padded, prefetch, store
from lmcompare.text.encoded import Text

_BATCH = 100_000
# Trials of a rate are kept to about this many tokens, so that a large text pays little for them.
_TRIAL_TOKENS = 2_000_000
_JUDGING_TOKENS = 30_000
_USUAL_TRIALS = 4
_SLOTS_AT_ONCE = 256


@dataclass
class LogRegSgd(FeatureModel, OnePass):
    """The same features as logreg, learned in one pass by the delta rule, with no penalty or intercept."""

    rate: Annotated[
        float | None,
        Field(gt=0, description="learning rate; by default, the best on development text"),
    ] = None
    rate_decay: Annotated[
        float, Field(ge=0, description="the rate is divided by 1 + this * tokens learned")
    ] = 0.0
    min_count: MinCount = 2
    memory_gb: Annotated[
        float, Field(gt=0, description="keep the most frequent features whose weights fit")
    ] = 1.5

    def __post_init__(self) -> None:
        self._trace: list[np.ndarray] = []  # not saved

    @property
    def in_one_pass(self) -> bool:
        """The best rate falls as the text grows, so each size must choose its own."""
        return self.rate is not None

    def _room(self, words: int) -> int:
        return int(self.memory_gb * 1e9 / (4 * padded(words)))

    def fit(self, train: Text, dev: Text | None) -> None:
        if self.rate is None:
            self._choose_rate(train, dev)
        next(self._one_pass(train, [len(train)]))

    def _choose_rate(self, train: Text, dev: Text | None) -> None:
        if dev:
            self.rate_source_ = "the best on the development text"
        elif len(train) > 1:
            train, dev = hold_out_tail(train)
            self.rate_source_ = "the best on the last 5% of the training text"
        else:
            self.rate_source_ = "a guess, as one sentence leaves none to choose on"
            self.rate_ = FIRST_RATE
            return
        trial_text = next(train.batches(_TRIAL_TOKENS))
        judging_text = dev[:: ceil(len(dev.tokens) / _JUDGING_TOKENS)]
        self.rate_ = best_rate(lambda rate: self._trial_loss(rate, trial_text, judging_text))

    def _trial_loss(self, rate: float, train: Text, dev: Text) -> float:
        trial = replace(self, rate=rate)
        trial.fit(train, None)
        loss = 0.0
        for batch in dev.batches(_SLOTS_AT_ONCE):
            slots = np.arange(len(batch.tokens))
            loss -= float(trial.log_probs(batch)[slots, batch.tokens].sum())
        return loss

    def fit_curve(self, train: Text, sizes: Sequence[int]) -> Iterator[Model]:
        if self.in_one_pass:
            yield from self._one_pass(train, sizes)
            return
        for size in sizes:
            self.fit(train[:size], None)
            yield self

    def _one_pass(self, train: Text, sizes: Sequence[int]) -> Iterator[Model]:
        self.words_, self.chosen_on_ = len(train.vocabulary), len(train)
        features = frequent_features(train, self.min_count)
        self.frequent_, kept = len(features), features[: self._room(self.words_)]
        self.set_features(kept)
        self.weights_ = aligned_zeros(len(kept) + 1, self.words_)
        self.tokens_learned_ = self.sentences_learned_ = 0
        self._trace = []
        for size in sizes:
            self._trace += [
                self._learn(batch)
                for batch in train[self.sentences_learned_ : size].batches(_BATCH)
            ]
            self.sentences_learned_ = size
            yield self

    def log_probs(self, sentences: Text) -> np.ndarray:
        return softmax_log_probs(self.weights_, self.feature_rows(sentences), self.words_)

    def partial_fit(self, sentences: Text) -> None:
        self._learn(sentences)

    def _learn(self, text: Text) -> np.ndarray:
        rate = self.rate or self.rate_
        rates = rate / (1 + self.rate_decay * (self.tokens_learned_ + np.arange(len(text.tokens))))
        self.tokens_learned_ += len(text.tokens)
        return _delta_rule(self.weights_, self.feature_rows(text), text.tokens, rates, self.words_)

    def training_trace(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.float32), *self._trace])

    def cost(self, train: Text, test: Text) -> Cost:
        tokens, words = len(train.tokens), len(train.vocabulary)
        weights = (
            4.0 * padded(words) * min(self._room(words), expected_features(train, self.min_count))
        )
        slots = tokens + 3 * len(test.tokens)
        if self.rate is None:
            slots += _USUAL_TRIALS * (min(tokens, _TRIAL_TOKENS) + _JUDGING_TOKENS)
        seconds = 1 + (1e-6 + 2e-9 * words) * slots
        # Counting features takes up to 100 bytes a token, before there are any weights.
        frozen, online = (max(copies * weights, 100 * tokens) + 4 * tokens for copies in (1, 2))
        return Cost(seconds, frozen, "lower its memory_gb", online_bytes=online - frozen)

    def parameters(self) -> int:
        return (len(self.weights_) - 1) * self.words_

    def notes(self) -> list[str]:
        notes = [
            f"It kept {len(self.weights_) - 1:,} of the {self.frequent_:,} features seen at least "
            f"{self.min_count} times, within {self.memory_gb:g} GB."
        ]
        if self.rate is None:
            notes.append(f"Its rate, {self.rate_:g}, is {self.rate_source_}.")
        if self.sentences_learned_ < self.chosen_on_:
            notes.append(
                "Its curve comes from one pass, so at the smaller sizes it has features that were chosen on the "
                f"whole {self.chosen_on_:,} training sentences."
            )
        return notes


@kernel
def _delta_rule(
    weights: np.ndarray, rows: np.ndarray, tokens: np.ndarray, rates: np.ndarray, words: int
) -> np.ndarray:
    """W[feature] += rate * (one-hot - p) after every word. Returns each word's log-probability beforehand."""
    trace = np.empty(len(tokens), np.float32)
    step = np.empty((1, weights.shape[1]), np.float32)
    for slot in range(len(tokens)):
        net_input(weights, rows, slot, step, 0)
        trace[slot] = softmax_row(step, 0, words, tokens[slot], -rates[slot])
        step[0, tokens[slot]] += rates[slot]
        for kind in range(FEATURES):
            row, coming = rows[slot, kind], max(0, rows[min(slot + 1, len(tokens) - 1), kind])
            for column in range(0, weights.shape[1] if row >= 0 else 0, WIDTH):
                prefetch(weights, coming, column)
                store(weights, row, column, load(weights, row, column) + load(step, 0, column))
    return trace
