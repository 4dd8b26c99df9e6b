"""Tasks that read items. Each is a plain function of a model's word scores."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lmcompare.evaluation.evaluator import Mode
from lmcompare.tasks.contract import Scores, Task
from lmcompare.text import word_scores
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores
from lmcompare.trained.model import TrainedModel

WordTable = Mapping[Item, WordScores]


class Analysis(NamedTuple):
    #: By name, a number or an array for each of the layout's items.
    statistics: Mapping[str, np.ndarray]
    #: The share of items that hold a word which the model does not know.
    unknown_share: float | None = None


@dataclass(kw_only=True)
class WordTask(Task):
    """A subclass says what is to be scored, and what the word scores come to."""

    #: Whether to tokenise the items as prose for a model that was trained on --tokenized text.
    raw: bool | None = None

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

    def question(self) -> Any:
        return "word scores", self._different, self.plain, self.raw

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        scored = trained.scorer(self.raw).word_scores(self._different, self.plain)
        return Scores(details=word_scores.as_arrays(scored))

    def word_table(self, scores: Scores) -> WordTable:
        return dict(zip(self._different, word_scores.from_arrays(scores.details), strict=True))

    def analysed(self, scores: Scores) -> Scores:
        statistics, unknown_share = self.analyse(self.word_table(scores))
        as_floats = {name: np.asarray(values, float) for name, values in statistics.items()}
        return replace(scores, statistics=as_floats, unknown_share=unknown_share)
