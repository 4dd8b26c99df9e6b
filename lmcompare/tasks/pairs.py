"""Minimal pairs: is the grammatical sentence the likelier one?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
import regex
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import counted
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, same_passage_if_equal, share_of
from lmcompare.files.frames import Frame
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.files.writing import rounded
from lmcompare.stimuli.cells import joined
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.pairs import PairColumns, read_pairs
from lmcompare.stimuli.shapes import Raw
from lmcompare.stimuli.words import Cell, Words
from lmcompare.storage import digest
from lmcompare.tasks.contract import PUBLISHED_ON_ALL_ITEMS, Analysis, EvaluationSet, Source
from lmcompare.tasks.findings import Published
from lmcompare.tasks.grammar import require_fair_items
from lmcompare.tasks.methods import reading_steps, repeats_left_out
from lmcompare.tasks.word_task import WordTask
from lmcompare.text.items import Item
from lmcompare.trained.scorer import Scorer

_TIE_BITS = 1e-4 / np.log(2)  # float32 rounding, over a sentence
_ENDS_IN_A_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]$")
_NO_GROUP = "(no group)"
_BLIMP = (
    Published("5-gram, 3.1B words", "accuracy", 0.612),
    Published("LSTM", "accuracy", 0.698),
    Published("GPT-2 large", "accuracy", 0.830),
    Published("people", "accuracy", 0.886),
)


@dataclass(kw_only=True)
class PairsTask(WordTask):
    """A pair is right if the good sentence has the higher log-probability; for a two-sided model,
    the higher sum over its slots. A tie earns half a point. Totals are means over paradigms, and
    chance is 50%."""

    sample: Annotated[
        int | None, Field(ge=1, description="Keep the first so many pairs of each paradigm.")
    ] = None
    per: Annotated[
        Literal["sentence", "word"], Field(description="Compare totals, or the means of the words.")
    ] = "sentence"

    kind = "pairs"
    aim = "tells the pairs apart"
    plots = ("categories",)
    verdict = "right"
    scoring = "uncorrected words"
    uses_totals = True
    #: Whether a last word with no mark after it pays for its end.
    pays_for_the_end: ClassVar[bool] = True
    data_set: ClassVar[str] = "The materials"

    def metrics(self) -> Sequence[Metric]:
        accuracy = share_of("accuracy", "Accuracy", "right")
        return accuracy, share_of("ties", "Ties", "tie", better=None)

    def _read(self, source: Path | Frame, columns: PairColumns) -> None:
        self._source = str(source)
        self._notices = Notices()
        self._own_rows, self._pair_of_row = read_pairs(source, columns, self._notices)
        different = self._pair_of_row.drop_duplicates()
        self._copies = len(self._pair_of_row) - len(different)
        self._keep(different.groupby("group").head(self.sample) if self.sample else different)

    def _keep(self, pairs: pd.DataFrame) -> None:
        """Keep only these pairs and their rows, since every worker gets a copy of the task."""
        self._pairs = pairs.reset_index(drop=True)
        is_kept = self._pair_numbers() >= 0
        self._own_rows = self._own_rows[is_kept]
        self._pair_of_row = self._pair_of_row[is_kept]

    def _pair_numbers(self) -> np.ndarray:
        """Return the number of each row's pair, or -1."""
        numbers = {pair: number for number, pair in enumerate(_tuples(self._pairs))}
        return np.array([numbers.get(pair, -1) for pair in _tuples(self._pair_of_row)])

    def load(self, dataset: Dataset) -> EvaluationSet:
        sentences = _tuples(self._pairs[["good", "bad"]])
        leakage = dataset.item_leakage.items(sentences, self._source, "pairs")
        self._keep(self._pairs[leakage.kept])
        pairs = self._pairs
        self.words = self._words()

        layout, categories = _layout(pairs)
        paradigms = len(layout.groups[WHOLE])
        summary = counted(len(pairs), "pair")
        if paradigms > 1:
            summary += f" in {paradigms:,} paradigms"
        if self.per == "word":
            summary += ", compared by their words' means"
        # Pairs with no context, compared by their totals, keep the signature of earlier releases.
        signed = [pair if pair[-1] else pair[:-1] for pair in _tuples(pairs)]
        return EvaluationSet(
            layout,
            digest(signed) if self.per == "sentence" else digest(signed, self.per),
            first=self.words.items[:2],
            repeats=leakage.left_out,
            notices=[*self._notices.sentences(), *leakage.notices],
            summary=summary,
            tokens=int(self.words.cells.words.sum()),
            chance=0.5,
            categories=categories,
            examples=(pairs.context + " " + pairs.good + " / *" + pairs.bad).str.strip().tolist(),
            own_rows=self._own_rows,
        )

    def _words(self) -> Words:
        """Each pair gives its good sentence and then its bad one, each after any context."""
        items = []
        cells = []
        for context, *sentences in _tuples(self._pairs[["context", "good", "bad"]]):
            for sentence in sentences:
                # Unless `yawn` pays for its end, `yawns` can never be the likelier.
                open_ended = self.pays_for_the_end and bool(_ENDS_IN_A_WORD.search(sentence))
                items.append(Item(joined([context, sentence]), True, open_ended=open_ended))
                before = Cell(len(context.split()), is_context=True)
                cells.append([before, Cell(len(sentence.split()))])
        return Words.of(items, cells)

    def methods(self) -> Iterator[str]:
        paradigms = self._pairs.group.nunique()
        pairs = counted(len(self._pairs), "minimal pair")
        yield f"{self.data_set} were {pairs} in {counted(paradigms, 'paradigm')}."
        yield from repeats_left_out(self.items.repeats, "pair")
        if self._copies:
            yield "A pair that was repeated within a paradigm counted once."
        yield from reading_steps(self.settings())
        score = "total surprisal" if self.per == "sentence" else "mean surprisal per word"
        yield (
            f"A pair counted as right if the acceptable sentence had the lower {score}, and as "
            "half right if the two were within 0.0001 nats."
        )
        if any(item.open_ended for item in self.words.items):
            yield "Where no punctuation followed a last word, its score included the word's end."
        if paradigms > 1:
            yield "Overall accuracy was the mean over the paradigms."

    def unable(self, scorer: Scorer) -> str | None:
        paradigms = defaultdict(list)
        for group, versions in zip(self._pairs.group, self.versions(), strict=True):
            name = f"{self._source}, {group}" if group else self._source
            paradigms[name].append([self.words.items[one].text for one in versions.values()])
        require_fair_items(scorer, paradigms)
        return None

    def versions(self) -> Iterator[dict[str, int]]:
        for number, group in enumerate(self._pairs.group):
            yield {f"Good ({group})" if group else "Good": 2 * number, "Bad": 2 * number + 1}

    def analyse(self, scored: pd.DataFrame) -> Analysis:
        bits = self.words.totals(scored)
        by_item = scored[~scored.is_context].groupby("item")
        if self.per == "word":
            bits = bits / by_item.surprisal.count().to_numpy()
        good, bad = bits.reshape(-1, 2).T
        is_tie = np.abs(good - bad) <= _TIE_BITS
        right = np.where(is_tie, 0.5, good < bad)
        has_unknown = by_item.unknown.any().to_numpy().reshape(-1, 2).any(axis=1)
        rows = self._pair_numbers()
        columns = {
            "good_surprisal": rounded(good[rows]),
            "bad_surprisal": rounded(bad[rows]),
            "right": right[rows],
        }
        statistics = {"count": np.ones(len(right)), "right": right, "tie": is_tie}
        return Analysis(statistics, float(has_unknown.mean()), columns)


