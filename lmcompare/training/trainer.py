"""Fitting recipes to one text."""

from collections.abc import Container, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import ModelError, explain
from lmcompare.models.abilities import Composite, OnePass
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import TrainedModel
from lmcompare.training.cache import ModelCache
from lmcompare.training.recipe import Recipe

TRACE_WINDOW = 1000  # tokens


@dataclass
class Trainer:
    """Trains no recipe that it still keeps, nor one that is cached."""

    train: Text
    dev: Text | None
    tokenizer: Tokenizer
    cache: ModelCache | None = None
    _kept: dict[str, TrainedModel] = field(default_factory=dict, init=False)

    def trained(self, recipe: Recipe) -> TrainedModel:
        if recipe.key not in self._kept:
            self._kept[recipe.key] = self._from_cache(recipe, self.train) or self._fit(recipe)
        return self._kept[recipe.key]

    def curve(self, recipe: Recipe, sizes: Sequence[int]) -> Iterator[TrainedModel]:
        """Yield the model at each size, from one pass. Each is valid until the next."""
        missing = []
        for size in sizes:
            cached = self._from_cache(recipe, self.train[:size])
            if cached:
                yield cached
            else:
                missing.append(size)
        if not missing:
            return
        assert isinstance(recipe.model, OnePass)
        points = recipe.model.fit_curve(self.train, missing)
        seconds = 0.0
        for size in missing:
            started = perf_counter()
            model = next(points)
            seconds += perf_counter() - started
            yield self._finish(recipe, model, self.train[:size], seconds)

    def keep_only(self, needed: Container[str]) -> None:
        self._kept = {key: model for key, model in self._kept.items() if key in needed}

    def _fit(self, recipe: Recipe) -> TrainedModel:
        members = self._member_models(recipe)
        started = perf_counter()
        model = deepcopy(recipe.model)
        if isinstance(model, Composite):
            self._fit_composite(model, recipe, members)
        else:
            model.fit(self.train, self.dev)
        return self._finish(recipe, model, self.train, perf_counter() - started)

    def _fit_composite(self, model: Composite, recipe: Recipe, members: list[Model]) -> None:
        """Fit a model that has members.

        With no development text, it is fitted on the training text's tail, with members that were
        trained on the head. Then it is given the members that were trained on the whole.
        """
        if self.dev is not None:
            model.take_members(members, self.train)
            model.fit(self.train, self.dev)
            return
        head, tail = hold_out_tail(self.train)
        on_the_head = Trainer(head, tail, self.tokenizer, self.cache)
        model.take_members(on_the_head._member_models(recipe), head)
        model.fit(head, tail)
        model.take_members(members, self.train)

    def _members(self, recipe: Recipe) -> list[TrainedModel]:
        members = []
        for member in recipe.members:
            try:
                members.append(self.trained(member))
            except Exception as error:  # a user's model can fail in any way
                raise ModelError(f"its member {member.spec} failed: {explain(error)}") from error
        return members

    def _member_models(self, recipe: Recipe) -> list[Model]:
        return [member.model for member in self._members(recipe)]

    def _finish(self, recipe: Recipe, model: Model, train: Text, seconds: float) -> TrainedModel:
        """Offer a newly fitted model to the cache, and return it as a trained model."""
        trace = _trace(model)
        if self.cache:
            key = recipe.trained_key(train, self.dev, self.train)
            self.cache.keep(key, recipe, model, seconds, trace, train)
        return self._as_trained(recipe, train, model, seconds, trace)

    def _from_cache(self, recipe: Recipe, train: Text) -> TrainedModel | None:
        if not self.cache:
            return None
        key = recipe.trained_key(train, self.dev, self.train)
        found = self.cache.find(key, recipe, self._member_models(recipe))
        return self._as_trained(recipe, train, *found) if found else None

    def _as_trained(
        self, recipe: Recipe, train: Text, model: Model, seconds: float, trace: np.ndarray
    ) -> TrainedModel:
        members = self._members(recipe)
        # Pieces can spell any word, so none of them makes a word unknown.
        is_unseen = (train.counts() == 0) & (train.vocabulary.cutter is None)
        return TrainedModel(
            recipe.spec,
            model,
            train.vocabulary,
            self.tokenizer,
            members,
            unseen=np.flatnonzero(is_unseen),
            train_sentences=len(train),
            train_tokens=train.token_count,
            fit_seconds=seconds + sum(member.fit_seconds for member in members),
            trace=trace,
        )


def _trace(model: Model) -> np.ndarray:
    """Average a one-pass model's training trace over windows, of which the last ends with it."""
    by_token = np.asarray(model.training_trace() if isinstance(model, OnePass) else [])
    left_over = len(by_token) % TRACE_WINDOW
    windows = by_token[left_over:].reshape(-1, TRACE_WINDOW)
    return windows.mean(axis=1, dtype=float)
