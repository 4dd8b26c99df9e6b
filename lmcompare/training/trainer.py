"""Fitting recipes to one text."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from time import perf_counter
from typing import Any

import numpy as np

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.errors import ModelError, explain
from lmcompare.models.bases import Composite, OnePass
from lmcompare.models.contract import Model
from lmcompare.models.ngram.contract import Estimated
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.model import TrainedModel
from lmcompare.training.cache import ModelCache
from lmcompare.training.recipe import FinishedRecipe, Recipe

TRACE_WINDOW = 1000  # tokens


class Trainer:
    """Trains no recipe that it still keeps, nor one that is cached."""

    def __init__(
        self, train: Text, dev: Text | None, tokenizer: Tokenizer, cache: ModelCache | None = None
    ) -> None:
        self._train = train
        self._dev = dev
        self._tokenizer = tokenizer
        self._cache = cache
        self._kept: dict[str, TrainedModel] = {}
        self._ngram_tables: dict[str, Any] = {}

    def trained(self, recipe: Recipe) -> TrainedModel:
        if isinstance(recipe, FinishedRecipe):
            return recipe.trained
        if recipe.key not in self._kept:
            self._kept[recipe.key] = self._from_cache(recipe, self._train) or self._fit(recipe)
        return self._kept[recipe.key]

    def curve(self, recipe: Recipe, sizes: Sequence[int]) -> Iterator[TrainedModel]:
        """Yield the model at each size, from one pass. Each is valid until the next."""
        missing = []
        for size in sizes:
            cached = self._from_cache(recipe, self._train[:size])
            if cached:
                yield cached
            else:
                missing.append(size)
        if not missing:
            return
        assert isinstance(recipe.model, OnePass)
        points = recipe.model.fit_curve(self._train, missing)
        seconds = 0.0
        for size in missing:
            started = perf_counter()
            model = next(points)
            seconds += perf_counter() - started
            yield self._finish(recipe, model, self._train[:size], seconds)

    def keep_only(self, recipes: Sequence[Recipe]) -> None:
        """Free the models that these recipes do not need."""
        needed = {relative.key for recipe in recipes for relative in recipe.family()}
        self._kept = {key: model for key, model in self._kept.items() if key in needed}

    def _fit(self, recipe: Recipe) -> TrainedModel:
        members = self._member_models(recipe)
        started = perf_counter()
        model = deepcopy(recipe.model)
        if isinstance(model, Composite):
            self._fit_composite(model, recipe, members)
        elif isinstance(model, Estimated):
            model.fit_sharing(self._train, self._ngram_tables)
        else:
            model.fit(self._train, self._dev)
        return self._finish(recipe, model, self._train, perf_counter() - started)

    def _fit_composite(self, model: Composite, recipe: Recipe, members: list[Model]) -> None:
        """Fit a model that has members.

        With no development text, it is fitted on the training text's tail, with members that were
        trained on the head. Then it is given the members that were trained on the whole.
        """
        if self._dev is not None:
            model.take_members(members, self._train)
            model.fit(self._train, self._dev)
            return
        head, tail = hold_out_tail(self._train)
        on_the_head = Trainer(head, tail, self._tokenizer, self._cache)
        model.take_members(on_the_head._member_models(recipe), head)
        model.fit(head, tail)
        model.take_members(members, self._train)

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
        if self._cache:
            key = recipe.trained_key(train, self._dev, self._train)
            self._cache.keep(key, recipe, model, seconds, trace, train)
        return self._as_trained(recipe, train, model, seconds, trace)

    def _from_cache(self, recipe: Recipe, train: Text) -> TrainedModel | None:
        if not self._cache:
            return None
        key = recipe.trained_key(train, self._dev, self._train)
        found = self._cache.find(key, recipe, self._member_models(recipe))
        if found is None:
            return None
        model, seconds, trace = found
        return self._as_trained(recipe, train, model, seconds, trace)

    def _as_trained(
        self, recipe: Recipe, train: Text, model: Model, seconds: float, trace: np.ndarray
    ) -> TrainedModel:
        members = self._members(recipe)
        return TrainedModel(
            recipe.spec,
            model,
            train.vocabulary,
            self._tokenizer,
            members,
            unseen=_unseen_words(train),
            train_sentences=len(train),
            train_tokens=train.token_count,
            fit_seconds=seconds + sum(member.fit_seconds for member in members),
            trace=trace,
        )


def _unseen_words(train: Text) -> np.ndarray:
    """Return the ids that make a word unknown. Pieces can spell any word, so they never do."""
    if train.vocabulary.cutter:
        return np.zeros(0, int)
    return np.flatnonzero(train.counts() == 0)


def _trace(model: Model) -> np.ndarray:
    """Average a one-pass model's training trace over windows, of which the last ends with it."""
    by_token = np.asarray(model.training_trace() if isinstance(model, OnePass) else [])
    left_over = len(by_token) % TRACE_WINDOW
    windows = by_token[left_over:].reshape(-1, TRACE_WINDOW)
    return windows.mean(axis=1, dtype=float)
