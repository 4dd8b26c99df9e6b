"""Where each model does well: by training size, by group, by kind of slot and on sample slots."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from lmcompare.evaluation.evaluator import sample_slots
from lmcompare.report import numbers, summary
from lmcompare.report.charts import OVERALL
from lmcompare.report.page import Block, Note, Slot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, SlotRanking
from lmcompare.text.encoded import Text

_RANK_EDGES = (0, 10, 30, 100, 300, 1000, 3000, 10_000, 2**31)
_POSITION_EDGES = (0, 1, 2, 5, 10, 20)
_MOST_LABEL_VALUES = 12
_TOKENS_AROUND_A_SAMPLE = 8


def by_size(ranking: Ranking) -> list[Block]:
    if len(ranking.sizes) < 2 or not ranking.record.trained_any:
        return []
    rows = []
    for name in dict.fromkeys(row.name for row in ranking.rows):
        found = [ranking.find(name, size) for size in ranking.sizes]
        cells = [summary.printed(ranking, row) if row else numbers.ABSENT for row in found]
        rows.append([name, *cells])
    sizes = [f"{size:,} sentences" for size in ranking.sizes]
    return [Table([numbers.heading(ranking.metric), *sizes], rows)]


def by_group(ranking: Ranking) -> list[Block]:
    if ranking.group or len(ranking.task.groups) < 2:
        return []
    metric = ranking.metric
    models = summary.in_table_order(ranking)
    rows = []
    for group in ranking.task.groups:
        values = [row.value(metric.name, group) for row in models]
        items = max((one.items for one in values if one), default=0)
        cells = [numbers.formatted(metric, one.value) if one else numbers.ABSENT for one in values]
        rows.append([group or OVERALL, f"{items:,}", *cells])
    headings = [numbers.heading(metric), "Items", *(row.name for row in models)]
    return [Table(headings, rows), Note("metrics.csv has the intervals.")]


def by_kind_of_slot(ranking: Ranking) -> list[Block]:
    """Tabulate slot perplexity by frequency, by position and by the sentences' labels."""
    if not isinstance(ranking, SlotRanking):
        return []
    test = ranking.test
    kinds = {}
    if ranking.record.trained_any:
        kinds["the hidden word's frequency rank in the training text"] = by_frequency(ranking)
    kinds["the slot's position in its sentence, with last slots apart"] = _by_position(test)
    for name, labels in test.labels.items():
        values = np.unique(labels)
        if 2 <= len(values) <= _MOST_LABEL_VALUES:
            masks = {str(value): np.repeat(labels == value, test.lengths) for value in values}
            kinds[f"the sentence's {name}"] = masks
    blocks: list[Block] = []
    for kind, buckets in kinds.items():
        table = _bucket_table(ranking, buckets)
        blocks += [f"Slot perplexity by {kind}.", table]
    if table.bold:
        blocks.append(Note("Bold marks the lowest frozen model trained here, with no test."))
    return blocks


def _band_name(low: int, high: int) -> str:
    """Name the whole numbers that are above `low`, up to and including `high`."""
    return f"{high:,}" if high == low + 1 else f"{low + 1:,}–{high:,}"


def by_frequency(ranking: SlotRanking) -> dict[str, np.ndarray]:
    """Return a mask of the slots for each band of frequency ranks, and one for `<unk>`."""
    ranks = ranking.frequency_ranks
    last_rank = len(ranking.test.vocabulary) - 1
    bands = {}
    for low, high in pairwise(_RANK_EDGES):
        if low < last_rank:
            bands[_band_name(low, min(high, last_rank))] = (ranks > low) & (ranks <= high)
    return bands | {"<unk>": ranks == 0}


def _by_position(text: Text) -> dict[str, np.ndarray]:
    is_last = text.positions == np.repeat(text.lengths - 1, text.lengths)
    band_of_slot = np.digitize(text.positions, _POSITION_EDGES[1:])
    band_of_slot[is_last] = len(_POSITION_EDGES)
    names = [_band_name(low, high) for low, high in pairwise(_POSITION_EDGES)]
    names += [f"{_POSITION_EDGES[-1] + 1} on", "Last"]
    return {name: band_of_slot == band for band, name in enumerate(names)}


def _bucket_table(ranking: SlotRanking, all_buckets: Mapping[str, np.ndarray]) -> Table:
    """Tabulate each model's perplexity in each bucket. The lowest on equal terms is bold."""
    buckets = {name: slots for name, slots in all_buckets.items() if slots.any()}
    rows: list[list[str] | str] = [["Slots", *(f"{slots.sum():,}" for slots in buckets.values())]]
    on_equal_terms = {}
    for heading, members in summary.grouped(ranking).items():
        rows.append(heading)
        for row in members:
            log_probs = ranking.log_probs(row)
            perplexities = np.exp([-log_probs[slots].mean() for slots in buckets.values()])
            if row.mode == "frozen" and not ranking.caveat(row):
                on_equal_terms[len(rows)] = perplexities
            rows.append([row.name, *map(numbers.perplexity, perplexities)])
    bold = set()
    if len(on_equal_terms) > 1:
        lowest = np.min(list(on_equal_terms.values()), axis=0)
        for number, perplexities in on_equal_terms.items():
            bold |= {(number, 1 + int(bucket)) for bucket in np.flatnonzero(perplexities == lowest)}
    return Table(["Slot perplexity", *buckets], rows, bold=bold)


def samples(ranking: Ranking) -> list[Block]:
    """Show a few slots in their sentences, each with every model's guesses."""
    if not isinstance(ranking, SlotRanking):
        return []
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
    for row in summary.in_table_order(ranking):
        details = ranking.scores(row).details
        probabilities = np.exp(details["guess_log_probs"][sample])
        cells = [row.name]
        for guess, probability in zip(details["guesses"][sample], probabilities, strict=True):
            if guess == test.tokens[slot]:
                bold.add((len(rows), len(cells)))
            cells.append(f"{test.vocabulary.words[guess]}\u2002{probability:.1%}")
        of_true_word = np.exp(details["log_prob"][slot])
        rows.append([*cells, "< 0.01%" if of_true_word < 1e-4 else f"{of_true_word:.2%}"])
    ordinals = ["First guess", "Second", "Third"][: len(probabilities)]
    return Table(["Model", *ordinals, "True word"], rows, len(ordinals) + 1, bold)


def _window(sentence: Text, place: int) -> list[tuple[str, str]]:
    """Return the typed tokens around a slot, and the spaces between them, each with its role."""
    typed = sentence.as_typed()
    string = typed.sentences[0]
    roles = np.where(sentence.tokens == sentence.vocabulary.unk, "unknown", "plain").tolist()
    roles[place] = "hidden"
    first = max(0, place - _TOKENS_AROUND_A_SAMPLE)
    stop = place + 1 + _TOKENS_AROUND_A_SAMPLE

    stretches = [("… " if first else "", "plain")]
    shown_up_to = typed.spans[first, 0]
    for (start, end), role in zip(typed.spans[first:stop], roles[first:stop], strict=True):
        stretches += [(string[shown_up_to:start], "plain"), (string[start:end], role)]
        shown_up_to = end
    return [*stretches, (" …" if stop < len(roles) else "", "plain")]
