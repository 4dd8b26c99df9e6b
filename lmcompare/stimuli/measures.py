"""People's readings of words, such as their times, cleaned and averaged over the readers."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.errors import InputError, option
from lmcompare.files.table import Table
from lmcompare.stimuli.words import Words

Zeros = Annotated[
    Literal["missing", "keep"] | None,
    Field(description="Whether a reading of 0 stands for a word that was skipped."),
]

# No cloze value, percentage, count of fixations or EEG amplitude is typically this large.
_TYPICAL_MILLISECONDS = 100
_FEWEST_READINGS_TO_DOMINATE = 100
_ROUNDING_BITS = 1e-3


@dataclass(kw_only=True)
class Cleaning:
    """What is done to each reading of every measure, in this order."""

    zeros: Zeros = None
    range: Annotated[
        tuple[float, ...], Field(description="Drop the readings below LOW or above HIGH.")
    ] = ()
    log: Annotated[bool, Field(description="Take each reading's natural logarithm.")] = False

    def require_range(self) -> None:
        if self.range and not (len(self.range) == 2 and self.range[0] < self.range[1]):
            raise InputError(
                f"give the lowest reading to keep and then the highest, as in "
                f"{option('range', '100', '3000')}"
            )


class Readings(NamedTuple):
    """One measure, with a value for each of the user's rows."""

    #: NaN where a reading is missing or was dropped.
    values: np.ndarray
    is_outside_range: np.ndarray


def cleaned(table: Table, measure: str, cleaning: Cleaning, is_fitted: np.ndarray) -> Readings:
    """Read and clean a measure. Only the rows that `is_fitted` marks can be refused for it."""
    values = table.numbers(measure)
    is_time = _looks_like_milliseconds(values)
    if cleaning.zeros == "missing":
        values = np.where(values == 0, np.nan, values)

    is_outside = np.zeros(len(values), bool)
    if cleaning.range:
        low, high = cleaning.range
        is_outside = (values < low) | (values > high)
        present = values[is_fitted & ~np.isnan(values)]
        if len(present) and is_outside[is_fitted].sum() == len(present):
            raise InputError(
                f"{table.place(is_fitted.argmax())}: {option('range', f'{low:g}', f'{high:g}')} "
                f"leaves no reading of {measure!r}, which runs from {present.min():g} to "
                f"{present.max():g}; give a range in that column's units"
            )
        values = np.where(is_outside, np.nan, values)

    if cleaning.log:
        _require_positive(table, measure, np.where(is_fitted, values, np.nan))
        values = np.log(np.where(values > 0, values, np.nan))
    elif is_time and cleaning.zeros is None:
        _require_no_zeros(table, measure, is_fitted & (values == 0))
    _require_none_dominates(table, measure, np.where(is_fitted, values, np.nan))
    return Readings(values, is_outside)


def _looks_like_milliseconds(values: np.ndarray) -> bool:
    positive = values[values > 0]
    is_seldom_negative = (values < 0).sum() <= len(positive) / 100
    return is_seldom_negative and len(positive) > 0 and np.median(positive) > _TYPICAL_MILLISECONDS


def _require_no_zeros(table: Table, measure: str, is_zero: np.ndarray) -> None:
    if is_zero.any():
        raise InputError(
            f"{table.place(is_zero.argmax())}: {measure!r} looks like milliseconds, and "
            f"{is_zero.sum():,} of its values are 0; give {option('zeros', 'missing')} if those "
            f"words were skipped, or {option('zeros', 'keep')} to count them as 0"
        )


def _require_positive(table: Table, measure: str, values: np.ndarray) -> None:
    if not (values <= 0).any():
        return
    row = np.nanargmin(values)
    remedy = f"give {option('zeros', 'missing')} if such words were skipped"
    if values[row] < 0:
        remedy = f"drop such readings with {option('range', 'LOW', 'HIGH')}"
    raise InputError(
        f"{table.place(row)}: {measure!r} is {values[row]:g} here, which has no logarithm; "
        f"{remedy}, or fit the readings as they are"
    )


def _require_none_dominates(table: Table, measure: str, values: np.ndarray) -> None:
    readings = np.count_nonzero(~np.isnan(values))
    if readings < _FEWEST_READINGS_TO_DOMINATE:
        return
    squares = np.nan_to_num(values - np.nanmean(values)) ** 2
    row = squares.argmax()
    if squares[row] > squares.sum() / 2:
        raise InputError(
            f"{table.place(row)}: this one reading of {measure!r}, "
            f"{table.cells[measure].iat[row]}, holds {squares[row] / squares.sum():.0%} of the sum "
            f"of squares of all {readings:,}, and would decide the result; drop such readings "
            f"with {option('range', 'LOW', 'HIGH')}"
        )


def means_by_cell(words: Words, values: np.ndarray) -> pd.Series:
    """Average the rows of each cell, less those that are NaN."""
    means = pd.Series(values).groupby(words.rows.cell.to_numpy()).mean()
    return means.reindex(words.cells.index)


def spreads_by_cell(words: Words, values: np.ndarray) -> pd.Series:
    """Return the gap between the largest and the smallest of each cell's rows."""
    by_cell = pd.Series(values).groupby(words.rows.cell.to_numpy())
    return by_cell.max() - by_cell.min()


def surprisal_by_cell(words: Words, column: str) -> pd.Series:
    """Return a column of surprisal, in which a word's readers must agree."""
    table = words.table
    bits = table.numbers(column)
    is_negative = bits < -_ROUNDING_BITS
    if is_negative.any():
        row = is_negative.argmax()
        raise InputError(
            f"{table.place(row)}: the column {column!r} holds {bits[row]:g}, and surprisal is "
            "never negative; give it in bits, as -log2 of the probability"
        )
    spreads = spreads_by_cell(words, bits)
    if spreads.max() > _ROUNDING_BITS:
        own = np.where(words.rows.cell == spreads.idxmax(), bits, np.nan)
        first, second = sorted([np.nanargmin(own), np.nanargmax(own)])
        raise InputError(
            f"{table.place(second)}: the column {column!r} holds {bits[second]:g}, but "
            f"{bits[first]:g} for the same word at {table.place(first)}; give all of a word's "
            "readers the same surprisal"
        )
    return means_by_cell(words, bits)
