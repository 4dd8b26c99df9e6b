"""Minimal pairs: is the grammatical sentence the likelier one?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import WHOLE, Layout, Metric, mean_of
from lmcompare.storage import digest
from lmcompare.tasks.contract import Items, Published, Scores, Task
from lmcompare.tasks.sentences import score_sentences
from lmcompare.text.dataset import Dataset
from lmcompare.text.pairs import Pair, read_pairs
from lmcompare.text.public_data import CREDITS, fetch
from lmcompare.training.trained import TrainedModel

_TIE_NATS = 1e-4  # float32 rounding, over a sentence
_NO_GROUP = "(no group)"
_BLIMP = (
    Published("5-gram, 3.1B words", "accuracy", 0.612),
    Published("LSTM", "accuracy", 0.698),
    Published("GPT-2 large", "accuracy", 0.830),
    Published("people", "accuracy", 0.886),
)


@dataclass(kw_only=True)
class PairsTask(Task):
    """A pair is right if the good sentence has the higher total log-probability; for a two-sided model, the higher
    sum over its slots. A tie earns half a point. Totals are means over paradigms, and chance is 50%."""

    #: The first so many pairs of each paradigm.
    sample: PositiveInt | None = None
    #: Whether to tokenise the items as prose for a model that was trained on --tokenized text.
    raw: bool | None = None

    aim = "tells the pairs apart"

    def metrics(self) -> Sequence[Metric]:
        return Metric("accuracy", "Accuracy", mean_of("right")), Metric("ties", "Ties", mean_of("tie"), None)

    def _take(self, pairs: Sequence[Pair]) -> Items:
        seen: Counter[str] = Counter()
        self._pairs = []
        for pair in pairs:
            seen[pair.group] += 1
            if self.sample is None or seen[pair.group] <= self.sample:
                self._pairs.append(pair)
        parts = {paradigm: part for part, paradigm in enumerate(seen)}
        categories: dict[str, set[int]] = {}
        for pair in self._pairs:
            if pair.category:
                name = f"{pair.category} (category)" if pair.category in parts else pair.category
                categories.setdefault(name, set()).add(parts[pair.group])
        paradigms = {paradigm or _NO_GROUP: [part] for paradigm, part in parts.items()} if any(parts) else {}
        groups = {WHOLE: list(parts.values()), **{name: sorted(categories[name]) for name in sorted(categories)}}
        layout = Layout(
            np.arange(len(self._pairs)),
            np.array([parts[pair.group] for pair in self._pairs]),
            groups | paradigms,
            distinct=len({(pair.good, pair.bad) for pair in self._pairs}),
        )
        return Items(
            layout,
            digest(self._pairs),
            f"{len(self._pairs):,} pairs" + (f" in {len(parts):,} paradigms" if len(parts) > 1 else ""),
            sum(len(pair.good.split()) + len(pair.bad.split()) for pair in self._pairs),
            chance=0.5,
            categories=sorted(categories) or list(paradigms),
            examples=[f"{pair.good} / *{pair.bad}" for pair in self._pairs],
        )

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        sentences = [sentence for pair in self._pairs for sentence in (pair.good, pair.bad)]
        words = score_sentences(trained, sentences, self.raw)
        lead = np.array([words[pair.good].total - words[pair.bad].total for pair in self._pairs])
        tie = np.abs(lead) <= _TIE_NATS
        unknown = [words[pair.good].unknown.any() or words[pair.bad].unknown.any() for pair in self._pairs]
        statistics = {"count": np.ones(len(lead)), "right": np.where(tie, 0.5, lead > 0), "tie": tie}
        return Scores(statistics, unknown_share=float(np.mean(unknown)))


@dataclass(kw_only=True)
class Pairs(PairsTask):
    path: Path
    good: str = "good"
    bad: str = "bad"
    group: str = "group"
    encoding: str = "utf-8"

    file_settings = ("path",)

    def load(self, dataset: Dataset) -> Items:
        return self._take(read_pairs(str(self.path), self.encoding, self.good, self.bad, self.group))


@dataclass(kw_only=True)
class Blimp(PairsTask):
    raw: bool | None = True

    def load(self, dataset: Dataset) -> Items:
        return replace(self._take(read_pairs(str(fetch("blimp")), "utf-8")), credit=CREDITS["blimp"], published=_BLIMP)
