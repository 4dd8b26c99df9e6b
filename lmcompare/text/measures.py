"""People's measures of words, such as reading times, as one observation for each place in the stimuli."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.errors import InputError
from lmcompare.text.items import Item, sentence_numbers, sentences_of
from lmcompare.text.languages import short_code
from lmcompare.text.records import number
from lmcompare.text.stimuli import Stimuli, StimulusRow
from lmcompare.text.tokenizer import Tokenizer


class Place(NamedTuple):
    """Some words of an item, counted from 0."""

    item: int
    start: int
    stop: int


class Observations(NamedTuple):
    """One measure. Which places it has depends on the data alone."""

    places: list[list[Place]]  # each one, and then those before it that may spill over
    controls: np.ndarray  # (places, the controls of each of those)
    values: np.ndarray
    sentences: np.ndarray  # numbered through all of the stimuli
    missing: int  # rows that lack the measure or a control, their own or an earlier word's


class MeasureTable:
    def __init__(self, stimuli: Stimuli, controls: Sequence[str] | None, spillover: int, language: str) -> None:
        """With no `controls` named, they are length, position and log frequency."""
        self._stimuli, self._columns, self._spillover = stimuli, controls, spillover
        self._words = [item.text.split() for item in stimuli.items]
        self._rows: dict[Place, list[StimulusRow]] = defaultdict(list)
        firsts_of_text: dict[Item, int] = {}
        for row in stimuli.rows:
            item = firsts_of_text.setdefault(stimuli.items[row.item], row.item)  # as when each reader repeats it
            # A row that is a whole item stands for all of it but the first word, which not every model scores.
            start = row.words.start if stimuli.shape.word_field else 1
            self._rows[Place(item, start, row.words.stop)].append(row)
        self._ending_at = {(place.item, place.stop): place for place in self._rows}
        self._frequency = _log_frequency(short_code(language)) if controls is None else None
        self._sentences: dict[int, np.ndarray] = {}  # by item and word
        self.sentence_count = 0
        for item in firsts_of_text.values():
            numbers = np.array(sentence_numbers(sentences_of(stimuli.items[item], Tokenizer(language=language))))
            self._sentences[item] = self.sentence_count + numbers
            self.sentence_count += int(numbers[-1]) + 1

    def observations(self, measure: str) -> Observations:
        places, controls, values, missing = [], [], [], 0
        for place, rows in sorted(self._rows.items()):
            cells = np.array([[number(row.record, name) for name in (measure, *(self._columns or ()))] for row in rows])
            whole = cells[~np.isnan(cells).any(axis=1)]
            chain = self._with_earlier(place)
            if chain[-1].start < 1 or place.start == place.stop:
                continue
            earlier = [value for other in chain[1:] for value in self._controls(other)]
            if np.isnan(earlier).any():
                whole = whole[:0]
            missing += len(cells) - len(whole)
            if len(whole):
                value, *own = whole.mean(axis=0)
                places.append(chain)
                controls.append([*(own or self._controls(place)), *earlier])
                values.append(value)
        first_row = self._stimuli.rows[0].record.place
        if not places or len(places) <= len(controls[0]) + self._spillover + 2:
            earlier_too = ", which spillover also needs in the rows of the words before" if self._spillover else ""
            raise InputError(
                f"{first_row}: too few words ({len(places)}) have {measure!r} and the controls{earlier_too}"
            )
        if np.allclose(values, values[0], rtol=1e-12, atol=0):
            raise InputError(f"{first_row}: the measure {measure!r} is constant: it is {values[0]:g} throughout")
        sentences = np.array([self._sentences[place.item][place.start] for place, *_ in places])
        return Observations(places, np.array(controls), np.array(values), sentences, missing)

    def _with_earlier(self, place: Place) -> list[Place]:
        chain = [place]
        for _ in range(self._spillover):
            stop = chain[-1].start
            chain.append(self._ending_at.get((place.item, stop), Place(place.item, stop - 1, stop)))
        return chain

    def _controls(self, place: Place) -> list[float]:
        if self._frequency:
            words = self._words[place.item][place.start : place.stop]
            return [len(" ".join(words)), place.start, sum(map(self._frequency, words))]
        means = []
        for name in self._columns or ():
            present = [v for row in self._rows.get(place, []) if not np.isnan(v := number(row.record, name))]
            means.append(float(np.mean(present)) if present else np.nan)
        return means


def _log_frequency(language: str) -> Callable[[str], float]:
    """On the Zipf scale, where a word that is not in the list has 0."""
    import wordfreq

    try:
        if language not in wordfreq.available_languages():
            raise LookupError("it has no list for it")
        wordfreq.zipf_frequency("a", language)
    except (LookupError, ImportError) as error:
        raise InputError(
            f"wordfreq gives no frequencies for the language {language!r} ({error}); "
            "name columns of your own with controls=A+B"
        ) from error
    return lambda word: wordfreq.zipf_frequency(word, language)
