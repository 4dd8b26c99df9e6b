"""Whole documents, exactly as they were typed. A document is a file or a record."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lmcompare.corpus.formats import read_segments
from lmcompare.corpus.line_breaks import LineCounts
from lmcompare.corpus.segments import Segment
from lmcompare.corpus.sources import files_of
from lmcompare.errors import InputError, option
from lmcompare.files.frames import Frame
from lmcompare.files.records import column_names

_CHARACTERS_JUDGED = 500_000
_LINE = re.compile(r"\S.*")
_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")


def all_documents(
    source: Path | Frame, encoding: str, text_field: str, sheet: str | None
) -> list[str]:
    """Read the documents of a DataFrame, or of all that a file, folder or glob holds."""
    placed = []
    if isinstance(source, Frame):
        columns = {text_field: option("text_field")}
        names = column_names(str(source), list(map(str, source.frame.columns)), columns)
        for label, cell in source.frame.iloc[:, names.index(text_field)].items():
            placed.append((f"{source}, row {label}", cell if isinstance(cell, str) else ""))
    else:
        for file in files_of([source]):
            segments = read_segments(file, encoding, text_field, sheet, verbatim=True)
            placed += _documents_in(file, segments)
    for place, text in placed or [(str(source), "")]:
        if not text or text.isspace():
            raise InputError(f"{place}: the document is empty, so it has no perplexity; remove it")
    return [text for _, text in placed]


def _documents_in(file: Path, segments: Iterable[Segment]) -> Iterator[tuple[str, str]]:
    """Yield each document's place and text. A treebank's sentences get a line each."""
    place = str(file)
    parts: list[str] = []
    for segment in segments:
        if segment.starts_document:
            if parts:
                yield place, "".join(parts)
            place = f"{file}:{segment.line}"
            parts = []
        parts.append(f"{segment.text}\n" if segment.tokens else segment.text)
    yield place, "".join(parts)


def paragraphs(document: str, tokenized: bool) -> Iterator[re.Match[str]]:
    """Find the stretches past which no sentence runs on, as a corpus's would be found."""
    lines = [line.strip() for line in document[:_CHARACTERS_JUDGED].split("\n")]
    is_wrapped = not tokenized and LineCounts.of(lines).meaning == "wrapped"
    return (_PARAGRAPH if is_wrapped else _LINE).finditer(document)
