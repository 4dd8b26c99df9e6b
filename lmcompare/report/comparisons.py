"""Models set against each other: by pairs, over seeds and over tuning trials."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from statistics import mean, stdev

import numpy as np

from lmcompare.errors import in_a_list
from lmcompare.evaluation.metrics import Metric
from lmcompare.models.settings import setting_text
from lmcompare.report import numbers
from lmcompare.report.page import Block, Note
from lmcompare.report.summary import comparable_rows, in_table_order, measured
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, SlotRanking
from lmcompare.results.layout import ResultRow, RunRecord

_LARGEST_DIFFERENCES = 1000
_TOKENS_SHOWN = 17


def _difference_table(ranking: Ranking, pairs: Iterable[tuple[ResultRow, ResultRow]]) -> Table:
    metric = ranking.metric
    rows = []
    for first, second in pairs:
        difference = ranking.difference(first, second)
        if difference is None:
            continue
        terms = {
            "context": first.context != second.context,
            "mode": first.mode != second.mode,
            "training text": ranking.caveat(first) or ranking.caveat(second),
        }
        unequal = ", ".join(term for term, differs in terms.items() if differs)
        form = "+" + gap_format(metric, ranking.estimate(second).value)
        gap = numbers.with_interval(difference.gap, form)
        ratio = numbers.with_interval(difference.ratio) if metric.scale == "ratio" else ""
        rows.append([first.name, second.name, unequal, gap, ratio, numbers.p_value(difference.p)])
    gap_heading = f"Difference in {numbers.in_a_sentence(metric)}"
    headings = ["Model", "Against", "They differ in", gap_heading, "Ratio", "p"]
    return Table(headings, rows, text_columns=3).without_empty_columns()


def gap_format(metric: Metric, value: float) -> str:
    """Return the format for a difference from `value`. A smaller value gets more decimals."""
    if metric.scale == "share":
        return ".1%"
    if abs(value) < 1:
        return ".4f"
    return ".3f" if abs(value) < 10 else ".2f"


def paired_differences(ranking: Ranking) -> list[Block]:
    """Compare each model with the baseline, and each online model with its frozen self."""
    rows = measured(ranking, in_table_order(ranking))
    named_baseline = ranking.record.experiment["baseline"] or ""
    baseline = ranking.find(named_baseline) or comparable_rows(ranking)[0]
    pairs = [(row, baseline) for row in rows if row is not baseline]
    for row in rows:
        frozen = ranking.find(row.model)
        if row.mode == "online" and frozen and frozen is not baseline:
            pairs.append((row, frozen))
    table = _difference_table(ranking, pairs)
    key = Note(
        "The two models are compared on the same items, so a difference can be significant even "
        "where their own intervals overlap. A difference is the first's value less the second's, "
        "and a ratio is the first's over the second's. The p-values are not corrected for the "
        "number of comparisons. differences.csv has every pair."
    )
    return [table, key] if table.rows else []


def better_predicted(ranking: SlotRanking, first: ResultRow, second: ResultRow) -> np.ndarray:
    """Return the slots where the first's probability of the true word most exceeds the second's."""
    lead = np.exp(ranking.log_probs(first)) - np.exp(ranking.log_probs(second))
    slots = np.argsort(-lead, kind="stable")[:_LARGEST_DIFFERENCES]
    return slots[lead[slots] > 0]


def token_contrast(ranking: SlotRanking, first: ResultRow, second: ResultRow) -> list[Block]:
    for_first = _commonest_tokens(ranking, better_predicted(ranking, first, second))
    for_second = _commonest_tokens(ranking, better_predicted(ranking, second, first))
    side_by_side = zip_longest(for_first, for_second, fillvalue=["", ""])
    rows = [[*left, *right] for left, right in side_by_side]
    headings = ["Slots", f"Better in {first.name}", "Slots", f"Better in {second.name}"]
    return [
        f"Which words does {first.name} predict better than {second.name}, and the reverse? These "
        f"are the commonest among the {_LARGEST_DIFFERENCES:,} largest differences in "
        "probability, each way.",
        Table(headings, rows, text_columns=4),
    ]


def _commonest_tokens(ranking: SlotRanking, slots: np.ndarray) -> list[list[str]]:
    """Return a count and a token for the commonest in these slots, and one row for the rest."""
    test = ranking.test
    counts = Counter(test.tokens[slots].tolist()).most_common()
    rows = [[f"{count:,}", test.vocabulary.words[token]] for token, count in counts[:_TOKENS_SHOWN]]
    others = [count for _, count in counts[_TOKENS_SHOWN:]]
    if others:
        rows.append([f"{sum(others):,}", f"({len(others):,} other words)"])
    return rows


def contrasts(ranking: Ranking) -> list[Block]:
    """Compare each pair that the experiment lists as a contrast, at the largest size of both."""
    blocks: list[Block] = []
    for first_name, second_name in ranking.record.experiment["contrasts"]:
        for size in reversed(ranking.sizes or [0]):
            first = ranking.find(first_name, size)
            second = ranking.find(second_name, size)
            if first and second:
                break
        else:
            blocks.append(f"{first_name} and {second_name} have no results here at the same size.")
            continue
        if ranking.learned_here(first) or ranking.learned_here(second):
            blocks.append(f"At {size:,} training sentences:")
        blocks.append(_difference_table(ranking, [(first, second)]))
        if isinstance(ranking, SlotRanking):
            blocks += token_contrast(ranking, first, second)
    return blocks


def seed_spread(ranking: Ranking) -> list[Block]:
    """Tabulate how each model's value at the largest size varies over the run's seeds."""
    seeds = [str(seed) for seed in ranking.record.experiment["seeds"]]
    if len(seeds) < 2:
        return []
    metric = ranking.metric
    values_of = defaultdict(list)
    for row in measured(ranking, ranking.rows):
        if row.train_sentences == ranking.largest_size:
            values_of[row.name].append(ranking.estimate(row).value)

    rows = []
    for name, values in sorted(values_of.items(), key=lambda entry: metric.loss(mean(entry[1]))):
        deviation = stdev(values) if len(values) > 1 else np.nan
        spread = [mean(values), deviation, min(values), max(values)]
        rows.append([name, str(len(values)), *(numbers.formatted(metric, one) for one in spread)])

    mean_heading = f"Mean {numbers.in_a_sentence(metric)}"
    return [
        "The intervals above cover the choice of test items. This is the spread over training "
        f"orders and initial weights (seeds {in_a_list(seeds)}). The rest of the page shows "
        f"seed {seeds[0]}.",
        Table(["Model", "Seeds", mean_heading, "Standard deviation", "Lowest", "Highest"], rows),
    ]


def tuning_trials(record: RunRecord) -> list[Block]:
    """Describe each search for settings, and tabulate its trials with the chosen one in bold."""
    blocks: list[Block] = []
    for search in record.tuning:
        rows = []
        for number, trial in enumerate(search["trials"], 1):
            settings = [setting_text(trial["settings"][name]) for name in search["space"]]
            outcome = trial["failure"] or numbers.perplexity(trial["perplexity"])
            rows.append([str(number), *settings, outcome])
        headings = ["Trial", *search["space"], "Development slot perplexity"]
        chosen = [trial["settings"] for trial in search["trials"]].index(search["chosen"])
        blocks += [
            f"{search['model']}: a budget of {search['budget']} trials, each trained on "
            f"{search['train_sentences']:,} sentences and scored frozen on {search['scored_on']}. "
            f"Chosen: {numbers.settings(search['chosen'])}.",
            Table(headings, rows, bold={(chosen, column) for column in range(len(headings))}),
        ]
    return blocks
