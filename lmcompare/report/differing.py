"""The items on which a task's first two models differ most."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.report import shading, summary
from lmcompare.report.page import Block, Note, Section
from lmcompare.results.finished_run import Ranking, SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.tasks.findings import ScoredTexts

_ITEMS_SHOWN = 4
# A shorter text differs through one word, and a longer one is hard to read.
_FEWEST_WORDS = 5
_MOST_WORDS = 30
_WORD = re.compile(r"\S+")


class _WordScores(NamedTuple):
    """Two models' log-probabilities for the words of some texts."""

    texts: ScoredTexts
    #: Where each text's words start among the log-probabilities, and where the last one's stop.
    offsets: np.ndarray
    by_model: dict[str, np.ndarray]


def differing_items(ranking: Ranking) -> Section:
    rows = _two_models(ranking)
    scores = _word_scores(ranking, rows) if len(rows) == 2 else None
    if not scores or not (gaps := _gaps(scores)).any():
        return Section("", [])
    blocks: list[Block] = []
    for introduction, is_eligible in _selections(ranking, rows, len(gaps)).items():
        eligible = np.flatnonzero(is_eligible)
        largest_first = eligible[np.argsort(-gaps[eligible], kind="stable")]
        blocks.append(introduction)
        for item in largest_first[: _ITEMS_SHOWN // len(scores.texts.items[0]) or 1]:
            for version, number in scores.texts.items[item].items():
                words = slice(scores.offsets[number], scores.offsets[number + 1])
                log_probs = {name: values[words] for name, values in scores.by_model.items()}
                blocks.append(shading.shaded(version, scores.texts.texts[number], log_probs))
    key = shading.KEY
    if any(row.context == "both" for row in rows):
        key += f" {shading.TWO_SIDED}"
    if isinstance(ranking, SlotRanking) and (ranking.frequency_ranks == 0).any():
        key += " A word outside the vocabulary is scored as <unk>."
    title = f"Where {rows[0].name} and {rows[1].name} differ most"
    return Section(title, [*blocks, Note(key)], is_open=True)


def _two_models(ranking: Ranking) -> list[ResultRow]:
    """Return the best two rows. Where nothing is ranked, they are the first two."""
    if not ranking.task.directed_metrics:
        return ranking.at_size()[:2]
    rows = summary.comparable_rows(ranking)
    rows += [row for row in summary.best_first(ranking) if row not in rows]
    return [row for row in rows if ranking.record.models[row.model].name != "column"][:2]


def _word_scores(ranking: Ranking, rows: Sequence[ResultRow]) -> _WordScores | None:
    if isinstance(ranking, SlotRanking):
        return _slots_by_word(ranking, rows)
    texts = ranking.results.totals.scored_texts(ranking.label)
    if texts is None:
        return None
    by_model = {row.name: ranking.scores(row).details["log_probs"] for row in rows}
    return _WordScores(texts, ranking.scores(rows[0]).details["offsets"], by_model)


def _slots_by_word(ranking: SlotRanking, rows: Sequence[ResultRow]) -> _WordScores:
    """Add the slots' scores up within each word as it was typed."""
    test = ranking.test
    typed = test.as_typed()
    offsets = [0]
    word_of_slot = np.empty(len(test.tokens), np.int64)
    for number, sentence in enumerate(typed.sentences):
        word_starts = [word.start() for word in _WORD.finditer(sentence)]
        slots = slice(test.offsets[number], test.offsets[number + 1])
        words = np.searchsorted(word_starts, typed.spans[slots, 0], "right") - 1
        word_of_slot[slots] = offsets[-1] + np.maximum(words, 0)
        offsets.append(offsets[-1] + len(word_starts))
    sums = {}
    for row in rows:
        sums[row.name] = np.bincount(word_of_slot, ranking.log_probs(row), offsets[-1])
    return _WordScores(ScoredTexts.each_alone(typed.sentences.tolist()), np.array(offsets), sums)


def _gaps(scores: _WordScores) -> np.ndarray:
    """Measure how much the two models differ on each item.

    For an item of one text, that is the mean gap between their scores for a word. For an item of
    several, it is how much the gap between their totals changes from one text to another.
    """
    first, second = scores.by_model.values()
    by_word = np.nan_to_num(first - second)
    lengths = np.diff(scores.offsets)
    text_of_word = np.repeat(np.arange(len(lengths)), lengths)
    totals = np.bincount(text_of_word, by_word).tolist()
    means = np.bincount(text_of_word, np.abs(by_word)) / lengths
    is_readable = (lengths >= _FEWEST_WORDS) & (lengths <= _MOST_WORDS)
    if is_readable.any():
        means *= is_readable
    gaps = []
    for versions in scores.texts.items:
        numbers = list(versions.values())
        own_totals = [totals[number] for number in numbers]
        gaps.append(max(own_totals) - min(own_totals) if len(numbers) > 1 else means[numbers[0]])
    return np.array(gaps)


def _selections(ranking: Ranking, rows: Sequence[ResultRow], items: int) -> dict[str, np.ndarray]:
    """Return masks of the items to choose from, by the sentence that introduces each."""
    selections = {}
    first, second = map(ranking.verdicts, rows)
    if first is not None and second is not None:
        counts_in_total = np.array(ranking.examples, object) != ""
        for row, ours, theirs in ((rows[0], first, second), (rows[1], second, first)):
            wins = ((ours == 1) & (theirs < 1))[counts_in_total]
            if wins.any():
                selections[f"Only {row.name} is right on {wins.sum():,}, such as:"] = wins
    return selections or {"": np.ones(items, bool)}
