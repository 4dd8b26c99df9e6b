"""Models set against each other: by pairs, over sweeps, seeds and tuning trials."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from statistics import mean, stdev
from typing import Any

import numpy as np

from lmcompare.evaluation.metrics import Metric
from lmcompare.models.settings import setting_text
from lmcompare.report import numbers
from lmcompare.report.line_plot import Across, Line, line_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.summary import (
    comparable_rows,
    in_table_order,
    measured,
    style_of,
    with_intervals,
)
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, SlotRanking
from lmcompare.results.layout import ResultRow, RunRecord

LARGEST_DIFFERENCES = 1000
_TOKENS_SHOWN = 17
_TERMS_COLUMN = 2


def difference_table(ranking: Ranking, pairs: Iterable[tuple[ResultRow, ResultRow]]) -> Table:
    """Tabulate the paired difference of each pair that can be compared."""
    metric = ranking.metric
    is_ratio = metric.scale == "ratio"
    rows = []
    for first, second in pairs:
        difference = ranking.difference(first, second)
        if difference is None:
            continue
        form = gap_format(metric, ranking.estimate(second).value)
        cells = [first.name, second.name, _unequal_terms(ranking, first, second)]
        cells.append(numbers.with_interval(difference.gap, form))
        if is_ratio:
            cells.append(numbers.with_interval(difference.ratio))
        cells.append(numbers.ABSENT if np.isnan(difference.p) else difference.p_text.lstrip("p ="))
        rows.append(cells)

    headings = ["Model", "Against", "They differ in"]
    headings.append(f"Difference in {numbers.in_a_sentence(metric)}")
    if is_ratio:
        headings.append("Ratio")
    headings.append("p")
    if any(cells[_TERMS_COLUMN] for cells in rows):
        return Table(headings, rows, text_columns=3)
    for cells in [headings, *rows]:
        del cells[_TERMS_COLUMN]
    return Table(headings, rows, text_columns=2)


def _unequal_terms(ranking: Ranking, first: ResultRow, second: ResultRow) -> str:
    terms = []
    if first.context != second.context:
        terms.append("context")
    if first.mode != second.mode:
        terms.append("mode")
    if ranking.caveat(first) or ranking.caveat(second):
        terms.append("training text")
    return numbers.in_a_list(terms) if terms else ""


def gap_format(metric: Metric, value: float) -> str:
    """Return the format for a difference from `value`. A smaller value gets more decimals."""
    if metric.scale == "share":
        return "+.1%"
    if abs(value) < 1:
        return "+.4f"
    if abs(value) < 10:
        return "+.3f"
    return "+.2f"


def paired_differences(ranking: Ranking) -> list[Block]:
    """Compare each model with the baseline, and each online model with its frozen self."""
    rows = measured(ranking, in_table_order(ranking))
    if len(rows) < 2:
        return []
    named_baseline = ranking.record.experiment["baseline"] or ""
    baseline = ranking.find(named_baseline) or comparable_rows(ranking)[0]
    pairs = [(row, baseline) for row in rows if row is not baseline]
    for row in rows:
        if row.mode == "online":
            frozen = ranking.find(row.model)
            if frozen and frozen is not baseline:
                pairs.append((row, frozen))
    return [
        "The two models are compared on the same items, so a difference can be significant even "
        "where their own intervals overlap. A difference is the first's value less the second's, "
        "and a ratio is the first's over the second's. The p-values are not corrected for the "
        "number of comparisons. differences.csv has every pair.",
        difference_table(ranking, pairs),
    ]


def better_predicted(ranking: SlotRanking, first: ResultRow, second: ResultRow) -> np.ndarray:
    """Return the slots where the first's probability of the true word most exceeds the second's."""
    lead = np.exp(ranking.log_probs(first)) - np.exp(ranking.log_probs(second))
    slots = np.argsort(-lead, kind="stable")[:LARGEST_DIFFERENCES]
    return slots[lead[slots] > 0]


def token_contrast(ranking: SlotRanking, first: ResultRow, second: ResultRow) -> list[Block]:
    """List the words that each of two models predicts better than the other does."""
    for_first = _commonest_tokens(ranking, better_predicted(ranking, first, second))
    for_second = _commonest_tokens(ranking, better_predicted(ranking, second, first))
    side_by_side = zip_longest(for_first, for_second, fillvalue=["", ""])
    rows = [[*left, *right] for left, right in side_by_side]
    headings = ["Slots", f"Better in {first.name}", "Slots", f"Better in {second.name}"]
    return [
        f"Which words does {first.name} predict better than {second.name}, and the reverse? These "
        f"are the commonest among the {LARGEST_DIFFERENCES:,} largest differences in probability, "
        "each way.",
        Table(headings, rows, text_columns=4),
    ]


def _commonest_tokens(ranking: SlotRanking, slots: np.ndarray) -> list[list[str]]:
    """Return a count and a token for the commonest in these slots, and one row for the rest."""
    test = ranking.test
    counts = Counter(test.tokens[slots].tolist())
    commonest = counts.most_common(_TOKENS_SHOWN)
    rows = [[f"{count:,}", test.vocabulary.words[token]] for token, count in commonest]
    other_tokens = len(counts) - len(commonest)
    if other_tokens:
        other_slots = counts.total() - sum(count for _, count in commonest)
        rows.append([f"{other_slots:,}", f"({other_tokens:,} other words)"])
    return rows


def contrasts(ranking: Ranking) -> list[Block]:
    """Compare each pair of models that the experiment lists as a contrast."""
    blocks: list[Block] = []
    for first_name, second_name in ranking.record.experiment["contrasts"]:
        blocks += _contrast(ranking, first_name, second_name)
    return blocks


def _contrast(ranking: Ranking, first_name: str, second_name: str) -> list[Block]:
    """Compare two models at the largest size that both have."""
    for size in reversed(ranking.sizes or [0]):
        first = ranking.find(first_name, size)
        second = ranking.find(second_name, size)
        if first is None or second is None:
            continue
        table = difference_table(ranking, [(first, second)])
        blocks: list[Block] = [f"At {size:,} training sentences:", table]
        if isinstance(ranking, SlotRanking):
            blocks += token_contrast(ranking, first, second)
        return blocks
    return [f"{first_name} and {second_name} have no results here at the same size."]


def sweep_plots(ranking: Ranking) -> dict[tuple[str, str], Picture]:
    """Plot each sweep at its largest size. The key is the swept model's label and the setting."""
    sweeps: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for label, model in ranking.record.models.items():
        if model.sweep:
            sweeps[model.sweep["model"], model.sweep["setting"]][label] = model.sweep["value"]
    pictures = {}
    for (swept, setting), values in sweeps.items():
        picture = _sweep_plot(ranking, swept, setting, values)
        if picture:
            pictures[swept, setting] = picture
    return pictures


