"""How well surprisal predicts people: reading times, cloze or EEG."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import InputError
from lmcompare.evaluation import regression
from lmcompare.evaluation.metrics import Layout, Metric
from lmcompare.files.cell_numbers import column_of_numbers
from lmcompare.files.opening import find_files
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.files.records import read_records
from lmcompare.stimuli.measures import Controls, MeasureTable, Observations, Zeros
from lmcompare.stimuli.reading import stimuli_of
from lmcompare.stimuli.shapes import Shape, Stimuli, StimulusRow
from lmcompare.storage import digest
from lmcompare.tasks.contract import Contender, Items
from lmcompare.tasks.word_task import Analysis, WordTable, WordTask
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores

Columns = Annotated[tuple[str, ...], Field(min_length=1)]
MAX_SPILLOVER = 10
_UCL_CONTROLS = ("Subtlex_log10", "length", "context_length")


@dataclass(kw_only=True)
class HumanTask(WordTask):
    """Each measure is regressed on the controls, with and without the model's surprisal (for a two-sided model, its
    slot surprisal). The gain is in Gaussian log-likelihood, in nats: per word by ten-fold cross-validation, and in
    total on the rows that were fitted. A correlation counts by its size."""

    measures: Columns
    #: Columns that are controlled for, beside the default controls.
    controls: tuple[str, ...] | None = None
    #: Columns that are controlled for, in place of the default controls.
    only_controls: tuple[str, ...] | None = None
    #: Whether a time of 0 stands for a word that was skipped.
    zeros: Zeros | None = None
    #: How many words before each are added to both fits.
    spillover: Annotated[int, Field(ge=0, le=MAX_SPILLOVER)] = 0

    aim = "predicts people"
    plots = ("fit",)

    def metrics(self) -> Sequence[Metric]:
        return regression.fit_metrics(1 + self.spillover)

    def _control_columns(self, defaults: Sequence[str] = ()) -> list[str]:
        """Each once, whatever its case."""
        if self.controls and self.only_controls is not None:
            raise InputError(f"{self.label}: give controls= or only_controls=, but not both")
        named = self.only_controls
        if named is None:
            named = (*defaults, *(self.controls or ()))
        columns: dict[str, str] = {}
        for name in filter(None, named):
            columns.setdefault(name.casefold(), name)
        for measure in self.measures:
            if measure.casefold() in columns:
                raise InputError(f"{self.label}: {measure!r} is both a measure and a control")
        return list(columns.values())

    def _take(
        self, source: str, stimuli: Stimuli, controls: Controls, language: str, dataset: Dataset
    ) -> Items:
        """An item is a sentence under one measure, and each measure is a part."""
        table = MeasureTable(stimuli, controls, self.spillover, language)
        screening = dataset.item_screen.items(
            [[one] for one in table.sentences], source, "sentences"
        )
        self._stimuli = stimuli.items
        self._is_open_ended = any(row.is_open_ended for row in stimuli.rows)
        self._observed = {
            name: table.observations(name, values, screening.kept)
            for name, values in table.measures(self.measures, self.zeros).items()
        }
        order = np.random.RandomState(dataset.settings.seed).permutation(len(table.sentences))
        self._folds = order % regression.FOLDS
        sentences = [np.unique(observed.sentences) for observed in self._observed.values()]
        used, passages = np.unique(np.concatenate(sentences), return_inverse=True)
        parts = np.repeat(np.arange(len(sentences)), [len(own) for own in sentences])
        layout = Layout(
            passages, parts, {measure: [part] for part, measure in enumerate(self._observed)}
        )
        content = [
            (name, o.places, o.controls.round(9).tolist(), o.values.round(9).tolist())
            for name, o in self._observed.items()
        ]
        signed = [(item.text, item.one_sentence, bool(item.tokens)) for item in self._stimuli]
        missing = ", ".join(
            f"{o.missing:,} for {name}" for name, o in self._observed.items() if o.missing
        )
        return Items(
            layout,
            digest(signed, content, self._folds.tolist()),
            first=self._stimuli[:1],
            repeats=screening.left_out,
            notices=[*stimuli.notices, *screening.notices],
            summary=f"{len(used):,} sentences"
            + (f"; rows left out for a missing value: {missing}" if missing else ""),
            tokens=sum(len(item.text.split()) for item in self._stimuli),
            footnote=regression.FITTED_GAIN_NOTE,
        )

    def unable(self, contender: Contender) -> str | None:
        if self._is_open_ended and contender.model.context == "both":
            return "sees both sides, so needs the text after each target (after_field=)"
        return None

    def to_score(self) -> list[Item]:
        return self._stimuli

    def analyse(self, words: WordTable) -> Analysis:
        scored = [words[item] for item in self._stimuli]
        moments = np.concatenate(
            [self._moments(observed, scored) for observed in self._observed.values()]
        )
        places = {place for observed in self._observed.values() for place, *_ in observed.places}
        unknown = [scored[item].unknown[start:stop].any() for item, start, stop in places]
        statistics = {"moments": moments, "count": moments[:, :, 0, 0].sum(axis=1)}
        return Analysis(statistics, float(np.mean(unknown)))

    def _moments(self, observed: Observations, scored: Sequence[WordScores]) -> np.ndarray:
        """For each sentence, its rows' cross products, filed under its fold."""
        surprisals = [
            [-scored[i].log_probs[start:stop].sum() for i, start, stop in chain]
            for chain in observed.places
        ]
        varying = regression.standardised(
            np.column_stack([observed.controls, surprisals, observed.values])
        )
        rows = np.column_stack([np.ones(len(varying)), varying])
        sentences, which = np.unique(observed.sentences, return_inverse=True)
        moments = np.zeros((len(sentences), regression.FOLDS, rows.shape[1], rows.shape[1]))
        by_sentence = np.split(
            rows[np.argsort(which, kind="stable")], np.cumsum(np.bincount(which))[:-1]
        )
        for number, own in enumerate(by_sentence):
            moments[number, self._folds[sentences[number]]] = own.T @ own
        return moments


