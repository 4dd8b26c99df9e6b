"""How well surprisal predicts people: reading times, cloze or EEG."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import InputError, counted
from lmcompare.evaluation import regression
from lmcompare.evaluation.metrics import Layout, Metric
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.files.records import Record, read_records
from lmcompare.stimuli.former.cell_numbers import column_of_numbers
from lmcompare.stimuli.former.controls import COMPUTED, MAX_SPILLOVER
from lmcompare.stimuli.former.reading import read_table, stimuli_of
from lmcompare.stimuli.former.shapes import (
    Columns,
    SentenceColumns,
    Shape,
    Stimuli,
    StimulusRow,
    TargetColumns,
    WordColumns,
)
from lmcompare.stimuli.former.word_task import Raw, WordTable, WordTask
from lmcompare.stimuli.measures import Controls, MeasureTable, Observations, Zeros
from lmcompare.storage import digest
from lmcompare.tasks.contract import Analysis, Items, Source
from lmcompare.tasks.findings import Findings, Listing
from lmcompare.tasks.human_fit import fit_measure, fit_metrics
from lmcompare.text.items import Item
from lmcompare.text.word_scores import WordScores, in_bits
from lmcompare.trained.scorer import Scorer

Measures = Annotated[Columns, Field(min_length=1, description="The columns of people's measures.")]
ZerosSetting = Annotated[
    Zeros | None, Field(description="Whether a time of 0 stands for a word that was skipped.")
]


@dataclass(kw_only=True)
class HumanTask(WordTask):
    """Each measure is regressed on the controls, with and without the model's surprisal (for a
    two-sided model, its slot surprisal). The gain is in Gaussian log-likelihood, in nats: per word
    by ten-fold cross-validation, and in total on the rows that were fitted. A correlation counts by
    its size. The slope is the word's own coefficient, in the measure's units per bit."""

    measures: Measures
    controls: Annotated[
        Columns | None,
        Field(description="Columns to add to the default controls."),
    ] = None
    only_controls: Annotated[
        Columns | None, Field(description="Columns that replace the default controls.")
    ] = None
    zeros: ZerosSetting = None
    spillover: Annotated[
        int, Field(ge=0, le=MAX_SPILLOVER, description="Add so many earlier words to both fits.")
    ] = 0

    kind = "human"
    aim = "predicts people"
    plots = ("fit", "residuals")
    default_controls: ClassVar[Controls]

    def metrics(self) -> Sequence[Metric]:
        return fit_metrics(self.spillover)

    def _required_columns(self) -> dict[str, str]:
        """Return the measures, and the controls that cannot be computed, each with its flag."""
        columns = {}
        for name in self._named_controls():
            if name.casefold() not in COMPUTED:
                columns[name] = "--controls" if self.only_controls is None else "--only-controls"
        return columns | dict.fromkeys(self.measures, "--measures")

    def _named_controls(self) -> list[str]:
        """Return each once, whatever its case."""
        if self.controls and self.only_controls is not None:
            raise InputError(f"{self.label}: give --controls or --only-controls, but not both")
        named = self.only_controls
        if named is None:
            named = (*self.default_controls.columns, *(self.controls or ()))
        by_folded_name: dict[str, str] = {}
        for name in filter(None, named):
            by_folded_name.setdefault(name.casefold(), name)
        for measure in self.measures:
            if measure.casefold() in by_folded_name:
                raise InputError(f"{self.label}: {measure!r} is both a measure and a control")
        return list(by_folded_name.values())

    def _controls(self, first_row: Record) -> Controls:
        """A named control is the table's column, if it has one. That replaces no default."""
        computed = list(self.default_controls.computed if self.only_controls is None else ())
        columns = []
        for name in self._named_controls():
            heading = first_row.heading(name)
            if heading:
                columns.append(heading)
            elif name.casefold() not in computed:
                computed.append(name.casefold())
        return Controls(computed, columns)

    def _take(self, source: str, stimuli: Stimuli) -> None:
        self._source = source
        self._stimuli = stimuli

    def _language(self, dataset: Dataset) -> str:
        return dataset.settings.language

    def load(self, dataset: Dataset) -> Items:
        stimuli = self._stimuli
        controls = self._controls(stimuli.rows[0].record)
        table = MeasureTable(stimuli, controls, self.spillover, self._language(dataset))
        sentences = [[sentence] for sentence in table.sentences]
        leakage = dataset.item_leakage.items(sentences, self._source, "sentences")
        self._observed: dict[str, Observations] = {}
        for name, values in table.measures(self.measures, self.zeros).items():
            self._observed[name] = table.observations(name, values, leakage.kept)
        order = np.random.RandomState(dataset.settings.seed).permutation(len(sentences))
        self._folds = order % regression.FOLDS
        layout = self._layout()
        return Items(
            layout,
            self._fingerprint(),
            first=stimuli.items[:1],
            repeats=leakage.left_out,
            notices=[*stimuli.notices, *leakage.notices],
            summary=self._summary(layout),
            tokens=sum(len(item.text.split()) for item in stimuli.items),
            listings=[self._formulas(controls), self._rows_used()],
            own_rows=pd.DataFrame([row.record.cells for row in stimuli.rows]),
        )

    def _layout(self) -> Layout:
        """An item is a sentence under one measure, and each measure is a part."""
        sentences = [np.unique(observed.sentences) for observed in self._observed.values()]
        _, passages = np.unique(np.concatenate(sentences), return_inverse=True)
        parts = np.repeat(np.arange(len(sentences)), [len(own) for own in sentences])
        groups = {measure: [part] for part, measure in enumerate(self._observed)}
        return Layout(passages, parts, groups)

    def _fingerprint(self) -> str:
        items = [(item.text, item.one_sentence, bool(item.tokens)) for item in self._stimuli.items]
        measures = []
        for name, observed in self._observed.items():
            controls = observed.controls.round(9).tolist()
            measures.append((name, observed.places, controls, observed.values.round(9).tolist()))
        return digest(items, measures, self._folds.tolist())

    def _summary(self, layout: Layout) -> str:
        summary = counted(int(layout.passages.max()) + 1, "sentence")
        missing = [
            f"{one.missing:,} for {name}" for name, one in self._observed.items() if one.missing
        ]
        if missing:
            summary += f"; rows left out for a missing value: {', '.join(missing)}"
        return summary

    def _formulas(self, controls: Controls) -> Listing:
        lags = ["", *(f"_lag{distance}" for distance in range(1, self.spillover + 1))]
        names = list(controls.computed)
        for column in controls.columns:
            is_also_ours = column.casefold() in controls.computed
            names.append(f"input_{column}" if is_also_ours else column)  # as `score` calls it
        control_terms = [_in_r(name + lag) for lag in lags for name in names]
        surprisal_terms = [f"surprisal{lag}" for lag in lags]
        self._control_terms = control_terms
        self._surprisal_terms = surprisal_terms
        rows = []
        for measure in self._observed:
            without = " + ".join(control_terms) or "1"
            with_surprisal = " + ".join(control_terms + surprisal_terms)
            rows.append(["Without surprisal", f"{_in_r(measure)} ~ {without}"])
            rows.append(["With surprisal", f"{_in_r(measure)} ~ {with_surprisal}"])
        caption = "Both regressions, as formulas for R's lm, on each word's mean over its rows."
        return Listing(caption, ["Regression", "Formula"], rows)

    def _rows_used(self) -> Listing:
        total = len(self._stimuli.rows)
        rows = []
        for measure, observed in self._observed.items():
            others = total - observed.rows - observed.missing
            counts = [len(observed.values), observed.rows, observed.missing, others]
            rows.append([measure, *(f"{count:,}" for count in counts)])
        caption = (
            f"What became of the {total:,} rows. The others that were left out are an item's first "
            "word, the words that spillover needs after it, and sentences of the training text."
        )
        headings = [
            "Measure",
            "Words fitted",
            "Rows used",
            "With a missing value",
            "Others left out",
        ]
        return Listing(caption, headings, rows, text_columns=1)

    def unable(self, scorer: Scorer) -> str | None:
        is_open_ended = any(row.is_open_ended for row in self._stimuli.rows)
        if is_open_ended and scorer.context == "both":
            return "sees both sides, so needs the text after each target (after_field=)"
        return None

    def to_score(self) -> list[Item]:
        return self._stimuli.items

    def analyse(self, words: WordTable) -> Analysis:
        scored = [words[item] for item in self._stimuli.items]
        findings = Findings()
        by_measure = []
        for name, observed in self._observed.items():
            surprisals = _surprisals(observed, scored)
            clusters = observed.sentences
            sizes = [chain[0].stop - chain[0].start for chain in observed.places]
            fitted = {"cluster": clusters, "fold": self._folds[clusters], "size": sizes}
            controls = pd.DataFrame(observed.controls, columns=self._control_terms)
            by_measure.append(
                fit_measure(
                    pd.Series(observed.values, name=name),
                    controls.iloc[:, regression.independent_columns(observed.controls)],
                    pd.DataFrame(surprisals / np.log(2), columns=self._surprisal_terms),
                    pd.DataFrame(fitted),
                    findings,
                )
            )
        statistics = {
            name: np.concatenate([one[name] for one in by_measure]) for name in by_measure[0]
        }

        places = {chain[0] for observed in self._observed.values() for chain in observed.places}
        unknown = [scored[item].unknown[start:stop].any() for item, start, stop in places]
        columns: dict[str, Any] = {"surprisal": [], "unknown": []}
        for row in self._stimuli.rows:
            own = scored[row.item]
            has_words = row.words.start < row.words.stop
            columns["surprisal"].append(in_bits(own.log_probs[row.words]) if has_words else None)
            columns["unknown"].append(int(own.unknown[row.words].any()))
        return Analysis(statistics, float(np.mean(unknown)), columns, findings)


