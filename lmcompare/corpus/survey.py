"""The first lines of a corpus's files show what their line breaks mean, and any annotation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from lmcompare.corpus.builder import SENTENCE_MARKER
from lmcompare.corpus.line_breaks import LONGEST_WORD, LineBreaks, LineCounts
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, shortened
from lmcompare.text.marks import MARK
from lmcompare.text.tokenizer import without_italics

_CHARACTERS_SURVEYED = 500_000
_LINES_TO_STAND_ALONE = 200
_MOST_MARKED = 0.1  # of the words
_FEWEST_MARKED = 5
_PERHAPS_MARKED = re.compile("[/|*_<>;]")
_MOST_COLUMNS = 15
_SAME_COLUMNS_SHARE = 0.9
_REMEDY = "remove the annotation, so that only the text is left"


class Survey(NamedTuple):
    file: str
    lines: LineCounts
    words: int = 0
    marked_words: Sequence[str] = ()


def surveyed(
    file: str, segments: Iterable[Segment], refuses_annotation: bool
) -> tuple[Survey, Iterator[Segment]]:
    """Survey a file's first segments, and hand all of them back."""
    rest = iter(segments)
    first_segments = []
    lines = []
    characters = 0
    for segment in rest:
        first_segments.append(segment)
        if segment.starts_document:
            lines.append("")
        lines += [line.strip() for line in segment.lines()]
        characters += len(segment.text)
        if characters > _CHARACTERS_SURVEYED:
            break
    survey = Survey(file, LineCounts.of(lines))
    # A table's records start documents, and the user has named the column that is their text.
    if refuses_annotation and first_segments and not first_segments[0].starts_document:
        if _has_a_token_a_line(lines):
            raise InputError(f"{file}: it has a token a line, with columns of tags; {_REMEDY}")
        text = "\n".join(lines)[:_CHARACTERS_SURVEYED]
        words = max(len(text.split()), len(text) // LONGEST_WORD)
        survey = survey._replace(words=words, marked_words=_marked_words(text))
    return survey, chain(first_segments, rest)


def judged(surveys: Sequence[Survey]) -> list[LineBreaks]:
    """Return what line breaks mean in each file, and refuse annotated text.

    A short file is too little evidence, so the short ones are judged together. If they are still
    too little, the long ones are counted with them.
    """
    if not surveys:
        return []
    pool = [survey for survey in surveys if _is_too_little([survey])]
    pooled = _verdict(surveys if _is_too_little(pool) else pool)
    return [pooled if _is_too_little([survey]) else _verdict([survey]) for survey in surveys]


def _is_too_little(surveys: Sequence[Survey]) -> bool:
    return sum(survey.lines.filled for survey in surveys) < _LINES_TO_STAND_ALONE


def _verdict(surveys: Sequence[Survey]) -> LineBreaks:
    words = sum(survey.words for survey in surveys)
    marked = sum(len(survey.marked_words) for survey in surveys)
    if marked >= _FEWEST_MARKED and marked > _MOST_MARKED * words:
        worst = max(surveys, key=lambda survey: len(survey.marked_words))
        raise InputError(
            f"{worst.file}: {marked / words:.0%} of the words hold a mark of annotation, as "
            f"{shortened(worst.marked_words[0], 40)!r} does; {_REMEDY}"
        )
    by_count = zip(*(survey.lines for survey in surveys), strict=True)
    return LineCounts(*map(sum, by_count)).meaning


def _marked_words(text: str) -> list[str]:
    """List the words with marks, other than those that the corpus loses as it is read."""
    marked = []
    for line in filter(_PERHAPS_MARKED.search, text.split("\n")):
        words = filter(_PERHAPS_MARKED.search, SENTENCE_MARKER.sub(" ", line).split())
        marked += [word for word in words if MARK.search(without_italics(word))]
    return marked


def _has_a_token_a_line(lines: Sequence[str]) -> bool:
    """Tell whether the lines have the same few columns, with blank lines between sentences."""
    lines = [line for line in lines if not line.startswith("# ")]
    sentences = re.split(r"\n\n+", "\n".join(lines).strip())
    rows = [line.split(maxsplit=_MOST_COLUMNS) for line in lines if line]
    if len(sentences) < 2 or len(rows) < 2 * len(sentences):
        return False
    width = len(rows[len(rows) // 2])
    alike = [row for row in rows if len(row) == width]
    if not 1 < width <= _MOST_COLUMNS or len(alike) < _SAME_COLUMNS_SHARE * len(rows):
        return False
    # The sentences of a toy grammar may have one length too, but they show none of these signs.
    has_tabs = all("\t" in sentence for sentence in sentences)
    in_capitals = ["".join(column).isupper() for column in zip(*alike, strict=True)]
    has_tags = any(in_capitals[1:]) and not all(in_capitals)
    final_marks = sum(row[0] in (".", "?", "!") for row in alike)
    return has_tabs or has_tags or final_marks > len(sentences) / 2