@dataclass(kw_only=True)
class Human(HumanTask, Shape):
    path: Path
    encoding: str = "utf-8"

    def load(self, dataset: Dataset) -> Items:
        controls = Controls(self.only_controls is None, self._control_columns())
        columns = dict.fromkeys(controls.columns, "controls=")
        columns |= dict.fromkeys(self.measures, "measures=")
        columns |= self.columns()
        source = str(self.path)
        tables = [read_records(file, self.encoding, columns) for file in find_files(source)]
        stimuli = stimuli_of(source, chain(*tables), self)
        return self._take(source, stimuli, controls, dataset.settings.language, dataset)


@dataclass(kw_only=True)
class Ucl(HumanTask):
    raw: bool | None = True
    measures: Columns = ("cloze_s", "RTfirstpass", "self_paced_reading_time", "N400")
    zeros: Zeros | None = "keep"  # its times are means over readers

    def load(self, dataset: Dataset) -> Items:
        """Its authors leave out words that hold punctuation or a clitic."""
        controls = Controls(False, self._control_columns(_UCL_CONTROLS))
        names = ("sentence", "context_length", "is_start_end", *self.measures, *controls.columns)
        columns = dict.fromkeys(names, "measures= or controls=")
        records = list(read_records(fetch("ucl"), "utf-8", columns))
        words_before = column_of_numbers(records, "context_length").astype(int).tolist()
        is_left_out = column_of_numbers(records, "is_start_end")
        stimuli = Stimuli(Shape(word_field="word", item_field=("sentence",), one_sentence=True))
        numbers: dict[str, int] = {}
        for record, before, left_out in zip(records, words_before, is_left_out, strict=True):
            sentence = " ".join(record.cells["sentence"].split())
            if sentence not in numbers:
                numbers[sentence] = stimuli.add(Item(sentence))
            if not left_out:
                word = slice(before, before + 1)
                stimuli.rows.append(StimulusRow(record, numbers[sentence], word))
        return replace(self._take("ucl", stimuli, controls, "en", dataset), credit=CREDITS["ucl"])
