"""The table of `fill` for many frames: each frame's words, beside the user's own columns."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import Field

from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD
from lmcompare.errors import InputError, counted, option, suggestion, typed_as_keys
from lmcompare.files.frames import as_frame
from lmcompare.files.records import distinct_name
from lmcompare.files.table import Table
from lmcompare.models.settings import settings_schema, validated
from lmcompare.stimuli.reading import read_words
from lmcompare.stimuli.shapes import Raw, Shape, TableReading
from lmcompare.text.frame import Frame
from lmcompare.trained.filling import fill_frames, read_frame
from lmcompare.trained.scorer import Scorer

_log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class FillSettings(TableReading):
    """The flags of `fill` that say how its frames are read."""

    text_field: Annotated[str, Field(description="The column of frames.")] = DEFAULT_TEXT_FIELD
    raw: Raw = None


class Frames(NamedTuple):
    table: Table
    by_row: list[Frame]


def fill_settings(flags: Mapping[str, Any], is_one_frame: bool) -> FillSettings:
    known = settings_schema(FillSettings).model_fields
    for name in flags:
        if name not in known:
            raise InputError(f"fill: unknown argument {name!r}{suggestion(name, known)}")
        if is_one_frame and name != "raw":
            raise InputError(f"{option(name)} is for a table of frames; leave it out")
    return FillSettings(**dict(validated("fill", FillSettings, flags)))


def read_frames(source: Any, settings: FillSettings) -> Frames:
    """Read a file or a Python table, and refuse the first row that is no frame."""
    words = read_words(source, Shape.of(settings), lines=True, allows_blanks=True)
    frames = []
    for row, item in enumerate(words.rows["item"]):
        try:
            frames.append(read_frame(words.items[item].text))
        except InputError as error:
            raise InputError(f"{words.table.place(row)}: {error}") from error
    for notice in words.notices:
        _log.warning(notice)
    _log.info(f"Read {', with '.join([counted(len(frames), 'frame'), *words.table.notes])}.")
    return Frames(words.table, frames)


def beside_frames(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Put a frame's row before each of its words. None of its columns may pass for one of ours."""
    taken = [*theirs, *ours]
    headings = {name: distinct_name(f"input_{name}", taken) for name in ours}
    repeated = theirs.rename(columns=headings).iloc[ours.index]
    parts = [part.reset_index(drop=True) for part in (repeated, ours)]
    return pd.concat(parts, axis="columns")


def fill_in_python(
    scorer: Scorer,
    frames: Any,
    top: int,
    choices: Sequence[str],
    flags: Mapping[str, Any],
    quiet: bool,
) -> pd.DataFrame:
    """The columns of a DataFrame come back with their own values and types."""
    choices = [choices] if isinstance(choices, str) else list(choices)
    with typed_as_keys(["top", "choices", *settings_schema(FillSettings).model_fields]):
        settings = fill_settings(flags, is_one_frame=isinstance(frames, str))
        if isinstance(frames, str):
            return fill_frames(scorer, [read_frame(frames)], top, choices).reset_index(drop=True)
        source = frames if isinstance(frames, Path) else as_frame(frames, settings.text_field)
        table, by_row = read_frames(source, settings)
        ours = fill_frames(scorer, by_row, top, choices, quiet)
    theirs = table.cells.infer_objects()
    if not isinstance(source, Path):
        theirs = source.frame.iloc[table.origins.line].set_axis(theirs.columns, axis="columns")
    return beside_frames(theirs, ours)
