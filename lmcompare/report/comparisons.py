"""Models set against each other: paired differences, token contrasts, sweeps and seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from statistics import mean, stdev
from typing import Any

import numpy as np

from lmcompare.evaluation.methods import FEWEST_PASSAGES_TO_DIFFER
from lmcompare.models.settings import setting_text
from lmcompare.report import numbers
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.plots import Line, line_plot
from lmcompare.report.summary import contenders, in_table_order, measured
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Ranking, SlotRanking
from lmcompare.results.layout import Row, RunRecord

LARGEST_DIFFERENCES = 1000
_TOKENS_SHOWN = 17


def difference_table(ranking: Ranking, pairs: Iterable[tuple[Row, Row]]) -> Table:
    metric, rows = ranking.metric, []
    is_ratio = metric.scale == "ratio"
    for first, second in pairs:
        if difference := ranking.difference(first, second):
            unlike = [
                what
                for what in ("context", "mode")
                if getattr(first, what) != getattr(second, what)
            ]
            size = abs(ranking.estimate(second).value)
            form = (
                "+.1%"
                if metric.scale == "share"
                else "+.4f"
                if size < 1
                else "+.3f"
                if size < 10
                else "+.2f"
            )
            ratio = [numbers.with_interval(difference.ratio)] if is_ratio else []
            p = numbers.ABSENT if np.isnan(difference.p) else difference.p_text.lstrip("p =")
            rows.append(
                [
                    first.name,
                    second.name,
                    " and ".join(unlike),
                    numbers.with_interval(difference.gap, form),
                    *ratio,
                    p,
                ]
            )
    gap = f"Difference in {numbers.in_a_sentence(metric)}"
    return Table(
        ["Model", "Against", "They differ in", gap, *(["Ratio"] if is_ratio else []), "p"],
        rows,
        text_columns=3,
    )


def paired_differences(ranking: Ranking) -> list[Block]:
    rows = measured(ranking, in_table_order(ranking))
    if len(rows) < 2:
        return []
    baseline = ranking.find(ranking.record.experiment["baseline"] or "") or contenders(ranking)[0]
    pairs = [(row, baseline) for row in rows if row is not baseline]
    pairs += [
        (row, frozen)
        for row in rows
        if row.mode == "online" and (frozen := ranking.find(row.model)) and frozen is not baseline
    ]
    blocks: list[Block] = [
        "The two models are compared on the same items, so a difference can be significant even "
        "where their own intervals overlap. A difference is the first's figure less the second's, "
        "and a ratio is the first's over the second's. The p-values are not corrected for the "
        "number of comparisons. differences.csv has every pair.",
        difference_table(ranking, pairs),
    ]
    is_resampled = ranking.metric.method == "bootstrap"
    if is_resampled and ranking.task.independent < FEWEST_PASSAGES_TO_DIFFER:
        blocks.append(
            f"With fewer than {FEWEST_PASSAGES_TO_DIFFER} different passages, no difference can be "
            "significant, so none has an interval."
        )
    return blocks


def better_predicted(ranking: SlotRanking, first: Row, second: Row) -> np.ndarray:
    """The slots where the first's probability of the true word most exceeds the second's."""
    lead = np.exp(ranking.log_probs(first)) - np.exp(ranking.log_probs(second))
    slots = np.argsort(-lead, kind="stable")[:LARGEST_DIFFERENCES]
    return slots[lead[slots] > 0]


def token_contrast(ranking: SlotRanking, first: Row, second: Row) -> list[Block]:
    words, columns = ranking.test.vocabulary.words, []
    for better, worse in ((first, second), (second, first)):
        tokens = Counter(ranking.test.tokens[better_predicted(ranking, better, worse)].tolist())
        commonest = tokens.most_common(_TOKENS_SHOWN)
        column = [[f"{count:,}", words[token]] for token, count in commonest]
        if others := len(tokens) - len(commonest):
            column.append(
                [
                    f"{tokens.total() - sum(count for _, count in commonest):,}",
                    f"({others:,} other words)",
                ]
            )
        columns.append(column)
    headings = ["Slots", f"Better in {first.name}", "Slots", f"Better in {second.name}"]
    return [
        f"Which words does {first.name} predict better than {second.name}, and the reverse? These are the "
        f"commonest among the {LARGEST_DIFFERENCES:,} largest differences in probability, each way.",
        Table(
            headings,
            [[*left, *right] for left, right in zip_longest(*columns, fillvalue=["", ""])],
            text_columns=4,
        ),
    ]


def contrasts(ranking: Ranking) -> list[Block]:
    blocks: list[Block] = []
    for names in ranking.record.experiment["contrasts"]:
        for size in reversed(ranking.sizes or [0]):
            first, second = (ranking.find(name, size) for name in names)
            if first and second:
                blocks += [
                    f"At {size:,} training sentences:",
                    difference_table(ranking, [(first, second)]),
                ]
                blocks += (
                    token_contrast(ranking, first, second)
                    if isinstance(ranking, SlotRanking)
                    else []
                )
                break
        else:
            blocks.append(f"{names[0]} and {names[1]} have no results here at the same size.")
    return blocks


def sweep_plots(ranking: Ranking) -> dict[tuple[str, str], Picture]:
    """By the swept model's label and the setting, at the largest size of each."""
    sweeps: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for label, model in ranking.record.models.items():
        if model.sweep:
            sweeps[model.sweep["model"], model.sweep["setting"]][label] = model.sweep["value"]
    pictures = {}
    for (model_label, setting), values in sweeps.items():
        size = max((row.train_sentences for row in ranking.rows if row.model in values), default=0)
        rows = [row for row in measured(ranking, ranking.at_size(size)) if row.model in values]
        if not rows:
            continue
        present = {
            label: value
            for label, value in values.items()
            if any(row.model == label for row in rows)
        }
        numeric = all(type(value) in (int, float) for value in present.values())
        x = present if numeric else {label: index for index, label in enumerate(present)}
        lines = [
            Line(
                mode,
                [x[row.model] for row in points],
                [ranking.estimate(row) for row in points],
                style,
                mode == "online",
            )
            for style, mode in enumerate(("frozen", "online"))
            if (
                points := sorted(
                    (row for row in rows if row.mode == mode), key=lambda row: x[row.model]
                )
            )
        ]
        image = line_plot(
            {f"{model_label}, {size:,} training sentences": lines},
            setting,
            Quantity.of(ranking.metric),
            log_x=numeric and 0 < 8 * min(x.values()) <= max(x.values()),
            x_names=[] if numeric else [setting_text(value) for value in present.values()],
        )
        pictures[model_label, setting] = Picture(
            image, f"{ranking.metric.title} of {model_label} against {setting}, with 95% intervals."
        )
    return pictures


