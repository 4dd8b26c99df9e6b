"""Stimuli may hold marks that their readers never saw, and that a model would score as text."""

import html
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from html.entities import name2codepoint

import numpy as np
import pandas as pd
import regex

from lmcompare.corpus.builder import without_markers
from lmcompare.errors import InputError, option, shortened
from lmcompare.files.table import Table, first_rows
from lmcompare.files.workbooks import CELL_ERRORS
from lmcompare.stimuli.cells import joined, with_whole_words
from lmcompare.stimuli.shapes import FileSettings
from lmcompare.text.frame import BLANK
from lmcompare.text.items import NO_SPACE
from lmcompare.text.marks import MARK

_EXAMPLE_CHARACTERS = 60
_WORDS_A_MARK = 30  # prose has far fewer slashes than one in so many words
_MOST_MARKS_NAMED = 40
_NO_MARKUP = regex.compile(rf"(?i)<unk>|{BLANK}+")
_LINE_BREAK = regex.compile(r"\r\n|\r|\n")
_TAG = regex.compile(r"</?\p{L}[^<>\n]{0,100}>")

_ENTITY_NAMES = [*name2codepoint, "apos"]
#: By what a notice says was done: the pattern, and what takes its place.
_Repairs = Mapping[str, tuple[regex.Pattern[str], str | Callable[[regex.Match[str]], str]]]
_ENTITY = regex.compile(r"&(?:#\d{1,7}|#[xX]\p{AHex}{1,6}|\L<names>);", names=_ENTITY_NAMES)
_REPAIRS: _Repairs = {
    "Read HTML's entities as their characters": (_ENTITY, lambda found: html.unescape(found[0])),
    "Read Ibex's %2C as a comma": (regex.compile("%2[Cc]"), ","),
    "Read Ibex's %0A as a line break": (regex.compile("%0[Aa]"), "\n"),
    "Dropped a final <EOS>": (regex.compile(r"(?i)<eos>\s*$"), ""),
}
# Linguists put * before a bad sentence or word, and ?, # or % before a doubtful sentence.
_BEFORE_A_SENTENCE = regex.compile(r"^(?:[*?]++|[#%](?=\s|\p{Lu}))\s*(?=[^*]*$)(?=.*\p{L})")
_JUDGEMENTS = {
    "Dropped a mark of judgement, such as * or ?": (_BEFORE_A_SENTENCE, ""),
    "Dropped a * before a word": (regex.compile(r"^([^*]*\s)\*(?=\p{L}[^*]*$)"), r"\1"),
}


@dataclass
class Notices:
    """What a reader did to a file, with a count and an example of each kind."""

    _counts: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def add(self, done: str, example: str, times: int = 1) -> None:
        if times:
            self._counts[done] += int(times)
            self._examples.setdefault(done, shortened(example, _EXAMPLE_CHARACTERS))

    def sentences(self) -> list[str]:
        examples = self._examples.items()
        return [f"{done}: {self._counts[done]:,}, such as {one!r}." for done, one in examples]


@dataclass
class Cleaner:
    """Makes typed cells into an item's text, with one space or line break between its words."""

    reading: FileSettings
    notices: Notices
    #: Whether a sentence may carry a linguist's mark of judgement.
    is_judged: bool = False
    #: Whether a comma or clitic at a cell's edge stays a word of its own.
    keeps_apart: bool = True
    no_spaces: bool = False

    def column(self, table: Table, cells: np.ndarray) -> np.ndarray:
        """Clean a cell for each row of a table."""
        codes, different = pd.factorize(cells)
        cleaned = []
        for cell, row, times in zip(different, first_rows(codes), np.bincount(codes), strict=True):
            cleaned.append(self.text(cell, table.place(row), times))
        return np.array(cleaned, object)[codes]

    def text(self, typed: str, place: str, times: int = 1) -> str:
        """Clean a text that stands in so many rows."""
        lines = [without_markers(line, place) for line in _LINE_BREAK.split(typed)]
        text = "\n".join(lines).strip()
        if not self.reading.as_typed:
            if text in CELL_ERRORS:
                raise InputError(
                    f"{place}: a spreadsheet's formula left {text} in place of the text; "
                    "type the text again, with an apostrophe before any = + or - at its start"
                )
            text = self._repaired(text, _REPAIRS, times)
        text = "\n".join(self._line(line) for line in text.split("\n")).strip()
        if self.is_judged and not self.reading.as_typed:
            text = self._repaired(text, _JUDGEMENTS, times)
        return text

    def whole_words(self, cells: Sequence[str]) -> list[str]:
        """Apply the rule for cells to some that are clean."""
        return list(cells) if self.keeps_apart else with_whole_words(cells)

    def _line(self, line: str) -> str:
        """A dropped mark divides words as a cell's edge does."""
        parts = [line]
        for mark in sorted(filter(None, self.reading.drop), key=len, reverse=True):
            parts = [piece for part in parts for piece in part.split(mark)]
        space = NO_SPACE if self.no_spaces else " "
        spaced = [space.join(part.split()) for part in parts]
        return joined(self.whole_words(spaced), self.no_spaces)

    def _repaired(self, text: str, repairs: _Repairs, times: int) -> str:
        for done, (pattern, replacement) in repairs.items():
            repaired = pattern.sub(replacement, text)
            if repaired != text:
                self.notices.add(done, text, times)
            text = repaired
        return text


def refuse_markup(
    texts: Sequence[str],
    place_of: Callable[[int], str],
    reading: FileSettings,
    allows_blanks: bool = False,
) -> None:
    """Refuse a blank, and marks that are too common for prose. Their meaning is unknown."""
    if reading.as_typed:
        return
    counts = Counter(texts)
    marks: dict[str, list[str]] = {}
    for text in counts:
        if BLANK in text and not allows_blanks:
            raise InputError(
                f"{place_of(texts.index(text))}: {shortened(text, _EXAMPLE_CHARACTERS)!r} holds a "
                f"blank; put in its word, or give {option('as_typed', True)} to score it as text"
            )
        found = _marks_of(text)
        if found:
            marks[text] = found
    marked_items = sum(counts[text] for text in marks)
    mark_count = sum(counts[text] * len(found) for text, found in marks.items())
    word_count = sum(times * len(text.split()) for text, times in counts.items())
    if 2 * marked_items <= len(texts) or mark_count * _WORDS_A_MARK < word_count:
        return
    example = next(iter(marks))
    word = next(word for word in example.split() if _marks_of(word))
    different = dict.fromkeys(mark for found in marks.values() for mark in found)
    raise InputError(
        f"{place_of(texts.index(example))}: {marked_items:,} of {len(texts):,} items hold marks "
        f"that would be scored as text, as in {shortened(word, _EXAMPLE_CHARACTERS)!r}; keep only "
        f"what the readers saw. If the marks only stand between words, give "
        f"{option('drop', *list(different)[:_MOST_MARKS_NAMED])}, and if the readers saw them, "
        f"give {option('as_typed', True)}"
    )


def _marks_of(text: str) -> list[str]:
    """List a text's marks, with a tag such as `<b>` as one."""
    if not MARK.search(text):
        return []
    text = _NO_MARKUP.sub(" ", text)
    return [*_TAG.findall(text), *MARK.findall(_TAG.sub(" ", text))]
