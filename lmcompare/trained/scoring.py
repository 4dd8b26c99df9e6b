"""The table of `score`: the scores of one or more models, beside the user's own columns."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lmcompare.errors import InputError, counted, option, shortened, typed_as_keys
from lmcompare.files.frames import as_frame
from lmcompare.files.writing import rounded
from lmcompare.models.settings import settings_schema
from lmcompare.stimuli.controls import MAX_SPILLOVER, computed_controls, zipf_frequencies
from lmcompare.stimuli.reading import read_words, unfinished
from lmcompare.stimuli.shapes import Shape
from lmcompare.stimuli.words import Words
from lmcompare.text.items import sentence_numbers, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained.scorer import NO_WORD_SCORES, NextWordDistribution, Scorer
from lmcompare.trained.user_tables import renamed_apart, settings_from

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


def read_for_scoring(source: Any, settings: ScoreSettings) -> Words:
    """Read the stimuli, with a cell for each unit that gets a row."""
    words = read_words(source, settings, lines=settings.lines)
    for notice in words.notices:
        _log.warning(notice)
    if settings.names_a_word or settings.unit == "region":
        return words
    return words.by_item() if settings.unit == "item" else words.by_word()


def score_words(
    words: Words, scorers: Iterable[tuple[str, Scorer]], settings: ScoreSettings
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Score with one model after another. Each comes with the ending of its columns' names.

    Return our columns, indexed by the user's row, and each model's surprisal by word.
    """
    names = controls = None
    by_model = []
    by_word = {}
    for ending, scorer in scorers:
        _introduce(scorer, words, settings)
        if settings.unit == "token":
            return _for_each_row(words, _token_columns(scorer, words)), {}
        if names is None:
            names = _naming_columns(words, settings, scorer.tokenizer)
            controls = _controls(words, settings, scorer.tokenizer)
        columns, by_word[ending] = _model_columns(scorer, words, settings)
        by_model.append(columns.add_suffix(ending))
    values = pd.concat([*by_model, controls], axis="columns")
    numbers = values.drop(columns=[f"top{ending}" for ending in by_word], errors="ignore")
    lags = [words.lagged(numbers, distance) for distance in range(1, settings.spillover + 1)]
    by_cell = pd.concat([names, values, *lags], axis="columns")
    if not settings.names_a_word:
        shown = by_cell.join(words.cells["item"])[_has_row(words, settings)]
        return _for_each_row(words, shown), by_word
    table = by_cell.iloc[words.rows.cell].reset_index(drop=True)
    table.insert(0, "sentence_id", words.rows.sentence_id)
    if settings.word_field:
        table["word"] = words.table.cells[settings.word_field]
    return table, by_word


def _has_row(words: Words, settings: ScoreSettings) -> pd.Series:
    """Mark the cells that get a row of their own, where the user's rows are whole items."""
    return words.cells.region != "" if settings.unit == "region" else ~words.cells.is_context


def count_rows(words: Words, settings: ScoreSettings) -> int:
    if settings.names_a_word:
        return len(words.rows)
    by_item = _has_row(words, settings).groupby(words.cells["item"]).sum()
    return by_item[words.rows["item"]].sum()


def kept_columns(theirs: pd.DataFrame, settings: ScoreSettings) -> pd.DataFrame:
    """Drop those of the user's columns that hold the very text which our own give again."""
    repeated = set(settings.regions)
    if not (settings.names_a_word or settings.regions):
        repeated.add(settings.text_field)
    if settings.word_field == "word":
        repeated.add("word")
    return theirs[[name for name in theirs if name not in repeated]]


def beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Put the user's row beside each of ours, under its index."""
    repeated = renamed_apart(theirs, {*ours, "surprisal"}).iloc[ours.index]
    return pd.concat([ours.set_axis(repeated.index), repeated], axis="columns")


def score_in_python(scorer: Scorer, items: Any, flags: Mapping[str, Any]) -> pd.DataFrame:
    """The columns of a DataFrame come back with their own values and types."""
    with typed_as_keys(settings_schema(ScoreSettings).model_fields):
        settings = settings_from("score", ScoreSettings, flags)
        source = items if isinstance(items, Path) else as_frame(items, settings.text_field)
        words = read_for_scoring(source, settings)
        ours, _ = score_words(words, [("", scorer)], settings)
    for name, column in ours.select_dtypes("Int64").items():
        ours[name] = column.astype(float if column.hasnans else int)
    theirs = words.table.cells.astype(str)
    if not isinstance(source, Path):
        theirs = source.frame.iloc[words.table.origins.line].set_axis(theirs.columns, axis=1)
    table = beside(ours.infer_objects(), kept_columns(theirs, settings))
    has_a_row_for_each = len(table) == len(theirs)
    return table if has_a_row_for_each else table.reset_index(drop=True)


