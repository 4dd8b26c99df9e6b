"""A log-linear mixture of other models, with a recency cache in the online mode."""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.optimize import minimize
from scipy.special import log_softmax

from lmcompare.models.abilities import Composite, learns_online, predicts_next, warnings_of
from lmcompare.models.contract import Context, Cost, Model
from lmcompare.models.specs import ModelSpec, member_name
from lmcompare.numerics.softmax import log_softmax_rows
from lmcompare.numerics.strips import padded
from lmcompare.text.encoded import Text

FLOOR = -50.0  # a member's log-probabilities are cut off here, so that no member can veto a word
_SLOTS_AT_ONCE = 32


class Example(NamedTuple):
    """The features of some slots, and the true token of each."""

    features: np.ndarray  # (members and caches, slots, candidates)
    tokens: np.ndarray


class _Expansion(NamedTuple):
    """The loss at some weights, and its first two derivatives there."""

    loss: float
    gradient: np.ndarray
    hessian: np.ndarray


def fit_weights(examples: list[Example], members: int) -> np.ndarray:
    """Maximise the likelihood, which is a convex problem, by Newton's method.

    A unit Gaussian prior around equal shares keeps the weights finite on tiny development sets.
    """
    caches = len(examples[0].features) - members
    prior = np.append(np.full(members, 1 / members), np.zeros(caches))

    # SciPy asks for the Hessian in a call of its own, but one pass gives everything.
    @lru_cache(maxsize=1)
    def expansion_at(weights: tuple[float, ...]) -> _Expansion:
        return _expand(np.array(weights), prior, examples)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        expansion = expansion_at(tuple(weights))
        return expansion.loss, expansion.gradient

    def hessian(weights: np.ndarray) -> np.ndarray:
        return expansion_at(tuple(weights)).hessian

    slots = sum(len(example.tokens) for example in examples)
    options = {"gtol": 1e-4 * slots, "maxiter": 30}
    best = minimize(
        loss_and_gradient, prior, jac=True, hess=hessian, method="trust-exact", options=options
    )
    return best.x


def _expand(weights: np.ndarray, prior: np.ndarray, examples: list[Example]) -> _Expansion:
    """Start from the prior's terms, and add those of each slot."""
    size = len(weights)
    gradient = weights - prior
    loss = 0.5 * gradient @ gradient
    hessian = np.eye(size)
    for features, tokens in _blocks(examples):
        slots = np.arange(len(tokens))
        # They are measured from the true token's, so that float32 keeps the small variances.
        features = features - features[:, slots, tokens][:, :, None]
        scores = np.tensordot(weights.astype(np.float32), features, 1)
        log_probs = log_softmax(scores, axis=1)
        weighted = features * np.exp(np.maximum(log_probs, FLOOR))
        means = weighted.sum(axis=2).astype(float)
        second_moments = weighted.reshape(size, -1) @ features.reshape(size, -1).T

        loss -= log_probs[slots, tokens].sum(dtype=float)
        gradient += means.sum(axis=1)
        hessian += second_moments - means @ means.T
    return _Expansion(loss, gradient, hessian)


def _blocks(examples: list[Example]) -> Iterator[Example]:
    for features, tokens in examples:
        for start in range(0, len(tokens), _SLOTS_AT_ONCE):
            block = slice(start, start + _SLOTS_AT_ONCE)
            yield Example(features[:, block], tokens[block])


