"""SyntaxGym suites: do the surprisals of an item's regions stand in the predicted relation?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import counted, in_a_list
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, same_passage_if_equal, share_of
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.files.writing import rounded
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.shapes import FileSettings, Raw
from lmcompare.stimuli.suites import Conditions, Suite, read_suites, sentence_of
from lmcompare.stimuli.words import Cell, Words
from lmcompare.storage import digest
from lmcompare.tasks.contract import PUBLISHED_ON_ALL_ITEMS, Analysis, EvaluationSet
from lmcompare.tasks.findings import Published
from lmcompare.tasks.grammar import require_fair_items
from lmcompare.tasks.methods import reading_steps, repeats_left_out
from lmcompare.tasks.word_task import WordTask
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
    #: The suites that have rows of their own, and no part in the total.
    outside_the_total: ClassVar[tuple[str, ...]] = ()
    data_set: ClassVar[str] = "The materials"

    def metrics(self) -> Sequence[Metric]:
        return (share_of("accuracy", "Accuracy", "right"),)

    def _read(self, source: Path, reading: FileSettings) -> None:
        self._source = str(source)
        self._notices = Notices()
        suites = read_suites(self._source, reading, self._notices)
        self._suites = [suite._replace(items=suite.items[: self.sample]) for suite in suites]

    def _items(self) -> list[Conditions]:
        return [item for suite in self._suites for item in suite.items]

    def load(self, dataset: Dataset) -> EvaluationSet:
        sentences = [_sentences(item) for item in self._items()]
        leakage = dataset.item_leakage.items(sentences, self._source, "items")
        is_kept = iter(leakage.kept)
        suites = [one._replace(items=list(compress(one.items, is_kept))) for one in self._suites]
        self._suites = [suite for suite in suites if suite.items]
        self.words = _words(self._items())
        names = [suite.name for suite in self._suites]
        in_total = [name for name in names if name not in self.outside_the_total] or names

        summary = counted(len(self._items()), "item")
        if len(self._suites) > 1:
            summary += f" in {len(self._suites):,} suites"
        signed = []
        for suite in self._suites:
            signed.append(
                (suite.name, [formula.text for formula in suite.predictions], suite.items)
            )
        return EvaluationSet(
            _layout(self._suites, in_total),
            digest(signed),
            first=self.words.items[: len(self._items()[0])],
            repeats=leakage.left_out,
            notices=[*self._notices.sentences(), *leakage.notices],
            summary=summary,
            tokens=int(self.words.cells.words.sum()),
            categories=names,
            examples=list(_examples(self._suites, in_total)),
            own_rows=pd.DataFrame(_region_rows(self._suites)),
        )

    def methods(self) -> Iterator[str]:
        yield f"{self.data_set} were {self.items.summary}."
        yield from repeats_left_out(self.items.repeats, "item")
        yield from reading_steps(self.settings())
        yield (
            "Surprisal was summed within regions, and an item counted as right if these sums met "
            "its suite's first prediction."
        )
        if len(self._suites) > 1:
            yield "Overall accuracy was the mean over the suites."
        if self.outside_the_total:
            yield f"As in the original, that mean left out {in_a_list(self.outside_the_total)}."

    def unable(self, scorer: Scorer) -> str | None:
        by_suite = {}
        for suite in self._suites:
            by_suite[f"{self._source}, {suite.name}"] = [_sentences(item) for item in suite.items]
        require_fair_items(scorer, by_suite)
        return super().unable(scorer)

    def versions(self) -> Iterator[dict[str, int]]:
        numbers = count()
        for suite in self._suites:
            for item in suite.items:
                yield {f"{suite.name}: {name}": next(numbers) for name in item}

    def analyse(self, scored: pd.DataFrame) -> Analysis:
        bits = self.words.sums(scored.surprisal.fillna(0))  # a first word may have no score
        by_region = iter(bits.tolist())
        right: list[bool] = []
        right_by_region: list[int] = []
        for suite in self._suites:
            surprisals = []
            for item in suite.items:
                regions = [(region, name) for name, own in item.items() for region in own]
                surprisals.append({region: next(by_region) for region in regions})
            for formula in suite.predictions:
                right += [formula.holds(own) for own in surprisals]
            for own in surprisals:
                right_by_region += [int(suite.predictions[0].holds(own))] * len(own)
        has_unknown = scored.groupby("item").unknown.any().to_numpy()
        unknown = [has_unknown[list(own.values())].any() for own in self.versions()]
        statistics = {"count": np.ones(len(right)), "right": np.array(right, float)}
        columns = {"surprisal": rounded(bits), "right": np.array(right_by_region)}
        return Analysis(statistics, float(np.mean(unknown)), columns)


def _sentences(item: Conditions) -> list[str]:
    return [sentence_of(regions) for regions in item.values()]


def _words(items: Sequence[Conditions]) -> Words:
    """A suite keeps its own spaces and regions, and each condition is one sentence."""
    conditions = [regions for item in items for regions in item.values()]
    sentences = [Item(sentence_of(regions), one_sentence=True) for regions in conditions]
    cells = [[Cell(len(text.split())) for text in regions.values()] for regions in conditions]
    return Words.of(sentences, cells)


def _layout(suites: Sequence[Suite], in_total: Sequence[str]) -> Layout:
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
    first_predictions = [groups[name][0] for name in in_total]
    passages = same_passage_if_equal(sentences)[item_numbers]
    return Layout(passages, np.array(parts), {WHOLE: first_predictions, **groups})


def _examples(suites: Sequence[Suite], in_total: Sequence[str]) -> Iterator[str]:
    """Yield each item in words, and "" for each verdict that is not in the total."""
    for suite in suites:
        for item in suite.items:
            versions = [f"{sentence_of(regions)} ({name})" for name, regions in item.items()]
            yield f"{suite.name}: {' / '.join(versions)}" if suite.name in in_total else ""
        yield from [""] * (len(suite.items) * (len(suite.predictions) - 1))


def _region_rows(suites: Sequence[Suite]) -> Iterator[dict[str, str]]:
    for suite in suites:
        for number, item in enumerate(suite.items, 1):
            for condition, regions in item.items():
                named = {"suite": suite.name, "item": str(number), "condition": condition}
                for region, text in regions.items():
                    yield {**named, "region": str(region), "text": text}


@dataclass(kw_only=True)
class Suites(SuitesTask, FileSettings):
    path: Annotated[Path, Field(description="A suite, or a folder or zip of suites.")]

    def read(self) -> None:
        self._read(self.path, self)


@dataclass(kw_only=True)
class SyntaxGym(SuitesTask):
    raw: Raw = True

    data_set = "The materials, from SyntaxGym (Hu et al. 2020),"
    # Both are as in the analysis of Hu et al. (2020).
    scoring = "uncorrected words"
    outside_the_total = ("fgd-embed3", "fgd-embed4", "nn-nv-rpl")

    def read(self) -> None:
        self._read(fetch("syntaxgym"), FileSettings())

    def load(self, dataset: Dataset) -> EvaluationSet:
        items = super().load(dataset)
        footnote = PUBLISHED_ON_ALL_ITEMS if self.sample or items.repeats else ""
        published = [Published("GPT-2", "accuracy", 0.784)]
        return replace(items, credit=CREDITS["syntaxgym"], published=published, footnote=footnote)
