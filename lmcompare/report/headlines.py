"""The answer that opens a report: the leading model, its rival, and whether they differ."""

from collections.abc import Iterator

import numpy as np

from lmcompare.errors import counted
from lmcompare.evaluation.statistics import LEVEL, Estimate
from lmcompare.report import effects, human, numbers, summary
from lmcompare.report.comparisons import gap_format
from lmcompare.report.page import Block
from lmcompare.report.summary import printed
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import ResultRow, result_name

_MOST_MODELS_WITH_EFFECTS = 3
_MOST_EFFECTS = 4


def answer(ranking: Ranking) -> list[str]:
    """Say which model leads and whether significantly, and then any verdict on its fit."""
    rows = summary.comparable_rows(ranking)
    if not rows:
        return [f"No model finished {summary.short_heading(ranking)}."]
    first, *others = rows
    if others:
        lead = _lead(ranking, first, others)
    else:
        lead = f"{_name(ranking, first)} has {_score(ranking, first)}."
    lead = " ".join([lead, *_asides(ranking, rows)])
    verdict = " ".join(human.verdict(ranking, rows))
    if len(ranking.results.rankings) > 1:
        return [f"On {summary.short_heading(ranking)}, {lead} {verdict}".rstrip()]
    return [lead, verdict] if verdict else [lead]


def _lead(ranking: Ranking, first: ResultRow, others: list[ResultRow]) -> str:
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
        are_some_apart = ranking.terms(first) and ranking.metric.depends_on_case
        among = " of the models that are ranked with it" if are_some_apart else ""
        return (
            f"{name} {ranking.task.aim} best{among}, with {score}. "
            f"The runner-up is {rival_name}, with {printed(ranking, rival)}. "
            f"The difference, {size}, is significant ({difference.p_text})."
        )
    both = f"{name} has {score}, and {rival_name} has {printed(ranking, rival)}."
    if ranking.metric.method == "retired":
        return f"{both} To test the difference of {size}, run this again."
    if np.isnan(difference.p):
        return f"{both} There are too few items to test the difference of {size}."
    return (
        f"{name} and {rival_name} do not differ significantly. "
        f"{first.name} has {score}, and {rival.name} has {printed(ranking, rival)}. "
        f"The difference, {size}, is not significant ({difference.p_text})."
    )


def _name(ranking: Ranking, row: ResultRow) -> str:
    return result_name(summary.marked_label(ranking, row), row.mode)


def _score(ranking: Ranking, row: ResultRow) -> str:
    metric = ranking.metric
    value = f"{printed(ranking, row)} {numbers.unit(metric)}".strip()
    score = f"{numbers.in_a_sentence(metric)} {value}"
    interval = numbers.interval(metric, ranking.estimate(row))
    return score if interval == numbers.ABSENT else f"{score} (95% interval {interval})"


def _size_of_lead(ranking: Ranking, gap: Estimate, rival: ResultRow) -> str:
    value, low, high = gap
    lead = Estimate(0.0 - value, -high, -low) if ranking.metric.better == "lower" else gap
    if ranking.metric.scale == "share":
        in_points = Estimate(*(100 * share for share in lead))
        return numbers.with_interval(in_points, ".1f", unit=" points")
    return numbers.with_interval(lead, gap_format(ranking.metric, ranking.estimate(rival).value))


def _asides(ranking: Ranking, rows: list[ResultRow]) -> Iterator[str]:
    """Yield a sentence for the leader of each kind of model that is not on the best one's terms."""
    best = rows[0]
    ranked = summary.best_first(ranking)
    unlike = [row for row in ranked if not ranking.are_alike(row, best)]
    if unlike:
        terms = ranking.terms(unlike[0])
        yield f"The value for {unlike[0].name}, which {terms}, does not compare with that."
    own = [row for row in rows if ranking.learned_here(row) and not ranking.caveat(row)]
    left_only = [row for row in rows if row.context == "left" and best.context == "both"]
    online = [row for row in ranked if row.mode == "online" and ranking.are_alike(row, best)]
    kinds = {
        f"Of the models trained on {ranking.record.data.name}": own,
        "Of the models that see only the left": left_only,
        "Learning from the test text as it goes": online,
    }
    for kind, members in kinds.items():
        if members and members[0] not in rows[:2]:
            yield f"{kind}, {members[0].model} reaches {printed(ranking, members[0])}."


def significant_effects(ranking: Ranking) -> Iterator[Block]:
    """Yield, for the first few models of a factorial experiment, their largest effects."""
    for row in ranking.at_size()[:_MOST_MODELS_WITH_EFFECTS]:
        tested = effects.listed(row)
        significant = [effect for effect in tested if effect.p < LEVEL]
        largest = f" The {_MOST_EFFECTS} largest are:" if len(significant) > _MOST_EFFECTS else ""
        yield (
            f"For {row.model}, {len(significant):,} of {counted(len(tested), 'effect')} reached "
            f"p < {LEVEL}, with no correction for their number.{largest}"
        )
        significant.sort(key=lambda effect: -abs(effect.value))
        lines = []
        for effect in significant[:_MOST_EFFECTS]:
            size = numbers.with_interval(effects.estimate_of(effect), "+.2f", unit=" bits")
            place = f"{effect.region} in {effect.group}" if effect.group else effect.region
            lines.append(f"At {place}, {size} for {effect.term}")
        yield lines


def paragraphs(results: Results) -> Iterator[str]:
    """Yield what a finished run prints: each task's tables, its answer and its caveats."""
    for label, task in results.record.tasks.items():
        for ranking in results.rankings:
            if ranking.label != label:
                continue
            if ranking.at_size():
                yield summary.caption(ranking)
                yield summary.main_table(ranking).text()
            yield from answer(ranking)
        whole_task = results.of_task(label)
        if effects.has_effects(whole_task):
            yield effects.caption(whole_task)
            yield effects.effects_table(whole_task).text()
        below = [*summary.left_out(whole_task), task.footnote, task.credit]
        if any(below):
            yield "\n".join(filter(None, below))
