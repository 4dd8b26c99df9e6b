"""Where each model does well: perplexity by kind of slot, and sample slots."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from lmcompare.evaluation.evaluator import sample_slots
from lmcompare.report import numbers
from lmcompare.report.page import Block, Slot
from lmcompare.report.summary import grouped, in_table_order
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.text.encoded import Text

_RANK_EDGES = (0, 10, 30, 100, 300, 1000, 3000, 10_000, 2**31)
_POSITION_EDGES = (0, 1, 2, 5, 10, 20)
_MOST_LABEL_VALUES = 12
_TOKENS_AROUND_A_SAMPLE = 8


def _span(low: int, high: int) -> str:
    return f"{high:,}" if high == low + 1 else f"{low + 1:,}–{high:,}"


def by_frequency(ranking: SlotRanking) -> dict[str, np.ndarray]:
    ranks, words = ranking.frequency_ranks, len(ranking.test.vocabulary) - 1
    bands = {
        _span(low, min(high, words)): (ranks > low) & (ranks <= high)
        for low, high in pairwise(_RANK_EDGES)
        if low < words
    }
    return bands | {"<unk>": ranks == 0}


def by_position(text: Text) -> dict[str, np.ndarray]:
    positions = text.positions
    last = positions == np.repeat(text.lengths - 1, text.lengths)
    bands = {
        _span(low, high): (positions >= low) & (positions < high) & ~last
        for low, high in pairwise(_POSITION_EDGES)
    }
    return bands | {
        f"{_POSITION_EDGES[-1] + 1} on": (positions >= _POSITION_EDGES[-1]) & ~last,
        "Last": last,
    }


def bucket_table(ranking: SlotRanking, all_buckets: Mapping[str, np.ndarray]) -> Table:
    """The best model on equal terms is bold in each column."""
    buckets = {name: slots for name, slots in all_buckets.items() if slots.any()}
    rows: list[list[str] | str] = [["Slots", *(f"{slots.sum():,}" for slots in buckets.values())]]
    contending = {}
    for heading, members in grouped(ranking).items():
        rows.append(heading)
        for row in members:
            values = [
                float(np.exp(-ranking.log_probs(row)[slots].mean())) for slots in buckets.values()
            ]
            if row.mode == "frozen" and not ranking.record.models[row.model].caveat:
                contending[len(rows)] = values
            rows.append([row.name, *map(numbers.perplexity, values)])
    lowest = np.min(list(contending.values()), axis=0) if len(contending) > 1 else []
    bold = {
        (row, i + 1)
        for row, values in contending.items()
        for i, best in enumerate(lowest)
        if values[i] == best
    }
    return Table(["Slot perplexity", *buckets], rows, bold=bold)


def breakdowns(ranking: SlotRanking) -> list[Block]:
    test = ranking.test
    blocks: list[Block] = [
        "Slot perplexity by the hidden word's frequency rank in the training text. Bold marks the best frozen model "
        "that was trained on this text.",
        bucket_table(ranking, by_frequency(ranking)),
        "Slot perplexity by the slot's position in its sentence. Last slots are counted apart.",
        bucket_table(ranking, by_position(test)),
    ]
    for name, labels in test.labels.items():
        if 2 <= len(values := np.unique(labels)) <= _MOST_LABEL_VALUES:
            buckets = {str(value): np.repeat(labels == value, test.lengths) for value in values}
            blocks += [f"Slot perplexity by the sentence's {name}.", bucket_table(ranking, buckets)]
    return blocks


def samples(ranking: SlotRanking) -> list[Block]:
    test = ranking.test
    blocks: list[Block] = [
        "Slots drawn by a fixed rule, from frequent words to rare ones. Right guesses are bold. Words with a dotted "
        "line are outside the vocabulary, so the models read them as <unk>."
    ]
    for index, slot in enumerate(sample_slots(test)):
        rows: list[list[str]] = []
        bold = set()
        for row in in_table_order(ranking):
            details = ranking.scores(row).details
            words, probabilities = (
                details["guesses"][index],
                np.exp(details["guess_log_probs"][index]),
            )
            bold |= {
                (len(rows), int(rank) + 1) for rank in np.flatnonzero(words == test.tokens[slot])
            }
            guesses = [
                f"{test.vocabulary.words[w]}\u2002{p:.1%}"
                for w, p in zip(words, probabilities, strict=True)
            ]
            rows.append([row.name, *guesses, numbers.chance(np.exp(details["log_prob"][slot]))])
        ordinals = ["First guess", "Second", "Third"][: len(rows[0]) - 2]
        table = Table(["Model", *ordinals, "True word"], rows, len(ordinals) + 1, bold)
        blocks.append(Slot(_window(*test.sentence_at(slot)), table))
    return blocks


def _window(sentence: Text, place: int) -> list[tuple[str, str]]:
    """The tokens around a slot as they were typed, and the spaces between, each with its role."""
    typed, length = sentence.as_typed(), len(sentence.tokens)
    first, stop = (
        max(0, place - _TOKENS_AROUND_A_SAMPLE),
        min(length, place + 1 + _TOKENS_AROUND_A_SAMPLE),
    )
    string, pieces, done = (
        typed.sentences[0],
        [("… " if first else "", "plain")],
        typed.spans[first, 0],
    )
    for token in range(first, stop):
        start, end = typed.spans[token]
        role = (
            "hidden"
            if token == place
            else "unknown"
            if sentence.tokens[token] == sentence.vocabulary.unk
            else "plain"
        )
        pieces += [(string[done:start], "plain"), (string[start:end], role)]
        done = end
    return [*pieces, (" …" if stop < length else "", "plain")]
