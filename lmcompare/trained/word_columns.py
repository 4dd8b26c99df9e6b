"""The columns that `score` can give for a word or a region: a model's, and the controls."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from lmcompare.stimuli.controls import control
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores, in_bits
from lmcompare.trained.scorer import NextWordDistribution, Scorer

#: A column gives the cell for some words of an item.
WordColumn = Callable[[Item, slice], Any]

KINDS = ("surprisal", "slot_surprisal")


class ModelScores:
    """One model's scores for some items, each of which is scored once."""

    def __init__(
        self, scorer: Scorer, items: Sequence[Item], extras: Collection[str], quiet: bool
    ) -> None:
        self._extras = extras
        self._own_kind = scorer.kinds[0]
        self._by_kind: dict[str, dict[Item, WordScores]] = {}
        for kind in scorer.kinds:
            scores = scorer.word_scores(items, kind=kind, quiet=quiet)
            self._by_kind[kind] = dict(zip(items, scores, strict=True))
        self._outlooks: dict[Item, list[NextWordDistribution | None]] = {}
        if "entropy" in extras or "top" in extras:
            distributions = scorer.next_word_distributions(items, quiet)
            self._outlooks = dict(zip(items, distributions, strict=True))

    def log_probs(self, item: Item) -> np.ndarray:
        """Return the words' scores of the kind that goes with the model's context."""
        return self._by_kind[self._own_kind][item].log_probs

    def unknown(self, item: Item) -> np.ndarray:
        return self._by_kind[self._own_kind][item].unknown

    def columns(self) -> dict[str, WordColumn]:
        columns: dict[str, WordColumn] = {kind: partial(self._sum, kind) for kind in KINDS}
        columns["unknown"] = self._has_unknown
        if "entropy" in self._extras:
            columns["entropy"] = self._entropy
        if "top" in self._extras:
            columns["top"] = self._top
        return columns

    def item_columns(self) -> dict[str, WordColumn]:
        """Return the columns for all of an item's words from some word on, with its ends."""
        columns: dict[str, WordColumn] = {kind: partial(self._total, kind) for kind in KINDS}
        columns["unknown"] = self._unknown_count
        return columns

    def _sum(self, kind: str, item: Item, words: slice) -> float | None:
        if kind not in self._by_kind:
            return None
        return in_bits(self._by_kind[kind][item].log_probs[words])

    def _total(self, kind: str, item: Item, words: slice) -> float | None:
        if kind not in self._by_kind:
            return None
        scores = self._by_kind[kind][item].after(words.start)
        return None if np.isnan(scores.log_probs).all() else in_bits(scores.total)

    def _has_unknown(self, item: Item, words: slice) -> int:
        return int(self.unknown(item)[words].any())

    def _unknown_count(self, item: Item, words: slice) -> int:
        return int(self.unknown(item)[words].sum())

    def _entropy(self, item: Item, words: slice) -> float | None:
        outlook = self._outlooks[item][words.start]
        return in_bits(-outlook.entropy) if outlook else None

    def _top(self, item: Item, words: slice) -> str | None:
        outlook = self._outlooks[item][words.start]
        if outlook is None:
            return None
        return " ".join(f"{word} ({chance:.4g})" for word, chance in outlook.likeliest.items())


def control_columns(
    frequencies: Mapping[str, float], items: Sequence[Item]
) -> dict[str, WordColumn]:
    """A position here counts from the start of the item, with any context."""
    words_of = {item: item.text.split() for item in items}

    def cell(name: str, item: Item, words: slice) -> float:
        return round(control(name, words_of[item][words], words.start + 1, frequencies), 6)

    return {name: partial(cell, name) for name in ("length", "frequency", "position")}
