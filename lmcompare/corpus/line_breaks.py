"""What the line breaks of a prose file mean is judged from its first lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import PurePath
from typing import Literal

import numpy as np
import regex

from lmcompare.corpus.segments import Segment
from lmcompare.text.languages import short_code
from lmcompare.text.sentence_ends import sentence_ends

LineBreaks = Literal["wrapped", "paragraphs", "sentences"]

_CHARACTERS_JUDGED = 500_000
# Under 6% of the lines of wrapped novels stop short, and over 70% of those of subtitles or speech.
_SHORT_LINES_SHARE = 0.2
_FEWEST_SHORT_LINES = 2
_WELL_SHORT = 0.75  # of the width
_LONGEST_WORD = 12  # so that a line of Chinese does not count as one word
_FEWEST_ENDS_A_LINE = 0.05
_ENDS_IN_A_PARAGRAPH = 3
_SENTENCE_END = regex.compile(r"""\p{STerm}+["'”’)»]*(?:\s|$)|[。！？]+""")
_FINAL_MARK = regex.compile(r"""(?r)[\p{STerm}…][\p{Quotation_Mark}\p{Pe}\s]*$""")
_LINES_JUDGED = 2000
_NARROWEST_PROSE = 16  # characters; most lines of a list of words are shorter
_FEWEST_SMALL_STARTS = 0.25  # even in German, most words have no capital
_DESCRIPTIONS = {
    "wrapped": "prose in which a line break means nothing (--lines takes a line as a sentence)",
    "paragraphs": "a paragraph a line (--no-lines joins the lines)",
    "sentences": "a sentence a line (--no-lines joins the lines)",
}


def judged(segments: Iterable[Segment], lines: bool | None) -> tuple[LineBreaks, Iterator[Segment]]:
    """Judge what the line breaks mean, unless `lines` says so, and hand all the segments back."""
    rest = iter(segments)
    if lines is not None:
        meaning: LineBreaks = "sentences" if lines else "wrapped"
        return meaning, rest
    first_segments = []
    first_lines = []
    characters = 0
    for segment in rest:
        first_segments.append(segment)
        if segment.starts_document:
            first_lines.append("")
        first_lines += [line.strip() for line in segment.lines()]
        characters += len(segment.text)
        if characters > _CHARACTERS_JUDGED:
            break
    return _meaning(first_lines), chain(first_segments, rest)


def _meaning(lines: Sequence[str]) -> LineBreaks:
    filled = [line for line in lines if line]
    broken = [(line, following) for line, following in pairwise(lines) if line and following]
    if not broken:
        return "wrapped"
    lengths = np.array([len(line) for line in filled])
    ends = np.array([len(_SENTENCE_END.findall(line)) for line in filled])
    width = np.percentile(lengths, 95, method="higher")
    short = sum(_stops_short(line, following, width) for line, following in broken)
    many_stop_short = short >= max(_FEWEST_SHORT_LINES, _SHORT_LINES_SHARE * len(filled))
    hardly_any_end = ends.sum() < _FEWEST_ENDS_A_LINE * len(broken)
    if not (many_stop_short or hardly_any_end):
        return "wrapped"
    # Headings stop short too, but then most of the text is in lines of several sentences.
    in_paragraphs = lengths[ends >= _ENDS_IN_A_PARAGRAPH].sum()
    return "paragraphs" if in_paragraphs > lengths.sum() / 2 else "sentences"


def _stops_short(line: str, following: str, width: float) -> bool:
    """Tell whether a line stops on a letter or digit, with ample room for the next word."""
    next_word = following.split(maxsplit=1)[0][:_LONGEST_WORD]
    has_room = len(line) + len(next_word) < _WELL_SHORT * width
    return has_room and bool(regex.match(r"[\p{L}\p{M}\p{N}]", line[-1]))


def looks_wrapped(lines: Sequence[str], language: str = "en") -> bool:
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
    ends_inside = any(_has_inner_end(line, language) for line in filled)
    if _starts_with_capital(filled[0]):
        return ends_inside or any(map(_FINAL_MARK.search, small_starts))
    # With no capitals to go by, a list of items may have either kind of end, but prose has both.
    return ends_inside and ends_a_line


def _starts_with_capital(line: str) -> bool:
    return bool(regex.match(r"\P{L}*+\p{Lu}", line))


def _has_inner_end(line: str, language: str) -> bool:
    return any(end < len(line) for end in sentence_ends(short_code(language), line))


def described(by_file: Mapping[str, LineBreaks]) -> list[str]:
    """Return a sentence for each way in which files were read."""
    files = defaultdict(list)
    for file, meaning in by_file.items():
        files[meaning].append(PurePath(file).name)
    sentences = []
    for meaning, names in files.items():
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        sentences.append(f"Read {names[0]}{others} as {_DESCRIPTIONS[meaning]}.")
    return sentences
