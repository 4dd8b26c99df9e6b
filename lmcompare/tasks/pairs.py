"""Minimal pairs: is the grammatical sentence the likelier one?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import counted
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, same_passage_if_equal, share_of
from lmcompare.files.frames import Frame
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.stimuli.markup import joined
from lmcompare.stimuli.pairs import Pair, PairColumns, read_pairs
from lmcompare.storage import digest
from lmcompare.tasks.contract import PUBLISHED_ON_ALL_ITEMS, Analysis, Items, Source
from lmcompare.tasks.findings import Published
from lmcompare.tasks.grammar import require_fair_items, unsplit
from lmcompare.tasks.word_task import Raw, WordTable, WordTask
from lmcompare.text.items import Item
from lmcompare.text.word_scores import in_bits
from lmcompare.trained.scorer import Scorer

_TIE_NATS = 1e-4  # float32 rounding, over a sentence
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
    plain = True

    def metrics(self) -> Sequence[Metric]:
        accuracy = share_of("accuracy", "Accuracy", "right")
        return accuracy, share_of("ties", "Ties", "tie", better=None)

    def _read(self, source: Path | Frame, columns: PairColumns) -> None:
        self._source = str(source)
        rows = read_pairs(source, columns)
        seen: Counter[str] = Counter()
        self._pairs: list[Pair] = []
        for pair in rows.different():
            seen[pair.group] += 1
            if self.sample is None or seen[pair.group] <= self.sample:
                self._pairs.append(pair)
        # Every worker gets a copy of the task, so it keeps only the rows of its sample.
        self._rows = rows.of(self._pairs)

    def load(self, dataset: Dataset) -> Items:
        sentences = [(pair.good, pair.bad) for pair in self._pairs]
        screening = dataset.item_screen.items(sentences, self._source, "pairs")
        self._pairs = list(compress(self._pairs, screening.kept))
        numbers = {pair: number for number, pair in enumerate(self._pairs)}
        self._rows = self._rows.of(self._pairs)
        self._pair_of_row = [numbers[pair] for pair in self._rows.pairs]
        own_rows = [record.cells for record in self._rows.records]

        layout, categories = _layout(self._pairs)
        paradigms = len(layout.groups[WHOLE])
        summary = counted(len(self._pairs), "pair")
        if paradigms > 1:
            summary += f" in {paradigms:,} paradigms"
        if self.per == "word":
            summary += ", compared by their words' means"
        # Pairs with no context, compared by their totals, keep the signature of earlier releases.
        signed = [pair if pair.context else pair[:4] for pair in self._pairs]
        return Items(
            layout,
            digest(signed) if self.per == "sentence" else digest(signed, self.per),
            first=_items(self._pairs[0]),
            repeats=screening.left_out,
            notices=[*self._rows.notices, *screening.notices],
            summary=summary,
            tokens=sum(len(item.text.split()) for item in self.to_score()),
            chance=0.5,
            categories=categories,
            examples=[f"{pair.context} {pair.good} / *{pair.bad}".strip() for pair in self._pairs],
            own_rows=own_rows,
        )

    def unable(self, scorer: Scorer) -> str | None:
        paradigms = defaultdict(list)
        for pair in self._pairs:
            name = f"{self._source}, {pair.group}" if pair.group else self._source
            paradigms[name].append([item.text for item in _items(pair)])
        require_fair_items(scorer, paradigms)
        return None

    def to_score(self) -> list[Item]:
        return sorted(item for pair in self._pairs for item in _items(pair))

    def versions(self) -> Iterator[dict[str, Item]]:
        for pair in self._pairs:
            good, bad = _items(pair)
            paradigm = f" ({pair.group})" if pair.group else ""
            yield {f"Good{paradigm}": good, "Bad": bad}

    def analyse(self, words: WordTable) -> Analysis:
        log_probs = np.empty((len(self._pairs), 2))
        unknown = np.zeros(len(self._pairs), bool)
        for number, pair in enumerate(self._pairs):
            for side, item in enumerate(_items(pair)):
                scores = words[item].after(len(pair.context.split()))
                scored_words = np.isfinite(scores.log_probs).sum() if self.per == "word" else 1
                log_probs[number, side] = scores.total / scored_words
                unknown[number] |= scores.unknown.any()
        good, bad = log_probs.T
        is_tie = np.abs(good - bad) <= _TIE_NATS
        right = np.where(is_tie, 0.5, good > bad)
        columns = {
            "good_surprisal": [in_bits(value) for value in good[self._pair_of_row]],
            "bad_surprisal": [in_bits(value) for value in bad[self._pair_of_row]],
            "right": right[self._pair_of_row].tolist(),
        }
        statistics = {"count": np.ones(len(right)), "right": right, "tie": is_tie}
        return Analysis(statistics, float(unknown.mean()), columns)


def _items(pair: Pair) -> list[Item]:
    """Return the good sentence and the bad one, each after any context."""
    if not pair.context:
        return [unsplit(pair.good), unsplit(pair.bad)]
    context = pair.context.split()
    return [unsplit(joined([context, text.split()])) for text in (pair.good, pair.bad)]


def _layout(pairs: Sequence[Pair]) -> tuple[Layout, list[str]]:
    """Make each paradigm a part. Also return the groups that are worth a plot."""
    in_order = dict.fromkeys(pair.group for pair in pairs)
    parts = {paradigm: part for part, paradigm in enumerate(in_order)}
    categories: dict[str, set[int]] = defaultdict(set)
    for pair in pairs:
        if pair.category:
            name = f"{pair.category} (category)" if pair.category in parts else pair.category
            categories[name].add(parts[pair.group])
    groups = {WHOLE: list(parts.values())}
    groups |= {name: sorted(categories[name]) for name in sorted(categories)}
    paradigms = {}
    if any(parts):
        paradigms = {paradigm or _NO_GROUP: [part] for paradigm, part in parts.items()}
    layout = Layout(
        same_passage_if_equal([(pair.context, pair.good, pair.bad) for pair in pairs]),
        np.array([parts[pair.group] for pair in pairs]),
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

    def read(self) -> None:
        self._read(fetch("blimp"), PairColumns())

    def load(self, dataset: Dataset) -> Items:
        items = super().load(dataset)
        footnote = PUBLISHED_ON_ALL_ITEMS if self.sample or items.repeats else ""
        return replace(items, credit=CREDITS["blimp"], published=_BLIMP, footnote=footnote)
