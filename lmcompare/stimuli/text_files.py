"""Stimuli in a file of text, where a line, a treebank's sentence or the whole file is an item."""

from pathlib import Path

import pandas as pd

from lmcompare.corpus.formats import read_segments
from lmcompare.corpus.line_breaks import looks_wrapped
from lmcompare.corpus.segments import Segment
from lmcompare.errors import InputError, option
from lmcompare.files.opening import find_files
from lmcompare.files.table import Table
from lmcompare.stimuli.shapes import Shape
from lmcompare.text.items import FileToken


def read_text_files(
    source: Path, shape: Shape, lines: bool | None
) -> tuple[Table, list[tuple[FileToken, ...]]]:
    """Return a row for each item, and the tokens that its file brings, if it does."""
    rows = []
    origins = []
    tokens = []
    for file in find_files(str(source)):
        for segment in _segments(file, shape, lines):
            rows.append({shape.text_field: segment.text.strip(), **segment.other_fields})
            origins.append((str(file), segment.line, False))
            tokens.append(segment.tokens)
    if not rows:
        raise InputError(f"{source}: empty: no text was found")
    cells = pd.DataFrame(rows, dtype=object).fillna("")
    return Table(cells, pd.DataFrame(origins, columns=["file", "line", "decimal_commas"])), tokens


def _segments(file: Path, shape: Shape, lines: bool | None) -> list[Segment]:
    segments = list(read_segments(file, shape.encoding, shape.text_field, shape.sheet))
    filled = [one for one in segments if one.text.strip() or any(one.other_fields.values())]
    is_plain_text = filled and not any(one.starts_document or one.tokens for one in filled)
    if not is_plain_text:
        return filled
    if all("\t" in one.text.strip() for one in filled):
        raise InputError(
            f"{file}: every line holds a tab, so it is a table; "
            f"name the column of text, by its heading or its number, with {option('text_field')}"
        )
    if lines is None and looks_wrapped([one.text.strip() for one in segments]):
        raise InputError(
            f"{file}: most lines break off inside a sentence, and each would be scored with no "
            f"context; give {option('lines', False)} to read the file as one item, or "
            f"{option('lines', True)} to take each line as an item"
        )
    if lines is False:
        return [Segment(" ".join(one.text.strip() for one in filled), filled[0].line)]
    return filled
