"""The headline: the finding, the main table and its pictures."""

from collections import defaultdict
from collections.abc import Iterable

from lmcompare.experiment.results import Results, Row
from lmcompare.report import numbers
from lmcompare.report.plots import Line, dot_plot, line_plot
from lmcompare.report.tables import Table

CONTEXTS = {"both": "Sees both sides", "left": "Sees the left only", "none": "Sees no context"}


def grouped(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """By the context that a model sees, best first."""
    ranked = sorted(rows, key=lambda row: row.perplexity)
    groups = {heading: [row for row in ranked if row.context == context] for context, heading in CONTEXTS.items()}
    return {heading: members for heading, members in groups.items() if members}


def contenders(results: Results) -> list[Row]:
    """The largest size's rows that are on equal terms, best first: frozen, and trained on this text alone."""
    ranked = sorted(results.at_size(), key=lambda row: row.perplexity)
    fair = [row for row in ranked if not results.record.models[row.model].caveat]
    return [row for row in fair if row.mode == "frozen"] or fair or ranked


def finding(results: Results) -> str:
    if not results.at_size():
        return "No model finished."
    best, *others = contenders(results)
    score = f"perplexity {numbers.perplexity(best.perplexity)} (95% interval {numbers.interval(best.estimate)})"
    trained = f"With {best.train_sentences:,} training sentences"
    if not others:
        text = f"{trained}, {best.name} has {score}."
    else:
        among = " of the models trained on this text" if any(m.caveat for m in results.record.models.values()) else ""
        difference = results.difference(best, others[0])
        p = difference.p_text
        if difference.significant:
            lead = f"{1 - difference.ratio.value:.1%} below that of the next, {others[0].name} ({p})"
        else:
            lead = f"though {others[0].name} is not significantly behind ({p})"
        text = f"{trained}, {best.name} predicts hidden words best{among}, with {score}, {lead}."
    asides = []
    if best.context == "both" and (left := next((row for row in others if row.context == "left"), None)):
        asides.append(f"the best model that sees only the left, {left.name}, has {numbers.perplexity(left.perplexity)}")
    online = [row for row in results.at_size() if row.mode == "online" and not results.record.models[row.model].caveat]
    if online and best.mode == "frozen":
        primed = min(online, key=lambda row: row.perplexity)
        asides.append(
            f"learning from the test text as it goes, {primed.model} reaches {numbers.perplexity(primed.perplexity)}"
        )
    aside = "; ".join(asides)
    return f"{text} {aside[0].upper()}{aside[1:]}." if aside else text


def marked_label(results: Results, row: Row) -> str:
    caveat = results.record.models[row.model].caveat
    return f"{row.model} ({caveat})" if caveat else row.model


def main_table(results: Results) -> Table:
    rows: list[list[str] | str] = []
    for heading, members in grouped(results.at_size()).items():
        rows.append(heading)
        rows += [
            [
                marked_label(results, row),
                row.mode,
                numbers.perplexity(row.perplexity),
                numbers.interval(row.estimate),
                numbers.perplexity(row.perplexity_no_oov),
                f"{row.top1:.1%}",
                f"{row.top10:.1%}",
                numbers.count(row.parameters),
            ]
            for row in members
        ]
    headings = ["Model", "Mode", "Perplexity", "95% interval", "Without <unk>", "Top-1", "Top-10", "Parameters"]
    return Table(headings, rows, text_columns=2)


def caption(results: Results) -> str:
    data = results.record.data
    test = data["splits"]["test"]
    return (
        f"{data['name']}: {results.largest_size:,} training sentences, {test['tokens']:,} test slots "
        f"({test['unk_rate']:.1%} <unk>), {data['candidates']:,} candidates"
    )


def comparison_plot(results: Results) -> bytes:
    groups = {
        heading: [
            (row.name, row.estimate, f"{numbers.perplexity(row.perplexity)}  {results.record.models[row.model].caveat}")
            for row in rows
        ]
        for heading, rows in grouped(results.at_size()).items()
    }
    return dot_plot(
        groups, "Perplexity with 95% interval (lower is better)", f"{results.largest_size:,} training sentences"
    )


def learning_curves(results: Results) -> bytes:
    curves: dict[str, list[Row]] = defaultdict(list)
    for row in results.rows:
        if row.seed == results.first_seed:
            curves[row.name].append(row)
    panels: dict[str, list[Line]] = {}
    styles: dict[bool, dict[str, int]] = defaultdict(dict)
    for name, rows in sorted(curves.items(), key=lambda curve: curve[1][0].context != "both"):
        two_sided = rows[0].context == "both"
        style = styles[two_sided].setdefault(rows[0].model, len(styles[two_sided]))
        line = Line(
            name, [row.train_sentences for row in rows], [row.estimate for row in rows], style, rows[0].mode == "online"
        )
        panels.setdefault(CONTEXTS["both"] if two_sided else "Sees the left only, or nothing", []).append(line)
    return line_plot(panels, "Training sentences")
