"""Minimal pairs: is the grammatical sentence the likelier one?"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from lmcompare.corpus.dataset import Dataset
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, same_passage_if_equal, share_of
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.stimuli.pairs import PairsShape, read_pairs
from lmcompare.storage import digest
from lmcompare.tasks.contract import PUBLISHED_ON_ALL_ITEMS, Contender, Items, Published
from lmcompare.tasks.grammar import require_fair_items, unsplit
from lmcompare.tasks.word_task import Analysis, WordTable, WordTask
from lmcompare.text.items import Item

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
    """A pair is right if the good sentence has the higher total log-probability; for a two-sided model, the higher
    sum over its slots. A tie earns half a point. Totals are means over paradigms, and chance is 50%."""

    #: The first so many pairs of each paradigm.
    sample: PositiveInt | None = None

    aim = "tells the pairs apart"
    plots = ("categories",)
    verdict = "right"
    plain = True

    def metrics(self) -> Sequence[Metric]:
        accuracy = share_of("accuracy", "Accuracy", "right")
        return accuracy, share_of("ties", "Ties", "tie", better=None)

    def _take(self, source: str, shape: PairsShape, dataset: Dataset) -> Items:
        pairs, notices = read_pairs(source, shape)
        seen: Counter[str] = Counter()
        sampled = []
        for pair in pairs:
            seen[pair.group] += 1
            if self.sample is None or seen[pair.group] <= self.sample:
                sampled.append(pair)
        screening = dataset.item_screen.items([pair[:2] for pair in sampled], source, "pairs")
        self._source = source
        self._pairs = list(compress(sampled, screening.kept))
        paradigms_kept = dict.fromkeys(pair.group for pair in self._pairs)
        parts = {paradigm: part for part, paradigm in enumerate(paradigms_kept)}
        categories: dict[str, set[int]] = {}
        for pair in self._pairs:
            if pair.category:
                name = f"{pair.category} (category)" if pair.category in parts else pair.category
                categories.setdefault(name, set()).add(parts[pair.group])
        paradigms = (
            {paradigm or _NO_GROUP: [part] for paradigm, part in parts.items()}
            if any(parts)
            else {}
        )
        groups = {
            WHOLE: list(parts.values()),
            **{name: sorted(categories[name]) for name in sorted(categories)},
        }
        layout = Layout(
            same_passage_if_equal([(pair.good, pair.bad) for pair in self._pairs]),
            np.array([parts[pair.group] for pair in self._pairs]),
            groups | paradigms,
        )
        return Items(
            layout,
            digest(self._pairs),
            first=[unsplit(sentence) for sentence in self._pairs[0][:2]],
            repeats=screening.left_out,
            notices=[*notices, *screening.notices],
            summary=f"{len(self._pairs):,} pairs"
            + (f" in {len(parts):,} paradigms" if len(parts) > 1 else ""),
            tokens=sum(len(pair.good.split()) + len(pair.bad.split()) for pair in self._pairs),
            chance=0.5,
            categories=sorted(categories) or list(paradigms),
            examples=[f"{pair.good} / *{pair.bad}" for pair in self._pairs],
        )

    def unable(self, contender: Contender) -> str | None:
        paradigms = defaultdict(list)
        for pair in self._pairs:
            name = f"{self._source}, {pair.group}" if pair.group else self._source
            paradigms[name].append((pair.good, pair.bad))
        require_fair_items(contender, paradigms)
        return None

    def to_score(self) -> list[Item]:
        return sorted(unsplit(sentence) for pair in self._pairs for sentence in pair[:2])

    def analyse(self, words: WordTable) -> Analysis:
        good = [words[unsplit(pair.good)] for pair in self._pairs]
        bad = [words[unsplit(pair.bad)] for pair in self._pairs]
        lead = np.array([one.total for one in good]) - np.array([one.total for one in bad])
        tie = np.abs(lead) <= _TIE_NATS
        unknown = [
            one.unknown.any() or other.unknown.any() for one, other in zip(good, bad, strict=True)
        ]
        statistics = {
            "count": np.ones(len(lead)),
            "right": np.where(tie, 0.5, lead > 0),
            "tie": tie,
        }
        return Analysis(statistics, float(np.mean(unknown)))


@dataclass(kw_only=True)
class Pairs(PairsTask, PairsShape):
    path: Path

    def load(self, dataset: Dataset) -> Items:
        return self._take(str(self.path), self, dataset)


@dataclass(kw_only=True)
class Blimp(PairsTask):
    raw: bool | None = True

    def load(self, dataset: Dataset) -> Items:
        items = self._take(str(fetch("blimp")), PairsShape(), dataset)
        footnote = PUBLISHED_ON_ALL_ITEMS if self.sample or items.repeats else ""
        return replace(items, credit=CREDITS["blimp"], published=_BLIMP, footnote=footnote)
