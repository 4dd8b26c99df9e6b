"""From recipes to trained models."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from lmcompare.errors import ModelError, explain
from lmcompare.models.abilities import OnePass
from lmcompare.models.contract import Model
from lmcompare.models.fitting import Fitting
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import TrainedModel
from lmcompare.training.cache import Fitted, ModelCache
from lmcompare.training.keys import stored_key
from lmcompare.training.recipe import Recipe

TRACE_WINDOW = 1000  # tokens


class Trainer:
    """Trains on one text. It trains no recipe twice while that is kept, nor one that the cache holds."""

    def __init__(self, train: Text, dev: Text | None, tokenizer: Tokenizer, cache: ModelCache | None = None) -> None:
        self._train, self._dev, self._tokenizer, self._cache = train, dev, tokenizer, cache
        self._kept: dict[str, TrainedModel] = {}
        self._shared: dict[str, Any] = {}

    def trained(self, recipe: Recipe) -> TrainedModel:
        if recipe.ready:
            return recipe.ready
        if recipe.key not in self._kept:
            self._kept[recipe.key] = self._from_cache(recipe, self._train) or self._fit(recipe)
        return self._kept[recipe.key]

    def curve(self, recipe: Recipe, sizes: Sequence[int]) -> Iterator[TrainedModel]:
        """The model at each size, from one pass. Each is valid until the next is asked for."""
        missing = []
        for size in sizes:
            if cached := self._from_cache(recipe, self._train[:size]):
                yield cached
            else:
                missing.append(size)
        assert isinstance(recipe.blank, OnePass)
        points, seconds = iter(recipe.blank.fit_curve(self._train, missing) if missing else []), 0.0
        for size in missing:
            started = perf_counter()
            model = next(points)
            seconds += perf_counter() - started
            yield self._finish(recipe, model, self._train[:size], seconds)

    def keep_only(self, recipes: Sequence[Recipe]) -> None:
        """Free the models that these recipes do not need."""
        needed = {relative.key for recipe in recipes for relative in recipe.family()}
        self._kept = {key: model for key, model in self._kept.items() if key in needed}

    def _members(self, recipe: Recipe) -> list[TrainedModel]:
        members = []
        for member in recipe.members:
            try:
                members.append(self.trained(member))
            except Exception as error:  # a user's model can fail in any way
                raise ModelError(f"its member {member.spec} failed: {explain(error)}") from error
        return members

    def _fit(self, recipe: Recipe) -> TrainedModel:
        fitting = self._fitting(recipe)
        started, model = perf_counter(), deepcopy(recipe.blank)
        model.fit_with(fitting)
        return self._finish(recipe, model, self._train, perf_counter() - started)

    def _fitting(self, recipe: Recipe) -> Fitting:
        members = [member.model for member in self._members(recipe)]
        elsewhere = partial(self._fitting_on, recipe)
        return Fitting(self._train, self._dev, self._shared, recipe.outside.content, members, elsewhere)

    def _fitting_on(self, recipe: Recipe, train: Text, dev: Text) -> Fitting:
        return Trainer(train, dev, self._tokenizer, self._cache)._fitting(recipe)

    def _finish(self, recipe: Recipe, model: Model, train: Text, seconds: float) -> TrainedModel:
        trace = np.asarray(model.training_trace()) if isinstance(model, OnePass) else np.zeros(0)
        fitted = Fitted(model, seconds, trace[len(trace) % TRACE_WINDOW :].reshape(-1, TRACE_WINDOW).mean(1, float))
        if self._cache:
            self._cache.keep(stored_key(recipe, train, self._dev, self._train), recipe, fitted, train)
        return self._wrapped(recipe, fitted, train)

    def _from_cache(self, recipe: Recipe, train: Text) -> TrainedModel | None:
        if not self._cache:
            return None
        members = [member.model for member in self._members(recipe)]
        fitted = self._cache.find(stored_key(recipe, train, self._dev, self._train), recipe, members)
        return self._wrapped(recipe, fitted, train) if fitted else None

    def _wrapped(self, recipe: Recipe, fitted: Fitted, train: Text) -> TrainedModel:
        members = self._members(recipe)
        return TrainedModel(
            recipe.spec,
            fitted.model,
            train.vocabulary,
            self._tokenizer,
            members,
            unseen=np.flatnonzero(train.counts() == 0),
            train_sentences=len(train),
            train_tokens=len(train.tokens),
            fit_seconds=fitted.seconds + sum(member.fit_seconds for member in members),
            trace=fitted.trace,
        )
