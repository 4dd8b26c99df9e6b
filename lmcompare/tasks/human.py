"""How well surprisal predicts people: reading times, cloze or EEG."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import InputError, counted, in_a_list, option, suggestion
from lmcompare.evaluation.metrics import Layout, Metric
from lmcompare.evaluation.regression import FOLDS
from lmcompare.evaluation.student import FEWEST_CLUSTERS
from lmcompare.files.public_data import CREDITS, fetch
from lmcompare.stimuli.clusters import clusters_of, item_names, sentences_in
from lmcompare.stimuli.controls import COMPUTED, zipf_frequencies
from lmcompare.stimuli.measures import Zeros, surprisal_by_cell
from lmcompare.stimuli.reading import read_words, unfinished
from lmcompare.stimuli.shapes import (
    Raw,
    SentenceColumns,
    Shape,
    TableSettings,
    TargetColumns,
    WordColumns,
)
from lmcompare.stimuli.tables import read_table
from lmcompare.stimuli.words import Words
from lmcompare.storage import digest
from lmcompare.tasks.contract import Analysis, EvaluationSet, Source
from lmcompare.tasks.findings import Findings
from lmcompare.tasks.human_data import (
    Measures,
    RegressionSettings,
    WordData,
    described_cells,
    with_lags,
    without_first_words,
)
from lmcompare.tasks.human_description import formulas, preparation, regressions, rows_used
from lmcompare.tasks.human_fit import fit_measure, fit_metrics
from lmcompare.tasks.methods import reading_steps, repeats_left_out
from lmcompare.tasks.word_task import WordTask
from lmcompare.text.items import Item
from lmcompare.trained.scorer import Scorer

_KNOWN_CONTROLS = (*COMPUTED, "sentence_position")
_DECIMALS = 6


@dataclass(kw_only=True)
class HumanTask(WordTask, RegressionSettings):
    """Each measure is averaged over readers and regressed on the controls, with and without the
    model's surprisal (for a two-sided model, its slot surprisal). The held-out gain in
    log-likelihood, by ten-fold cross-validation, ranks the models. The total slope, summed over the
    word and its spillover, says whether surprisal adds to the controls."""

    kind = "human"
    aim = "predicts people"
    plots = ("fit", "residuals")
    takes_columns = True
    #: Those that we work out from the words, and those that are columns of the table.
    computed_controls: ClassVar[Sequence[str]] = ()
    column_controls: ClassVar[Sequence[str]] = ()
    data_set: ClassVar[str] = ""

    def metrics(self) -> Sequence[Metric]:
        return fit_metrics(self.spillover)

    def _required_columns(self) -> dict[str, str]:
        """Return the measures, and the controls that cannot be computed, each with its flag."""
        self.require_range()
        flag = option("controls" if self.only_controls is None else "only_controls")
        named = [name for name in self._named_controls() if name.casefold() not in _KNOWN_CONTROLS]
        return dict.fromkeys(named, flag) | dict.fromkeys(self.measures, option("measures"))

    def _named_controls(self) -> list[str]:
        """Return each once, whatever its case."""
        if self.controls and self.only_controls is not None:
            either = f"{option('controls')} or {option('only_controls')}"
            raise InputError(f"{self.label}: give {either}, but not both")
        named = self.only_controls
        if named is None:
            named = (*self.column_controls, *(self.controls or ()))
        by_folded_name: dict[str, str] = {}
        for name in filter(None, named):
            by_folded_name.setdefault(name.casefold(), name)
        for measure in self.measures:
            if measure.casefold() in by_folded_name:
                raise InputError(f"{self.label}: {measure!r} is both a measure and a control")
        return list(by_folded_name.values())

    def _controls(self) -> tuple[list[str], list[str]]:
        """Return the controls to compute, and the columns. A column replaces no default."""
        computed = list(self.computed_controls if self.only_controls is None else ())
        columns = []
        for name in self._named_controls():
            heading = self.words.table.heading(name)
            if heading:
                columns.append(heading)
            elif name.casefold() not in computed:
                computed.append(name.casefold())
        return computed, columns

    def _take(self, source: str, words: Words, shape: Shape, item_columns: Sequence[str]) -> None:
        self._source = source
        self.words = words if shape.names_a_word else without_first_words(words)
        self._shape = shape
        self._unfinished = unfinished(words, shape)
        self._names = item_names(words, item_columns)
        self._surprisal_columns: dict[str, pd.Series] = {}

    def take_column(self, name: str) -> None:
        table = self.words.table
        heading = table.heading(name)
        if heading is None:
            raise InputError(
                f"{self._source}: there is no column {name!r}{suggestion(name, table.cells)}; "
                "after column:, name one that holds surprisal in bits"
            )
        if heading in self.measures:
            raise InputError(f"{self._source}: {heading!r} is both a measure and a model")
        self._surprisal_columns[name] = surprisal_by_cell(self.words, heading)

    def _language(self, dataset: Dataset) -> str | None:
        return dataset.settings.named_language

    def load(self, dataset: Dataset) -> EvaluationSet:
        words = self.words
        language = self._language(dataset)
        computed, columns = self._controls()
        frequencies = {}
        if "frequency" in computed:
            remedy = f"name controls of your own with {option('only_controls')}"
            in_order = words.frame.word.tolist()
            frequencies = zipf_frequencies(in_order, language, words.table.place(0), remedy)
        # A model reads on from a context, but that is still a sentence of its own.
        items = [item._replace(one_sentence=self._shape.one_sentence) for item in words.items]
        self._read_in = language or "en"
        sentences = sentences_in(items, self._read_in)
        each_alone = [[text] for text in sentences.texts]
        leakage = dataset.item_leakage.items(each_alone, self._source, "sentences")

        cells = described_cells(words, sentences, frequencies, self._unfinished)
        is_read = (np.bincount(words.rows.cell, minlength=len(cells)) > 0) & (words.cells.words > 0)
        self._add_clusters(cells, is_read, sentences.texts, dataset.settings.seed)
        self._cells = cells
        self._read = cells.index[is_read]

        # Not every model scores an item's first word, so no word that needs its score is fitted.
        is_candidate = is_read & self._has_all_lags(cells.length.mask(cells.opens_item))
        is_candidate &= leakage.kept[cells.sentence]
        is_candidate &= ~(cells[list(self.exclude)] > 0).any(axis="columns")
        has_surprisal = pd.Series(True, cells.index)
        for bits in self._surprisal_columns.values():
            has_surprisal &= self._has_all_lags(bits)
        data = WordData(words, self, cells, computed, columns)
        self._observed = {
            name: data.observations(name, is_candidate, has_surprisal) for name in self.measures
        }
        layout = self._layout()
        surprisals = list(self._surprisal_terms(cells.length))
        return EvaluationSet(
            layout,
            self._fingerprint(),
            first=words.items[:1],
            repeats=leakage.left_out,
            notices=[*words.notices, *leakage.notices],
            summary=self._summary(layout),
            tokens=len(words.frame),
            listings=[
                formulas(self._observed, surprisals, self.log),
                rows_used(self._observed, len(words.rows)),
            ],
            own_rows=self._word_table(data),
        )

    def _add_clusters(
        self, cells: pd.DataFrame, is_read: pd.Series, texts: Sequence[str], seed: int
    ) -> None:
        clusters = clusters_of(cells[is_read], texts, self._names)
        count = clusters.max(initial=-1) + 1
        if count < FEWEST_CLUSTERS and len(self._names.columns) > 1:
            first, *others = self._names
            raise InputError(
                f"{self._source}: the column {first!r} comes first, so it names the item, and that "
                f"leaves {counted(count, 'cluster')} where the tests need {FEWEST_CLUSTERS}; give "
                f"more items, or their column first, as in {option('item_field', *others, first)}"
            )
        folds = np.random.RandomState(seed).permutation(count) % FOLDS
        cells[["cluster", "fold"]] = -1
        cells.loc[is_read, ["cluster", "fold"]] = np.column_stack([clusters, folds[clusters]])
        cells["size"] = self.words.cells.words

    def _surprisal_terms(self, bits: pd.Series) -> pd.DataFrame:
        return with_lags(self.words, bits.to_frame("surprisal"), self.spillover)

    def _has_all_lags(self, by_cell: pd.Series) -> pd.Series:
        return self._surprisal_terms(by_cell).notna().all(axis="columns")

    def _layout(self) -> Layout:
        """An item is a cluster under one measure, and each measure is a part."""
        of_cell = self._cells.cluster
        clusters = [np.unique(of_cell[one.values.index]) for one in self._observed.values()]
        _, passages = np.unique(np.concatenate(clusters), return_inverse=True)
        parts = np.repeat(np.arange(len(clusters)), [len(own) for own in clusters])
        return Layout(passages, parts, {name: [part] for part, name in enumerate(self._observed)})

    def _fingerprint(self) -> str:
        """Hash what is fitted, in an order that does not depend on that of the user's rows."""
        items = np.array([digest(item) for item in self.words.items])
        places = self._cells[["position", "size", "cluster", "fold"]].to_numpy(float)
        measures = []
        for name, observed in self._observed.items():
            used = observed.values.index
            numbers = np.column_stack([places[used], observed.controls, observed.values])
            own_items = items[self._cells["item"][used]].tolist()
            rows = zip(own_items, numbers.round(_DECIMALS).tolist(), strict=True)
            measures.append((name, sorted(rows)))
        return digest(measures, self.spillover)

    def _summary(self, layout: Layout) -> str:
        words = counted(len(self._fitted_cells()), "word" if self._shape.names_a_word else "item")
        summary = f"{words} in {counted(layout.independent, 'cluster')}"
        observed = self._observed.items()
        missing = [f"{one.rows_missing:,} for {name}" for name, one in observed if one.rows_missing]
        if missing:
            summary += f"; rows left out for a missing value: {', '.join(missing)}"
        return "; ".join([summary, *self.words.table.notes])

    def _fitted_cells(self) -> np.ndarray:
        return np.unique(np.concatenate([one.values.index for one in self._observed.values()]))

    def _word_table(self, data: WordData) -> pd.DataFrame:
        """Return a row for each word that was read, with all that is needed to fit it again."""
        cells = self._cells
        names = self._names.groupby(level=0).min().reindex(range(len(self.words.items)))
        labels = [" | ".join(own) or number for number, own in enumerate(names.to_numpy(), 1)]
        texts = pd.Series(self.words.texts)
        if not self._shape.names_a_word:
            whole = self.words.by_item()
            texts = cells["item"].map(pd.Series(whole.texts).groupby(whole.cells["item"]).last())
        table = {"item": np.array(labels, object)[cells["item"]], "cluster": cells.cluster + 1}
        table |= {"fold": cells.fold + 1, "word": texts, **data.measures, **data.terms}
        for observed in self._observed.values():
            table[f"used_{observed.values.name}"] = cells.index.isin(observed.values.index) * 1
        return pd.DataFrame(table).loc[self._read]

    def methods(self) -> Iterator[str]:
        yield f"We related surprisal to {in_a_list(self._observed)}{self.data_set}."
        yield from reading_steps(self.settings())
        yield from preparation(self, self._observed, self._shape.names_a_word)
        yield from repeats_left_out(self.items.repeats, "sentence")
        yield from regressions(self._observed, *self._controls(), self._read_in, self.spillover)
        yield (
            f"Folds and tests were over {self.items.layout.independent:,} clusters, each a "
            "sentence together with any other conditions of its item."
        )

    def unable(self, scorer: Scorer) -> str | None:
        if self._unfinished.any() and scorer.context == "both":
            return "sees both sides, so needs the text after each target (after_field=)"
        return super().unable(scorer)

    def analyse(self, scored: pd.DataFrame) -> Analysis:
        analysis = self._fitted(pd.Series(self.words.sums(scored.surprisal)))
        is_unknown = self.words.sums(scored.unknown) > 0
        columns = {**analysis.columns, "unknown": is_unknown[self._read] * 1}
        share = float(is_unknown[self._fitted_cells()].mean())
        return replace(analysis, columns=columns, unknown_share=share)

    def analysed_column(self, name: str) -> Analysis:
        return self._fitted(self._surprisal_columns[name])

    def _fitted(self, bits: pd.Series) -> Analysis:
        surprisals = self._surprisal_terms(bits.round(_DECIMALS) + 0.0)  # -0.0 becomes 0.0
        findings = Findings()
        by_measure = []
        for name, one in self._observed.items():
            used = one.values.index
            by_measure.append(
                fit_measure(
                    one.values.rename(name),
                    one.controls,
                    surprisals.loc[used],
                    self._cells.loc[used],
                    findings,
                )
            )
        statistics = {
            name: np.concatenate([one[name] for one in by_measure]) for name in by_measure[0]
        }
        columns = {name: surprisals[name].to_numpy()[self._read] for name in surprisals}
        return Analysis(statistics, None, columns, findings)


