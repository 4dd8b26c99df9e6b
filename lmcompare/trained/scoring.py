"""The table of `score`: the scores of one or more models, beside the user's own columns."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.errors import InputError, counted, option, shortened, suggestion, typed_as_keys
from lmcompare.files.frames import as_frame
from lmcompare.files.records import distinct_name
from lmcompare.files.writing import rounded
from lmcompare.models.settings import settings_schema, validated
from lmcompare.stimuli.controls import MAX_SPILLOVER, computed_controls
from lmcompare.stimuli.frequencies import zipf_frequencies
from lmcompare.stimuli.reading import read_words, unfinished
from lmcompare.stimuli.shapes import Shape
from lmcompare.stimuli.words import Words
from lmcompare.text.items import sentence_numbers, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained import word_columns
from lmcompare.trained.scorer import Scorer

_log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class ScoreSettings(Shape):
    """The flags of `score`: the shape of its table, and what to give for it."""

    lines: Annotated[
        bool | None, Field(description="In plain text, each line is an item, or each file is one.")
    ] = None
    by: Annotated[
        Literal["token", "word", "item"] | None,
        Field(description="What gets a row. By default each word does, or each region."),
    ] = None
    columns: Annotated[
        tuple[Literal["entropy", "top", "controls"], ...],
        Field(description="Further columns: entropy, top or controls."),
    ] = ()
    spillover: Annotated[
        int,
        Field(
            ge=0, le=MAX_SPILLOVER, description="Also give the columns of so many earlier words."
        ),
    ] = 0
    language: Annotated[
        str | None, Field(description="The language of the frequencies. By default, the model's.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.names_a_word and self.unit != "word":
            raise InputError(
                f"{option('word_field' if self.word_field else 'position_field')} gives each of "
                f"your rows back with its word's scores, so it implies {option('by', 'word')}"
            )
        if (self.columns or self.spillover) and self.unit != "word":
            raise InputError(
                f"{option('columns')} and {option('spillover')} are by word; "
                f"give {option('by', 'word')}"
            )

    @property
    def unit(self) -> str:
        return self.by or ("region" if self.has_regions else "word")


class Scores(NamedTuple):
    #: Our columns. The index is the user's row that each of ours comes from.
    table: pd.DataFrame
    #: By model, each word's surprisal in the way of the model's own context.
    by_word: dict[str, np.ndarray]


def score_settings(flags: Mapping[str, Any]) -> ScoreSettings:
    known = settings_schema(ScoreSettings).model_fields
    for name in flags:
        if name not in known:
            raise InputError(f"score: unknown argument {name!r}{suggestion(name, known)}")
    return ScoreSettings(**dict(validated("score", ScoreSettings, flags)))


def read_for_scoring(source: Any, settings: ScoreSettings) -> Words:
    """Read the stimuli, with a cell for each unit that gets a row."""
    words = read_words(source, settings, lines=settings.lines)
    for notice in words.notices:
        _log.warning(notice)
    if settings.names_a_word or settings.unit == "region":
        return words
    return words.by_item() if settings.unit == "item" else words.by_word()


def score_words(
    words: Words, scorers: Iterable[tuple[str, Scorer]], settings: ScoreSettings, quiet: bool
) -> Scores:
    """Score with one model after another. Each comes with the ending of its columns' names."""
    names = controls = None
    by_model = []
    by_word = {}
    for ending, scorer in scorers:
        _introduce(scorer, words, settings)
        if settings.unit == "token":
            tokens = word_columns.token_columns(scorer, words, quiet)
            return Scores(_for_each_row(words, tokens), {})
        if names is None:
            names = _naming_columns(words, settings, scorer.tokenizer)
            controls = _controls(words, settings, scorer.tokenizer)
        columns, by_word[ending] = _model_columns(scorer, words, settings, quiet)
        by_model.append(columns.add_suffix(ending))
    values = pd.concat([*by_model, controls], axis="columns")
    numbers = values.drop(columns=[f"top{ending}" for ending in by_word], errors="ignore")
    lags = [words.lagged(numbers, distance) for distance in range(1, settings.spillover + 1)]
    by_cell = pd.concat([names, values, *lags], axis="columns")
    if not settings.names_a_word:
        shown = by_cell.join(words.cells["item"])[has_row(words, settings)]
        return Scores(_for_each_row(words, shown), by_word)
    table = by_cell.iloc[words.rows.cell].reset_index(drop=True)
    table.insert(0, "sentence_id", words.rows.sentence_id)
    if settings.word_field:
        table["word"] = words.table.cells[settings.word_field]
    return Scores(table, by_word)


def has_row(words: Words, settings: ScoreSettings) -> pd.Series:
    """Mark the cells that get a row of their own, where the user's rows are whole items."""
    return words.cells.region != "" if settings.unit == "region" else ~words.cells.is_context


def their_headings(words: Words, settings: ScoreSettings, ours: Sequence[str]) -> dict[str, str]:
    """Return the user's columns, and their headings here. None may pass for one of ours."""
    theirs = list(words.table.cells)
    # These columns hold the very text that our own columns give again.
    repeated = set(settings.regions)
    if not (settings.names_a_word or settings.regions):
        repeated.add(settings.text_field)
    if settings.word_field == "word":
        repeated.add("word")
    reserved = {*ours, "surprisal"}
    headings: dict[str, str] = {}
    for name in theirs:
        if name not in repeated:
            taken = [*reserved, *theirs, *headings.values()]
            headings[name] = distinct_name(f"input_{name}", taken) if name in reserved else name
    return headings


