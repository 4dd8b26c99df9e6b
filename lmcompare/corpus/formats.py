"""Choosing the reader for a file of text, by its extension and its first lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path

from lmcompare.corpus.conll import CONLL_START, read_conll
from lmcompare.corpus.gigaword import read_gigaword
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, option, shortened
from lmcompare.files.delimited import QUOTED_HEADINGS
from lmcompare.files.opening import (
    RECORD_EXTENSIONS,
    WORKBOOKS,
    extension,
    read_lines,
    require_text,
)
from lmcompare.files.records import read_batches
from lmcompare.files.workbooks import CELL_ERRORS

Reader = Callable[[Path, Iterable[str]], Iterator[Segment]]

DEFAULT_TEXT_FIELD = "text"
_READERS: dict[str, Reader] = {
    ".conll": read_conll,
    ".conllu": read_conll,
    ".conllup": read_conll,
    ".conllx": read_conll,
    ".sgm": read_gigaword,
    ".sgml": read_gigaword,
}
_OPENING_LINES = 50
_GIGAWORD = re.compile(r"\s*<DOC\s+(id|type)=")
_ANNOTATION_LINE = re.compile(
    r"""(?x) (?: @(?:UTF8|Begin|\w+:\t.*)             # CHAT's headers
      | \#\s+(?![A-Z][a-z]*\s.*\s[A-Z])\S+\s+\d+\s+\S+   # Linger's, but not `# Chapter 1 Begins`
      | \?\s.*\s[YN]                                 # and its questions
    ) \s*$"""
)
_GUTENBERG_HEADER_LINES = 1000
_GUTENBERG_START = re.compile(r"(?i)\*{3} ?START OF TH(E|IS) PROJECT GUTENBERG")
_GUTENBERG_END = re.compile(r"(?i)(\*{3} ?)?END OF (THE |THIS )?PROJECT GUTENBERG")
_NUMBERED_LINE = re.compile(r"\s*\d+[.)]?\t+\S|[^\s\d]{0,20}\d[\w:.-]{0,40}\t+\S+ ")


def has_line_breaks(path: Path) -> bool:
    """Tell whether the user, and not the format, decides what a line break means in this file."""
    return extension(path) not in _READERS


def read_segments(
    path: Path, encoding: str, text_field: str, sheet: str | None = None, verbatim: bool = False
) -> Iterator[Segment]:
    """Read a file in whichever format it has, and refuse one that would be misread as prose.

    With `verbatim`, records keep their outer spaces, and any other file is one segment, untouched.
    """
    require_text(path)
    if extension(path) in RECORD_EXTENSIONS:
        return _records(path, encoding, text_field, sheet, verbatim)
    opening, lines = _with_opening(read_lines(path, encoding))
    reader = _reader_by_content(opening) or _READERS.get(extension(path))
    if reader:
        return reader(path, lines)
    if _is_table(opening, text_field):
        return _records(path, encoding, text_field, sheet, verbatim)
    if verbatim:
        return iter([Segment("".join(lines), 1)])
    _require_plain_text(path, opening)
    return _without_gutenberg_licence(lines)


def _without_gutenberg_licence(lines: Iterator[str]) -> Iterator[Segment]:
    """Yield each line, but of Project Gutenberg's books only those between START and END."""
    header = list(islice(lines, _GUTENBERG_HEADER_LINES))
    is_book = any(map(_GUTENBERG_START.match, header))
    is_text = not is_book
    is_in_start_line = False
    for number, line in enumerate(chain(header, lines), 1):
        if is_book and (is_in_start_line or _GUTENBERG_START.match(line)):
            is_text = True
            # A long title runs on to the next line.
            is_in_start_line = line.strip()[-1:] not in ("", "*")
            yield Segment("\n", number)
        elif is_book and _GUTENBERG_END.match(line):
            is_text = False
        elif is_text:
            yield Segment(line, number)


def _with_opening(lines: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    """Return the first lines that are not blank, and all of the lines from the start again."""
    ahead, lines = tee(lines)
    return list(islice(filter(str.strip, ahead), _OPENING_LINES)), lines


def _reader_by_content(opening: Sequence[str]) -> Reader | None:
    """Choose by the first lines, as Gigaword's files have no extension and treebanks have many."""
    start = "".join([line for line in opening if not line.startswith("#")][:2])
    if _GIGAWORD.match(start):
        return read_gigaword
    return read_conll if CONLL_START.match(start) else None


def _is_table(opening: Sequence[str], text_field: str) -> bool:
    """Tell whether a file is a table, since spreadsheets save "tab delimited" as .txt.

    A field that the user names shows a table, unless it was meant for other files of the run.
    """
    if not opening:
        return False
    if QUOTED_HEADINGS.fullmatch(opening[0]) and opening[0].count('"') > 2:
        return True
    if text_field.isdecimal():
        return all("\t" in line for line in opening)
    is_named = text_field != DEFAULT_TEXT_FIELD
    searched = opening if is_named else opening[:1]
    for line in searched:
        cells = re.split("[\t,;]", line.strip().casefold())
        headings = [cell.strip('"') for cell in cells]
        has_field = text_field.casefold() in headings
        if has_field and (is_named or len(headings) > 1):
            return True
    return False


def _require_plain_text(path: Path, opening: Sequence[str]) -> None:
    """Refuse the formats whose headers, numbers or questions would pass for words."""
    annotation = [line.strip() for line in opening if _ANNOTATION_LINE.match(line)]
    if len(annotation) > 1:
        raise InputError(
            f"{path}: it has lines such as {shortened(annotation[0], 40)!r}, as CHAT transcripts "
            "and Linger files do; remove the annotation, so that only the text is left"
        )
    numbered = [line for line in opening if _NUMBERED_LINE.match(line)]
    if len(numbered) >= max(2, len(opening) - 1):  # all, but for a heading
        cells = opening[-1].rstrip("\n").split("\t")
        longest = cells.index(max(cells, key=len))
        headings = [] if opening[0] in numbered else opening[0].rstrip("\n").split("\t")
        column = headings[longest] if len(headings) == len(cells) else str(longest + 1)
        raise InputError(
            f"{path}: its lines start with a number and a tab, so it is a table; name the column "
            f"of text by its heading or its number, as in {option('text_field', column)}"
        )


def _records(
    path: Path, encoding: str, text_field: str, sheet: str | None, verbatim: bool
) -> Iterator[Segment]:
    columns = {text_field: option("text_field")}
    for table in read_batches(path, encoding, columns, sheet, keeps_spaces=verbatim):
        texts = table.texts(text_field, "text_field")
        others = table.cells.drop(columns=text_field)
        names = list(others)
        rows = others.to_numpy().tolist()
        for text, line, row in zip(texts, table.origins.line, rows, strict=True):
            if text in CELL_ERRORS and extension(path) in WORKBOOKS:
                raise InputError(
                    f"{path}:{line}: a formula left {text} in place of the text; "
                    "mend the cell, or empty it"
                )
            fields = dict(zip(names, row, strict=True))
            yield Segment(text, line, starts_document=True, other_fields=fields)
