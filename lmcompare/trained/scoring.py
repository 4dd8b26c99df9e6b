"""Surprisal for stimuli, by token (in lm-zoo's columns), by word or by item."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from lmcompare.errors import InputError, counted, shortened
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.evaluation.words import chunks
from lmcompare.files.records import distinct_name
from lmcompare.models.abilities import warnings_of
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.stimuli.shapes import Stimuli, StimulusRow
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS
from lmcompare.text.items import Item, as_seen, encoded, sentence_numbers, sentences_of
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.word_scores import WordScores
from lmcompare.trained.item_scorer import ItemScorer

KINDS = ("surprisal", "slot_surprisal")
_COLUMNS = {
    "token": (
        "sentence_id",
        "token_id",
        "token",
        "word_id",
        "slot_surprisal",
        "entropy",
        "rank",
        "unknown",
        "surprisal",
    ),
    "word": ("sentence_id", "word_id", "word", "sentence_in_item", *KINDS, "unknown"),
    "item": ("sentence_id", "text", "words", *KINDS, "unknown"),
}
_MARKS = tuple(".,;:?!")
_log = logging.getLogger(__name__)


class _ScoredItem(NamedTuple):
    words: list[str]
    sentences: list[int]  # by word
    scores: dict[str, WordScores]  # by kind

    @property
    def unknown(self) -> np.ndarray:
        return next(iter(self.scores.values())).unknown


class ScoreTable:
    """Making one checks all of the input. Its rows are then scored as they are asked for."""

    def __init__(self, scorer: ItemScorer, stimuli: Stimuli, by: str | None, quiet: bool) -> None:
        word_field = stimuli.shape.word_field
        self._by = by or "word"
        if self._by not in _COLUMNS:
            raise InputError(f"by must be token, word or item, not {by!r}")
        if word_field and self._by != "word":
            raise InputError(
                "--word-field gives each of your rows back with its word's scores, so it implies --by word"
            )
        if self._by == "token" and not scorer.vocabulary:
            raise InputError(
                f"{scorer.name} has no tokens of ours; score it --by word or --by item"
            )
        self._scorer, self._stimuli, self._quiet = scorer, stimuli, quiet
        self._chain = "surprisal" in scorer.by_kind and not isinstance(scorer.model, Pretrained)
        self._unknown = self._counted = 0
        self._notices: dict[str, str] = {}
        ours = _COLUMNS[self._by]
        self.our_columns = list(ours if self._chain or self._by != "token" else ours[:-1])
        passed = dict.fromkeys(name for row in stimuli.rows for name in row.record.cells)
        #: The user's columns, and their headings here. None may pass for one of ours.
        self.their_columns: dict[str, str] = {}
        for name in passed:
            is_our_word_column = name == "word" and name == word_field
            if not is_our_word_column:
                taken = [*ours, *passed, *self.their_columns.values()]
                self.their_columns[name] = (
                    distinct_name(f"input_{name}", taken) if name in ours else name
                )

    def __iter__(self) -> Iterator[tuple[int, list[list[Any]]]]:
        """For each of the user's rows: its number, and our cells in each row that it becomes."""
        measure = self._tokens if self._by == "token" else self._words
        items = self._stimuli.items
        self._introduce()
        with tqdm(
            desc="Scoring",
            total=len(items),
            unit=" items",
            leave=False,
            disable=self._quiet or None,
        ) as bar:
            coming, scored = chunks(items), dict[int, Any]()
            last_uses = {row.item: number for number, row in enumerate(self._stimuli.rows)}
            done = 0
            for number, row in enumerate(self._stimuli.rows):
                while row.item >= done:
                    chunk = next(coming)
                    scored |= dict(enumerate(measure(chunk), done))
                    done += len(chunk)
                    bar.update(len(chunk))
                yield (
                    number,
                    self._cells(
                        row,
                        scored.pop(row.item) if last_uses[row.item] == number else scored[row.item],
                    ),
                )
        for notice in self._notices.values():
            _log.warning(notice)
        unit = "tokens" if self._by == "token" else "words"
        share = self._unknown / self._counted
        _log.info(
            f"{self._unknown:,} of {self._counted:,} {unit} ({share:.1%}) are unknown to the model"
        )

    def _introduce(self) -> None:
        """Say what was read, and all that the user should know before trusting the scores."""
        scorer = self._scorer
        items = self._stimuli.items
        longest = max(len(item.text.split()) for item in items)
        vocabulary = scorer.on_own_vocabulary()[1]
        first = shortened(as_seen(items[0], scorer.tokenizer, vocabulary))
        _log.info(
            f"Read {counted(len(items), 'item')}, the longest of {longest:,} words. "
            f"The first, as the model sees it: {first}"
        )
        for notice in [*self._stimuli.notices, *warnings_of(scorer.model)]:
            _log.warning(notice)
        open_ended = [row for row in self._stimuli.rows if self._lacks_context(row)]
        if open_ended:
            _log.warning(
                f"{open_ended[0].record.place}: {len(open_ended):,} targets get no score, since this "
                "model sees both sides; name the text after them with --after-field"
            )
        if scorer.memory:
            is_repeat = scorer.memory.holds([item.text for item in items])
            if is_repeat.any():
                example = shortened(items[int(is_repeat.argmax())].shown)
                _log.warning(
                    f"The model was trained on {is_repeat.sum():,} of the items, such as {example!r}."
                )

    def _lacks_context(self, row: StimulusRow) -> bool:
        return row.is_open_ended and self._scorer.model.context == "both"

    def _cells(self, row: StimulusRow, scored: Any) -> list[list[Any]]:
        if self._by == "token":
            return [[row.item + 1, number, *cells] for number, cells in enumerate(scored, 1)]
        if self._by == "item":
            totals = [_item_bits(scored.scores.get(kind)) for kind in KINDS]
            return [
                [
                    row.item + 1,
                    " ".join(scored.words),
                    len(scored.words),
                    *totals,
                    int(scored.unknown.sum()),
                ]
            ]
        word_field = self._stimuli.shape.word_field
        spans = (
            [row.words]
            if word_field
            else [slice(word, word + 1) for word in range(len(scored.words))]
        )
        rows = []
        for span in spans:
            is_empty = span.start == span.stop
            word = max(0, span.start - 1) if is_empty else span.start
            typed = row.record.cells[word_field] if word_field else scored.words[word]
            bits = dict.fromkeys(KINDS, None) | {
                kind: _bits(-scores.log_probs[span].sum())
                for kind, scores in scored.scores.items()
                if not (is_empty or self._lacks_context(row))
            }
            place = [row.item + 1, word + 1, typed, scored.sentences[word] + 1]
            rows.append([*place, *bits.values(), int(scored.unknown[span].any())])
        return rows

    def _words(self, items: Sequence[Item]) -> Iterator[_ScoredItem]:
        by_kind = {kind: score(items, False) for kind, score in self._scorer.by_kind.items()}
        for index, item in enumerate(items):
            sentences = sentences_of(item, self._scorer.tokenizer)
            scores = {kind: by_item[index] for kind, by_item in by_kind.items()}
            scored = _ScoredItem(item.text.split(), sentence_numbers(item, sentences), scores)
            self._notice(
                scored.words, scored.unknown, max(len(sentence.tokens) for sentence in sentences)
            )
            yield scored

    def _tokens(self, items: Sequence[Item]) -> Iterator[list[tuple[Any, ...]]]:
        scorer = self._scorer
        _, known, unseen = scorer.on_own_vocabulary()
        assert scorer.vocabulary is not None
        known = known or scorer.vocabulary
        by_item = [sentences_of(item, scorer.tokenizer) for item in items]
        sentences = [sentence for own in by_item for sentence in own]
        tokens = [token for sentence in sentences for token in sentence.tokens]
        text = encoded(sentences, scorer.vocabulary)
        unknown = np.isin(text.recoded(known).tokens, [*unseen, known.unk])
        by_batch = [
            (-ranked.log_prob, _entropy(log_probs), ranked.above + 1)
            for _, log_probs, ranked in checked_batches(scorer.model, text)
        ]
        surprisal, entropy, rank = map(np.concatenate, zip(*by_batch, strict=True))
        columns: list[Iterable[Any]] = [
            [token.typed or token.spelling for token in tokens],
            [token.word + 1 for token in tokens],
            map(_bits, surprisal),
            map(_bits, entropy),
            rank.tolist(),
            unknown.astype(int).tolist(),
        ]
        if self._chain:
            columns.append(map(_bits, -chain_scores(scorer.model, text).log_probs[~text.is_end]))
        self._notice(
            [token.typed for token in tokens],
            unknown,
            max(len(sentence.tokens) for sentence in sentences),
        )
        rows = zip(*columns, strict=True)
        for own in by_item:
            yield [next(rows) for sentence in own for _ in sentence.tokens]

    def _notice(self, typed: list[str], unknown: np.ndarray, longest: int) -> None:
        self._unknown, self._counted = (
            self._unknown + int(unknown.sum()),
            self._counted + len(unknown),
        )
        if isinstance(self._scorer.model, Pretrained) and self._by != "token":
            return
        if longest > MAX_SENTENCE_TOKENS:
            self._notices["cut"] = (
                f"a sentence was too long, so its context restarts every {MAX_SENTENCE_TOKENS:,} tokens"
            )
        for index in (
            np.flatnonzero(unknown)
            if self._scorer.tokenizer.tokenized and self._scorer.raw is None
            else []
        ):
            parts = Tokenizer().split(typed[index])
            if len(parts) > 1 and parts[-1] in _MARKS:
                self._notices.setdefault(
                    "prose",
                    f"{typed[index]!r} was scored as one unknown token, since this model of --tokenized text "
                    "lacks its parts too; --raw cuts it all the same",
                )


def _entropy(log_probs: np.ndarray) -> np.ndarray:
    return -(np.exp(log_probs) * np.maximum(log_probs, -1e4)).sum(axis=1, dtype=float)


def _bits(nats: float) -> float | None:
    return (
        None if np.isnan(nats) else round(float(nats / np.log(2)), 6) + 0.0
    )  # adding 0 turns -0.0 into 0.0


def _item_bits(words: WordScores | None) -> float | None:
    return None if words is None or np.isnan(words.log_probs).all() else _bits(-words.total)
