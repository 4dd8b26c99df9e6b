"""The columns that `score` can give for a word or a region: a model's, and the controls."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from lmcompare.evaluation.outlook import Outlook
from lmcompare.evaluation.words import chunks
from lmcompare.stimuli.controls import control
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores, in_bits
from lmcompare.trained.item_scorer import ItemScorer

#: A column gives the cell for some words of an item.
WordColumn = Callable[[Item, slice], Any]

KINDS = ("surprisal", "slot_surprisal")


class ModelScores:
    """One model's scores for some items, each of which is scored once."""

    def __init__(
        self, scorer: ItemScorer, items: Sequence[Item], extras: Collection[str], quiet: bool
    ) -> None:
        self._extras = extras
        self._own_kind = scorer.own_kind
        self._by_kind: dict[str, dict[Item, WordScores]] = {kind: {} for kind in scorer.by_kind}
        self._outlooks: dict[Item, list[Outlook | None]] = {}
        different = list(dict.fromkeys(items))
        with scoring_bar(len(different), quiet) as bar:
            for chunk in chunks(different):
                for kind, score in scorer.by_kind.items():
                    self._by_kind[kind].update(zip(chunk, score(chunk, False), strict=True))
                if "entropy" in extras or "top" in extras:
                    self._outlooks.update(zip(chunk, scorer.outlooks(chunk), strict=True))
                bar.update(len(chunk))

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


def scoring_bar(items: int, quiet: bool) -> tqdm:
    # `disable=None` draws the bar only on a terminal.
    return tqdm(desc="Scoring", total=items, unit=" items", leave=False, disable=quiet or None)
