"""The file formats. Each reader streams a file as lines of text, marked where a document starts."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from lmcompare.errors import InputError, unreadable_input
from lmcompare.text.files import extension, read_lines, require_text
from lmcompare.text.records import RECORD_EXTENSIONS, read_records

_CONLLU_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_CONLLU_ID = re.compile(r"\d{1,9}([-.]\d+)?")

# Gigaword's text is not escaped with care, so only these three tags are markup. An HTML parser would swallow stories.
_STORY_TAG = re.compile(r"<(/?)(DOC|TEXT|P)((?:\s+[\w:.-]+\s*=[^<>]*)?)\s*/?>", re.IGNORECASE)
_STORY_TYPE = re.compile(r"""\s(?i:type)\s*=\s*["']?story(?![\w-])""")
_DOC_END = re.compile(r"</DOC\s*>", re.IGNORECASE)
_COMMENT_OR_END_TAG = re.compile(r"<!--(?:(?!<!--).)*?-->|</[A-Za-z][\w:.-]*\s*>", re.DOTALL)


class Piece(NamedTuple):
    """A line, a record or a paragraph."""

    text: str
    line: int
    starts_document: bool = False
    already_tokens: bool = False
    other_fields: Mapping[str, str] = {}

    def lines(self) -> list[str]:
        """Unlike `str.splitlines`, this leaves form feeds and U+2028 as white space within a line."""
        return self.text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def read_pieces(path: Path, encoding: str, text_field: str) -> Iterator[Piece]:
    require_text(path)
    if extension(path) in RECORD_EXTENSIONS:
        return _records(path, encoding, text_field)
    lines = read_lines(path, encoding)
    opening = []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    # Gigaword's files have no extension.
    is_gigaword = bool(opening) and re.match(r"\s*<DOC\s+(id|type)=", opening[-1])
    reader = _gigaword if is_gigaword else _READERS.get(extension(path), _plain)
    return reader(path, chain(opening, lines), text_field)


def _plain(path: Path, lines: Iterable[str], text_field: str) -> Iterator[Piece]:
    for number, line in enumerate(lines, 1):
        # Spreadsheets save "tab delimited" as .txt, and the other columns would be read as words.
        if number == 1 and "\t" in line.strip() and text_field.casefold() in line.strip().casefold().split("\t"):
            raise InputError(f"{path}: this is a table, with a column {text_field!r}; give it the extension .tsv")
        yield Piece(line, number)


def _records(path: Path, encoding: str, text_field: str) -> Iterator[Piece]:
    for record in read_records(path, encoding, {text_field: "--text-field"}):
        text = record.text(text_field, "--text-field")
        others = {name: cell for name, cell in record.cells.items() if name != text_field}
        yield Piece(text, record.line, starts_document=True, other_fields=others)


def _conllu(path: Path, lines: Iterable[str], text_field: str) -> Iterator[Piece]:
    """CoNLL-U, or CoNLL-U Plus, which names its own columns in a comment."""
    columns = _CONLLU_COLUMNS
    forms: list[str] = []
    starts_document = False
    for number, line in enumerate(chain(lines, [""]), 1):
        if not line.strip():
            if forms:
                yield Piece(" ".join(forms), number - 1, starts_document, already_tokens=True)
                forms, starts_document = [], False
        elif not line.startswith("#") or (columns[0] == "FORM" and line.startswith("#\t")):
            cells = line.strip().split("\t")
            try:
                if _is_word(cells, columns, due=len(forms) + 1):
                    forms.append("_".join(cells[columns.index("FORM")].split()) or "_")
            except ValueError as error:
                raise InputError(f"{path}:{number}: {error}") from error
        elif declared := re.match(r"#\s*global\.columns\s*=(.*)", line):
            columns = declared[1].upper().split()
            if "FORM" not in columns:
                raise InputError(f"{path}:{number}: global.columns has no FORM, so the file holds no words")
        elif re.match(r"#\s*newdoc(_id)?\b", line):
            starts_document = True


def _is_word(cells: list[str], columns: list[str], due: int) -> bool:
    """False for a multiword token (1-2), whose words follow, and for an empty node (1.1)."""
    if len(cells) != len(columns):
        raise ValueError(f"a CoNLL-U line has {len(columns)} fields between tabs, and this has {len(cells)}")
    if "ID" not in columns:
        return True
    word_id = cells[columns.index("ID")]
    if not _CONLLU_ID.fullmatch(word_id):
        raise ValueError(f"a CoNLL-U line has an id such as 1, 1-2 or 1.1, not {word_id[:20]!r}")
    if word_id.isdecimal() and int(word_id) != due:
        raise ValueError(f"word {word_id} where {due} was due; blank lines go between sentences and nowhere else")
    return word_id.isdecimal()


def _gigaword(path: Path, lines: Iterable[str], text_field: str) -> Iterator[Piece]:
    """Each P inside the TEXT of a DOC of type story."""
    in_document = in_story = in_text = in_paragraph = is_first = False
    number = 0
    for number, before, tag in _story_tags(lines):
        if in_paragraph:
            with unreadable_input(f"{path}:{number}", "a character reference cannot be read"):
                text = html.unescape(_COMMENT_OR_END_TAG.sub("", before))
            yield Piece(" ".join(text.split()) + "\n\n", number, is_first)
            is_first = False
        opens, name, attributes = not tag[1], tag[2].upper(), tag[3]
        if name == "DOC":
            in_document, in_text, is_first = opens, False, True
            in_story = bool(_STORY_TYPE.search(attributes))
        elif name == "TEXT":
            in_text = opens and in_story
        in_paragraph = in_text and opens and name == "P"
    if in_document:
        raise InputError(f"{path}:{number}: the file ends inside a DOC")


def _story_tags(lines: Iterable[str]) -> Iterator[tuple[int, str, re.Match[str]]]:
    """Each tag, with its line and the text before it. A tag may span lines, so a DOC is searched at a time."""
    number, rest = 1, ""
    for document in _up_to_each_doc_end(lines):
        text, position = rest + document, 0
        for tag in _STORY_TAG.finditer(text):
            number += text.count("\n", position, tag.end())
            yield number, text[position : tag.start()], tag
            position = tag.end()
        rest = text[position:]


def _up_to_each_doc_end(lines: Iterable[str]) -> Iterator[str]:
    held = []
    for line in lines:
        held.append(line)
        if _DOC_END.search(line):
            yield "".join(held)
            held = []
    yield "".join(held)


_READERS: dict[str, Callable[[Path, Iterable[str], str], Iterator[Piece]]] = {
    ".conllu": _conllu,
    ".conllup": _conllu,
    ".conll": _conllu,
    ".sgml": _gigaword,
    ".sgm": _gigaword,
}
