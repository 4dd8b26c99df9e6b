"""The n-gram models that we estimate: Kneser-Ney and Good-Turing."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lmcompare.models.contract import Context, Cost
from lmcompare.models.ngram.base import BackoffModel
from lmcompare.models.ngram.counting import count_ngrams, ngram_sizes
from lmcompare.models.ngram.good_turing import good_turing
from lmcompare.models.ngram.kneser_ney import FALLBACK_DISCOUNTS, kneser_ney
from lmcompare.models.ngram.slot_index import entries_up_to, indexed_order
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.text.encoded import Text


@dataclass
class EstimatedModel(BackoffModel):
    order: int
    two_sided: bool

    #: The peak while smoothing, for each distinct n-gram of the text.
    smoothing_bytes: ClassVar[int]

    @property
    def context(self) -> Context:
        return "none" if self.order == 1 else super().context

    @abstractmethod
    def smooth(self, trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, Any]:
        """Return the table, and what is recorded of its discounts."""

    def fit(self, train: Text, dev: Text | None) -> None:
        self.words_ = list(train.vocabulary.words)
        trie, counts = count_ngrams(train, self.order)
        self.table, self.discounts_ = self.smooth(trie, counts)
        vars(self).pop("scorer", None)

    def cost(self, train: Text, test: Text) -> Cost:
        """Estimate the cost from measured rates.

        The peak of memory is that of counting, of smoothing, or of the table with its index.
        """
        tokens = len(train.tokens) + 2 * len(train)
        sizes = ngram_sizes(train, self.order)
        indexed = indexed_order(sizes, self.two_sided)
        ngrams = sum(sizes)
        entries = entries_up_to(indexed, sizes, self.two_sided)

        counting = 10 * tokens + 14 * ngrams
        smoothing = self.smoothing_bytes * ngrams
        indexing = 19 * ngrams + 20 * entries + 22 * sizes[indexed]
        memory = max(counting, smoothing, indexing)

        estimating_seconds = 8e-8 * tokens * self.order
        indexing_seconds = 1.5e-7 * entries
        scoring_seconds = len(test.tokens) * (1e-6 + 1.5e-9 * len(train.vocabulary))
        seconds = 0.2 + estimating_seconds + indexing_seconds + scoring_seconds
        return Cost(seconds, memory, "use less text or a lower order")


@dataclass
class KneserNey(EstimatedModel):
    """Interpolated modified Kneser-Ney n-grams. With -both, the exact two-sided distribution.

    These are the models that KenLM's `lmplz` estimates. The number in the name is the order, so
    `kn3` sees two words before a slot. If an order's discounts cannot be estimated, they are 0.5, 1
    and 1.5, and the report says so. That is usual for unigrams under a small vocabulary.

    With `-both`, each candidate is put in the slot and gets the probability of the whole sentence.
    Those probabilities are then scaled to sum to 1. Past a few million training tokens, this is
    several times slower at orders above 3.

    Where KenLM is installed, it scores the model too, in each run. It must agree to 0.0001, in
    log10, on every test word and on every candidate of six two-sided slots.
    """

    smoothing_bytes = 22
    description = (
        "The n-gram model{s} {names} had interpolated modified Kneser-Ney smoothing (Kneser and "
        "Ney 1995; Chen and Goodman 1998)."
    )

    def smooth(self, trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, Any]:
        return kneser_ney(trie, counts)

    def notes(self) -> list[str]:
        fallback = ", ".join(f"{discount:g}" for discount in FALLBACK_DISCOUNTS)
        return [
            f"Order {order} used the fallback discounts {fallback}: "
            "its counts of counts gave none in range."
            for order, discounts in enumerate(self.discounts_, 1)
            if discounts is None
        ]


@dataclass
class GoodTuring(EstimatedModel):
    """Katz back-off n-grams with Good-Turing discounts. With -both, exactly two-sided.

    The defaults are SRILM's, so counts up to 7 are discounted. The orders, `-both` and KenLM's
    check are as for Kneser-Ney.

    A small training text may lack some words of the vocabulary. They share a count equal to the
    number of words seen once, or 1 if there are none, and no word gets more than 1.
    """

    min_count: Annotated[
        int, Field(ge=1, description="from order 3, drop n-grams seen less often")
    ] = 2

    smoothing_bytes = 70
    description = (
        "In {names}, n-gram counts up to 7 had Good-Turing discounts, with back-off (Katz 1987)."
    )

    def smooth(self, trie: Trie, counts: np.ndarray) -> tuple[BackoffTable, Any]:
        return good_turing(trie, counts, self.min_count)

    def notes(self) -> list[str]:
        return [
            f"Order {order} could not be discounted; "
            "its contexts back off by adding 1 to their totals."
            for order in self.discounts_
        ]
