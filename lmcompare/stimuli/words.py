"""The one table of words. Every command that reads stimuli scores it, and sums parts of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from lmcompare.files.table import Table
from lmcompare.text.items import NO_SPACE, Item
from lmcompare.text.word_scores import WordScores

_WORD_AND_SPACE = re.compile(r"\S+\s*")


class Cell(NamedTuple):
    """A run of an item's words, as one cell of the user's table gave them."""

    words: int
    region: str = ""
    #: A context is read by the model, and gets no score.
    is_context: bool = False
    #: False if all of its text went to a neighbour. A cell that was typed blank scores 0.
    has_score: bool = True


@dataclass(frozen=True, eq=False)
class Words:
    """Items, their cells and their words, with the user's rows joined to them by number."""

    #: Each different item once, however many readers' rows repeat it.
    items: list[Item]
    #: The cells of all items in reading order, with the fields of `Cell` and their `item`.
    cells: pd.DataFrame
    table: Table = field(default_factory=Table)
    #: For each row of `table`: its `item`, the `cell` that it stands for, and its `sentence_id`.
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    notices: Sequence[str] = ()

    @classmethod
    def of(cls, items: Sequence[Item], cells: Sequence[Sequence[Cell]] | None = None) -> Self:
        """Make the table of some items. By default, each is one cell."""
        if cells is None:
            cells = [[Cell(len(item.text.split()))] for item in items]
        frame = pd.DataFrame([cell for own in cells for cell in own], columns=Cell._fields)
        frame["item"] = np.repeat(np.arange(len(items)), [len(own) for own in cells])
        return cls(list(items), frame)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each word. Its `position` counts from 1, after any context."""
        cell = np.repeat(np.arange(len(self.cells)), self.cells.words)
        frame = self.cells[["item", "region", "is_context"]].iloc[cell].reset_index(drop=True)
        frame["cell"] = cell
        frame["word"] = pd.Series(
            [word for item in self.items for word in item.text.split()], dtype=object
        )
        frame["position"] = (~frame.is_context).groupby(frame["item"]).cumsum()
        return frame

    @cached_property
    def first_words(self) -> np.ndarray:
        """Each cell's first row in `frame`. An empty cell has that of the word before it."""
        counts = self.cells.words.to_numpy()
        starts = np.cumsum(counts) - counts
        is_after_a_word = self.cells.groupby("item").words.cumsum().to_numpy() > 0
        return starts - ((counts == 0) & is_after_a_word)

    @cached_property
    def texts(self) -> list[str]:
        """Each cell's text, as its reader saw it."""
        spaced = [word for item in self.items for word in _WORD_AND_SPACE.findall(item.text)]
        texts = []
        for start, count in zip(self.first_words.tolist(), self.cells.words.tolist(), strict=True):
            texts.append("".join(spaced[start : start + count]).rstrip().replace(NO_SPACE, ""))
        return texts

    @cached_property
    def regions(self) -> list[str]:
        """The regions' names, in reading order."""
        named = self.cells[self.cells.region != ""]
        regions: list[str] = []
        for own in dict.fromkeys(named.groupby("item").region.agg(tuple)):
            # A region that is new goes after the one that it follows in this item.
            place = 0
            for region in own:
                if region not in regions:
                    regions.insert(place, region)
                place = regions.index(region) + 1
        return regions

    def by_word(self) -> Self:
        """Return the same words, each in a cell of its own."""
        cells = self.frame[["region", "is_context", "item"]].assign(words=1, has_score=True)
        return replace(self, cells=cells)

    def by_item(self) -> Self:
        """Return the same words, with one cell for all of an item that is no context."""
        sums = self.cells.groupby(["item", "is_context"], sort=False).words.sum()
        return replace(self, cells=sums.reset_index().assign(region="", has_score=True))

    def scored(self, by_item: Sequence[WordScores]) -> pd.DataFrame:
        """Return `frame` with one model's `surprisal` in bits, and whether each word is `unknown`.

        `end` is the surprisal of a sentence's end after the word, for a model that predicts those.
        """
        ends = [np.zeros(len(one.log_probs)) if one.ends is None else one.ends for one in by_item]
        return self.frame.assign(
            surprisal=np.concatenate([one.log_probs for one in by_item]) / -np.log(2),
            end=np.concatenate(ends) / -np.log(2),
            unknown=np.concatenate([one.unknown for one in by_item]).astype(bool),
        )

    def sums(self, by_word: pd.Series | np.ndarray) -> np.ndarray:
        """Sum a value over each cell's words. One that is NaN makes the sum NaN."""
        sums = np.bincount(self.frame.cell, np.asarray(by_word, float), len(self.cells))
        return np.where(self.cells.has_score, sums, np.nan)

    def totals(self, scored: pd.DataFrame) -> np.ndarray:
        """Return each item's surprisal with its sentence ends, and without its context."""
        bits = (scored.surprisal + scored.end).where(~scored.is_context)
        return bits.groupby(scored["item"]).sum(min_count=1).to_numpy()

    def lagged(self, by_cell: pd.DataFrame, distance: int) -> pd.DataFrame:
        """Give each cell the values of the one so far before it. Empty cells are passed over."""
        is_read = (self.cells.words > 0) & ~self.cells.is_context
        shifted = by_cell[is_read].groupby(self.cells["item"][is_read]).shift(distance)
        return shifted.reindex(by_cell.index).add_suffix(f"_lag{distance}")
