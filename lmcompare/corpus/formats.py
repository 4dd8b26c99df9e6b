"""Which reader a file of text gets, by its extension and its first lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from lmcompare.corpus.conll import is_conll_line, read_conll
from lmcompare.corpus.gigaword import read_gigaword
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError
from lmcompare.files.opening import extension, read_lines, require_text
from lmcompare.files.records import RECORD_EXTENSIONS, read_records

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
_CHAT_HEADER = re.compile(r"@(UTF8|Begin)\s*$")
_LINGER_HEADER = re.compile(r"#\s+\S+\s+\d+\s+\S+\s*$")
_LINGER_QUESTION = re.compile(r"\?\s.*\s[YN]\s*$")
_NUMBERED_LINE = re.compile(r"\s*\d+[.)]?\t+\S|[^\s\d]{0,20}\d[\w:.-]{0,40}\t+\S+ ")


def has_line_breaks(path: Path) -> bool:
    """Say whether the user, and not the format, decides what a line break means in this file."""
    return extension(path) not in _READERS


def read_segments(
    path: Path, encoding: str, text_field: str, sheet: str | None = None
) -> Iterator[Segment]:
    require_text(path)
    if extension(path) in RECORD_EXTENSIONS:
        return _records(path, encoding, text_field, sheet)
    lines = read_lines(path, encoding)
    opening = []
    filled = []
    for line in lines:
        opening.append(line)
        if line.strip():
            filled.append(line)
        if len(filled) == _OPENING_LINES:
            break
    reader = _reader_by_content(filled) or _READERS.get(extension(path))
    if reader:
        return reader(path, chain(opening, lines))
    if _is_table(filled, text_field):
        return _records(path, encoding, text_field, sheet)
    _require_plain_text(path, filled)
    return (Segment(line, number) for number, line in enumerate(chain(opening, lines), 1))


def _reader_by_content(opening: Sequence[str]) -> Reader | None:
    """Gigaword's files have no extension, and treebanks have many."""
    if opening and _GIGAWORD.match(opening[0]):
        return read_gigaword
    rows = [line for line in opening if not line.startswith("#")]
    if len(rows) > 1 and is_conll_line(rows[0]) and rows[1].count("\t") == rows[0].count("\t"):
        has_heads = all(re.fullmatch(r"[\d_]+", row.split("\t")[6]) for row in rows[:2])
        return read_conll if has_heads else None
    return None


def _is_table(opening: Sequence[str], text_field: str) -> bool:
    """Spreadsheets save "tab delimited" as .txt.

    A field that the user names shows a table, unless it was meant for other files of the run.
    """
    if not opening:
        return False
    if text_field.isdecimal():
        return all("\t" in line for line in opening)
    is_named = text_field != DEFAULT_TEXT_FIELD
    for line in opening if is_named else opening[:1]:
        headings = re.split("[\t,;]", line.strip().casefold())
        has_field = text_field.casefold() in (heading.strip('"') for heading in headings)
        if has_field and (is_named or len(headings) > 1):
            return True
    return False


def _require_plain_text(path: Path, opening: Sequence[str]) -> None:
    """Refuse the formats whose headers, numbers or questions would pass for words."""
    if extension(path) == ".cha" or (opening and _CHAT_HEADER.match(opening[0])):
        raise InputError(
            f"{path}: this is a CHAT transcript, with headers and tiers; save its utterances "
            "alone, one a line (CLAN's `flo` does that), and give --lines"
        )
    if _is_linger(opening):
        raise InputError(
            f"{path}: this is a Linger file, with headers and questions; "
            "save its sentences as a table, with a column `text`"
        )
    numbered = sum(bool(_NUMBERED_LINE.match(line)) for line in opening)
    if numbered >= max(2, len(opening) - 1):  # all, but for a heading
        columns = opening[-1].rstrip("\n").split("\t")
        longest = max(range(len(columns)), key=lambda column: len(columns[column]))
        raise InputError(
            f"{path}: its lines start with a number and a tab, so it is a table; name the column "
            f"of text by its heading or its number, as in --text-field {longest + 1}"
        )


def _is_linger(opening: Sequence[str]) -> bool:
    """Markdown's `# Chapter 1 Begins` looks like a header, but a condition is no title."""
    if not any(_LINGER_HEADER.match(line) for line in opening):
        return False
    if any(_LINGER_QUESTION.match(line) for line in opening):
        return True
    marked = [line for line in opening if line.startswith("#")]
    is_dense = len(marked) * 5 >= len(opening)
    return is_dense and all(_LINGER_HEADER.match(line) and not line.istitle() for line in marked)


def _records(path: Path, encoding: str, text_field: str, sheet: str | None) -> Iterator[Segment]:
    for record in read_records(path, encoding, {text_field: "--text-field"}, sheet):
        text = record.text(text_field, "--text-field")
        others = {name: cell for name, cell in record.cells.items() if name != text_field}
        yield Segment(text, record.line, starts_document=True, other_fields=others)
