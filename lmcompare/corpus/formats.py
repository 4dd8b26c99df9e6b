"""The reader for a file of text is chosen by the file's extension and its first lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from lmcompare.corpus.conll import is_conll_line, read_conll
from lmcompare.corpus.gigaword import read_gigaword
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, option, shortened
from lmcompare.files.delimited import QUOTED_HEADINGS
from lmcompare.files.opening import WORKBOOKS, extension, read_lines, require_text
from lmcompare.files.records import RECORD_EXTENSIONS, read_records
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
_CONLL_HEAD = re.compile(r"[\d_]+")
_CONLL_HEAD_COLUMN = 6
_CHAT_HEADER = re.compile(r"@(UTF8|Begin)\s*$")
_LINGER_HEADER = re.compile(r"#\s+\S+\s+\d+\s+\S+\s*$")
_LINGER_QUESTION = re.compile(r"\?\s.*\s[YN]\s*$")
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
    taken = []
    opening = []
    for line in lines:
        taken.append(line)
        if line.strip():
            opening.append(line)
        if len(opening) == _OPENING_LINES:
            break
    return opening, chain(taken, lines)


def _reader_by_content(opening: Sequence[str]) -> Reader | None:
    """Choose by the first lines, as Gigaword's files have no extension and treebanks have many."""
    if opening and _GIGAWORD.match(opening[0]):
        return read_gigaword
    if _is_conll(opening):
        return read_conll
    return None


def _is_conll(opening: Sequence[str]) -> bool:
    rows = [line for line in opening if not line.startswith("#")]
    if len(rows) < 2:
        return False
    first, second = rows[:2]
    if not is_conll_line(first) or second.count("\t") != first.count("\t"):
        return False
    heads = [row.split("\t")[_CONLL_HEAD_COLUMN] for row in (first, second)]
    return all(_CONLL_HEAD.fullmatch(head) for head in heads)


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
    has_chat_header = opening and _CHAT_HEADER.match(opening[0])
    if extension(path) == ".cha" or has_chat_header:
        raise InputError(
            f"{path}: this is a CHAT transcript, with headers and tiers; save its utterances "
            "alone, one a line, as CLAN's `flo` does"
        )
    if _is_linger(opening):
        raise InputError(
            f"{path}: this is a Linger file, with headers and questions; "
            "save its sentences as a table, with a column `text`"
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


def _is_linger(opening: Sequence[str]) -> bool:
    """Tell whether these lines are from a Linger file, which has a header above each item."""
    if not any(_LINGER_HEADER.match(line) for line in opening):
        return False
    if any(_LINGER_QUESTION.match(line) for line in opening):
        return True
    marked = [line for line in opening if line.startswith("#")]
    is_dense = len(marked) * 5 >= len(opening)
    are_headers = all(_LINGER_HEADER.match(line) for line in marked)
    # Markdown's `# Chapter 1 Begins` looks like a header, but a condition is no title.
    has_titles = any(line.istitle() for line in marked)
    return is_dense and are_headers and not has_titles


def _records(
    path: Path, encoding: str, text_field: str, sheet: str | None, verbatim: bool
) -> Iterator[Segment]:
    flag = option("text_field")
    for record in read_records(path, encoding, {text_field: flag}, sheet, keeps_spaces=verbatim):
        place = f"{path}:{record.line}"
        text = record.cells[text_field]
        if text_field in record.not_strings:
            fields = shortened(", ".join(record.cells))
            raise InputError(
                f"{place}: no text in the field {text_field!r}; choose from {fields} with {flag}"
            )
        if "\0" in text:
            raise InputError(f"{place}: the text holds a NUL character (\\u0000)")
        if text in CELL_ERRORS and extension(path) in WORKBOOKS:
            raise InputError(
                f"{place}: a formula left {text} in place of the text; mend the cell, or empty it"
            )
        others = {name: cell for name, cell in record.cells.items() if name != text_field}
        yield Segment(text, record.line, starts_document=True, other_fields=others)
