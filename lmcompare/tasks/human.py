"""How well surprisal predicts people: reading times, cloze or EEG."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from lmcompare.errors import InputError
from lmcompare.evaluation import regression
from lmcompare.evaluation.evaluator import Mode
from lmcompare.evaluation.metrics import Layout, Metric, Sums
from lmcompare.evaluation.words import Words
from lmcompare.storage import digest
from lmcompare.tasks.contract import Items, Scores, Task
from lmcompare.text.dataset import Dataset
from lmcompare.text.files import find_files
from lmcompare.text.measures import MeasureTable, Observations
from lmcompare.text.public_data import CREDITS, fetch
from lmcompare.text.records import number, read_records
from lmcompare.text.stimuli import Shape, Stimuli, StimulusRow, stimuli_of
from lmcompare.training.trained import TrainedModel

Columns = Annotated[tuple[str, ...], Field(min_length=1)]


@dataclass(kw_only=True)
class HumanTask(Task):
    """Each measure is regressed on the controls, with and without the model's surprisal (for a two-sided model, its
    slot surprisal). The gain is in Gaussian log-likelihood, in nats: per word by ten-fold cross-validation, and in
    total on the rows that were fitted. A correlation counts by its size. Intervals resample sentences."""

    measures: Columns
    controls: tuple[str, ...] | None = None
    #: How many words before each are added to both fits.
    spillover: NonNegativeInt = 0
    #: Whether to tokenise the items as prose for a model that was trained on --tokenized text.
    raw: bool | None = None

    aim = "predicts people"

    def metrics(self) -> Sequence[Metric]:
        held_out, correlation, total = (
            partial(_from_moments, figure, 1 + self.spillover)
            for figure in (regression.held_out_delta, regression.correlation, regression.delta_log_likelihood)
        )
        return (
            Metric("held_out_delta", "Held-out gain per word", held_out, "higher", "signed", tolerance=1e-4),
            Metric("correlation", "Correlation", correlation, "larger", "signed"),
            Metric("delta_log_likelihood", "Gain in log-likelihood", total, "higher", "signed", tolerance=0.05),
        )

    def _take(self, stimuli: Stimuli, language: str, seed: int) -> Items:
        """An item is a sentence under one measure, and each measure is a part."""
        table = MeasureTable(stimuli, self.controls, self.spillover, language)
        self._stimuli = stimuli.items
        self._observed = {measure: table.observations(measure) for measure in self.measures}
        self._folds = np.random.RandomState(seed).permutation(table.sentence_count) % regression.FOLDS
        sentences = [np.unique(observed.sentences) for observed in self._observed.values()]
        used, passages = np.unique(np.concatenate(sentences), return_inverse=True)
        parts = np.repeat(np.arange(len(sentences)), [len(own) for own in sentences])
        layout = Layout(passages, parts, {measure: [part] for part, measure in enumerate(self._observed)})
        content = [
            (name, o.places, o.controls.round(9).tolist(), o.values.round(9).tolist())
            for name, o in self._observed.items()
        ]
        missing = ", ".join(f"{o.missing:,} for {name}" for name, o in self._observed.items() if o.missing)
        return Items(
            layout,
            digest(self._stimuli, content, self._folds.tolist()),
            f"{len(used):,} sentences" + (f"; rows left out for a missing value: {missing}" if missing else ""),
            sum(len(item.text.split()) for item in self._stimuli),
        )

    def score(self, trained: TrainedModel, mode: Mode) -> Scores:
        different = list(dict.fromkeys(self._stimuli))
        by_item = dict(zip(different, trained.reading(self.raw).word_scores(different), strict=True))
        scored = [by_item[item] for item in self._stimuli]
        moments = np.concatenate([self._moments(observed, scored) for observed in self._observed.values()])
        places = {place for observed in self._observed.values() for place, *_ in observed.places}
        unknown = [scored[item].unknown[start:stop].any() for item, start, stop in places]
        statistics = {"moments": moments, "count": moments[:, :, 0, 0].sum(axis=1)}
        return Scores(statistics, unknown_share=float(np.mean(unknown)))

    def _moments(self, observed: Observations, scored: Sequence[Words]) -> np.ndarray:
        """For each sentence, its rows' cross products, filed under its fold."""
        surprisals = [[-scored[i].log_probs[start:stop].sum() for i, start, stop in chain] for chain in observed.places]
        varying = regression.standardised(np.column_stack([observed.controls, surprisals, observed.values]))
        rows = np.column_stack([np.ones(len(varying)), varying])
        sentences, which = np.unique(observed.sentences, return_inverse=True)
        moments = np.zeros((len(sentences), regression.FOLDS, rows.shape[1], rows.shape[1]))
        np.add.at(moments, (which, self._folds[observed.sentences]), rows[:, :, None] * rows[:, None, :])
        return moments


def _from_moments(figure: Callable[[np.ndarray, int], np.ndarray], surprisals: int, sums: Sums) -> np.ndarray:
    return figure(sums["moments"], surprisals)


@dataclass(kw_only=True)
class Human(HumanTask, Shape):
    path: Path
    encoding: str = "utf-8"

    file_settings = ("path",)

    def __post_init__(self) -> None:
        try:
            super().__post_init__()
        except InputError as error:
            raise InputError(f"human: {_as_settings(str(error))}") from error

    def load(self, dataset: Dataset) -> Items:
        columns = dict.fromkeys(self.controls or (), "controls") | dict.fromkeys(self.measures, "measures")
        columns |= {column: _as_settings(flag) for column, flag in self.columns().items()}
        records = (r for file in find_files(str(self.path)) for r in read_records(file, self.encoding, columns))
        return self._take(stimuli_of(str(self.path), records, self), dataset.settings.language, dataset.settings.seed)


def _as_settings(flags: str) -> str:
    return flags.replace("--", "").replace("-field", "_field")


@dataclass(kw_only=True)
class Ucl(HumanTask):
    raw: bool | None = True
    measures: Columns = ("cloze_s", "RTfirstpass", "self_paced_reading_time", "N400")
    controls: tuple[str, ...] | None = ("Subtlex_log10", "length", "context_length")

    def load(self, dataset: Dataset) -> Items:
        """Its authors leave out words that hold punctuation or a clitic."""
        names = ("sentence", "context_length", "is_start_end", *self.measures, *(self.controls or ()))
        stimuli, numbers = Stimuli(Shape(word_field="word", item_field="sentence", one_sentence=True)), dict[str, int]()
        for record in read_records(fetch("ucl"), "utf-8", dict.fromkeys(names, "measures or controls")):
            if (sentence := " ".join(record.cells["sentence"].split())) not in numbers:
                numbers[sentence] = stimuli.add(sentence)
            if not number(record, "is_start_end"):
                before = int(number(record, "context_length"))
                stimuli.rows.append(StimulusRow(record, numbers[sentence], slice(before, before + 1)))
        return replace(self._take(stimuli, "en", dataset.settings.seed), credit=CREDITS["ucl"])
