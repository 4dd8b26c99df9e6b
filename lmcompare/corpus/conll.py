"""CoNLL-U, CoNLL-X, and CoNLL-U Plus, which names its columns in a comment."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError
from lmcompare.files.characters import clean
from lmcompare.text.items import FileToken

_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
#: The first two words of a treebank, each with ten fields of which the seventh is its head.
CONLL_START = re.compile(r"(?=1\t|1-2\t)((?:[^\t\n]*\t){6}[\d_]+(?:\t[^\t\n]*){3}(\n|$)){2}")
_ID = re.compile(r"\d{1,9}([-.]\d{1,9})?")
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_DECLARED_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(_id)?\b")


@dataclass
class _SurfaceToken:
    """What was typed as one token. A range has several forms, as `du` is `de le`."""

    typed: str
    space_after: bool
    forms: list[str] = field(default_factory=list)

    def tokens(self) -> list[FileToken]:
        if "".join(self.forms) == self.typed:
            return [FileToken(form, form) for form in self.forms]
        # The forms are not all to be seen, so the first stands for what was typed.
        first, *others = self.forms
        surface = self.typed.split()[0]
        unseen = [FileToken(form, "") for form in others]
        return [FileToken(first, surface), *unseen]


@dataclass
class _Sentence:
    """The lines of one sentence, as far as they have been read."""

    typed: str = ""
    units: list[_SurfaceToken] = field(default_factory=list)
    words: int = 0
    range_stop: int = 0

    def add(self, cells: dict[str, str]) -> None:
        """Add a line's cells, or raise ValueError for a line that is out of place."""
        word_id = cells.get("ID", str(self.words + 1))
        if not _ID.fullmatch(word_id):
            raise ValueError(f"a CoNLL line has an id such as 1, 1-2 or 1.1, not {word_id[:20]!r}")
        if "." in word_id:
            return  # an empty node
        form = " ".join(clean(cells["FORM"]).split()) or "_"
        space_after = "SpaceAfter=No" not in cells.get("MISC", "")
        if "-" in word_id:
            self.units.append(_SurfaceToken(form, space_after))
            self.range_stop = int(word_id.partition("-")[2])
            return
        self.words += 1
        if int(word_id) != self.words:
            raise ValueError(
                f"word {word_id} where {self.words} was due; "
                "blank lines go between sentences and nowhere else"
            )
        if self.words > self.range_stop:
            self.units.append(_SurfaceToken(form, space_after))
        self.units[-1].forms.append(form.replace(" ", "_"))

    def segment(self, line: int, starts_document: bool) -> Segment:
        units = [unit for unit in self.units if unit.forms]
        rebuilt = "".join(unit.typed + " " * unit.space_after for unit in units)
        typed = " ".join(clean(self.typed).split())
        unmatched = typed
        for unit in units:
            unmatched = unmatched.removeprefix(unit.typed).lstrip()
        if unmatched or typed.replace(" ", "") != rebuilt.replace(" ", ""):
            typed = rebuilt.strip()
        tokens = tuple(token for unit in units for token in unit.tokens())
        return Segment(typed, line, starts_document, tokens)


def read_conll(path: Path, lines: Iterable[str]) -> Iterator[Segment]:
    """Yield each sentence with its tokens.

    What was typed is the comment `# text`, or else is rebuilt from ranges and `SpaceAfter`.
    """
    columns = _COLUMNS
    sentence = _Sentence()
    starts_document = False
    for number, line in enumerate(chain(lines, [""]), 1):
        # Where the forms come first, a line may begin with the token #.
        is_hash_token = columns[0] == "FORM" and line.startswith("#\t")
        try:
            if not line.strip():
                if sentence.words:
                    yield sentence.segment(number - 1, starts_document)
                    sentence = _Sentence()
                    starts_document = False
            elif is_hash_token or not line.startswith("#"):
                sentence.add(_cells(line, columns))
            else:
                columns = _declared_columns(line) or columns
                if _NEW_DOCUMENT.match(line):
                    starts_document = True
                text = _TEXT.match(line)
                if text:
                    sentence.typed = text[1]
        except ValueError as error:
            raise InputError(f"{path}:{number}: {error}") from error


def _cells(line: str, columns: list[str]) -> dict[str, str]:
    cells = line.strip().split("\t")
    if len(cells) != len(columns):
        raise ValueError(
            f"a CoNLL line has {len(columns)} fields between tabs, and this has {len(cells)}"
        )
    return dict(zip(columns, cells, strict=True))


def _declared_columns(comment: str) -> list[str]:
    declared = _DECLARED_COLUMNS.match(comment)
    if not declared:
        return []
    columns = declared[1].upper().split()
    if "FORM" not in columns:
        raise ValueError("global.columns has no FORM, so the file holds no words")
    return columns
