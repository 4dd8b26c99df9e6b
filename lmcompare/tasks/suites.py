"""SyntaxGym suites: do the surprisals of an item's regions stand in the predicted relation?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import counted
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, same_passage_if_equal, share_of
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.stimuli.markup import Cleaner
from lmcompare.stimuli.shapes import Reading
from lmcompare.stimuli.suites import Conditions, Suite, read_suites, sentence_of
from lmcompare.storage import digest
from lmcompare.tasks.contract import PUBLISHED_ON_ALL_ITEMS, Analysis, Items
from lmcompare.tasks.findings import Published
from lmcompare.tasks.grammar import require_fair_items, unsplit
from lmcompare.tasks.word_task import Raw, WordTable, WordTask
from lmcompare.text.items import Item
from lmcompare.trained.scorer import Scorer


@dataclass(kw_only=True)
class SuitesTask(WordTask):
    """An item is right if its suite's first prediction holds of its regions' surprisals; for a
    two-sided model, of their slot surprisals. There are no half points, and chance differs by
    suite. The total is the mean over suites."""

    sample: Annotated[
        int | None, Field(ge=1, description="Keep the first so many items of each suite.")
    ] = None

    kind = "suites"
    aim = "meets the predictions"
    plots = ("categories",)
    verdict = "right"
    plain = True

    def metrics(self) -> Sequence[Metric]:
        return (share_of("accuracy", "Accuracy", "right"),)

    def _read(self, source: Path, reading: Reading) -> None:
        self._source = str(source)
        self._cleaner = Cleaner(reading.drop, reading.as_typed)
        suites = read_suites(self._source, reading.encoding, self._cleaner)
        self._suites = [suite._replace(items=suite.items[: self.sample]) for suite in suites]

    def _items(self) -> list[Conditions]:
        return [item for suite in self._suites for item in suite.items]

    def load(self, dataset: Dataset) -> Items:
        sentences = [_sentences(item) for item in self._items()]
        screening = dataset.item_screen.items(sentences, self._source, "items")
        is_kept = iter(screening.kept)
        suites = [one._replace(items=list(compress(one.items, is_kept))) for one in self._suites]
        self._suites = [suite for suite in suites if suite.items]

        summary = counted(len(self._items()), "item")
        if len(self._suites) > 1:
            summary += f" in {len(self._suites):,} suites"
        signed = []
        for suite in self._suites:
            signed.append(
                (suite.name, [formula.text for formula in suite.predictions], suite.items)
            )
        return Items(
            _layout(self._suites),
            digest(signed),
            first=[unsplit(sentence) for sentence in _sentences(self._items()[0])],
            repeats=screening.left_out,
            notices=[*self._cleaner.notices(), *screening.notices],
            summary=summary,
            tokens=sum(len(item.text.split()) for item in self.to_score()),
            categories=[suite.name for suite in self._suites],
            examples=list(_examples(self._suites)),
            own_rows=list(_region_rows(self._suites)),
        )

    def unable(self, scorer: Scorer) -> str | None:
        by_suite = {}
        for suite in self._suites:
            by_suite[f"{self._source}, {suite.name}"] = [_sentences(item) for item in suite.items]
        require_fair_items(scorer, by_suite)
        return None

    def to_score(self) -> list[Item]:
        return sorted(unsplit(text) for item in self._items() for text in _sentences(item))

    def versions(self) -> Iterator[dict[str, Item]]:
        for suite in self._suites:
            for item in suite.items:
                texts = {name: unsplit(sentence_of(regions)) for name, regions in item.items()}
                yield {f"{suite.name}: {name}": text for name, text in texts.items()}

    def analyse(self, words: WordTable) -> Analysis:
        right: list[bool] = []
        columns: dict[str, list[float | None]] = {"surprisal": [], "right": []}
        for suite in self._suites:
            surprisals = [_region_surprisals(item, words) for item in suite.items]
            for formula in suite.predictions:
                right += [formula.holds(regions) for regions in surprisals]
            for regions in surprisals:
                columns["surprisal"] += [round(bits, 6) + 0.0 for bits in regions.values()]
                columns["right"] += [int(suite.predictions[0].holds(regions))] * len(regions)
        unknown = [_has_unknown_word(item, words) for item in self._items()]
        statistics = {"count": np.ones(len(right)), "right": np.array(right, float)}
        return Analysis(statistics, float(np.mean(unknown)), columns)


def _sentences(item: Conditions) -> list[str]:
    return [sentence_of(regions) for regions in item.values()]


def _has_unknown_word(item: Conditions, words: WordTable) -> bool:
    return any(words[unsplit(sentence)].unknown.any() for sentence in _sentences(item))


def _layout(suites: Sequence[Suite]) -> Layout:
    """Each prediction of a suite is a part, and an item's verdicts are one observation."""
    groups: dict[str, list[int]] = {}
    item_numbers: list[int] = []
    parts: list[int] = []
    sentences: list[tuple[str, ...]] = []
    for suite in suites:
        for number in range(1, len(suite.predictions) + 1):
            name = suite.name if number == 1 else f"{suite.name} (prediction {number})"
            parts += [len(groups)] * len(suite.items)
            groups[name] = [len(groups)]
            item_numbers += range(len(sentences), len(sentences) + len(suite.items))
        sentences += [tuple(_sentences(item)) for item in suite.items]
    first_predictions = [groups[suite.name][0] for suite in suites]
    passages = same_passage_if_equal(sentences)[item_numbers]
    return Layout(passages, np.array(parts), {WHOLE: first_predictions, **groups})


def _examples(suites: Sequence[Suite]) -> Iterator[str]:
    """Yield each item in words, and "" for its further predictions, which are not in the total."""
    for suite in suites:
        for item in suite.items:
            versions = [f"{sentence_of(regions)} ({name})" for name, regions in item.items()]
            yield f"{suite.name}: {' / '.join(versions)}"
        yield from [""] * (len(suite.items) * (len(suite.predictions) - 1))


def _region_rows(suites: Sequence[Suite]) -> Iterator[dict[str, str]]:
    for suite in suites:
        for number, item in enumerate(suite.items, 1):
            for condition, regions in item.items():
                named = {"suite": suite.name, "item": str(number), "condition": condition}
                for region, text in regions.items():
                    yield {**named, "region": str(region), "text": text}


def _region_surprisals(item: Conditions, words: WordTable) -> dict[tuple[int, str], float]:
    """Return bits by region and condition. An empty region has none."""
    surprisals = {}
    for condition, regions in item.items():
        log_probs = words[unsplit(sentence_of(regions))].log_probs
        start = 0
        for region, text in regions.items():
            stop = start + len(text.split())
            surprisals[region, condition] = float(-np.nansum(log_probs[start:stop]) / np.log(2))
            start = stop
    return surprisals


@dataclass(kw_only=True)
class Suites(SuitesTask, Reading):
    path: Annotated[Path, Field(description="A suite, or a folder or zip of suites.")]

    def read(self) -> None:
        self._read(self.path, self)


@dataclass(kw_only=True)
class SyntaxGym(SuitesTask):
    raw: Raw = True

    def read(self) -> None:
        self._read(fetch("syntaxgym"), Reading())

    def load(self, dataset: Dataset) -> Items:
        items = super().load(dataset)
        footnote = PUBLISHED_ON_ALL_ITEMS if self.sample or items.repeats else ""
        published = [Published("GPT-2", "accuracy", 0.781)]
        return replace(items, credit=CREDITS["syntaxgym"], published=published, footnote=footnote)
