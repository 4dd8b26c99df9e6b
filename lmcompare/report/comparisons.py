"""Models set against each other: paired differences, token contrasts, sweeps and seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, zip_longest
from statistics import mean, stdev
from typing import Any

import numpy as np

from lmcompare.experiment.lineup import setting_text
from lmcompare.experiment.results import Results, Row
from lmcompare.report import numbers
from lmcompare.report.page import Block, Picture
from lmcompare.report.plots import Line, line_plot
from lmcompare.report.summary import contenders, grouped
from lmcompare.report.tables import Table

LARGEST_DIFFERENCES = 1000
_TOKENS_SHOWN = 17


def difference_table(results: Results, pairs: Iterable[tuple[Row, Row]]) -> Table:
    rows = []
    for first, second in pairs:
        difference = results.difference(first, second)
        unlike = [what for what in ("context", "mode") if getattr(first, what) != getattr(second, what)]
        rows.append(
            [
                first.name,
                second.name,
                " and ".join(unlike),
                numbers.with_interval(difference.perplexity, "+.3f" if second.perplexity < 10 else "+.2f"),
                numbers.with_interval(difference.ratio),
                difference.p_text.lstrip("p ="),
            ]
        )
    return Table(["Model", "Against", "They differ in", "Difference in perplexity", "Ratio", "p"], rows, text_columns=3)


def paired_differences(results: Results) -> list[Block]:
    rows = [row for group in grouped(results.at_size()).values() for row in group]
    if len(rows) < 2:
        return []
    baseline = results.find(results.record.experiment["baseline"] or "") or contenders(results)[0]
    pairs = [(row, baseline) for row in rows if row is not baseline]
    pairs += [
        (row, frozen)
        for row in rows
        if row.mode == "online" and (frozen := results.find(row.model)) and frozen is not baseline
    ]
    return [
        "Both models are scored on the same resampled passages, so these intervals are narrower than the table's. "
        "A ratio above 1 means that the first is worse. The p-values are not corrected for the number of "
        "comparisons. differences.csv has every pair.",
        difference_table(results, pairs),
    ]


def all_differences(results: Results) -> Iterator[list[object]]:
    """The rows of differences.csv."""
    measures = [f"{name}{end}" for name in ("difference", "ratio") for end in ("", "_low", "_high")]
    yield ["model", "mode", "against", "against_mode", "train_sentences", *measures, "p"]
    for first, second in combinations(results.at_size(), 2):
        found = results.difference(first, second)
        figures = [float(f"{value:.8g}") for value in (*found.perplexity, *found.ratio, found.p)]
        yield [first.model, first.mode, second.model, second.mode, first.train_sentences, *figures]


def better_predicted(results: Results, first: Row, second: Row) -> np.ndarray:
    """The slots where the first's probability of the true word most exceeds the second's."""
    lead = np.exp(results.log_probs(first)) - np.exp(results.log_probs(second))
    slots = np.argsort(-lead, kind="stable")[:LARGEST_DIFFERENCES]
    return slots[lead[slots] > 0]


def token_contrast(results: Results, first: Row, second: Row) -> list[Block]:
    words, columns = results.test.vocabulary.words, []
    for better, worse in ((first, second), (second, first)):
        tokens = Counter(results.test.tokens[better_predicted(results, better, worse)].tolist())
        commonest = tokens.most_common(_TOKENS_SHOWN)
        column = [[f"{count:,}", words[token]] for token, count in commonest]
        if others := len(tokens) - len(commonest):
            column.append([f"{tokens.total() - sum(count for _, count in commonest):,}", f"({others:,} other words)"])
        columns.append(column)
    headings = ["Slots", f"Better in {first.name}", "Slots", f"Better in {second.name}"]
    return [
        f"Which words does {first.name} predict better than {second.name}, and the reverse? These are the "
        f"commonest among the {LARGEST_DIFFERENCES:,} largest differences in probability, each way.",
        Table(headings, [[*left, *right] for left, right in zip_longest(*columns, fillvalue=["", ""])], text_columns=4),
    ]


def contrasts(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for names in results.record.experiment["contrasts"]:
        for size in sorted({row.train_sentences for row in results.rows}, reverse=True):
            first, second = (results.find(name, size) for name in names)
            if first and second:
                blocks += [f"At {size:,} training sentences:", difference_table(results, [(first, second)])]
                blocks += token_contrast(results, first, second)
                break
        else:
            blocks.append(f"{names[0]} and {names[1]} have no results at the same size.")
    return blocks


def sweep_plots(results: Results) -> dict[tuple[str, str], Picture]:
    """By the swept model's label and the setting, at the largest size of each."""
    sweeps: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for label, model in results.record.models.items():
        if model.sweep:
            sweeps[model.sweep["model"], model.sweep["setting"]][label] = model.sweep["value"]
    pictures = {}
    for (model_label, setting), values in sweeps.items():
        size = max((row.train_sentences for row in results.rows if row.model in values), default=0)
        rows = [row for row in results.at_size(size) if row.model in values]
        if not rows:
            continue
        present = {label: value for label, value in values.items() if any(row.model == label for row in rows)}
        numeric = all(type(value) in (int, float) for value in present.values())
        x = present if numeric else {label: index for index, label in enumerate(present)}
        lines = [
            Line(mode, [x[row.model] for row in points], [row.estimate for row in points], style, mode == "online")
            for style, mode in enumerate(("frozen", "online"))
            if (points := sorted((row for row in rows if row.mode == mode), key=lambda row: x[row.model]))
        ]
        image = line_plot(
            {f"{model_label}, {size:,} training sentences": lines},
            setting,
            log_x=numeric and 0 < 8 * min(x.values()) <= max(x.values()),
            x_names=[] if numeric else [setting_text(value) for value in present.values()],
        )
        pictures[model_label, setting] = Picture(
            image, f"Perplexity of {model_label} against {setting}, with 95% intervals."
        )
    return pictures


def seed_spread(results: Results) -> list[Block]:
    if len(seeds := results.record.experiment["seeds"]) < 2:
        return []
    scores = defaultdict(list)
    for row in results.rows:
        if row.train_sentences == results.largest_size:
            scores[row.name].append(row.perplexity)
    rows = [
        [
            name,
            str(len(values)),
            *map(numbers.perplexity, (mean(values), stdev(values) if values[1:] else None, min(values), max(values))),
        ]
        for name, values in sorted(scores.items(), key=lambda item: mean(item[1]))
    ]
    return [
        f"The intervals above cover the choice of test text. This is the spread over training orders and initial "
        f"weights (seeds {', '.join(map(str, seeds))}). The rest of the page shows seed {seeds[0]}.",
        Table(["Model", "Seeds", "Mean perplexity", "Standard deviation", "Lowest", "Highest"], rows),
    ]


def tuning_trials(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for search in results.record.tuning:
        chosen = ", ".join(f"{name}={setting_text(value)}" for name, value in search["chosen"].items())
        rows = [
            [
                str(number),
                *(setting_text(trial["settings"][name]) for name in search["space"]),
                trial["failure"] or numbers.perplexity(trial["perplexity"]),
            ]
            for number, trial in enumerate(search["trials"], 1)
        ]
        best = [trial["settings"] for trial in search["trials"]].index(search["chosen"])
        headings = ["Trial", *search["space"], "Development perplexity"]
        blocks += [
            f"{search['model']}: a budget of {search['budget']} trials, each trained on {search['train_sentences']:,} "
            f"sentences and scored frozen on {search['scored_on']}. Chosen: {chosen}.",
            Table(headings, rows, bold={(best, column) for column in range(len(headings))}),
        ]
    return blocks
