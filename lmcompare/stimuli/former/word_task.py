"""Tasks that read items. Each is a plain function of a model's word scores."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lmcompare.evaluation.evaluator import Mode
from lmcompare.tasks.contract import Analysis, Scores, Task
from lmcompare.tasks.findings import ScoredTexts
from lmcompare.text import word_scores
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores
from lmcompare.trained.model import TrainedModel

WordTable = Mapping[Item, WordScores]
Raw = Annotated[
    bool | None,
    Field(description="Tokenise the items as prose, or at spaces alone. If unset, as in training."),
]


@dataclass(kw_only=True)
class WordTask(Task):
    """A subclass says what is to be scored, and what the word scores come to."""

    raw: Raw = None

    #: If true, a pretrained model makes no correction for where a word ends.
    plain: ClassVar[bool] = False

    @abstractmethod
    def to_score(self) -> Iterable[Item]:
        """Return the texts whose words are to be scored. Repeats are scored once."""

    @abstractmethod
    def analyse(self, words: WordTable) -> Analysis:
        """Work out the statistics from one model's scores for those texts."""

    @cached_property
    def _different(self) -> list[Item]:
        return list(dict.fromkeys(self.to_score()))

    def versions(self) -> Iterable[Mapping[str, Item]]:
        """Return each item's texts by what they are. By default, each text is an item."""
        return ({"": item} for item in self._different)

    def scored_texts(self) -> ScoredTexts:
        numbers = {item: number for number, item in enumerate(self._different)}
        items = []
        for versions in self.versions():
            items.append({name: numbers[item] for name, item in versions.items()})
        return ScoredTexts([item.text for item in self._different], items)

    def question(self) -> Any:
        return "word scores", self._different, self.plain, self.raw

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        scored = trained.scorer(self.raw).word_scores(self._different, self.plain)
        return Scores(details=word_scores.as_arrays(scored))

    def analysed(self, scores: Scores) -> Analysis:
        by_item = word_scores.from_arrays(scores.details)
        analysis = self.analyse(dict(zip(self._different, by_item, strict=True)))
        statistics = analysis.statistics.items()
        as_floats = {name: np.asarray(values, float) for name, values in statistics}
        return replace(analysis, statistics=as_floats)
