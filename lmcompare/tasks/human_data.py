"""The words that are fitted to people's measures, with their controls and their clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.errors import InputError, counted, option
from lmcompare.evaluation.regression import independent_columns
from lmcompare.evaluation.student import FEWEST_CLUSTERS
from lmcompare.files.records import distinct_name
from lmcompare.stimuli.clusters import Sentences
from lmcompare.stimuli.controls import MAX_SPILLOVER, computed_controls
from lmcompare.stimuli.measures import Cleaning, cleaned, means_by_cell, spreads_by_cell
from lmcompare.stimuli.shapes import Columns
from lmcompare.stimuli.words import Words

Measures = Annotated[Columns, Field(min_length=1, description="The columns of people's measures.")]

#: An earlier word's position follows from the word's own.
_WITHOUT_LAGS = ("position", "sentence_position")
_OUR_COLUMNS = ("item", "cluster", "fold", "word")


@dataclass(kw_only=True)
class RegressionSettings(Cleaning):
    measures: Measures
    controls: Annotated[
        Columns | None, Field(description="Columns to add to the default controls.")
    ] = None
    only_controls: Annotated[
        Columns | None, Field(description="Columns that replace the default controls.")
    ] = None
    spillover: Annotated[
        int, Field(ge=0, le=MAX_SPILLOVER, description="Add so many earlier words to both fits.")
    ] = 0
    exclude: Annotated[
        tuple[Literal["first", "last", "punctuation"], ...],
        Field(description="Leave out sentences' first or last words, or words with a mark."),
    ] = ()


class Observations(NamedTuple):
    """One measure on the words that are fitted, indexed by their cells."""

    values: pd.Series
    controls: pd.DataFrame
    #: The controls that were constant on these words, or followed from the others.
    dropped: list[str]
    rows_used: int
    rows_missing: int
    rows_outside_range: int


def without_first_words(words: Words) -> Words:
    """Give an item's first word a cell of its own, since not every model scores it.

    A row that stood for a whole sentence then stands for the rest of it.
    """
    cells = words.cells
    is_split = (cells.groupby("item").words.cumsum() == cells.words) & (cells.words > 1)
    copies = 1 + is_split.to_numpy()
    last_copy = np.cumsum(copies) - 1
    split = cells.loc[cells.index.repeat(copies)].reset_index(drop=True)
    split.loc[last_copy[is_split] - 1, "words"] = 1
    split.loc[last_copy[is_split], "words"] -= 1
    return replace(words, cells=split, rows=words.rows.assign(cell=last_copy[words.rows.cell]))


def with_lags(words: Words, by_cell: pd.DataFrame, spillover: int) -> pd.DataFrame:
    """Return the columns, and then their values for each earlier word."""
    lagging = [name for name in by_cell if str(name).casefold() not in _WITHOUT_LAGS]
    lags = [words.lagged(by_cell[lagging], distance) for distance in range(1, spillover + 1)]
    return pd.concat([by_cell, *lags], axis="columns")


def described_cells(
    words: Words, sentences: Sentences, frequencies: Mapping[str, float], unfinished: np.ndarray
) -> pd.DataFrame:
    """Return each cell's computed controls, its `sentence`, and what may exclude it."""
    of_word = sentences.of_word
    cells = computed_controls(words, frequencies)
    cells["item"] = words.cells["item"]
    cells["sentence"] = of_word.sentence.to_numpy()[words.first_words]
    cells["sentence_position"] = of_word.position.to_numpy(float)[words.first_words]
    items = words.frame["item"]
    may_go_on = ~items.duplicated(keep="last") & unfinished[items]
    cells["first"] = words.sums(of_word.position == 1) > 0
    cells["last"] = words.sums(of_word.is_last & ~may_go_on) > 0
    cells["opens_item"] = words.sums(~items.duplicated()) > 0
    return cells


