"""Tasks that read stimuli. Each is a plain function of a model's scores for the table of words."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lmcompare.evaluation.evaluator import Mode
from lmcompare.stimuli.shapes import Raw
from lmcompare.stimuli.words import Words
from lmcompare.tasks.contract import Analysis, Scores, Task
from lmcompare.tasks.findings import ScoredTexts
from lmcompare.text import word_scores
from lmcompare.text.items import Item
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import NO_WORD_SCORES, Scorer


@dataclass(kw_only=True)
class WordTask(Task):
    """A subclass sets `words` as it reads or loads, and says what their scores come to."""

    raw: Raw = None
    words: Words = field(init=False, repr=False, compare=False)

    #: Whether only whole items' scores are used, and never a word's or a region's.
    uses_totals: ClassVar[bool] = False

    @abstractmethod
    def analyse(self, scored: pd.DataFrame) -> Analysis:
        """Work out the statistics from what `Words.scored` gives for one model."""

    def versions(self) -> Iterable[Mapping[str, int]]:
        """Return the sets of `words.items` that are compared, each by name. By default, none is."""
        return ({"": number} for number in range(len(self.words.items)))

    def unable(self, scorer: Scorer) -> str | None:
        return None if scorer.scores_words or self.uses_totals else NO_WORD_SCORES

    @cached_property
    def _numbers(self) -> dict[Item, int]:
        """Each different text, in an order that puts those which open alike in one batch."""
        return {item: number for number, item in enumerate(sorted(set(self.words.items)))}

    def scored_texts(self) -> ScoredTexts:
        numbers = [self._numbers[item] for item in self.words.items]
        items = [{name: numbers[item] for name, item in own.items()} for own in self.versions()]
        return ScoredTexts([item.text for item in self._numbers], items)

    def question(self) -> Any:
        return "word scores", list(self._numbers), self.scoring, self.raw

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        scorer = trained.scorer(self.raw)
        scored = scorer.word_scores(list(self._numbers), self.scoring == "uncorrected words")
        sees_both_sides = np.array(scorer.context == "both")
        return Scores(details=word_scores.as_arrays(scored) | {"sees_both_sides": sees_both_sides})

    def analysed(self, scores: Scores) -> Analysis:
        stored = word_scores.from_arrays(scores.details)
        by_item = [stored[self._numbers[item]] for item in self.words.items]
        scored = self.words.scored(by_item)
        if "tokens" in scores.details:
            scored["tokens"] = np.concatenate([one.tokens for one in by_item])
            by_whole_item = self.uses_totals or bool(scores.details["sees_both_sides"])
            scored["surprisal"] = self._equal_where_tokens_are(scored, by_whole_item)
        analysis = self.analyse(scored)
        statistics = analysis.statistics.items()
        as_floats = {name: np.asarray(values, float) for name, values in statistics}
        return replace(analysis, statistics=as_floats)

    def _equal_where_tokens_are(self, scored: pd.DataFrame, by_whole_item: bool) -> pd.Series:
        """Give a word the mean of its scores in the versions that a model cannot tell apart.

        Otherwise rounding, or the spelling of two unknown words, would pass for a preference.
        """
        first_version = np.arange(len(self.words.items))
        for own in self.versions():
            first_version[list(own.values())] = min(own.values())
        by_item = scored.groupby("item")
        placed = pd.DataFrame({"tokens": scored.tokens, "place": by_item.cumcount()})
        hashes = pd.util.hash_pandas_object(placed, index=False).groupby(scored["item"])
        seen = hashes.transform("sum") if by_whole_item else hashes.cumsum()
        alike = [first_version[scored["item"]], placed.place, seen]
        return scored.surprisal.groupby(alike).transform("mean")