def beside(ours: pd.DataFrame, theirs: pd.DataFrame, headings: Mapping[str, str]) -> pd.DataFrame:
    """Put the user's row beside each of ours, under its index."""
    repeated = theirs[list(headings)].iloc[ours.index].rename(columns=headings)
    return pd.concat([ours.set_axis(repeated.index), repeated], axis="columns")


def score_in_python(
    scorer: Scorer, items: Any, flags: Mapping[str, Any], quiet: bool
) -> pd.DataFrame:
    """The columns of a DataFrame come back with their own values and types."""
    with typed_as_keys(settings_schema(ScoreSettings).model_fields):
        settings = score_settings(flags)
        source = items if isinstance(items, Path) else as_frame(items, settings.text_field)
        words = read_for_scoring(source, settings)
        ours = score_words(words, [("", scorer)], settings, quiet).table
    for name, column in ours.select_dtypes("Int64").items():
        ours[name] = column.astype(float if column.hasnans else int)
    theirs = words.table.cells.astype(str)
    if not isinstance(source, Path):
        theirs = source.frame.iloc[words.table.origins.line].set_axis(theirs.columns, axis=1)
    table = beside(ours.infer_objects(), theirs, their_headings(words, settings, list(ours)))
    has_a_row_for_each = len(table) == len(theirs)
    return table if has_a_row_for_each else table.reset_index(drop=True)


def _introduce(scorer: Scorer, words: Words, settings: ScoreSettings) -> None:
    """Say what was read, and all that the user should know before trusting the scores."""
    if not scorer.scores_words and settings.unit != "token":
        raise InputError(
            f"{scorer.name} {word_columns.NO_WORD_SCORES}, or give {option('by', 'token')}"
        )
    longest = max(len(item.text.split()) for item in words.items)
    read = ", with ".join([counted(words.rows.sentence_id.max(), "item"), *words.table.notes])
    first = shortened(scorer.as_seen(words.items[0]))
    _log.info(
        f"Read {read}, the longest of {longest:,} words. "
        f"The first, as {scorer.name} sees it: {first}"
    )
    for warning in scorer.notices(words.items):
        _log.warning(warning)


def _model_columns(
    scorer: Scorer, words: Words, settings: ScoreSettings, quiet: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a model's columns by cell, and its surprisal by word."""
    by_kind = word_columns.scored_by_kind(scorer, words, quiet)
    columns = word_columns.score_columns(words, by_kind, by_item=settings.unit == "item")
    columns = columns.join(
        word_columns.distribution_columns(scorer, words, settings.columns, quiet)
    )
    lacks_the_rest = unfinished(words, settings) & (scorer.context == "both")
    if lacks_the_rest.any():
        rows = lacks_the_rest[words.rows["item"]]
        _log.warning(
            f"{words.table.place(rows.argmax())}: {rows.sum():,} targets get no score, since "
            f"{scorer.name} sees both sides; name the text after them with {option('after_field')}"
        )
        columns.loc[lacks_the_rest[words.cells["item"]], columns.columns != "unknown"] = np.nan
    own = by_kind[scorer.kinds[0]]
    return columns, np.where(lacks_the_rest[own["item"]], np.nan, own.surprisal)


def _naming_columns(words: Words, settings: ScoreSettings, tokenizer: Tokenizer) -> pd.DataFrame:
    """Return the columns that say which words each cell holds."""
    if settings.unit == "item":
        return pd.DataFrame({"text": words.texts, "words": words.cells.words})
    if settings.unit == "region":
        return pd.DataFrame({"region": words.cells.region, "text": words.texts})
    numbers = []
    for item in words.items:
        as_typed = item._replace(one_sentence=settings.one_sentence)
        numbers += sentence_numbers(as_typed, sentences_of(as_typed, tokenizer))
    frame = words.frame.assign(sentence=numbers)
    first_scored = frame[~frame.is_context].groupby("item").sentence.first().to_numpy()
    starts = frame.iloc[words.first_words].reset_index(drop=True)
    columns = {
        "word_id": starts.position,
        "word": words.texts,
        "sentence_in_item": starts.sentence - first_scored[starts["item"]] + 1,
    }
    return pd.DataFrame(columns | ({"region": starts.region} if settings.has_regions else {}))


def _controls(words: Words, settings: ScoreSettings, tokenizer: Tokenizer) -> pd.DataFrame | None:
    if "controls" not in settings.columns:
        return None
    # English is a model's language unless one was named, so it shows nothing.
    language = settings.language or (None if tokenizer.language == "en" else tokenizer.language)
    remedy = f"leave out {option('columns', 'controls')}"
    frequencies = zipf_frequencies(
        words.frame.word.tolist(), language, words.table.place(0), remedy
    )
    controls = rounded(computed_controls(words, frequencies)[["length", "frequency", "position"]])
    return controls.astype({"length": "Int64", "position": "Int64"})


def _for_each_row(words: Words, by_item: pd.DataFrame) -> pd.DataFrame:
    """Give each of the user's rows all the rows that its `item` has here."""
    rows = words.rows[["sentence_id", "item"]].reset_index(names="row")
    return rows.merge(by_item, on="item", how="left").drop(columns="item").set_index("row")