def _introduce(scorer: Scorer, words: Words, settings: ScoreSettings) -> None:
    """Say what was read, and all that the user should know before trusting the scores."""
    if not scorer.scores_words and settings.unit != "token":
        raise InputError(f"{scorer.name} {NO_WORD_SCORES}, or give {option('by', 'token')}")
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
    scorer: Scorer, words: Words, settings: ScoreSettings
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a model's columns by cell, and its surprisal by word.

    An item's total includes its sentence ends, and its `unknown` is a count.
    """
    by_kind = {}
    for kind in scorer.kinds:
        by_kind[kind] = words.scored(scorer.word_scores(words.items, kind=kind))
    own = by_kind[scorer.kinds[0]]
    _count_unknown(scorer, own.word, own.unknown, "words")

    by_item = settings.unit == "item"
    columns = pd.DataFrame(np.nan, words.cells.index, ["surprisal", "slot_surprisal"])
    for kind, scored in by_kind.items():
        sums = (
            words.totals(scored)[words.cells["item"]] if by_item else words.sums(scored.surprisal)
        )
        columns[kind] = rounded(sums)
    unknown = words.sums(own.unknown)
    columns["unknown"] = pd.array(unknown if by_item else np.sign(unknown), "Int64")
    wanted = [name for name in ("entropy", "top") if name in settings.columns]
    if wanted:
        columns = columns.join(_distribution_columns(scorer, words)[wanted])

    lacks_the_rest = unfinished(words, settings) & (scorer.context == "both")
    if lacks_the_rest.any():
        rows = lacks_the_rest[words.rows["item"]]
        _log.warning(
            f"{words.table.place(rows.argmax())}: {rows.sum():,} targets get no score, since "
            f"{scorer.name} sees both sides; name the text after them with {option('after_field')}"
        )
        columns.loc[lacks_the_rest[words.cells["item"]], columns.columns != "unknown"] = np.nan
    return columns, np.where(lacks_the_rest[own["item"]], np.nan, own.surprisal)


def _distribution_columns(scorer: Scorer, words: Words) -> pd.DataFrame:
    """Return `entropy` and `top` where each cell begins."""
    by_item = scorer.next_word_distributions(words.items)
    by_word = [distribution for own in by_item for distribution in own]
    at_starts = [_entropy_and_top(by_word[word]) for word in words.first_words]
    columns = pd.DataFrame(at_starts, columns=["entropy", "top"])
    return columns.assign(entropy=rounded(columns.entropy)).where(words.cells.has_score)


def _entropy_and_top(distribution: NextWordDistribution | None) -> tuple[float, str | None]:
    if distribution is None:
        return np.nan, None
    likeliest = [f"{word} ({chance:.4g})" for word, chance in distribution.likeliest.items()]
    return distribution.entropy / np.log(2), " ".join(likeliest)


def _token_columns(scorer: Scorer, words: Words) -> pd.DataFrame:
    """Return a row for each token outside the contexts, with its `item`."""
    by_item = scorer.token_rows(words.items)
    tokens = pd.DataFrame([row for own in by_item for row in own])
    tokens["item"] = np.repeat(np.arange(len(by_item)), [len(own) for own in by_item])
    _count_unknown(scorer, tokens.token, tokens.unknown.astype(bool), "tokens")
    contexts = words.frame.groupby("item").is_context.sum().to_numpy()
    tokens["word_id"] -= contexts[tokens["item"]]
    tokens = tokens[tokens.word_id > 0].reset_index(drop=True)
    tokens.insert(0, "token_id", tokens.groupby("item").cumcount() + 1)
    return tokens


def _count_unknown(scorer: Scorer, typed: pd.Series, is_unknown: pd.Series, unit: str) -> None:
    for advice in scorer.advice_on_unknown(typed[is_unknown]):
        _log.warning(advice)
    _log.info(
        f"{is_unknown.sum():,} of {len(typed):,} {unit} ({is_unknown.mean():.1%}) "
        f"are unknown to {scorer.name}"
    )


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
