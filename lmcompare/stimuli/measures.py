"""People's measures of words, such as reading times, as one observation for each place."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from lmcompare.errors import InputError
from lmcompare.stimuli.former.cell_numbers import column_of_numbers
from lmcompare.stimuli.former.controls import control
from lmcompare.stimuli.former.shapes import Stimuli
from lmcompare.stimuli.frequencies import zipf_frequencies
from lmcompare.text.items import Item, sentence_numbers, sentences_of
from lmcompare.text.tokenizer import Tokenizer

Zeros = Literal["missing", "keep"]

# No cloze value, percentage, count of fixations or EEG amplitude is typically this large.
_TYPICAL_MILLISECONDS = 100


class Place(NamedTuple):
    """Some words of an item, counted from 0."""

    item: int
    start: int
    stop: int


class Controls(NamedTuple):
    """The controls that we work out from the words come first, and then the user's columns."""

    computed: Sequence[str]
    columns: Sequence[str]


class Observations(NamedTuple):
    """One measure. Which places it has depends on the data alone."""

    places: list[list[Place]]  # each one, and then those before it that may spill over
    controls: np.ndarray  # (places, the controls of each of those)
    values: np.ndarray
    sentences: np.ndarray  # numbered through all of the stimuli
    rows: int  # the user's rows behind the values
    missing: int  # rows that lack the measure or a control, their own or an earlier word's


class MeasureTable:
    def __init__(self, stimuli: Stimuli, controls: Controls, spillover: int, language: str) -> None:
        self._records = [row.record for row in stimuli.rows]
        self._spillover = spillover
        self._words = [item.text.split() for item in stimuli.items]
        self._rows: dict[Place, list[int]] = defaultdict(list)
        self._contexts: dict[int, int] = {}  # by item, how many words are not scored
        first_with_text: dict[tuple[Item, int], int] = {}  # each reader may repeat an item
        for number, row in enumerate(stimuli.rows):
            text_and_context = stimuli.items[row.item], row.context
            item = first_with_text.setdefault(text_and_context, row.item)
            # A whole item stands for all of it but the first word, which not every model scores.
            start = row.words.start if stimuli.shape.names_a_word else max(1, row.words.start)
            self._contexts[item] = row.context
            if start < row.words.stop:
                self._rows[Place(item, start, row.words.stop)].append(number)
        self._ending_at = {(place.item, place.stop): place for place in self._rows}

        self._columns = np.zeros((len(self._records), 0))
        for name in controls.columns:
            values = column_of_numbers(self._records, name)
            self._columns = np.column_stack([self._columns, values])
        self._computed_controls = controls.computed
        self._frequencies: dict[str, float] = {}
        if "frequency" in controls.computed:
            words = [word for item in first_with_text.values() for word in self._words[item]]
            self._frequencies = zipf_frequencies(words, language, self._records[0].place)

        #: Every different item's sentences, as typed.
        self.sentences: list[str] = []
        self._sentence_of: dict[int, np.ndarray] = {}  # by item and word
        for (text, _), number in first_with_text.items():
            sentences = sentences_of(text, Tokenizer(language=language))
            own = np.array(sentence_numbers(text, sentences))
            self._sentence_of[number] = len(self.sentences) + own
            self.sentences += [sentence.typed for sentence in sentences]

    def measures(self, names: Sequence[str], zeros: Zeros | None) -> dict[str, np.ndarray]:
        """Return each measure's value in each row. A time of 0 may stand for a skipped word."""
        columns = {name: column_of_numbers(self._records, name) for name in names}
        times = [name for name, values in columns.items() if _looks_like_milliseconds(values)]
        for name in times:
            is_zero = columns[name] == 0
            if zeros is None and is_zero.any():
                raise InputError(
                    f"{self._records[is_zero.argmax()].place}: {name!r} looks like milliseconds, "
                    f"and {is_zero.sum():,} of its values are 0; give --zeros missing if those "
                    "words were skipped, or --zeros keep to count them as 0"
                )
        if zeros == "missing":
            for name in times or names:
                columns[name][columns[name] == 0] = np.nan
        return columns

    def observations(self, name: str, measure: np.ndarray, is_kept: np.ndarray) -> Observations:
        """`is_kept` says which of the sentences are used."""
        places = []
        controls = []
        values = []
        rows_used = 0
        missing = 0
        all_cells = np.column_stack([measure, self._columns])
        for place, rows in sorted(self._rows.items()):
            chain = self._with_earlier(place)
            if chain[-1].start < 1 or not is_kept[self._sentence(place)]:
                continue
            cells = all_cells[rows]
            whole = cells[~np.isnan(cells).any(axis=1)]
            earlier = [value for other in chain[1:] for value in self._controls(other)]
            if np.isnan(earlier).any():
                whole = whole[:0]
            rows_used += len(whole)
            missing += len(cells) - len(whole)
            if len(whole):
                value, *own_columns = whole.mean(axis=0)
                places.append(chain)
                controls.append([*self._computed(place), *own_columns, *earlier])
                values.append(value)
        self._require_enough(name, controls, values)
        sentences = np.array([self._sentence(chain[0]) for chain in places])
        return Observations(
            places, np.array(controls), np.array(values), sentences, rows_used, missing
        )

    def _require_enough(self, name: str, controls: list[list[float]], values: list[float]) -> None:
        first_row = self._records[0].place
        if not values or len(values) <= len(controls[0]) + self._spillover + 2:
            also = ", which spillover also needs in the rows of the words before"
            raise InputError(
                f"{first_row}: too few words ({len(values)}) have {name!r} and the controls"
                f"{also if self._spillover else ''}"
            )
        if np.allclose(values, values[0], rtol=1e-12, atol=0):
            raise InputError(
                f"{first_row}: the measure {name!r} is constant: it is {values[0]:g} throughout"
            )

    def _sentence(self, place: Place) -> int:
        return int(self._sentence_of[place.item][place.start])

    def _with_earlier(self, place: Place) -> list[Place]:
        chain = [place]
        for _ in range(self._spillover):
            stop = chain[-1].start
            chain.append(self._ending_at.get((place.item, stop), Place(place.item, stop - 1, stop)))
        return chain

    def _computed(self, place: Place) -> list[float]:
        words = self._words[place.item][place.start : place.stop]
        position = place.start - self._contexts[place.item]
        names = self._computed_controls
        return [control(name, words, position, self._frequencies) for name in names]

    def _controls(self, place: Place) -> list[float]:
        """Return the controls of an earlier word, whose own measure may be missing."""
        means = []
        for column in self._columns[self._rows.get(place, [])].T:
            present = column[~np.isnan(column)]
            means.append(float(present.mean()) if len(present) else np.nan)
        return [*self._computed(place), *means]


def _looks_like_milliseconds(values: np.ndarray) -> bool:
    positive = values[values > 0]
    is_seldom_negative = (values < 0).sum() <= len(positive) / 100
    return is_seldom_negative and len(positive) > 0 and np.median(positive) > _TYPICAL_MILLISECONDS
