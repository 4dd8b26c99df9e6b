"""What the line breaks of a prose file mean is judged from its first lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import PurePath
from typing import Literal

import numpy as np
import regex

from lmcompare.corpus.segments import Segment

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
