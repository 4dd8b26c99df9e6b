"""The SP paper's own feature model: five features, learned by the delta rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.models.abilities import OnePass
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
from lmcompare.models.progress import with_progress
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
FIRST_RATE = 0.4
_DOUBLINGS = range(-6, 4)  # of the first rate


@dataclass
class LogRegSgd(FeatureModel, OnePass):
    """logreg's features, learned in one pass by the delta rule, with no penalty or intercept.

    This is the SP paper's baseline. Unless you give a `rate`, it chooses one at each size, by a few
    trial fits on at most 2M tokens. The report gives that rate.

    With a given `rate`, its whole learning curve comes from one pass. The smaller sizes then use
    features that were chosen on the largest.
    """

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

    description = (
        "The logistic regression{s} {names} learned from bigram and trigram features in one pass, "
        "by the delta rule (Dennis et al. 2009). Where no learning rate is listed, it was chosen "
        "on held-out text."
    )

    def __post_init__(self) -> None:
        self._trace: list[np.ndarray] = []  # not saved

    @property
    def in_one_pass(self) -> bool:
        """One pass needs a given rate. The best falls as text grows, so each size picks its own."""
        return self.rate is not None

    def _most_features(self, words: int) -> int:
        bytes_a_feature = 4 * padded(words)
        return int(self.memory_gb * 1e9 / bytes_a_feature)

    def fit(self, train: Text, dev: Text | None) -> None:
        if self.rate is None:
            self._choose_rate(train, dev)
        next(self.fit_curve(train, [len(train)]))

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
        stride = ceil(len(dev.tokens) / _JUDGING_TOKENS)
        judging_text = dev[::stride]
        self.rate_ = best_rate(partial(self._trial_loss, trial_text, judging_text))

    def _trial_loss(self, train: Text, dev: Text, rate: float) -> float:
        trial = replace(self, rate=rate)
        trial.fit(train, None)
        loss = 0.0
        for batch in dev.batches(_SLOTS_AT_ONCE):
            slots = np.arange(len(batch.tokens))
            loss -= float(trial.log_probs(batch)[slots, batch.tokens].sum())
        return loss

    def fit_curve(self, train: Text, sizes: Sequence[int]) -> Iterator[Model]:
        self.words_ = len(train.vocabulary)
        self.chosen_on_ = len(train)
        features = frequent_features(train, self.min_count)
        self.frequent_ = len(features)
        kept = features[: self._most_features(self.words_)]
        self.set_features(kept)
        self.weights_ = aligned_zeros(len(kept) + 1, self.words_)
        self.tokens_learned_ = 0
        self.sentences_learned_ = 0
        self._trace = []
        for size in sizes:
            unlearned = train[self.sentences_learned_ : size]
            batches = list(unlearned.batches(_BATCH))
            title = f"training logreg-sgd on {size:,} sentences"
            for batch in with_progress(batches, len(batches), title):
                self._trace.append(self._learn(batch))
            self.sentences_learned_ = size
            yield self

    def log_probs(self, sentences: Text) -> np.ndarray:
        return softmax_log_probs(self.weights_, self.feature_rows(sentences), self.words_)

    def partial_fit(self, sentences: Text) -> None:
        self._learn(sentences)

    def _learn(self, text: Text) -> np.ndarray:
        rate = self.rate or self.rate_
        learned_before = self.tokens_learned_ + np.arange(len(text.tokens))
        rates = rate / (1 + self.rate_decay * learned_before)
        self.tokens_learned_ += len(text.tokens)
        return _delta_rule(self.weights_, self.feature_rows(text), text.tokens, rates, self.words_)

    def training_trace(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.float32), *self._trace])

    def cost(self, train: Text, test: Text) -> Cost:
        tokens = len(train.tokens)
        words = len(train.vocabulary)
        features = min(self._most_features(words), expected_features(train, self.min_count))
        weights = 4.0 * padded(words) * features
        slots = tokens + 3 * len(test.tokens)
        if self.rate is None:
            slots += _USUAL_TRIALS * (min(tokens, _TRIAL_TOKENS) + _JUDGING_TOKENS)
        seconds = 1 + (1e-6 + 2e-9 * words) * slots
        # Counting features takes up to 100 bytes a token, before there are any weights.
        counting = 100 * tokens
        frozen = max(weights, counting) + 4 * tokens
        online = max(2 * weights, counting) + 4 * tokens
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
                "Its curve comes from one pass, so at the smaller sizes it has features that were "
                f"chosen on the whole {self.chosen_on_:,} training sentences."
            )
        return notes


@kernel
def _delta_rule(
    weights: np.ndarray, rows: np.ndarray, tokens: np.ndarray, rates: np.ndarray, words: int
) -> np.ndarray:
    """Learn by W[feature] += rate * (one-hot - p) after every word.

    Return each word's log-probability from just before it was learned.
    """
    trace = np.empty(len(tokens), np.float32)
    step = np.empty((1, weights.shape[1]), np.float32)
    for slot in range(len(tokens)):
        net_input(weights, rows, slot, step, 0)
        trace[slot] = softmax_row(step, 0, words, tokens[slot], -rates[slot])
        step[0, tokens[slot]] += rates[slot]
        next_slot = min(slot + 1, len(tokens) - 1)
        for kind in range(FEATURES):
            row = rows[slot, kind]
            if row < 0:
                continue
            coming = max(0, rows[next_slot, kind])
            for column in range(0, weights.shape[1], WIDTH):
                prefetch(weights, coming, column)
                store(weights, row, column, load(weights, row, column) + load(step, 0, column))
    return trace


def best_rate(loss_at: Callable[[float], float]) -> float:
    """Return the rate with about the lowest loss, to two digits.

    The loss is close to a parabola in the log of the rate. So the rate is halved or doubled until
    the loss rises on both sides, and the lowest point between those sides is taken.
    """

    @cache
    def loss(step: int) -> float:
        return loss_at(FIRST_RATE * 2**step)

    step = 0
    direction = -1 if loss(-1) < loss(0) else 1
    while step + direction in _DOUBLINGS and loss(step + direction) < loss(step):
        step += direction

    shift = 0.0
    if step + direction in _DOUBLINGS:
        rise_below = loss(step - 1) - loss(step)
        rise_above = loss(step + 1) - loss(step)
        if rise_below + rise_above > 0:
            shift = (rise_below - rise_above) / (rise_below + rise_above) / 2
    rate = FIRST_RATE * 2 ** (step + shift)
    return float(f"{rate:.2g}")
