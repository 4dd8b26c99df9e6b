"""Which words a model would put in the blank of a frame, and how it ranks a user's choices."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.corpus.builder import without_markers
from lmcompare.corpus.formats import DEFAULT_TEXT_FIELD
from lmcompare.errors import InputError, counted, option, shortened, typed_as_keys
from lmcompare.files.frames import as_frame
from lmcompare.files.table import Table
from lmcompare.models.abilities import Paradigmatic, warnings_of
from lmcompare.models.progress import with_progress
from lmcompare.models.settings import settings_schema
from lmcompare.stimuli.reading import read_words
from lmcompare.stimuli.shapes import Raw, Shape, TableSettings
from lmcompare.text.frame import Frame
from lmcompare.text.items import Item
from lmcompare.text.word_search import MOST_PIECES, MOST_PREFIXES
from lmcompare.trained.scorer import Scorer
from lmcompare.trained.token_completion import blank_slot
from lmcompare.trained.user_tables import renamed_apart, settings_from

_log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class FillSettings(TableSettings):
    """The flags of `fill` that say how its frames are read."""

    text_field: Annotated[str, Field(description="The column of frames.")] = DEFAULT_TEXT_FIELD
    raw: Raw = None


def fill_settings(flags: Mapping[str, Any], is_one_frame: bool) -> FillSettings:
    settings = settings_from("fill", FillSettings, flags)
    for name in flags:
        if is_one_frame and name != "raw":
            raise InputError(f"{option(name)} is for a table of frames; leave it out")
    return settings


def read_frames(source: Any, settings: FillSettings) -> tuple[Table, list[Frame]]:
    """Read a file or a Python table, and refuse the first row that is no frame."""
    words = read_words(source, Shape.of(settings), lines=True, allows_blanks=True)
    frames = []
    for row, item in enumerate(words.rows["item"]):
        try:
            frames.append(read_frame(words.items[item].text))
        except InputError as error:
            skip = f"or skip such rows with {option('leave_out', 'COLUMN=VALUE')}"
            raise InputError(f"{words.table.place(row)}: {error}, {skip}") from error
    for notice in words.notices:
        _log.warning(notice)
    _log.info(f"Read {', with '.join([counted(len(frames), 'frame'), *words.table.notes])}.")
    return words.table, frames


def read_frame(typed: str) -> Frame:
    return Frame.of(without_markers(typed, "the frame"))


def fill_in_python(
    scorer: Scorer, frames: Any, top: int, choices: Sequence[str], flags: Mapping[str, Any]
) -> pd.DataFrame:
    """The columns of a DataFrame come back with their own values and types."""
    choices = [choices] if isinstance(choices, str) else list(choices)
    with typed_as_keys(["top", "choices", *settings_schema(FillSettings).model_fields]):
        settings = fill_settings(flags, is_one_frame=isinstance(frames, str))
        if isinstance(frames, str):
            return fill_frames(scorer, [read_frame(frames)], top, choices).reset_index(drop=True)
        source = frames if isinstance(frames, Path) else as_frame(frames, settings.text_field)
        table, by_row = read_frames(source, settings)
        ours = fill_frames(scorer, by_row, top, choices)
    theirs = table.cells.infer_objects()
    if not isinstance(source, Path):
        theirs = source.frame.iloc[table.origins.line].set_axis(theirs.columns, axis="columns")
    return beside_frames(theirs, ours)


def beside_frames(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Put a frame's row before each of its words."""
    repeated = renamed_apart(theirs, ours.columns).iloc[ours.index]
    parts = [part.reset_index(drop=True) for part in (repeated, ours)]
    return pd.concat(parts, axis="columns")