def _sweep_plot(
    ranking: Ranking, swept: str, setting: str, values: dict[str, Any]
) -> Picture | None:
    """Plot the metric against one setting, whose `values` are given by the models' labels."""
    size = max((row.train_sentences for row in ranking.rows if row.model in values), default=0)
    rows = [row for row in measured(ranking, ranking.at_size(size)) if row.model in values]
    if not rows:
        return None
    finished = {row.model for row in rows}
    values = {label: value for label, value in values.items() if label in finished}

    if all(type(value) in (int, float) for value in values.values()):
        places = values
        names = []
        log_x = 0 < 8 * min(places.values()) <= max(places.values())
    else:
        places = {label: index for index, label in enumerate(values)}
        names = [setting_text(value) for value in values.values()]
        log_x = False

    panels = {f"{swept}, {size:,} training sentences": _sweep_lines(ranking, rows, places)}
    across = Across(f"{setting} (log scale)" if log_x else setting, log_x, names)
    figure = line_plot(panels, across, Quantity.of(ranking.metric, ranking.task.chance))
    caption = f"{ranking.metric.title} of {swept} against {setting}{with_intervals(ranking)}"
    return Picture.of(figure, caption)


def _sweep_lines(ranking: Ranking, rows: list[ResultRow], places: dict[str, float]) -> list[Line]:
    """Return a line for each mode. `places` has each label's place on the x axis."""
    lines = []
    style = style_of(ranking, rows[0].model)
    for mode in ("frozen", "online"):
        points = [row for row in rows if row.mode == mode]
        if not points:
            continue
        points.sort(key=lambda row: places[row.model])
        across = [places[row.model] for row in points]
        estimates = [ranking.estimate(row) for row in points]
        lines.append(Line(mode, across, estimates, style, dashed=mode == "online"))
    return lines


def seed_spread(ranking: Ranking) -> list[Block]:
    """Tabulate how each model's value at the largest size varies over the run's seeds."""
    seeds = ranking.record.experiment["seeds"]
    if len(seeds) < 2:
        return []
    metric = ranking.metric
    values_of = defaultdict(list)
    for row in measured(ranking, ranking.rows):
        if row.train_sentences == ranking.largest_size:
            values_of[row.name].append(ranking.estimate(row).value)

    rows = []
    best_first = sorted(values_of, key=lambda name: metric.loss(mean(values_of[name])))
    for name in best_first:
        values = values_of[name]
        deviation = stdev(values) if len(values) > 1 else np.nan
        spread = [mean(values), deviation, min(values), max(values)]
        cells = [numbers.formatted(metric, value) for value in spread]
        rows.append([name, str(len(values)), *cells])

    mean_heading = f"Mean {numbers.in_a_sentence(metric)}"
    headings = ["Model", "Seeds", mean_heading, "Standard deviation", "Lowest", "Highest"]
    return [
        "The intervals above cover the choice of test items. This is the spread over training "
        f"orders and initial weights (seeds {numbers.listed(seeds)}). The rest of the page shows "
        f"seed {seeds[0]}.",
        Table(headings, rows),
    ]


def tuning_trials(record: RunRecord) -> list[Block]:
    """Describe each search for settings, and tabulate its trials."""
    blocks: list[Block] = []
    for search in record.tuning:
        blocks.append(
            f"{search['model']}: a budget of {search['budget']} trials, each trained on "
            f"{search['train_sentences']:,} sentences and scored frozen on {search['scored_on']}. "
            f"Chosen: {numbers.settings(search['chosen'])}."
        )
        blocks.append(_trial_table(search))
    return blocks


def _trial_table(search: dict[str, Any]) -> Table:
    """Tabulate one search's trials. The chosen one is bold."""
    rows = []
    for number, trial in enumerate(search["trials"], 1):
        settings = [setting_text(trial["settings"][name]) for name in search["space"]]
        outcome = trial["failure"] or numbers.perplexity(trial["perplexity"])
        rows.append([str(number), *settings, outcome])
    headings = ["Trial", *search["space"], "Development slot perplexity"]
    tried = [trial["settings"] for trial in search["trials"]]
    chosen_row = tried.index(search["chosen"])
    bold = {(chosen_row, column) for column in range(len(headings))}
    return Table(headings, rows, bold=bold)
