"""`score` for Python: strings, a file or a DataFrame in, and a DataFrame out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmcompare.errors import InputError, suggestion
from lmcompare.text.records import Record
from lmcompare.text.stimuli import Shape, read_stimuli, stimuli_of
from lmcompare.training.scoring import KINDS, ScoreTable

if TYPE_CHECKING:
    import pandas as pd

    from lmcompare.training.trained import TrainedModel


def as_frame(
    trained: "TrainedModel",
    items: "str | Iterable[str] | Path | pd.DataFrame",
    by: str | None,
    encoding: str,
    quiet: bool,
    flags: Mapping[str, Any],
) -> "pd.DataFrame":
    """The columns of a DataFrame come back with their own values and types."""
    import pandas as pd

    known = [field.name for field in fields(Shape)]
    if unknown := [name for name in flags if name not in known]:
        raise InputError(f"score: unknown argument {unknown[0]!r}{suggestion(unknown[0], known)}")
    shape = Shape(**flags)
    if isinstance(items, Path):
        stimuli = read_stimuli(str(items), encoding, shape)
        theirs = pd.DataFrame([row.record.cells for row in stimuli.rows], index=range(len(stimuli.rows)))
    else:
        if not isinstance(items, pd.DataFrame):
            items = pd.DataFrame({shape.text_field: [items] if isinstance(items, str) else list(items)})
        theirs = items.rename(columns=str)
        stimuli = stimuli_of("the items", _records(theirs, shape), shape)
    table = ScoreTable(trained, stimuli, by, quiet)
    numbered = [(number, cells) for number, rows in table for cells in rows]
    ours = pd.DataFrame([cells for _, cells in numbered], columns=table.our_columns)
    ours = ours.astype({kind: float for kind in KINDS if kind in ours})
    repeated = theirs.iloc[[number for number, _ in numbered]]
    if shape.word_field:
        ours.index = repeated.index
    repeated = repeated.set_axis(ours.index)[list(table.their_columns)].rename(columns=table.their_columns)
    return pd.concat([ours, repeated], axis=1)


def _records(frame: "pd.DataFrame", shape: Shape) -> Iterator[Record]:
    if frame.columns.has_duplicates:
        raise InputError(f"two columns are headed {frame.columns[frame.columns.duplicated()][0]!r}")
    for column, flag in shape.columns().items():
        if column not in frame:
            argument = flag.removeprefix("--").replace("-", "_")
            raise InputError(f"no column {column!r}{suggestion(column, frame.columns)}; choose one with {argument}")
    cells = frame.astype(object).where(frame.notna(), "").to_dict("records")
    for label, row in zip(frame.index, cells, strict=True):
        yield Record(f"row {label}", {str(name): str(cell) for name, cell in row.items()})