@dataclass
class Mixture(Composite):
    """A weighted sum of the members' log p is renormalised, with weights from development text.

    The weights make the development slots as likely as they can be, under a weak prior of equal
    shares. A member's log-probability is cut off at -50, so that none can veto a word.

    A member is a spec with at most one setting, or the label of another model in the experiment. If
    all members read from the left, so does the mixture, as in `mixture:members=lstm+kn5`.

    Online, the members that can learn do so, and caches of recent words join in. Each cache adds a
    weighted `log(1 + recent count / count expected by chance)`. The online weights are fitted
    separately.
    """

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

    description = (
        "For {names}, we summed the log-probabilities of the members, with weights fitted on "
        "held-out text, and normalised the result."
    )

    def __post_init__(self) -> None:
        self.trained_members: list[Model] = []
        self.next_weights_: np.ndarray | None = None  # unless the members go from left to right
        self._recent: np.ndarray | None = None  # decayed counts, once the online mode has begun

    def _members(self) -> list[Model]:
        if self.trained_members:
            return self.trained_members
        return [ModelSpec.of(member).build() for member in self.members]

    @property
    def context(self) -> Context:
        narrowest_first: list[Context] = ["none", "left", "both"]
        contexts = [member.context for member in self._members()]
        return max(contexts, key=narrowest_first.index)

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
        # The weights are fitted on the first sentence of each stretch.
        stride = max(1, round(len(dev.tokens) / self.dev_slots))
        stretches = [dev[start : start + stride] for start in range(0, len(dev), stride)]
        sample = [stretch[:1] for stretch in stretches]

        members = len(self.members)
        self.weights_ = fit_weights(self._frozen_examples(sample), members)
        if self._all_go_left_to_right():
            self.next_weights_ = fit_weights(self._next_examples(sample), members)
        self.online_weights_ = fit_weights(self._online_examples(stretches), members)

    def _frozen_examples(self, sample: list[Text]) -> list[Example]:
        return [Example(self._features(sentence), sentence.tokens) for sentence in sample]

    def _next_examples(self, sample: list[Text]) -> list[Example]:
        return [Example(self._next_features(sentence), sentence.with_ends()) for sentence in sample]

    def _online_examples(self, stretches: list[Text]) -> list[Example]:
        """Score each stretch's first sentence with a copy that has learned those before it."""
        learner = deepcopy(self)
        learner._start_cache()
        examples = []
        for stretch in stretches:
            sentence = stretch[:1]
            examples.append(Example(learner._features(sentence), sentence.tokens))
            learner.partial_fit(stretch)
        return examples

    def _start_cache(self) -> np.ndarray:
        if self._recent is None:
            self._recent = np.zeros((len(self.cache_half_life), len(self.unigram_)))
        return self._recent

    def _cache_features(self) -> np.ndarray:
        """Return log(1 + recent count / a full cache's count by chance), for each cache."""
        if self._recent is None:
            return np.zeros((0, len(self.unigram_)), np.float32)
        capacity = np.array(self.cache_half_life)[:, None] / np.log(2)
        return np.log1p(self._recent / (capacity * self.unigram_)).astype(np.float32)

    def _features(self, sentences: Text) -> np.ndarray:
        """Return the features of the slots, shaped (members and caches, slots, candidates)."""
        members = len(self.members)
        caches = self._cache_features()
        shape = (members + len(caches), len(sentences.tokens), len(self.unigram_))
        features = np.empty(shape, np.float32)
        for member, row in zip(self.trained_members, features, strict=False):
            np.maximum(member.log_probs(sentences), FLOOR, out=row)
        features[members:] = caches[:, None]
        return features

    def log_probs(self, sentences: Text) -> np.ndarray:
        is_online = self._recent is not None
        fitted = self.online_weights_ if is_online else self.weights_
        weights = fitted.astype(np.float32)
        cache_weights = weights[len(self.members) :]

        candidates = len(self.unigram_)
        padded_scores = np.zeros((len(sentences.tokens), padded(candidates)), np.float32)
        scores = padded_scores[:, :candidates]
        scores += cache_weights @ self._cache_features()
        for weight, member in zip(weights, self.trained_members, strict=False):
            term = np.maximum(member.log_probs(sentences), FLOOR, dtype=np.float32)
            term *= weight
            scores += term
        log_softmax_rows(padded_scores, candidates)
        return scores

    def _next_features(self, sentences: Text) -> np.ndarray:
        """Return features shaped (members, tokens and sentence ends, candidates and the end)."""
        features = []
        for member in self.trained_members:
            features.append(np.maximum(member.next_log_probs(sentences), FLOOR))
        return np.array(features, np.float32)

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        assert self.next_weights_ is not None
        weights = self.next_weights_.astype(np.float32)
        mixed = np.tensordot(weights, self._next_features(sentences), 1)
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
        """Copy the mixture, but share the members that cannot learn.

        The others get a copy for each use, or they would learn a sentence twice.
        """
        twin = copy(self)
        twin.trained_members = []
        for member in self.trained_members:
            can_learn = learns_online(type(member))
            twin.trained_members.append(deepcopy(member) if can_learn else member)
        twin._recent = deepcopy(self._recent)
        return twin

    def cost(self, train: Text, test: Text) -> Cost:
        scores = (len(self.members) + len(self.cache_half_life)) * len(train.vocabulary)
        seconds = 5 + 2e-9 * scores * (3 * len(test.tokens) + 50 * self.dev_slots)
        memory = 4 * 1.3 * scores * self.dev_slots
        return Cost(seconds, memory, "lower its dev_slots")

    def parameters(self) -> int | None:
        counts = [member.parameters() for member in self.trained_members]
        if None in counts:
            return None
        return len(self.online_weights_) + sum(filter(None, counts))

    def warnings(self) -> list[str]:
        warnings = []
        for typed, member in zip(self.members, self.trained_members, strict=True):
            for warning in warnings_of(member):
                warnings.append(f"Its member {member_name(typed)}: {warning}")
        return warnings

    def notes(self) -> list[str]:
        names = [member_name(member) for member in self.members]
        names += [f"cache {half_life:g}" for half_life in self.cache_half_life]
        fitted = {"Frozen": self.weights_, "Online": self.online_weights_}
        if self.next_weights_ is not None:
            fitted["Left-to-right"] = self.next_weights_
        notes = []
        for mode, weights in fitted.items():
            named = zip(names, weights, strict=False)  # only the online mode has caches
            listed = ", ".join(f"{name} {weight:.2f}" for name, weight in named)
            notes.append(f"{mode} weights: {listed}.")
        return notes