def seed_spread(ranking: Ranking) -> list[Block]:
    if len(seeds := ranking.record.experiment["seeds"]) < 2:
        return []
    metric, scores = ranking.metric, defaultdict(list)
    for row in measured(ranking, ranking.rows):
        if row.train_sentences == ranking.largest_size:
            scores[row.name].append(ranking.estimate(row).value)
    rows = []
    for name, values in sorted(scores.items(), key=lambda item: metric.loss(mean(item[1]))):
        spread = (
            mean(values),
            stdev(values) if len(values) > 1 else np.nan,
            min(values),
            max(values),
        )
        rows.append([name, str(len(values)), *(numbers.figure(metric, value) for value in spread)])
    headings = [
        "Model",
        "Seeds",
        f"Mean {numbers.in_a_sentence(metric)}",
        "Standard deviation",
        "Lowest",
        "Highest",
    ]
    return [
        f"The intervals above cover the choice of test items. This is the spread over training orders and initial "
        f"weights (seeds {', '.join(map(str, seeds))}). The rest of the page shows seed {seeds[0]}.",
        Table(headings, rows),
    ]


def tuning_trials(record: RunRecord) -> list[Block]:
    blocks: list[Block] = []
    for search in record.tuning:
        chosen = ", ".join(
            f"{name}={setting_text(value)}" for name, value in search["chosen"].items()
        )
        rows = [
            [
                str(number),
                *(setting_text(trial["settings"][name]) for name in search["space"]),
                trial["failure"] or numbers.perplexity(trial["perplexity"]),
            ]
            for number, trial in enumerate(search["trials"], 1)
        ]
        best = [trial["settings"] for trial in search["trials"]].index(search["chosen"])
        headings = ["Trial", *search["space"], "Development slot perplexity"]
        blocks += [
            f"{search['model']}: a budget of {search['budget']} trials, each trained on {search['train_sentences']:,} "
            f"sentences and scored frozen on {search['scored_on']}. Chosen: {chosen}.",
            Table(headings, rows, bold={(best, column) for column in range(len(headings))}),
        ]
    return blocks
