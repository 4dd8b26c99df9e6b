"""A report opens with its answer: the leading model, its rival, and whether they differ."""

from collections.abc import Iterator

import numpy as np

from lmcompare.evaluation.statistics import LEVEL, Estimate
from lmcompare.report import effects, human, numbers
from lmcompare.report.comparisons import gap_format
from lmcompare.report.page import Block
from lmcompare.report.summary import (
    best_first,
    caption,
    comparable_rows,
    left_out,
    main_table,
    marked_label,
    printed,
)
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import ResultRow

_MOST_MODELS_WITH_EFFECTS = 3
_MOST_EFFECTS = 4


def finding(ranking: Ranking) -> str:
    """Say in a few sentences which model leads, and whether its lead is significant."""
    rows = comparable_rows(ranking)
    if not rows:
        return f"No model finished {ranking.title}."
    first, *others = rows
    if others:
        sentences = _lead(ranking, first, others)
    else:
        sentences = [f"{_name(ranking, first)} has {_score(ranking, first)}."]
    if len(ranking.results.rankings) > 1:
        sentences[0] = f"On {ranking.title}, {sentences[0]}"
    return " ".join([*sentences, *_asides(ranking, rows), *human.verdict(ranking, rows)])


def _lead(ranking: Ranking, first: ResultRow, others: list[ResultRow]) -> list[str]:
    """Call the first model the best only if it is significantly ahead of each of the others."""
    not_behind = [row for row in others if not ranking.is_ahead(first, row)]
    rival = (not_behind or others)[0]
    name = _name(ranking, first)
    rival_name = _name(ranking, rival)
    score = _score(ranking, first)
    difference = ranking.difference(first, rival)
    assert difference is not None
    size = _size_of_lead(ranking, difference.gap, rival)
    if not not_behind:
        return [
            f"{name} {ranking.task.aim} best{_among(ranking, first)}, with {score}.",
            f"The runner-up is {rival_name}, with {printed(ranking, rival)}.",
            f"The difference, {size}, is significant ({difference.p_text}).",
        ]
    both = f"{name} has {score}, and {rival_name} has {printed(ranking, rival)}."
    if ranking.metric.method == "retired":
        return [both, f"To test the difference of {size}, run this again."]
    if np.isnan(difference.p):
        return [both, f"There are too few items to test the difference of {size}."]
    return [
        f"{name} and {rival_name} do not differ significantly.",
        f"{first.name} has {score}, and {rival.name} has {printed(ranking, rival)}.",
        f"The difference, {size}, is not significant ({difference.p_text}).",
    ]


def _name(ranking: Ranking, row: ResultRow) -> str:
    online = " (online)" if row.mode == "online" else ""
    return marked_label(ranking, row) + online


def _score(ranking: Ranking, row: ResultRow) -> str:
    metric = ranking.metric
    value = f"{printed(ranking, row)} {numbers.unit(metric)}".strip()
    score = f"{numbers.in_a_sentence(metric)} {value}"
    interval = numbers.interval(metric, ranking.estimate(row))
    if interval == numbers.ABSENT:
        return score
    return f"{score} (95% interval {interval})"


def _among(ranking: Ranking, best: ResultRow) -> str:
    """Say which models the best one is the best of, unless that is all of them."""
    if ranking.terms(best) and ranking.metric.depends_on_case:
        return " of the models that are ranked with it"
    return ""


def _size_of_lead(ranking: Ranking, gap: Estimate, rival: ResultRow) -> str:
    value, low, high = gap
    lead = Estimate(0.0 - value, -high, -low) if ranking.metric.better == "lower" else gap
    if ranking.metric.scale == "share":
        in_points = Estimate(*(100 * share for share in lead))
        return numbers.with_interval(in_points, ".1f", unit=" points")
    form = gap_format(ranking.metric, ranking.estimate(rival).value).removeprefix("+")
    return numbers.with_interval(lead, form)


def _asides(ranking: Ranking, rows: list[ResultRow]) -> Iterator[str]:
    """Yield a sentence for the leader of each kind of model that is not on the best one's terms."""
    best = rows[0]
    named = rows[:2]
    ranked = best_first(ranking)
    unlike = [row for row in ranked if not ranking.are_alike(row, best)]
    if unlike:
        terms = ranking.terms(unlike[0])
        yield f"The value for {unlike[0].name}, which {terms}, does not compare with that."

    own = [row for row in rows if ranking.learned_here(row) and not ranking.caveat(row)]
    if own and own[0] not in named:
        value = printed(ranking, own[0])
        text = ranking.record.data.name
        yield f"Of the models trained on {text}, {own[0].name} reaches {value}."

    left_only = [row for row in rows if row.context == "left"]
    if left_only and best.context == "both" and left_only[0] not in named:
        value = printed(ranking, left_only[0])
        yield f"Of the models that see only the left, {left_only[0].name} reaches {value}."

    online = [row for row in ranked if row.mode == "online" and ranking.are_alike(row, best)]
    if online and best.mode == "frozen":
        value = printed(ranking, online[0])
        yield f"Learning from the test text as it goes, {online[0].model} reaches {value}."


def significant_effects(ranking: Ranking) -> Iterator[Block]:
    """Yield, for the first few models of a factorial experiment, their largest effects."""
    for row in ranking.at_size()[:_MOST_MODELS_WITH_EFFECTS]:
        tested = row.findings.effects
        significant = [effect for effect in tested if effect.p < LEVEL]
        yield (
            f"For {row.model}, {len(significant):,} of {len(tested):,} effects reached "
            f"p < {LEVEL}, with no correction for their number."
        )
        significant.sort(key=lambda effect: -abs(effect.value))
        listed = []
        for effect in significant[:_MOST_EFFECTS]:
            estimate = Estimate(effect.value, effect.low, effect.high)
            size = numbers.with_interval(estimate, "+.2f", unit=" bits")
            listed.append(f"In {effects.place(effect)}, {effect.term} is {size}.")
        if len(significant) > _MOST_EFFECTS:
            listed.append("Those are the largest. The table of effects has the rest.")
        if listed:
            yield listed


def paragraphs(results: Results) -> Iterator[str]:
    """Yield what a finished run prints: each task's tables, its answer and its caveats."""
    for label, task in results.record.tasks.items():
        for ranking in results.rankings:
            if ranking.label != label:
                continue
            if ranking.at_size():
                yield caption(ranking)
                yield main_table(ranking).text()
            yield finding(ranking)
        whole_task = results.of_task(label)
        if effects.has_effects(whole_task):
            yield effects.caption(whole_task)
            yield effects.effects_table(whole_task).text()
        below = [*left_out(whole_task), task.footnote, task.credit]
        if any(below):
            yield "\n".join(filter(None, below))
