"""The n-gram models that we estimate."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from lmcompare.models.contract import Context, Cost
from lmcompare.models.fitting import Fitting
from lmcompare.models.ngram.base import BackoffModel
from lmcompare.models.ngram.counting import count_ngrams
from lmcompare.models.ngram.good_turing import good_turing
from lmcompare.models.ngram.kneser_ney import FALLBACK_DISCOUNTS, kneser_ney
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.text.encoded import Text

_LATEST = "latest n-gram table"


class _Estimate(NamedTuple):
    """What `kn3` and `kn3-both` have in common: they differ only in scoring."""

    recipe: object
    table: BackoffTable
    discounts: Any


@dataclass
class EstimatedModel(BackoffModel):
    order: int
    two_sided: bool

    shares_work = "n-gram counts"

    @property
    def context(self) -> Context:
        return "none" if self.order == 1 else super().context

    @abstractmethod
    def smooth(self, trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, Any]:
        """The table, and what is recorded of its discounts."""

    def fit(self, train: Text, dev: Text | None) -> None:
        self._fit(train, {})

    def fit_with(self, fitting: Fitting) -> None:
        self._fit(fitting.train, fitting.shared)

    def _fit(self, train: Text, shared: dict[str, Any]) -> None:
        self.words_ = list(train.vocabulary.words)
        recipe = type(self), train, self.order, getattr(self, "min_count", None)
        if _LATEST not in shared or shared[_LATEST].recipe != recipe:
            shared.pop(_LATEST, None)  # so that its memory can serve the new one
            table, discounts = self.smooth(*count_ngrams(train, self.order))
            shared[_LATEST] = _Estimate(recipe, table, discounts)
        _, self.table, self.discounts_ = shared[_LATEST]
        vars(self).pop("scorer", None)

    def cost(self, train: Text, test: Text) -> Cost:
        tokens, words = len(train.tokens) + len(train), len(train.vocabulary)
        ngrams = [min(tokens, words**order) for order in range(1, self.order + 1)]
        indexed = sum(count * (order if self.two_sided else 1) for order, count in enumerate(ngrams, 1))
        seconds = 0.2 + 4e-7 * sum(ngrams) + 5e-8 * indexed + len(test.tokens) * (2e-6 + 1e-9 * words)
        return Cost(seconds, 24 * tokens + 75 * sum(ngrams) + 20 * indexed, "use less text or a lower order")


@dataclass
class KneserNey(EstimatedModel):
    """Interpolated modified Kneser-Ney n-grams. With -both, the exact two-sided distribution."""

    def smooth(self, trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, Any]:
        return kneser_ney(trie, counts)

    def notes(self) -> list[str]:
        fallback = ", ".join(f"{discount:g}" for discount in FALLBACK_DISCOUNTS)
        return [
            f"Order {order} used the fallback discounts {fallback}: its counts of counts gave none in range."
            for order, discounts in enumerate(self.discounts_, 1)
            if discounts is None
        ]


@dataclass
class GoodTuring(EstimatedModel):
    """Katz back-off n-grams with Good-Turing discounts. With -both, the exact two-sided distribution."""

    min_count: Annotated[int, Field(ge=1, description="from order 3, drop n-grams seen less often")] = 2

    def smooth(self, trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, Any]:
        return good_turing(trie, counts, self.min_count)

    def notes(self) -> list[str]:
        return [
            f"Order {order} could not be discounted; its contexts back off by adding 1 to their totals."
            for order in self.discounts_
        ]
