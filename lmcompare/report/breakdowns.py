"""Where each model does well: perplexity by kind of slot, and sample slots."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from lmcompare.evaluation.evaluator import sample_slots
from lmcompare.experiment.results import Results, Row
from lmcompare.report import numbers
from lmcompare.report.page import Block, Slot
from lmcompare.report.summary import grouped
from lmcompare.report.tables import Table
from lmcompare.text.encoded import Text

_RANK_EDGES = (0, 10, 30, 100, 300, 1000, 3000, 10_000, 2**31)
_POSITION_EDGES = (0, 1, 2, 5, 10, 20)
_MOST_LABEL_VALUES = 12
_WORDS_AROUND_A_SAMPLE = 20


def frequency_ranks(text: Text) -> np.ndarray:
    """Each slot's word's rank in the training text, from 1; 0 for `<unk>`."""
    unk = text.vocabulary.unk
    return np.where(text.tokens == unk, 0, text.tokens + (text.tokens < unk))


def _span(low: int, high: int) -> str:
    return f"{high:,}" if high == low + 1 else f"{low + 1:,}–{high:,}"


def by_frequency(text: Text) -> dict[str, np.ndarray]:
    ranks, words = frequency_ranks(text), len(text.vocabulary) - 1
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
        _span(low, high): (positions >= low) & (positions < high) & ~last for low, high in pairwise(_POSITION_EDGES)
    }
    return bands | {f"{_POSITION_EDGES[-1] + 1} on": (positions >= _POSITION_EDGES[-1]) & ~last, "Last": last}


def bucket_table(results: Results, all_buckets: Mapping[str, np.ndarray], shown: list[Row] | None = None) -> Table:
    """The best model on equal terms is bold in each column."""
    buckets = {name: slots for name, slots in all_buckets.items() if slots.any()}
    rows: list[list[str] | str] = [["Slots", *(f"{slots.sum():,}" for slots in buckets.values())]]
    contending = {}
    for heading, members in grouped(shown or results.at_size()).items():
        rows.append(heading)
        for row in members:
            values = [float(np.exp(-results.log_probs(row)[slots].mean())) for slots in buckets.values()]
            if row.mode == "frozen" and not results.record.models[row.model].caveat:
                contending[len(rows)] = values
            rows.append([row.name, *map(numbers.perplexity, values)])
    lowest = np.min(list(contending.values()), axis=0) if len(contending) > 1 else []
    bold = {(row, i + 1) for row, values in contending.items() for i, best in enumerate(lowest) if values[i] == best}
    return Table(["Model", *buckets], rows, bold=bold)


def breakdowns(results: Results) -> list[Block]:
    test = results.test
    blocks: list[Block] = [
        "Perplexity by the hidden word's frequency rank in the training text. Bold marks the best frozen model that "
        "was trained on this text.",
        bucket_table(results, by_frequency(test)),
        "Perplexity by the slot's position in its sentence. Last slots are counted apart.",
        bucket_table(results, by_position(test)),
    ]
    for name, labels in test.labels.items():
        if 2 <= len(values := np.unique(labels)) <= _MOST_LABEL_VALUES:
            buckets = {str(value): np.repeat(labels == value, test.lengths) for value in values}
            blocks += [f"Perplexity by the sentence's {name}.", bucket_table(results, buckets)]
    return blocks


def samples(results: Results) -> list[Block]:
    test, blocks = (
        results.test,
        list[Block](["Slots drawn by a fixed rule, from frequent words to rare ones. Right guesses are bold."]),
    )
    for index, slot in enumerate(sample_slots(test)):
        sentence = int(test.offsets.searchsorted(slot, "right")) - 1
        words, place = test[sentence : sentence + 1].words(), slot - test.offsets[sentence]
        rows: list[list[str]] = []
        bold = set()
        for row in (row for group in grouped(results.at_size()).values() for row in group):
            scores = results.outcome(row).scores
            guessed = zip(scores.guesses[index], np.exp(scores.guess_log_probs[index]), strict=True)
            bold |= {(len(rows), int(rank) + 1) for rank in np.flatnonzero(scores.guesses[index] == test.tokens[slot])}
            guesses = [f"{test.vocabulary.words[word]}\u2002{probability:.1%}" for word, probability in guessed]
            rows.append([row.name, *guesses, numbers.chance(np.exp(scores.log_prob[slot]))])
        ordinals = ["First guess", "Second", "Third"][: len(rows[0]) - 2]
        table = Table(["Model", *ordinals, "True word"], rows, len(ordinals) + 1, bold)
        before, after = words[:place][-_WORDS_AROUND_A_SAMPLE:], words[place + 1 :][:_WORDS_AROUND_A_SAMPLE]
        blocks.append(Slot(" ".join(before), words[place], " ".join(after), table))
    return blocks
