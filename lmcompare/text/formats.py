"""The file formats. Each reader streams a file as lines of text, marked where a document starts."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from html.parser import HTMLParser
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from lmcompare.errors import InputError
from lmcompare.text.files import extension, read_lines, require_text
from lmcompare.text.records import RECORD_EXTENSIONS, read_records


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
    forms: list[str] = []
    starts_document = False
    for number, line in enumerate(chain(lines, [""]), 1):
        if not line.strip():
            if forms:
                yield Piece(" ".join(forms), number - 1, starts_document, already_tokens=True)
                forms, starts_document = [], False
        elif line.startswith("#"):
            starts_document |= bool(re.match(r"#\s*newdoc\b", line))
        else:
            cells = line.strip().split("\t")
            if len(cells) != 10 or not re.fullmatch(r"\d+([-.]\d+)?", cells[0]):
                raise InputError(f"{path}:{number}: a CoNLL-U line has an id and 9 more fields, between tabs")
            if cells[0].isdecimal():  # 1-2 is a multiword token, whose words follow; 1.1 is an empty node
                if int(cells[0]) != len(forms) + 1:
                    raise InputError(
                        f"{path}:{number}: word {cells[0]} where {len(forms) + 1} was due; "
                        "blank lines go between sentences and nowhere else"
                    )
                forms.append("_".join(cells[1].split()) or "_")


class _StoryParser(HTMLParser):
    """Collects each P inside the TEXT of a DOC of type story."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Piece] = []
        self.in_document = self._in_story = self._in_text = self._first = False
        self._paragraph: list[str] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "doc":
            self.in_document = self._first = True
            self._in_story = dict(attrs).get("type") == "story"
        elif tag == "text":
            self._in_text = self._in_story
        elif tag == "p" and self._in_text:
            self._end_paragraph()
            self._paragraph = []
        else:
            self.handle_data(self.get_starttag_text() or "")  # such as <unk>

    def handle_endtag(self, tag: str) -> None:
        if tag in ("p", "text", "doc"):
            self._end_paragraph()
            self._in_text &= tag == "p"
            self.in_document &= tag != "doc"

    def handle_data(self, data: str) -> None:
        if self._paragraph is not None:
            self._paragraph.append(data)

    def _end_paragraph(self) -> None:
        if self._paragraph is not None:
            text = " ".join("".join(self._paragraph).split())
            self.pieces.append(Piece(text + "\n\n", self.getpos()[0], self._first))
            self._paragraph, self._first = None, False


def _gigaword(path: Path, lines: Iterable[str], text_field: str) -> Iterator[Piece]:
    parser = _StoryParser()
    for line in lines:
        parser.feed(line)
        yield from parser.pieces
        parser.pieces.clear()
    if parser.in_document:
        raise InputError(f"{path}:{parser.getpos()[0]}: the file ends inside a DOC")


_READERS: dict[str, Callable[[Path, Iterable[str], str], Iterator[Piece]]] = {
    ".conllu": _conllu,
    ".conll": _conllu,
    ".sgml": _gigaword,
    ".sgm": _gigaword,
}
