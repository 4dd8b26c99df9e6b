"""A log-linear combination of other models, with a recency cache in the online mode."""

from copy import copy, deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.optimize import minimize
from scipy.special import log_softmax

from lmcompare.models.abilities import LearnsOnline
from lmcompare.models.contract import Context, Cost, Model
from lmcompare.models.specs import ModelSpec
from lmcompare.numerics.softmax import log_softmax_rows
from lmcompare.numerics.strips import padded
from lmcompare.text.encoded import Text

_FLOOR = -50.0  # a member's log-probabilities are cut off here, so that no member can veto a word
_SLOTS_AT_ONCE = 32


@dataclass
class Mixture(Model):
    """log p = the weighted sum of the members' log p, renormalised. Weights are fitted on development text."""

    members: Annotated[
        tuple[str | dict[str, Any], ...],
        Field(min_length=1, description="SPECs, or labels of other models in the experiment"),
    ] = ("kn5-both", "kn2-both", "gt3-both", "sp-plus")
    cache_half_life: Annotated[
        tuple[PositiveFloat, ...], Field(description="in tokens; the online mode has one cache for each")
    ] = (100.0, 1500.0)
    dev_slots: Annotated[int, Field(ge=1, description="about how many development slots the weights are fitted on")] = (
        6000
    )

    needs_dev = True

    def __post_init__(self) -> None:
        self.trained_members: list[Model] = []
        self._recent: np.ndarray | None = None  # decayed counts, once the online mode has begun

    def member_specs(self) -> list[ModelSpec]:
        return [ModelSpec.of(member) for member in self.members]

    @property
    def context(self) -> Context:
        widths: list[Context] = ["none", "left", "both"]
        members = self.trained_members or [spec.build() for spec in self.member_specs()]
        return max((member.context for member in members), key=widths.index)

    def fit(self, train: Text, dev: Text | None) -> None:
        counts = train.counts() + 1
        self.unigram_ = counts / counts.sum()
        if dev is None:
            return  # the weights were fitted on the end of the training text
        every = max(1, round(len(dev.tokens) / self.dev_slots))
        self.weights_ = _fit_weights(
            [(self._features(dev[i : i + 1]), dev[i : i + 1].tokens) for i in range(0, len(dev), every)],
            len(self.members),
        )
        primed, examples = deepcopy(self), []
        primed._start_cache()
        for start in range(0, len(dev), every):
            sentence = dev[start : start + 1]
            examples.append((primed._features(sentence), sentence.tokens))
            primed.partial_fit(dev[start : start + every])
        del primed
        self.online_weights_ = _fit_weights(examples, len(self.members))

    def _start_cache(self) -> np.ndarray:
        if self._recent is None:
            self._recent = np.zeros((len(self.cache_half_life), len(self.unigram_)))
        return self._recent

    def _cache_features(self) -> np.ndarray:
        """log(1 + recent count / the count that a full cache would hold by chance), for each cache."""
        if self._recent is None:
            return np.zeros((0, len(self.unigram_)), np.float32)
        capacity = np.array(self.cache_half_life)[:, None] / np.log(2)
        return np.log1p(self._recent / (capacity * self.unigram_)).astype(np.float32)

    def _features(self, sentences: Text) -> np.ndarray:
        """(members and caches, slots, words)"""
        caches = self._cache_features()
        features = np.empty((len(self.members) + len(caches), len(sentences.tokens), len(self.unigram_)), np.float32)
        for member, row in zip(self.trained_members, features, strict=False):
            np.maximum(member.log_probs(sentences), _FLOOR, out=row)
        features[len(self.members) :] = caches[:, None]
        return features

    def log_probs(self, sentences: Text) -> np.ndarray:
        weights = (self.weights_ if self._recent is None else self.online_weights_).astype(np.float32)
        words, members = len(self.unigram_), len(self.members)
        scores = np.zeros((len(sentences.tokens), padded(words)), np.float32)
        real = scores[:, :words]
        real += weights[members:] @ self._cache_features()
        for weight, member in zip(weights, self.trained_members, strict=False):
            term = np.maximum(member.log_probs(sentences), _FLOOR, dtype=np.float32)
            term *= weight
            real += term
        log_softmax_rows(scores, words)
        return real

    def partial_fit(self, sentences: Text) -> None:
        ages = np.arange(len(sentences.tokens))[::-1]
        for counts, half_life in zip(self._start_cache(), self.cache_half_life, strict=True):
            counts *= 0.5 ** (len(ages) / half_life)
            np.add.at(counts, sentences.tokens, 0.5 ** (ages / half_life))
        for member in {id(member): member for member in self.trained_members}.values():
            if isinstance(member, LearnsOnline):
                member.partial_fit(sentences)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Members that cannot learn cannot change, and are shared."""
        twin = copy(self)
        twin.trained_members = [deepcopy(m, memo) if isinstance(m, LearnsOnline) else m for m in self.trained_members]
        twin._recent = deepcopy(self._recent)
        return twin

    def cost(self, train: Text, test: Text) -> Cost:
        scores = (len(self.members) + len(self.cache_half_life)) * len(train.vocabulary)
        seconds = 5 + 2e-9 * scores * (3 * len(test.tokens) + 50 * self.dev_slots)
        return Cost(seconds, 4 * 1.3 * scores * self.dev_slots, "lower its dev_slots")

    def parameters(self) -> int:
        return len(self.online_weights_) + sum(member.parameters() or 0 for member in self.trained_members)

    def notes(self) -> list[str]:
        names = [member if isinstance(member, str) else member["name"] for member in self.members]
        names += [f"cache {half_life:g}" for half_life in self.cache_half_life]
        return [
            f"{mode} weights: " + ", ".join(f"{name} {w:.2f}" for name, w in zip(names, weights, strict=False)) + "."
            for mode, weights in (("Frozen", self.weights_), ("Online", self.online_weights_))
        ]


def _fit_weights(examples: list[tuple[np.ndarray, np.ndarray]], members: int) -> np.ndarray:
    """Maximum likelihood, which is convex, by Newton's method. Each example is (features, true words).

    A unit Gaussian prior around equal shares keeps the weights finite on tiny development sets.
    """
    size = len(examples[0][0])
    prior = np.append(np.full(members, 1 / members), np.zeros(size - members))

    @lru_cache(maxsize=1)
    def expansion(weights: tuple[float, ...]) -> tuple[float, np.ndarray, np.ndarray]:
        gradient = np.array(weights) - prior
        loss, hessian = 0.5 * gradient @ gradient, np.eye(size)
        for all_features, all_words in examples:
            for start in range(0, len(all_words), _SLOTS_AT_ONCE):
                words = all_words[start : start + _SLOTS_AT_ONCE]
                features, slots = all_features[:, start : start + len(words)], np.arange(len(words))
                # Measured from the true word's, so that float32 keeps the small variances.
                features = features - features[:, slots, words][:, :, None]
                log_probs = log_softmax(np.tensordot(np.array(weights, np.float32), features, 1), axis=1)
                weighted = features * np.exp(np.maximum(log_probs, _FLOOR))
                means = weighted.sum(axis=2).astype(float)
                loss -= log_probs[slots, words].sum(dtype=float)
                gradient += means.sum(axis=1)
                hessian += weighted.reshape(size, -1) @ features.reshape(size, -1).T - means @ means.T
        return loss, gradient, hessian

    return minimize(
        lambda w: expansion(tuple(w))[:2],
        prior,
        jac=True,
        hess=lambda w: expansion(tuple(w))[2],
        method="trust-exact",
        options={"gtol": 1e-4 * sum(len(words) for _, words in examples), "maxiter": 30},
    ).x
