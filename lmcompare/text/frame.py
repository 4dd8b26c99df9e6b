"""A frame is a sentence with one blank in it, as in a cloze test."""

from typing import NamedTuple

import regex

from lmcompare.errors import InputError
from lmcompare.text.tokenizer import UNSPACED_SCRIPTS

BLANK = "___"
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")

_BLANKS = regex.compile(r"_{3,}")
# Scripts with no case may attach a particle to a blank, or have no spaces at all.
_WITHIN_A_WORD = regex.compile(r"\p{Cased}___|___\p{Cased}")
_CLOSING_MARKS = regex.compile(r"""[\s\p{Terminal_Punctuation}\p{Pe}\p{Pf}…"']*""")
_LETTER = regex.compile(r"[\p{L}--\p{Lm}]", regex.V1)
_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")


class Frame(NamedTuple):
    """The text on each side of the blank, with the white space that touches it."""

    before: str
    after: str

    @classmethod
    def of(cls, typed: str) -> "Frame":
        blanks = len(_BLANKS.findall(typed))
        if blanks != 1:
            raise InputError(f"the frame has {blanks} blanks; give it exactly one {BLANK}")
        if _WITHIN_A_WORD.search(typed):
            raise InputError(f"{BLANK} cannot be part of a word; put a space between them")
        lines = [" ".join(line.split()) for line in typed.strip().splitlines()]
        return cls(*_BLANKS.split("\n".join(lines)))

    def filled(self, words: str = BLANK) -> str:
        return f"{self.before}{words}{self.after}"

    @property
    def closing_mark(self) -> str:
        """The first mark after the blank if only closing marks follow it, and otherwise ""."""
        return self.after.strip()[:1] if _CLOSING_MARKS.fullmatch(self.after) else ""

    @property
    def is_unspaced(self) -> bool:
        """Whether the letter next to the blank is of a script that puts no spaces between words."""
        nearest = _LETTER.findall(self.before)[-1:] or _LETTER.findall(self.after)[:1]
        return any(_UNSPACED.match(letter) for letter in nearest)
