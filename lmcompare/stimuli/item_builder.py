"""Putting items together from their cells, and keeping each different one once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lmcompare.files.table import Table
from lmcompare.stimuli.cells import JOINS_FORWARD, joined, quote_swaps
from lmcompare.stimuli.markup import Cleaner, Notices
from lmcompare.stimuli.shapes import Shape
from lmcompare.stimuli.words import Cell, Words
from lmcompare.text.items import Item


class CellText(NamedTuple):
    """The text of one cell of an item."""

    text: str
    region: str = ""
    is_context: bool = False


class ItemBuilder:
    """Collects a table's items, whatever its shape."""

    def __init__(self, shape: Shape, notices: Notices) -> None:
        self.shape = shape
        keeps_apart = shape.as_typed or shape.raw is False
        self.cleaner = Cleaner(shape, notices, keeps_apart=keeps_apart, no_spaces=shape.no_spaces)
        self._numbers: dict[tuple[Item, tuple[Cell, ...], int], int] = {}
        #: By region, the one to which it lost a whole cell.
        self._hosts: dict[str, str] = {}

    @property
    def items(self) -> list[Item]:
        return [item for item, _, _ in self._numbers]

    def joined(self, parts: Sequence[CellText]) -> tuple[Item, list[Cell]]:
        """Apply the rule for cells to an item's clean parts."""
        texts = self.cleaner.whole_words([part.text for part in parts])
        cells = []
        for number, (part, text) in enumerate(zip(parts, texts, strict=True)):
            is_emptied = bool(part.text) and not text
            if is_emptied:
                self._note_host(parts, texts, number)
            is_blank_region = not part.text and not self.shape.word_field
            has_score = bool(text) or is_blank_region
            cells.append(Cell(len(text.split()), part.region, part.is_context, has_score))
        # Our own models start afresh at each sentence, so they would never use a context.
        reads_on = self.shape.one_sentence or bool(self.shape.context_field)
        return Item(joined(texts, self.shape.no_spaces), reads_on), cells

    def _note_host(self, parts: Sequence[CellText], texts: Sequence[str], emptied: int) -> None:
        swaps = quote_swaps([part.text for part in parts])
        step = 1 if JOINS_FORWARD.search(parts[emptied].text.translate(swaps)) else -1
        host = emptied + step
        while not texts[host]:
            host += step
        self._hosts.setdefault(parts[emptied].region, parts[host].region)
        done = "Joined marks, clitics and halves of words to their word, and scored them there"
        self.cleaner.notices.add(done, parts[emptied].text)

    def add(self, item: Item, cells: Sequence[Cell], label: int = 0) -> int:
        """Return the item's number, which is that of an earlier one if they are the same."""
        return self._numbers.setdefault((item, tuple(cells), label), len(self._numbers))

    def words(
        self, table: Table, items: np.ndarray, own_cells: np.ndarray | int, sentences: np.ndarray
    ) -> Words:
        """Join the rows to the items. Each has its item, its cell in that, and its sentence."""
        words = Words.of(self.items, [cells for _, cells, _ in self._numbers])
        first_cells = np.searchsorted(words.cells["item"], np.arange(len(words.items)))
        cells = first_cells[items] + own_cells
        rows = pd.DataFrame({"item": items, "cell": cells, "sentence_id": sentences + 1})
        return replace(self._with_merged_regions(words), table=table, rows=rows)

    def _with_merged_regions(self, words: Words) -> Words:
        """Merge a region that never keeps a word into its host, in name too: `start+comma`."""
        with_words = set(words.cells.region[words.cells.words > 0])
        guests = {}
        for region, host in self._hosts.items():
            if region and host and region not in with_words:
                guests[region] = host
        if not guests:
            return words
        names = dict.fromkeys(guests, "")
        for host in guests.values():
            members = [one for one in words.regions if guests.get(one, one) == host]
            names[host] = "+".join(members)
        return replace(words, cells=words.cells.replace({"region": names}))
