"""The table of `score`: the scores of one or more models, beside the user's own columns."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from lmcompare.errors import InputError
from lmcompare.files.records import distinct_name
from lmcompare.stimuli.controls import MAX_SPILLOVER
from lmcompare.stimuli.frequencies import zipf_frequencies
from lmcompare.stimuli.shapes import Shape, Stimuli, StimulusRow
from lmcompare.text.items import Item, sentence_numbers, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.trained import score_notices
from lmcompare.trained.scorer import Scorer
from lmcompare.trained.token_rows import TokenRow
from lmcompare.trained.word_columns import ModelScores, WordColumn, control_columns

_CellsOf = Callable[[StimulusRow, Sequence[slice | None]], dict[str, Any]]
_log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class ScoreSettings(Shape):
    """The flags of `score`: the shape of its table, and what to give for it."""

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
            flag = "--word-field" if self.word_field else "--position-field"
            raise InputError(
                f"{flag} gives each of your rows back with its word's scores, "
                "so it implies --by word"
            )
        if (self.columns or self.spillover) and self.unit != "word":
            raise InputError("--columns and --spillover are by word; give --by word")

    @property
    def unit(self) -> str:
        return self.by or ("region" if self.has_regions else "word")


class _Column(NamedTuple):
    cell: WordColumn
    #: Whether it is of a two-sided model, which cannot score a target whose sentence may go on.
    needs_the_rest: bool = False


class ScoreTable:
    """Add each model in turn, and then read the headings and the rows."""

    def __init__(self, stimuli: Stimuli, settings: ScoreSettings, quiet: bool) -> None:
        self._stimuli = stimuli
        self._settings = settings
        self._quiet = quiet
        self._columns: dict[str, _Column] = {}
        self._lagged: list[str] = []
        self._scores: list[tuple[ModelScores, bool]] = []  # each, and whether it is two-sided
        self._tokens: dict[Item, list[TokenRow]] = {}
        self._controls: dict[str, _Column] = {}
        self._tokenizer: Tokenizer | None = None
        for notice in stimuli.notices:
            _log.warning(notice)

    def add_model(self, scorer: Scorer, label: str = "") -> None:
        """Score the items. Where there are several models, each has a label for its columns."""
        name = label or "the model"
        if self._tokenizer is None:
            self._tokenizer = scorer.tokenizer
            self._controls = self._control_columns(scorer.tokenizer.language)
        score_notices.introduce(scorer, self._stimuli, name)
        if self._settings.unit == "token":
            self._add_tokens(scorer, name)
            return
        scores = ModelScores(scorer, self._stimuli.items, self._settings.columns, self._quiet)
        self._scores.append((scores, scorer.model.context == "both"))
        own = scores.item_columns() if self._settings.unit == "item" else scores.columns()
        for column, cell in own.items():
            heading = f"{column}_{label}" if label else column
            needs_the_rest = scorer.model.context == "both" and column != "unknown"
            self._columns[heading] = _Column(cell, needs_the_rest)
            if column != "top":
                self._lagged.append(heading)
        unknown: list[str] = []
        for item in self._stimuli.items:
            unknown += compress(item.text.split(), scores.unknown(item))
        total = sum(len(item.text.split()) for item in self._stimuli.items)
        score_notices.count_unknown(scorer, unknown, total, "words", name)

    def _add_tokens(self, scorer: Scorer, name: str) -> None:
        items = self._stimuli.items
        self._tokens = dict(zip(items, scorer.token_rows(items, self._quiet), strict=True))
        tokens = [token for item in self._stimuli.items for token in self._tokens[item]]
        unknown = [token["token"] for token in tokens if token["unknown"]]
        score_notices.count_unknown(scorer, unknown, len(tokens), "tokens", name)

    def _control_columns(self, model_language: str) -> dict[str, _Column]:
        if "controls" not in self._settings.columns:
            return {}
        stimuli = self._stimuli
        words = [word for item in stimuli.items for word in item.text.split()]
        language = self._settings.language or model_language
        frequencies = zipf_frequencies(words, language, stimuli.rows[0].record.place)
        columns = control_columns(frequencies, stimuli.items)
        return {name: _Column(cell) for name, cell in columns.items()}

    def word_log_probs(self) -> Iterator[tuple[Item, list[np.ndarray]]]:
        """Yield each item, with each model's scores for its words. A missing score is NaN."""
        open_ended = {row.item for row in self._stimuli.rows if row.is_open_ended}
        for number, item in enumerate(self._stimuli.items):
            by_model = []
            for scores, is_two_sided in self._scores:
                log_probs = scores.log_probs(item)
                has_no_score = is_two_sided and number in open_ended
                by_model.append(np.full_like(log_probs, np.nan) if has_no_score else log_probs)
            yield item, by_model

    def our_rows(self) -> Iterator[tuple[StimulusRow, dict[str, Any]]]:
        """Yield our cells in each row of the table, with the user's row that it comes from."""
        make_rows = self._row_maker()
        for row in self._stimuli.rows:
            for cells in make_rows(row):
                yield row, {"sentence_id": row.item + 1, **cells}

    def _row_maker(self) -> Callable[[StimulusRow], Iterator[dict[str, Any]]]:
        unit = self._settings.unit
        if unit == "token":
            return self._token_rows
        if unit == "item":
            return self._item_rows
        if unit == "region":
            return self._region_rows
        assert self._tokenizer is not None, "a model must be added first"
        return _WordRows(self._stimuli, self._settings, self._word_cells, self._tokenizer)

    def their_headings(self, ours: Sequence[str]) -> dict[str, str]:
        """Return the user's columns, and their headings here. None may pass for one of ours."""
        settings = self._settings
        theirs = dict.fromkeys(name for row in self._stimuli.rows for name in row.record.cells)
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

    def _token_rows(self, row: StimulusRow) -> Iterator[dict[str, Any]]:
        tokens = self._tokens[self._stimuli.items[row.item]]
        scored = [token for token in tokens if token["word_id"] > row.context]
        for number, token in enumerate(scored, 1):
            yield {"token_id": number, **token, "word_id": token["word_id"] - row.context}

    def _item_rows(self, row: StimulusRow) -> Iterator[dict[str, Any]]:
        words = self._stimuli.items[row.item].text.split()[row.context :]
        yield {"text": " ".join(words), "words": len(words), **self._cells(row, row.words)}

    def _region_rows(self, row: StimulusRow) -> Iterator[dict[str, Any]]:
        words = self._stimuli.items[row.item].text.split()
        for region, span in row.regions.items():
            yield {"region": region, "text": " ".join(words[span]), **self._cells(row, span)}

    def _word_cells(self, row: StimulusRow, spans: Sequence[slice | None]) -> dict[str, Any]:
        """Return the cells for a word, and then those for each of the words before it."""
        own, *earlier = spans
        cells = self._cells(row, own)
        for distance, span in enumerate(earlier, 1):
            lagged = self._cells(row, span)
            for heading in [*self._lagged, *self._controls]:
                cells[f"{heading}_lag{distance}"] = lagged[heading]
        return cells

    def _cells(self, row: StimulusRow, words: slice | None) -> dict[str, Any]:
        item = self._stimuli.items[row.item]
        cells: dict[str, Any] = {}
        for heading, column in (self._columns | self._controls).items():
            has_no_score = column.needs_the_rest and row.is_open_ended
            cells[heading] = None if words is None or has_no_score else column.cell(item, words)
        if self._controls and words is not None:
            # Rows with the same text may differ in how much of it is context.
            cells["position"] -= row.context
        return cells


