"""SyntaxGym suites: do the surprisals of an item's regions stand in the predicted relation?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from lmcompare.corpus.dataset import Dataset
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, same_passage_if_equal, share_of
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.stimuli.markup import Cleaner
from lmcompare.stimuli.suites import Suite, read_suites, sentence_of
from lmcompare.storage import digest
from lmcompare.tasks.contract import PUBLISHED_ON_ALL_ITEMS, Contender, Items, Published
from lmcompare.tasks.grammar import require_fair_items, unsplit
from lmcompare.tasks.word_task import Analysis, WordTable, WordTask
from lmcompare.text.items import Item

Conditions = Mapping[str, Mapping[int, str]]  # each one's regions


@dataclass(kw_only=True)
class SuitesTask(WordTask):
    """An item is right if its suite's first prediction holds of its regions' surprisals; for a two-sided model, of
    their slot surprisals. There are no half points, and chance differs by suite. The total is the mean over suites."""

    #: The first so many items of each suite.
    sample: PositiveInt | None = None

    aim = "meets the predictions"
    plots = ("categories",)
    verdict = "right"
    plain = True

    def metrics(self) -> Sequence[Metric]:
        return (share_of("accuracy", "Accuracy", "right"),)

    def _take(self, source: str, encoding: str, cleaner: Cleaner, dataset: Dataset) -> Items:
        """Each prediction of a suite is a part, and an item's verdicts are resampled together."""
        self._source = source
        suites = read_suites(source, encoding, cleaner)
        sampled = [suite._replace(items=suite.items[: self.sample]) for suite in suites]
        all_items = [_sentences(item) for suite in sampled for item in suite.items]
        screening = dataset.item_screen.items(all_items, source, "items")
        is_kept = iter(screening.kept)
        self._suites: list[Suite] = []
        for suite in sampled:
            kept = [item for item in suite.items if next(is_kept)]
            if kept:
                self._suites.append(suite._replace(items=kept))
        groups: dict[str, list[int]] = {}
        passages, parts, examples, start = [], [], [], 0
        for suite in self._suites:
            for number in range(1, len(suite.predictions) + 1):
                part = len(groups)
                groups[suite.name if number == 1 else f"{suite.name} (prediction {number})"] = [
                    part
                ]
                passages += list(range(start, start + len(suite.items)))
                parts += [part] * len(suite.items)
                examples += [
                    _in_words(suite.name, item) if number == 1 else "" for item in suite.items
                ]
            start += len(suite.items)
        whole = [groups[suite.name][0] for suite in self._suites]
        sentences = list(compress(all_items, screening.kept))
        item_passages = same_passage_if_equal(list(map(tuple, sentences)))
        layout = Layout(item_passages[passages], np.array(parts), {WHOLE: whole, **groups})
        return Items(
            layout,
            digest(
                [
                    (suite.name, [formula.text for formula in suite.predictions], suite.items)
                    for suite in self._suites
                ]
            ),
            first=[unsplit(sentence) for sentence in sentences[0]],
            repeats=screening.left_out,
            notices=[*cleaner.notices(), *screening.notices],
            summary=f"{start:,} items" + (f" in {len(whole):,} suites" if len(whole) > 1 else ""),
            tokens=sum(
                len(sentence.split()) for conditions in sentences for sentence in conditions
            ),
            categories=[suite.name for suite in self._suites],
            examples=examples,
        )

    def unable(self, contender: Contender) -> str | None:
        suites = {
            f"{self._source}, {suite.name}": [_sentences(item) for item in suite.items]
            for suite in self._suites
        }
        require_fair_items(contender, suites)
        return None

    def to_score(self) -> list[Item]:
        items = [item for suite in self._suites for item in suite.items]
        return sorted(unsplit(sentence) for item in items for sentence in _sentences(item))

    def analyse(self, words: WordTable) -> Analysis:
        items = [item for suite in self._suites for item in suite.items]
        right = []
        for suite in self._suites:
            surprisals = [_region_surprisals(item, words) for item in suite.items]
            right += [
                formula.holds(regions) for formula in suite.predictions for regions in surprisals
            ]
        unknown = [
            any(words[unsplit(sentence_of(regions))].unknown.any() for regions in item.values())
            for item in items
        ]
        statistics = {"count": np.ones(len(right)), "right": np.array(right, float)}
        return Analysis(statistics, float(np.mean(unknown)))


def _sentences(item: Conditions) -> list[str]:
    return [sentence_of(regions) for regions in item.values()]


def _in_words(suite: str, item: Conditions) -> str:
    return f"{suite}: " + " / ".join(
        f"{sentence_of(regions)} ({condition})" for condition, regions in item.items()
    )


def _region_surprisals(item: Conditions, words: WordTable) -> dict[tuple[int, str], float]:
    """In bits, by region and condition. An empty region has none."""
    surprisals = {}
    for condition, regions in item.items():
        log_probs, start = words[unsplit(sentence_of(regions))].log_probs, 0
        for region, text in regions.items():
            stop = start + len(text.split())
            surprisals[region, condition] = float(-np.nansum(log_probs[start:stop]) / np.log(2))
            start = stop
    return surprisals


@dataclass(kw_only=True)
class Suites(SuitesTask):
    path: Path
    encoding: str = "utf-8"
    drop: tuple[str, ...] = ()
    as_typed: bool = False

    def load(self, dataset: Dataset) -> Items:
        return self._take(str(self.path), self.encoding, Cleaner(self.drop, self.as_typed), dataset)


@dataclass(kw_only=True)
class SyntaxGym(SuitesTask):
    raw: bool | None = True

    def load(self, dataset: Dataset) -> Items:
        items = self._take(str(fetch("syntaxgym")), "utf-8", Cleaner(), dataset)
        footnote = PUBLISHED_ON_ALL_ITEMS if self.sample or items.repeats else ""
        published = [Published("GPT-2", "accuracy", 0.781)]
        return replace(items, credit=CREDITS["syntaxgym"], published=published, footnote=footnote)
