"""`score` for Python: strings, a file or a DataFrame in, and a DataFrame out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmcompare.errors import InputError, suggestion
from lmcompare.files.records import Record
from lmcompare.models.settings import validated
from lmcompare.stimuli.reading import read_stimuli, stimuli_of
from lmcompare.stimuli.shapes import Shape
from lmcompare.trained.item_scorer import ItemScorer
from lmcompare.trained.scoring import KINDS, ScoreTable

if TYPE_CHECKING:
    import pandas as pd


def as_frame(
    scorer: ItemScorer,
    items: "str | Iterable[str] | Path | pd.DataFrame",
    by: str | None,
    encoding: str,
    quiet: bool,
    flags: Mapping[str, Any],
) -> "pd.DataFrame":
    """The columns of a DataFrame come back with their own values and types."""
    import pandas as pd

    shape = _shape(flags)
    if isinstance(items, Path):
        stimuli = read_stimuli(str(items), encoding, shape)
        theirs = pd.DataFrame([row.record.cells for row in stimuli.rows], range(len(stimuli.rows)))
    else:
        frame = _frame_of(items, shape.text_field).rename(columns=str)
        stimuli = stimuli_of("the items", _records(frame, shape), shape)
        theirs = frame.iloc[[row.record.number for row in stimuli.rows]]  # some may be left out
    table = ScoreTable(scorer, stimuli, by, quiet)
    numbered = [(number, cells) for number, rows in table for cells in rows]
    ours = pd.DataFrame([cells for _, cells in numbered], columns=table.our_columns)
    ours = ours.astype({kind: float for kind in KINDS if kind in ours})
    repeated = theirs.iloc[[number for number, _ in numbered]]
    if len(repeated) == len(theirs):  # one row out for each row in
        ours.index = repeated.index
    repeated = repeated.set_axis(ours.index)[list(table.their_columns)]
    return pd.concat([ours, repeated.rename(columns=table.their_columns)], axis=1)


def _shape(flags: Mapping[str, Any]) -> Shape:
    known = [field.name for field in fields(Shape)]
    for name in flags:
        if name not in known:
            raise InputError(f"score: unknown argument {name!r}{suggestion(name, known)}")
    return Shape(**dict(validated("score", Shape, flags)))


def _frame_of(items: Any, text_field: str) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(items, pd.DataFrame):
        return items
    if isinstance(items, pd.Series):
        return items.to_frame(text_field)
    try:
        if isinstance(items, Mapping):
            is_one_row = all(isinstance(value, str) for value in items.values())
            return pd.DataFrame([items] if is_one_row else items)
        listed = [items] if isinstance(items, str) else list(items)
    except (TypeError, ValueError) as error:
        raise InputError(f"score takes a string, strings, a table or a Path ({error})") from error
    if listed and all(isinstance(item, Mapping) for item in listed):
        return pd.DataFrame(listed)
    return pd.DataFrame({text_field: pd.Series(listed, dtype=object)})


def _records(frame: "pd.DataFrame", shape: Shape) -> Iterator[Record]:
    if frame.columns.has_duplicates:
        raise InputError(f"two columns are headed {frame.columns[frame.columns.duplicated()][0]!r}")
    for column, flag in shape.columns().items():
        if column not in frame:
            hint = suggestion(column, frame.columns)
            raise InputError(f"no column {column!r}{hint}; choose one with {flag}")
    cells = frame.astype(object).where(frame.notna(), "").to_dict("records")
    for number, (label, row) in enumerate(zip(frame.index, cells, strict=True)):
        for column in shape.columns():
            if not isinstance(row[column], str | Number):
                kind = type(row[column]).__name__
                raise InputError(f"row {label}: {column!r} holds a {kind}; give it as one string")
        as_text = {str(name): str(cell) for name, cell in row.items()}
        yield Record(f"row {label}", as_text, number=number)