def fill_frames(
    scorer: Scorer, frames: Sequence[Frame], top: int, choices: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each frame's best words, or its choices. The index numbers the frames."""
    if top < 1:
        raise InputError(f"{option('top')} must be at least 1")
    choices = _tidied(choices)
    for warning in warnings_of(scorer.model):
        _log.warning(warning)
    as_read = {frame: scorer.frame_as_read(frame) for frame in frames}
    shorter = [read for frame, read in as_read.items() if read != frame]
    if shorter:
        _log.warning(f"the model sees one sentence, so only this was used: {_examples(shorter)}")

    distinct = list(dict.fromkeys(as_read.values()))
    if choices:
        tables = _ranked_choices(scorer, distinct, choices)
    else:
        tables = _best_words(scorer, distinct, top)
    by_frame = dict(zip(distinct, tables, strict=True))
    numbered = {number: by_frame[as_read[frame]] for number, frame in enumerate(frames)}
    return pd.concat(numbered).droplevel(1)


def _best_words(scorer: Scorer, frames: list[Frame], top: int) -> list[pd.DataFrame]:
    unknown = [token for frame in frames for token in scorer.unknown_in(frame)]
    if unknown:
        _log.warning(f"read as <unk>: {_each_once(unknown)}")
    tables = []
    capped = []
    for frame in with_progress(frames, len(frames), "Filling"):
        best = scorer.best_words(frame, top)
        log_probs = np.array(list(best.log_probs.values()))
        tables.append(_table(list(best.log_probs), log_probs))
        if not best.is_exact:
            capped.append(frame)
    if capped:
        _log.warning(
            f"the search reached its cap of {MOST_PREFIXES + top:,} beginnings or {MOST_PIECES} "
            f"pieces a word, so it may have missed a likelier word: {_examples(capped)}"
        )
    return tables


def _ranked_choices(scorer: Scorer, frames: list[Frame], choices: list[str]) -> list[pd.DataFrame]:
    """Rank by the whole sentence. A choice that ends it pays for its end, as a target does."""
    for frame in frames:
        is_in_first_word = not any(map(str.isspace, frame.before))
        if is_in_first_word and not scorer.scores_first_word:
            raise InputError(
                "with start=false a first word has no score, so no choice can be ranked in "
                f"{_examples([frame])}; leave out start=false"
            )
    items = [_with_choice(scorer, frame, choice) for frame in frames for choice in choices]
    closed = [item for item in items if not item.open_ended]
    open_ended = [item for item in items if item.open_ended]
    scores = dict(zip(closed, scorer.word_scores(closed, uncorrected=True), strict=True))
    scores.update(zip(open_ended, scorer.word_scores(open_ended), strict=True))

    unknown: list[str] = []
    for item in items:
        unknown += compress(item.text.split(), scores[item].unknown)
    if unknown:
        _log.warning(f"unknown to the model, and charged for their spelling: {_each_once(unknown)}")

    tables = []
    for totals in np.reshape([scores[item].total for item in items], (len(frames), len(choices))):
        shares = totals - np.logaddexp.reduce(totals)
        table = _table(choices, shares).assign(surprisal=-totals / np.log(2))
        tables.append(table.sort_values("rank", kind="stable"))
    return tables


def _with_choice(scorer: Scorer, frame: Frame, choice: str) -> Item:
    text = frame.filled(choice)
    if scorer.tokenizer.tokenized:  # it would read `bread.` as one token
        text = " ".join(frame.filled(f" {choice} ").split())
    return Item(text, one_sentence=True, open_ended=not frame.after)


def _tidied(choices: Sequence[str]) -> list[str]:
    tidied = [" ".join(without_markers(choice, option("choices")).split()) for choice in choices]
    if not all(tidied):
        raise InputError("a choice is empty")
    if len(set(tidied)) == 1:
        _log.warning(f"{tidied[0]!r} is the only choice, so it has all of the probability")
    return list(dict.fromkeys(tidied))


def _table(words: list[str], log_probs: np.ndarray) -> pd.DataFrame:
    ranks = pd.Series(log_probs).rank(method="min", ascending=False).astype(int)
    spellings = pd.Series(words, dtype=str)
    return pd.DataFrame({"word": spellings, "probability": np.exp(log_probs), "rank": ranks})


def paradigmatic_units(scorer: Scorer, frame: Frame, top: int) -> pd.DataFrame:
    """Return the `top` units of an SP model's paradigmatic layer that are most active there."""
    model = scorer.model
    if not (isinstance(model, Paradigmatic) and len(model.paradigmatic_words_)):
        raise InputError(f"--paradigmatic: this {scorer.name} model has no paradigmatic layer")
    assert scorer.vocabulary is not None
    text, slot = blank_slot(scorer.frame_as_read(frame), scorer.tokenizer, scorer.vocabulary)
    pattern = model.paradigmatic_patterns(text)[slot]
    units = np.argsort(-pattern)[:top]
    words = [text.vocabulary.words[word] for word in model.paradigmatic_words_[units]]
    return pd.DataFrame({"paradigmatic_unit": words, "activation": pattern[units].astype(float)})


def _examples(frames: list[Frame]) -> str:
    first = shortened(" ".join(frames[0].filled().split()))
    others = len(frames) - 1
    return f"{first} (and so in {counted(others, 'other frame')})" if others else first


def _each_once(words: Iterable[str]) -> str:
    return shortened(", ".join(dict.fromkeys(words)))