class _WordRows:
    """Makes a row for each word of a user's row, or for the one word that the row stands for."""

    def __init__(
        self, stimuli: Stimuli, settings: ScoreSettings, cells_of: _CellsOf, tokenizer: Tokenizer
    ) -> None:
        self._stimuli = stimuli
        self._settings = settings
        self._cells_of = cells_of
        self._sentences = {}
        self._words = {}
        for item in dict.fromkeys(stimuli.items):
            self._sentences[item] = sentence_numbers(item, sentences_of(item, tokenizer))
            self._words[item] = item.text.split()
        # A cell of several words spills over as a whole.
        self._ending_at = {}
        for row in stimuli.rows:
            if settings.item_field and row.words.start < row.words.stop:
                self._ending_at[row.item, row.words.stop] = row.words

    def __call__(self, row: StimulusRow) -> Iterator[dict[str, Any]]:
        item = self._stimuli.items[row.item]
        spans = [row.words]
        if not self._settings.names_a_word:
            spans = [slice(word, word + 1) for word in range(row.words.start, row.words.stop)]
        sentences = self._sentences[item]
        for span in spans:
            is_empty = span.start == span.stop
            word = max(0, span.start - 1) if is_empty else span.start
            word_field = self._settings.word_field
            cells = {
                "word_id": word - row.context + 1,
                "word": row.record.cells[word_field] if word_field else self._words[item][word],
                "sentence_in_item": sentences[word] - sentences[row.context] + 1,
            }
            if self._settings.has_regions:
                cells["region"] = _region_of(row, word)
            yield cells | self._cells_of(row, self._with_earlier(row, None if is_empty else span))

    def _with_earlier(self, row: StimulusRow, span: slice | None) -> list[slice | None]:
        spans = [span]
        for _ in range(self._settings.spillover):
            if span is None or span.start <= row.context:
                span = None
            else:
                word_before = slice(span.start - 1, span.start)
                span = self._ending_at.get((row.item, span.start), word_before)
            spans.append(span)
        return spans


def _region_of(row: StimulusRow, word: int) -> str:
    return next(name for name, span in row.regions.items() if span.start <= word < span.stop)
