"""What the line breaks of prose mean, judged from a file's first lines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Literal, NamedTuple

import numpy as np
import regex

from lmcompare.errors import first_of, option
from lmcompare.text.sentence_ends import sentence_ends

LineBreaks = Literal["wrapped", "paragraphs", "sentences"]

LONGEST_WORD = 12  # so that a line of Chinese does not count as one word

# Under 6% of the lines of wrapped novels stop short, and over 70% of those of subtitles or speech.
_SHORT_LINES_SHARE = 0.2
_FEWEST_SHORT_LINES = 2
_WELL_SHORT = 0.75  # of the width
_FEWEST_ENDS_A_LINE = 0.05
_ENDS_IN_A_PARAGRAPH = 3
_SENTENCE_END = regex.compile(r"""\p{STerm}+["'”’)»]*(?:\s|$)|[。！？]+""")
_FINAL_MARK = regex.compile(r"""(?r)[\p{STerm}…][\p{Quotation_Mark}\p{Pe}\s]*$""")
_LINES_JUDGED = 2000
_NARROWEST_PROSE = 16  # characters; most lines of a list of words are shorter
_FEWEST_SMALL_STARTS = 0.25  # even in German, most words have no capital


class LineCounts(NamedTuple):
    """The evidence in some lines. That of several files adds up."""

    filled: int
    breaks: int  # between two filled lines
    stopping_short: int
    sentence_ends: int
    characters: int
    characters_in_paragraphs: int  # in lines of several sentences

    @classmethod
    def of(cls, lines: Sequence[str]) -> "LineCounts":
        """Count stripped lines."""
        filled = [line for line in lines if line]
        breaks = [(line, following) for line, following in pairwise(lines) if line and following]
        lengths = np.array([len(line) for line in filled], int)
        ends = np.array([len(_SENTENCE_END.findall(line)) for line in filled], int)
        width = np.percentile(lengths, 95, method="higher") if filled else 0
        short = sum(_stops_short(line, following, width) for line, following in breaks)
        in_paragraphs = lengths[ends >= _ENDS_IN_A_PARAGRAPH].sum()
        return cls(len(filled), len(breaks), short, ends.sum(), lengths.sum(), in_paragraphs)

    @property
    def meaning(self) -> LineBreaks:
        many = max(_FEWEST_SHORT_LINES, _SHORT_LINES_SHARE * self.filled)
        hardly_any_end = self.sentence_ends < _FEWEST_ENDS_A_LINE * self.breaks
        if self.stopping_short < many and not hardly_any_end:
            return "wrapped"
        # Headings stop short too, but then most of the text is in lines of several sentences.
        return "paragraphs" if self.characters_in_paragraphs > self.characters / 2 else "sentences"


def _stops_short(line: str, following: str, width: float) -> bool:
    """Tell whether a sentence stops on a letter or digit, with ample room for the next word."""
    next_word = following.split(maxsplit=1)[0][:LONGEST_WORD]
    if len(line) + len(next_word) >= _WELL_SHORT * width:
        return False
    is_headline = line.isupper() and not following.isupper()
    goes_on = line[0].isupper() and following[0].islower()
    return not (is_headline or goes_on) and bool(regex.match(r"[\p{L}\p{M}\p{N}]", line[-1]))


def looks_wrapped(lines: Sequence[str]) -> bool:
    """Tell whether most lines break off inside a sentence, and some hold a sentence's end."""
    lines = [" ".join(line.split()) for line in lines[:_LINES_JUDGED]]
    filled = [line for line in lines if line]
    continuations = []
    for line, following in pairwise(lines):
        if line and following and not _FINAL_MARK.search(line):
            continuations.append(following)
    if 2 * len(continuations) <= len(filled):
        return False
    if np.median([len(line) for line in filled]) < _NARROWEST_PROSE:
        return False
    # Items that lack their final mark still begin as sentences do.
    small_starts = [line for line in continuations if not _starts_with_capital(line)]
    if len(small_starts) < _FEWEST_SMALL_STARTS * len(continuations):
        return False
    ends_a_line = any(map(_FINAL_MARK.search, filled))
    ends_inside = any(end < len(line) for line in filled for end in sentence_ends("en", line))
    if _starts_with_capital(filled[0]):
        return ends_inside or any(map(_FINAL_MARK.search, small_starts))
    # With no capitals to go by, a list of items may have either kind of end, but prose has both.
    return ends_inside and ends_a_line


def _starts_with_capital(line: str) -> bool:
    return bool(regex.match(r"\P{L}*+\p{Lu}", line))


def described(by_file: Mapping[str, LineBreaks]) -> list[str]:
    """Return a sentence for each way in which files were read."""
    joins = f"({option('lines', False)} joins the lines)"
    splits = f"({option('lines', True)} takes a line as a sentence)"
    descriptions = {
        "wrapped": f"prose in which a line break means nothing {splits}",
        "paragraphs": f"a paragraph a line {joins}",
        "sentences": f"a sentence a line {joins}",
    }
    files = defaultdict(list)
    for file, meaning in by_file.items():
        files[meaning].append(PurePath(file).name)
    return [f"Read {first_of(names)} as {descriptions[way]}." for way, names in files.items()]