@dataclass(kw_only=True)
class Human(HumanTask, TargetColumns, WordColumns, SentenceColumns):
    path: Source

    computed_controls = COMPUTED

    def read(self) -> None:
        """Where each row holds its whole text, the item's columns only say which rows cluster."""
        item_columns = self.item_field or ()
        is_by_word = self.word_field and not self.context_field
        shape = Shape.of(self, item_field=self.item_field if is_by_word else None)
        required = self._required_columns() | dict.fromkeys(item_columns, option("item_field"))
        self._take(str(self.path), read_words(self.path, shape, required), shape, item_columns)


@dataclass(kw_only=True)
class Ucl(HumanTask):
    raw: Raw = True
    measures: Measures = ("cloze_s", "RTfirstpass", "self_paced_reading_time", "N400")
    zeros: Zeros = "keep"  # its times are means over readers

    column_controls = ("Subtlex_log10", "length", "context_length")
    data_set = (
        " in the UCL corpus (Frank et al. 2013; Frank et al. 2015; de Varda et al. 2024), less the "
        "words that hold punctuation or a clitic"
    )

    def read(self) -> None:
        """Its authors leave out the words that hold punctuation or a clitic."""
        own = dict.fromkeys(["sentence", "context_length", "is_start_end"], "the published file")
        table = read_table(fetch("ucl"), TableSettings(), own | self._required_columns())
        table = table.take(table.numbers("is_start_end") == 0)
        items, sentences = pd.factorize(table.names("sentence"))
        words = Words.of([Item(sentence) for sentence in sentences]).by_word()
        first_cells = np.searchsorted(words.cells["item"], items)
        cells = first_cells + table.whole_numbers("context_length")
        words = replace(words, table=table, rows=pd.DataFrame({"item": items, "cell": cells}))
        shape = Shape(word_field="word", item_field=("sentence",), one_sentence=True)
        self._take("ucl", words, shape, item_columns=())

    def _language(self, dataset: Dataset) -> str:
        return "en"

    def load(self, dataset: Dataset) -> EvaluationSet:
        return replace(super().load(dataset), credit=CREDITS["ucl"])
