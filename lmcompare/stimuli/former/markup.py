"""Stimuli may hold marks that their readers never saw, and that a model would score as text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from lmcompare.corpus.builder import without_markers
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, shortened
from lmcompare.text.items import NO_SPACE

_EXAMPLE_CHARACTERS = 60
_SPREADSHEET_ERRORS = ("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#N/A", "#NUM!", "#ERROR!")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\u30fc\uff01-\uff65]")


class _Repair(NamedTuple):
    pattern: regex.Pattern[str]
    replacement: str
    done: str


class _Markup(NamedTuple):
    pattern: regex.Pattern[str]  # its group `mark` is what to drop
    name: str
    #: Whether one item is evidence enough. Otherwise most items must have it.
    anywhere: bool = False


_REPAIRS = (
    _Repair(regex.compile("%2[Cc]"), ",", "Read Ibex's %2C as a comma"),
    _Repair(regex.compile("%0[Aa]"), " ", "Read Ibex's %0A as a line break"),
    _Repair(regex.compile(r"<EOS>\s*$"), "", "Dropped a final <EOS>"),
)
# Linguists put * before a bad sentence or word, and ?, # or % before a doubtful sentence.
_JUDGEMENTS = (
    _Repair(
        regex.compile(r"^(?:[*?]++|[#%](?=\s|\p{Lu}))\s*(?=[^*]*$)(?=.*\p{L})"),
        "",
        "Dropped a mark of judgement, such as * or ?",
    ),
    _Repair(
        regex.compile(r"^([^*]*\s)\*(?=\p{L}[^*]*$)"),
        r"\1",
        "Dropped a * before a word",
    ),
)
_MARKUP = (
    _Markup(regex.compile("(?P<mark>_)__"), "a blank", anywhere=True),
    _Markup(regex.compile(r"(?P<mark>\|)"), "a | between regions"),
    _Markup(regex.compile(r"(?<!\S)(?P<mark>/)|(?P<mark>/)(?!\S)"), "a / between regions"),
    _Markup(regex.compile(r"(?P<mark>\*)[^\s*][^*]{0,200}\*"), "asterisks around a word"),
    _Markup(regex.compile(r"\p{L}(?P<mark>_)\p{L}"), "underscores between words"),
    _Markup(regex.compile(r"(?P<mark></\p{L}{1,9}>)"), "HTML tags"),
)


@dataclass
class Cleaner:
    """A cleaner cleans the texts of one file of stimuli, and remembers what it did."""

    drop: Sequence[str] = ()
    as_typed: bool = False
    _counts: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def words(self, text: str, place: str, judged: bool = False) -> list[str]:
        """Return a text's clean words. With `judged`, it may have a linguist's judgement mark."""
        lines = [without_markers(line, place) for line in Segment(text, 1).lines()]
        text = " ".join(lines).strip()
        if text in _SPREADSHEET_ERRORS and not self.as_typed:
            raise InputError(
                f"{place}: a spreadsheet's formula left {text} in place of the text; "
                "type the text again, with an apostrophe before any = + or - at its start"
            )
        for dropped in self.drop:
            if dropped:
                text = text.replace(dropped, " ")
        if not self.as_typed:
            text = self._repaired(text, _REPAIRS)
            if judged:
                text = self._repaired(text, _JUDGEMENTS)
        return text.split()

    def _repaired(self, text: str, repairs: Sequence[_Repair]) -> str:
        for pattern, replacement, done in repairs:
            repaired = pattern.sub(replacement, text)
            if repaired != text:
                self.note(done, text)
            text = repaired
        return text

    def note(self, done: str, example: str) -> None:
        self._counts[done] += 1
        self._examples.setdefault(done, shortened(example, _EXAMPLE_CHARACTERS))

    def notices(self) -> list[str]:
        notices = []
        for done, count in self._counts.items():
            notices.append(f"{done}: {count:,}, such as {self._examples[done]!r}.")
        return notices

    def refuse_markup(self, texts: Sequence[str], places: Sequence[str]) -> None:
        """Refuse markup that has no sure meaning, so that the user decides what it is."""
        if self.as_typed:
            return
        for pattern, name, anywhere in _MARKUP:
            marked = [number for number, text in enumerate(texts) if pattern.search(text)]
            is_in_most = 2 * len(marked) > len(texts)
            is_evident = bool(marked) if anywhere else is_in_most
            if not is_evident:
                continue
            example = texts[marked[0]]
            found = pattern.search(example)
            assert found is not None
            raise InputError(
                f"{places[marked[0]]}: {len(marked):,} of {len(texts):,} items hold {name}, as in "
                f"{shortened(example, _EXAMPLE_CHARACTERS)!r}, which would be scored as text; "
                f"give --drop {found['mark']!r} to make it a space, or --as-typed to keep it"
            )


def joined(cells: Sequence[Sequence[str]], no_spaces: bool = False) -> str:
    """Join some cells' words into one text. No space comes between two cells of Han or kana."""
    parts: list[str] = []
    for words in cells:
        if not words:
            continue
        if parts:
            last_character = parts[-1][-1]
            is_unspaced = _UNSPACED.match(last_character) and _UNSPACED.match(words[0])
            parts.append(NO_SPACE if no_spaces or is_unspaced else " ")
        parts.append(" ".join(words))
    return "".join(parts)
