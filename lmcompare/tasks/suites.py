"""SyntaxGym suites: do the surprisals of an item's regions stand in the predicted relation?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, mean_of
from lmcompare.evaluation.words import Words
from lmcompare.storage import digest
from lmcompare.tasks.contract import Items, Published, Scores, Task
from lmcompare.tasks.sentences import score_sentences
from lmcompare.text.dataset import Dataset
from lmcompare.text.public_data import CREDITS, fetch
from lmcompare.text.suites import Suite, read_suites
from lmcompare.training.trained import TrainedModel

Conditions = Mapping[str, Mapping[int, str]]  # each one's regions


@dataclass(kw_only=True)
class SuitesTask(Task):
    """An item is right if its suite's first prediction holds of its regions' surprisals; for a two-sided model, of
    their slot surprisals. There are no half points, and chance differs by suite. The total is the mean over suites."""

    #: The first so many items of each suite.
    sample: PositiveInt | None = None
    #: Whether to tokenise the items as prose for a model that was trained on --tokenized text.
    raw: bool | None = None

    aim = "meets the predictions"

    def metrics(self) -> Sequence[Metric]:
        return (Metric("accuracy", "Accuracy", mean_of("right")),)

    def _take(self, suites: Sequence[Suite]) -> Items:
        """Each prediction of a suite is a part, and an item's verdicts are resampled together."""
        self._suites = [suite._replace(items=suite.items[: self.sample]) for suite in suites]
        groups: dict[str, list[int]] = {}
        passages, parts, examples, start = [], [], [], 0
        for suite in self._suites:
            for number in range(1, len(suite.predictions) + 1):
                part = len(groups)
                groups[suite.name if number == 1 else f"{suite.name} (prediction {number})"] = [part]
                passages += list(range(start, start + len(suite.items)))
                parts += [part] * len(suite.items)
                examples += [_in_words(suite.name, item) if number == 1 else "" for item in suite.items]
            start += len(suite.items)
        whole = [groups[suite.name][0] for suite in self._suites]
        sentences = [[_sentence(regions) for regions in item.values()] for s in self._suites for item in s.items]
        layout = Layout(np.array(passages), np.array(parts), {WHOLE: whole, **groups}, len(set(map(tuple, sentences))))
        return Items(
            layout,
            digest(
                [(suite.name, [formula.text for formula in suite.predictions], suite.items) for suite in self._suites]
            ),
            f"{start:,} items" + (f" in {len(suites):,} suites" if len(suites) > 1 else ""),
            sum(len(sentence.split()) for conditions in sentences for sentence in conditions),
            categories=[suite.name for suite in self._suites],
            examples=examples,
        )

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        items = [item for suite in self._suites for item in suite.items]
        sentences = [_sentence(regions) for item in items for regions in item.values()]
        words = score_sentences(trained, sentences, self.raw)
        right = []
        for suite in self._suites:
            surprisals = [_region_surprisals(item, words) for item in suite.items]
            right += [formula.holds(regions) for formula in suite.predictions for regions in surprisals]
        unknown = [any(words[_sentence(regions)].unknown.any() for regions in item.values()) for item in items]
        statistics = {"count": np.ones(len(right)), "right": np.array(right, float)}
        return Scores(statistics, unknown_share=float(np.mean(unknown)))


def _sentence(regions: Mapping[int, str]) -> str:
    return " ".join(" ".join(regions.values()).split())


def _in_words(suite: str, item: Conditions) -> str:
    return f"{suite}: " + " / ".join(f"{_sentence(regions)} ({condition})" for condition, regions in item.items())


def _region_surprisals(item: Conditions, words: Mapping[str, Words]) -> dict[tuple[int, str], float]:
    """In bits, by region and condition. An empty region has none."""
    surprisals = {}
    for condition, regions in item.items():
        log_probs, start = words[_sentence(regions)].log_probs, 0
        for region, text in regions.items():
            stop = start + len(text.split())
            surprisals[region, condition] = float(-np.nansum(log_probs[start:stop]) / np.log(2))
            start = stop
    return surprisals


@dataclass(kw_only=True)
class Suites(SuitesTask):
    path: Path
    encoding: str = "utf-8"

    file_settings = ("path",)

    def load(self, dataset: Dataset) -> Items:
        return self._take(read_suites(str(self.path), self.encoding))


@dataclass(kw_only=True)
class SyntaxGym(SuitesTask):
    raw: bool | None = True

    def load(self, dataset: Dataset) -> Items:
        items = self._take(read_suites(str(fetch("syntaxgym")), "utf-8"))
        return replace(items, credit=CREDITS["syntaxgym"], published=[Published("GPT-2", "accuracy", 0.781)])
