"""Where each model does well, by kind of slot and on sample slots."""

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


def _band_name(low: int, high: int) -> str:
    """Name the whole numbers that are above `low`, up to and including `high`."""
    if high == low + 1:
        return f"{high:,}"
    return f"{low + 1:,}–{high:,}"


def by_frequency(ranking: SlotRanking) -> dict[str, np.ndarray]:
    """Return a mask of the slots for each band of frequency ranks, and one for `<unk>`."""
    ranks = ranking.frequency_ranks
    last_rank = len(ranking.test.vocabulary) - 1
    bands = {}
    for low, high in pairwise(_RANK_EDGES):
        if low < last_rank:
            name = _band_name(low, min(high, last_rank))
            bands[name] = (ranks > low) & (ranks <= high)
    bands["<unk>"] = ranks == 0
    return bands


def by_position(text: Text) -> dict[str, np.ndarray]:
    """Return a mask of the slots for each band of positions, and one for sentences' last slots."""
    positions = text.positions
    is_last = positions == np.repeat(text.lengths - 1, text.lengths)
    bands = {}
    for low, high in pairwise(_POSITION_EDGES):
        bands[_band_name(low, high)] = (positions >= low) & (positions < high) & ~is_last
    last_edge = _POSITION_EDGES[-1]
    bands[f"{last_edge + 1} on"] = (positions >= last_edge) & ~is_last
    bands["Last"] = is_last
    return bands


def _by_label(text: Text, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Return a mask of the slots for each value among the sentences' labels."""
    return {str(value): np.repeat(labels == value, text.lengths) for value in np.unique(labels)}


def bucket_table(ranking: SlotRanking, all_buckets: Mapping[str, np.ndarray]) -> Table:
    """Tabulate each model's perplexity in each bucket. The lowest on equal terms is bold."""
    buckets = {name: slots for name, slots in all_buckets.items() if slots.any()}
    slot_counts = [f"{slots.sum():,}" for slots in buckets.values()]
    rows: list[list[str] | str] = [["Slots", *slot_counts]]
    contending = {}
    for heading, members in grouped(ranking).items():
        rows.append(heading)
        for row in members:
            log_probs = ranking.log_probs(row)
            perplexities = [float(np.exp(-log_probs[slots].mean())) for slots in buckets.values()]
            if row.mode == "frozen" and not ranking.caveat(row):
                contending[len(rows)] = perplexities
            cells = [numbers.perplexity(value) for value in perplexities]
            rows.append([row.name, *cells])
    return Table(["Slot perplexity", *buckets], rows, bold=_lowest_cells(contending))


def _lowest_cells(values_by_row: Mapping[int, list[float]]) -> set[tuple[int, int]]:
    """Return the row and column of each column's lowest value. Column 0 holds the names."""
    if len(values_by_row) < 2:
        return set()
    lowest = np.min(list(values_by_row.values()), axis=0)
    cells = set()
    for row, values in values_by_row.items():
        for index, value in enumerate(values):
            if value == lowest[index]:
                cells.add((row, index + 1))
    return cells


def breakdowns(ranking: SlotRanking) -> list[Block]:
    """Return tables of slot perplexity by frequency, by position and by the sentences' labels."""
    test = ranking.test
    blocks: list[Block] = [
        "Slot perplexity by the hidden word's frequency rank in the training text. Bold marks the "
        "lowest among the frozen models that were trained on this text, with no test.",
        bucket_table(ranking, by_frequency(ranking)),
        "Slot perplexity by the slot's position in its sentence. Last slots are counted apart.",
        bucket_table(ranking, by_position(test)),
    ]
    for name, labels in test.labels.items():
        if 2 <= len(np.unique(labels)) <= _MOST_LABEL_VALUES:
            blocks.append(f"Slot perplexity by the sentence's {name}.")
            blocks.append(bucket_table(ranking, _by_label(test, labels)))
    return blocks


def samples(ranking: SlotRanking) -> list[Block]:
    """Show a few slots in their sentences, each with every model's guesses."""
    blocks: list[Block] = [
        "Slots drawn by a fixed rule, from frequent words to rare ones. Right guesses are bold. "
        "Words with a dotted line are outside the vocabulary, so the models read them as <unk>."
    ]
    for sample, slot in enumerate(sample_slots(ranking.test)):
        sentence, place = ranking.test.sentence_at(slot)
        blocks.append(Slot(_window(sentence, place), _guess_table(ranking, sample, slot)))
    return blocks


def _guess_table(ranking: SlotRanking, sample: int, slot: int) -> Table:
    """Tabulate the guesses for one slot, which is number `sample` among the sample slots."""
    test = ranking.test
    rows: list[list[str]] = []
    bold = set()
    for row in in_table_order(ranking):
        details = ranking.scores(row).details
        guesses = details["guesses"][sample]
        probabilities = np.exp(details["guess_log_probs"][sample])
        cells = [row.name]
        for guess, probability in zip(guesses, probabilities, strict=True):
            if guess == test.tokens[slot]:
                bold.add((len(rows), len(cells)))
            cells.append(f"{test.vocabulary.words[guess]}\u2002{probability:.1%}")
        cells.append(numbers.chance(np.exp(details["log_prob"][slot])))
        rows.append(cells)
    guess_count = len(rows[0]) - 2
    ordinals = ["First guess", "Second", "Third"][:guess_count]
    return Table(["Model", *ordinals, "True word"], rows, len(ordinals) + 1, bold)


def _window(sentence: Text, place: int) -> list[tuple[str, str]]:
    """Return the typed tokens around a slot, and the spaces between them, each with its role."""
    typed = sentence.as_typed()
    string = typed.sentences[0]
    length = len(sentence.tokens)
    first = max(0, place - _TOKENS_AROUND_A_SAMPLE)
    stop = min(length, place + 1 + _TOKENS_AROUND_A_SAMPLE)

    stretches = [("… " if first else "", "plain")]
    shown_up_to = typed.spans[first, 0]
    for position in range(first, stop):
        start, end = typed.spans[position]
        stretches.append((string[shown_up_to:start], "plain"))
        stretches.append((string[start:end], _role(sentence, position, place)))
        shown_up_to = end
    stretches.append((" …" if stop < length else "", "plain"))
    return stretches


def _role(sentence: Text, position: int, hidden_position: int) -> str:
    if position == hidden_position:
        return "hidden"
    if sentence.tokens[position] == sentence.vocabulary.unk:
        return "unknown"
    return "plain"