def _surprisals(observed: Observations, scored: Sequence[WordScores]) -> np.ndarray:
    """Return nats for each place, and then for the places before it that may spill over."""
    rows = []
    for chain in observed.places:
        rows.append([-scored[item].log_probs[start:stop].sum() for item, start, stop in chain])
    return np.array(rows)


def _in_r(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d_][\w.]*", name) else f"`{name}`"


@dataclass(kw_only=True)
class Human(HumanTask, TargetColumns, WordColumns, SentenceColumns):
    path: Source

    default_controls = Controls(computed=("length", "position", "frequency"), columns=())

    def read(self) -> None:
        shape = Shape.of(self)
        records = read_table(self.path, shape, self._required_columns())
        self._take(str(self.path), stimuli_of(str(self.path), records, shape))


@dataclass(kw_only=True)
class Ucl(HumanTask):
    raw: Raw = True
    measures: Measures = ("cloze_s", "RTfirstpass", "self_paced_reading_time", "N400")
    zeros: ZerosSetting = "keep"  # its times are means over readers

    default_controls = Controls(computed=(), columns=("Subtlex_log10", "length", "context_length"))

    def read(self) -> None:
        """Its authors leave out the words that hold punctuation or a clitic."""
        columns = dict.fromkeys(
            ["sentence", "context_length", "is_start_end"], "the published file"
        )
        records = list(read_records(fetch("ucl"), "utf-8", columns | self._required_columns()))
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
        self._take("ucl", stimuli)

    def _language(self, dataset: Dataset) -> str:
        return "en"

    def load(self, dataset: Dataset) -> Items:
        return replace(super().load(dataset), credit=CREDITS["ucl"])