def _tuples(frame: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(frame.itertuples(index=False, name=None))


def _layout(pairs: pd.DataFrame) -> tuple[Layout, list[str]]:
    """Make each paradigm a part. Also return the groups that are worth a plot."""
    parts = {paradigm: part for part, paradigm in enumerate(pairs.group.unique())}
    categories: dict[str, set[int]] = defaultdict(set)
    for category, group in _tuples(pairs[["category", "group"]]):
        if category:
            categories[f"{category} (category)" if category in parts else category].add(
                parts[group]
            )
    groups = {WHOLE: list(parts.values())}
    groups |= {name: sorted(categories[name]) for name in sorted(categories)}
    paradigms = {}
    if any(parts):
        paradigms = {paradigm or _NO_GROUP: [part] for paradigm, part in parts.items()}
    layout = Layout(
        same_passage_if_equal(_tuples(pairs[["context", "good", "bad"]])),
        pairs.group.map(parts).to_numpy(int),
        groups | paradigms,
    )
    return layout, sorted(categories) or list(paradigms)


@dataclass(kw_only=True)
class Pairs(PairsTask, PairColumns):
    path: Source

    def read(self) -> None:
        self._read(self.path, self)


@dataclass(kw_only=True)
class Blimp(PairsTask):
    raw: Raw = True

    pays_for_the_end = False
    data_set = "The materials, from BLiMP (Warstadt et al. 2020),"

    def read(self) -> None:
        self._read(fetch("blimp"), PairColumns())

    def load(self, dataset: Dataset) -> EvaluationSet:
        items = super().load(dataset)
        footnote = PUBLISHED_ON_ALL_ITEMS if self.sample or items.repeats else ""
        return replace(items, credit=CREDITS["blimp"], published=_BLIMP, footnote=footnote)
