"""A log-linear combination of other models, with a recency cache in the online mode."""

from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import log_softmax

from lmcompare.models.abilities import learns_online, predicts_next, warnings_of
from lmcompare.models.composite import Composite
from lmcompare.models.contract import Context, Cost, Model
from lmcompare.models.mixture_weights import FLOOR, fit_weights
from lmcompare.models.specs import ModelSpec, member_name
from lmcompare.numerics.softmax import log_softmax_rows
from lmcompare.numerics.strips import padded
from lmcompare.text.encoded import Text


@dataclass
class Mixture(Composite):
    """log p = the weighted sum of the members' log p, renormalised. Weights are fitted on development text."""

    members: Annotated[
        tuple[str | dict[str, Any], ...],
        Field(min_length=1, description="SPECs, or labels of other models in the experiment"),
    ] = ("kn5-both", "kn2-both", "gt3-both", "sp-plus")
    cache_half_life: Annotated[
        tuple[PositiveFloat, ...],
        Field(description="in tokens; the online mode has one cache for each"),
    ] = (100.0, 1500.0)
    dev_slots: Annotated[
        int, Field(ge=1, description="about how many development slots the weights are fitted on")
    ] = 6000

    def __post_init__(self) -> None:
        self.trained_members: list[Model] = []
        self.next_weights_: np.ndarray | None = None  # unless the members go from left to right
        self._recent: np.ndarray | None = None  # decayed counts, once the online mode has begun

    def _members(self) -> list[Model]:
        """Return the trained members, or else untrained ones."""
        return self.trained_members or [ModelSpec.of(member).build() for member in self.members]

    @property
    def context(self) -> Context:
        widths: list[Context] = ["none", "left", "both"]
        return max((member.context for member in self._members()), key=widths.index)

    @property
    def members_predict_next(self) -> bool:
        if self.trained_members:
            return self.next_weights_ is not None
        return self._all_go_left_to_right()

    def _all_go_left_to_right(self) -> bool:
        return all(predicts_next(member) and member.context != "both" for member in self._members())

    def take_members(self, members: list[Model], train: Text) -> None:
        counts = train.counts() + 1
        self.trained_members = members
        self.unigram_ = counts / counts.sum()

    def fit(self, train: Text, dev: Text | None) -> None:
        assert dev is not None, "the trainer holds text out where there is no development text"
        self._tune(dev)

    def _tune(self, dev: Text) -> None:
        members, every = len(self.members), max(1, round(len(dev.tokens) / self.dev_slots))
        starts = range(0, len(dev), every)
        sample = [dev[start : start + 1] for start in starts]
        self.weights_ = fit_weights(
            [(self._features(sentence), sentence.tokens) for sentence in sample], members
        )
        if self._all_go_left_to_right():
            self.next_weights_ = fit_weights(
                [(self._next_features(sentence), sentence.with_ends()) for sentence in sample],
                members,
            )
        primed, examples = deepcopy(self), []
        primed._start_cache()
        for start, sentence in zip(starts, sample, strict=True):
            examples.append((primed._features(sentence), sentence.tokens))
            primed.partial_fit(dev[start : start + every])
        del primed
        self.online_weights_ = fit_weights(examples, members)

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
        features = np.empty(
            (len(self.members) + len(caches), len(sentences.tokens), len(self.unigram_)), np.float32
        )
        for member, row in zip(self.trained_members, features, strict=False):
            np.maximum(member.log_probs(sentences), FLOOR, out=row)
        features[len(self.members) :] = caches[:, None]
        return features

    def log_probs(self, sentences: Text) -> np.ndarray:
        weights = (self.weights_ if self._recent is None else self.online_weights_).astype(
            np.float32
        )
        words, members = len(self.unigram_), len(self.members)
        scores = np.zeros((len(sentences.tokens), padded(words)), np.float32)
        real = scores[:, :words]
        real += weights[members:] @ self._cache_features()
        for weight, member in zip(weights, self.trained_members, strict=False):
            term = np.maximum(member.log_probs(sentences), FLOOR, dtype=np.float32)
            term *= weight
            real += term
        log_softmax_rows(scores, words)
        return real

    def _next_features(self, sentences: Text) -> np.ndarray:
        """(members, tokens and sentence ends, words and the end)"""
        members: list[Any] = self.trained_members
        return np.array(
            [np.maximum(member.next_log_probs(sentences), FLOOR) for member in members], np.float32
        )

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        assert self.next_weights_ is not None
        mixed = np.tensordot(
            self.next_weights_.astype(np.float32), self._next_features(sentences), 1
        )
        return log_softmax(mixed, axis=1)

    def partial_fit(self, sentences: Text) -> None:
        ages = np.arange(len(sentences.tokens))[::-1]
        for counts, half_life in zip(self._start_cache(), self.cache_half_life, strict=True):
            counts *= 0.5 ** (len(ages) / half_life)
            np.add.at(counts, sentences.tokens, 0.5 ** (ages / half_life))
        for member in self.trained_members:
            if learns_online(type(member)):
                member.partial_fit(sentences)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Members that cannot learn are shared. The others get a copy for each use, or would learn a sentence twice."""
        twin = copy(self)
        twin.trained_members = [
            deepcopy(m) if learns_online(type(m)) else m for m in self.trained_members
        ]
        twin._recent = deepcopy(self._recent)
        return twin

    def cost(self, train: Text, test: Text) -> Cost:
        scores = (len(self.members) + len(self.cache_half_life)) * len(train.vocabulary)
        seconds = 5 + 2e-9 * scores * (3 * len(test.tokens) + 50 * self.dev_slots)
        return Cost(seconds, 4 * 1.3 * scores * self.dev_slots, "lower its dev_slots")

    def parameters(self) -> int | None:
        counts = [member.parameters() for member in self.trained_members]
        return None if None in counts else len(self.online_weights_) + sum(filter(None, counts))

    def warnings(self) -> list[str]:
        warnings = []
        for name, member in zip(map(member_name, self.members), self.trained_members, strict=True):
            warnings += [f"Its member {name}: {warning}" for warning in warnings_of(member)]
        return warnings

    def notes(self) -> list[str]:
        names = [member_name(member) for member in self.members]
        names += [f"cache {half_life:g}" for half_life in self.cache_half_life]
        fitted = {"Frozen": self.weights_, "Online": self.online_weights_}
        if self.next_weights_ is not None:
            fitted["Left-to-right"] = self.next_weights_
        return [
            f"{mode} weights: "
            + ", ".join(f"{name} {w:.2f}" for name, w in zip(names, weights, strict=False))
            + "."
            for mode, weights in fitted.items()
        ]
