"""The items on which a task's first two models differ most."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.report import groups, shading, summary
from lmcompare.report.page import Block
from lmcompare.results.finished_run import Ranking, SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.tasks.findings import ScoredTexts

_ITEMS_SHOWN = 4
# A shorter text differs through one word, and a longer one is hard to read.
_FEWEST_WORDS = 5
_MOST_WORDS = 30
_WORD = re.compile(r"\S+")


class _Scored(NamedTuple):
    """Some texts, with each of two models' log-probabilities for their words."""

    texts: ScoredTexts
    #: Where each text's words start among the log-probabilities, and where the last one's stop.
    offsets: np.ndarray
    by_model: dict[str, np.ndarray]

    def shaded(self, item: int) -> list[Block]:
        blocks: list[Block] = []
        for version, number in self.texts.items[item].items():
            words = slice(self.offsets[number], self.offsets[number + 1])
            log_probs = {name: values[words] for name, values in self.by_model.items()}
            blocks.append(shading.shaded(version, self.texts.texts[number], log_probs))
        return blocks


def differing_items(ranking: Ranking) -> list[Block]:
    rows = _two_models(ranking)
    if len(rows) < 2:
        return []
    scored = (
        _of_slots(ranking, rows) if isinstance(ranking, SlotRanking) else _of_words(ranking, rows)
    )
    if scored is None:  # an earlier release stored no word scores
        return groups.disagreements(ranking)
    gaps = _gaps(scored)
    if not gaps.any():
        return []
    first, second = rows
    blocks: list[Block] = [f"These items set {first.name} against {second.name}. {shading.KEY}"]
    if isinstance(ranking, SlotRanking) and (ranking.frequency_ranks == 0).any():
        blocks.append("In slots, a word outside the vocabulary is scored as <unk>.")
    for introduction, is_eligible in _selections(ranking, rows, len(gaps)):
        eligible = np.flatnonzero(is_eligible)
        largest_first = eligible[np.argsort(-gaps[eligible], kind="stable")]
        blocks.append(introduction)
        for item in largest_first[: _ITEMS_SHOWN // len(scored.texts.items[0]) or 1]:
            blocks += scored.shaded(item)
    return blocks


def _two_models(ranking: Ranking) -> list[ResultRow]:
    """Return the best two rows. Where nothing is ranked, they are the first two."""
    if not ranking.task.directed_metrics:
        return ranking.at_size()[:2]
    rows = summary.comparable_rows(ranking)
    rows += [row for row in summary.best_first(ranking) if row not in rows]
    return [row for row in rows if ranking.record.models[row.model].name != "column"][:2]


def _of_words(ranking: Ranking, rows: Sequence[ResultRow]) -> _Scored | None:
    texts = ranking.results.totals.scored_texts(ranking.label)
    if texts is None:
        return None
    by_model = {row.name: ranking.scores(row).details["log_probs"] for row in rows}
    return _Scored(texts, ranking.scores(rows[0]).details["offsets"], by_model)


def _of_slots(ranking: SlotRanking, rows: Sequence[ResultRow]) -> _Scored:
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
    by_model = {}
    for row in rows:
        by_model[row.name] = np.bincount(word_of_slot, ranking.log_probs(row), offsets[-1])
    return _Scored(ScoredTexts.each_alone(typed.sentences.tolist()), np.array(offsets), by_model)


def _gaps(scored: _Scored) -> np.ndarray:
    """Measure how much the two models differ on each item.

    For an item of one text, that is the mean gap between their scores for a word. For an item of
    several, it is how much the gap between their totals changes from one text to another.
    """
    first, second = scored.by_model.values()
    by_word = np.nan_to_num(first - second)
    lengths = np.diff(scored.offsets)
    text_of_word = np.repeat(np.arange(len(lengths)), lengths)
    totals = np.bincount(text_of_word, by_word).tolist()
    means = np.bincount(text_of_word, np.abs(by_word)) / lengths
    is_readable = (lengths >= _FEWEST_WORDS) & (lengths <= _MOST_WORDS)
    if is_readable.any():
        means *= is_readable
    gaps = []
    for versions in scored.texts.items:
        numbers = list(versions.values())
        own_totals = [totals[number] for number in numbers]
        gaps.append(max(own_totals) - min(own_totals) if len(numbers) > 1 else means[numbers[0]])
    return np.array(gaps)


def _selections(
    ranking: Ranking, rows: Sequence[ResultRow], items: int
) -> list[tuple[str, np.ndarray]]:
    """Return the sets of items to choose from, each with a sentence that introduces it."""
    selections = []
    if ranking.verdicts(rows[0]) is not None:
        counts_in_total = np.array(ranking.examples, object) != ""
        for winner, loser in (rows, rows[::-1]):
            wins = (np.asarray(ranking.verdicts(winner)) == 1) & (
                np.asarray(ranking.verdicts(loser)) < 1
            )
            wins = wins[counts_in_total]
            if wins.any():
                selections.append(
                    (f"Only {winner.name} is right on {wins.sum():,} of them, such as:", wins)
                )
    return selections or [("They differ most on:", np.ones(items, bool))]