class WordData:
    """Makes each measure's observations, and the table of words from which they can be refitted."""

    def __init__(
        self,
        words: Words,
        settings: RegressionSettings,
        cells: pd.DataFrame,
        computed: Sequence[str],
        columns: Sequence[str],
    ) -> None:
        """`cells` are from `described_cells`, with their `cluster`."""
        self._words = words
        self._settings = settings
        self._cells = cells
        self._computed = cells[list(computed)]
        self._taken = {*_OUR_COLUMNS, *self._with_lag_names("surprisal")}
        for name in computed:
            self._taken.update(self._with_lag_names(name))
        self._measure_names = {
            name: self._free_name(name) for name in dict.fromkeys(settings.measures)
        }
        self._taken.update(f"used_{name}" for name in self._measure_names.values())
        self._by_row = {self._free_name(name): words.table.numbers(name) for name in columns}
        #: By name, for all cells: each averaged measure, and each control that was fitted.
        self.measures: dict[str, pd.Series] = {}
        self.terms: dict[str, pd.Series] = {}

    def _with_lag_names(self, name: str) -> list[str]:
        return [name, *(f"{name}_lag{lag}" for lag in range(1, self._settings.spillover + 1))]

    def _free_name(self, column: str) -> str:
        """Rename a column of the user's as `score` does, if it or a lag has a name of ours."""
        name = column
        if self._taken.intersection(self._with_lag_names(column)):
            name = distinct_name(f"input_{column}", self._taken)
        self._taken.update(self._with_lag_names(name))
        return name

    def observations(
        self, measure: str, is_candidate: pd.Series, has_surprisal: pd.Series
    ) -> Observations:
        """Average a measure over the readers of the candidate cells that have every term."""
        words = self._words
        cell_of_row = words.rows.cell.to_numpy()
        means = {name: means_by_cell(words, values) for name, values in self._by_row.items()}
        controls = with_lags(words, self._computed.assign(**means), self._settings.spillover)
        is_whole = is_candidate & has_surprisal & controls.notna().all(axis="columns")

        has_controls = ~np.isnan([np.zeros(len(cell_of_row)), *self._by_row.values()]).any(axis=0)
        is_fitted = is_whole.to_numpy()[cell_of_row] & has_controls
        readings = cleaned(words.table, measure, self._settings, is_fitted)
        by_row = np.where(has_controls, readings.values, np.nan)
        values = means_by_cell(words, by_row).rename(self._measure_names[measure])
        controls = self._on_own_rows(controls, ~np.isnan(by_row), str(values.name))
        is_used = is_whole & values.notna()
        self._require_enough(measure, values[is_used], has_candidates=is_candidate.any())

        kept = controls.columns[independent_columns(controls[is_used].to_numpy(float))]
        self._require_residuals(measure, int(is_used.sum()), len(kept))
        self.measures[str(values.name)] = values
        self.terms |= dict(controls[kept])
        is_counted = is_candidate.to_numpy()[cell_of_row]
        used = int((is_fitted & ~np.isnan(by_row)).sum())
        outside = int((is_counted & readings.is_outside_range).sum())
        return Observations(
            values[is_used],
            controls.loc[is_used, kept],
            dropped=[name for name in controls if name not in kept],
            rows_used=used,
            rows_missing=int(is_counted.sum()) - used - outside,
            rows_outside_range=outside,
        )

    def _on_own_rows(
        self, controls: pd.DataFrame, is_read: np.ndarray, measure: str
    ) -> pd.DataFrame:
        """Average a control that differs between readers over the rows that have the measure."""
        for name, values in self._by_row.items():
            if spreads_by_cell(self._words, values).max() > 0:
                own = means_by_cell(self._words, np.where(is_read, values, np.nan))
                controls = controls.assign(**{name: own})
                if len(self._measure_names) > 1:
                    controls = controls.rename(columns={name: self._free_name(f"{name}_{measure}")})
        return controls

    def _require_residuals(self, measure: str, words: int, controls: int) -> None:
        terms = 2 + controls + self._settings.spillover
        if words <= terms:
            raise InputError(
                f"{self._words.table.place(0)}: too few words ({words}) have {measure!r} to fit "
                f"{terms} terms; give more items, or fewer controls with {option('only_controls')}"
            )

    def _require_enough(self, measure: str, values: pd.Series, has_candidates: bool) -> None:
        place = self._words.table.place(0)
        clusters = self._cells.cluster[values.index].nunique()
        if clusters < FEWEST_CLUSTERS:
            settings = ["range", "exclude", "spillover"]
            given = [option(name) for name in settings if getattr(self._settings, name)]
            more = "more items" if has_candidates else "longer items (no first word is fitted)"
            remedy = f"give {more}{''.join(f', or loosen {name}' for name in given)}"
            raise InputError(
                f"{place}: the words that have {measure!r} and every term make "
                f"{counted(clusters, 'cluster')} (sentences, or items in all their conditions), "
                f"where the tests need {FEWEST_CLUSTERS}; {remedy}"
            )
        if np.allclose(values, values.iloc[0], rtol=1e-12, atol=0):
            raise InputError(
                f"{place}: the measure {measure!r} is constant, at {values.iloc[0]:g}; "
                f"name another column with {option('measures')}"
            )
