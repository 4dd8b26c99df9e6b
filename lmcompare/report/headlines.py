"""A report opens with its answer: the best model, the runner-up, and whether they differ."""

from collections.abc import Iterator

import numpy as np

from lmcompare.evaluation.statistics import LEVEL, Estimate
from lmcompare.report import effects, human, numbers
from lmcompare.report.comparisons import gap_format
from lmcompare.report.page import Block
from lmcompare.report.summary import best_first, contenders, marked_label, printed
from lmcompare.results.finished_run import Ranking
from lmcompare.results.layout import Row

_MOST_MODELS_WITH_EFFECTS = 3
_MOST_EFFECTS = 4


def finding(ranking: Ranking) -> str:
    """Say in a few sentences which model did best, and by how much."""
    rows = contenders(ranking)
    if not rows:
        return f"No model finished {ranking.title}."
    best, *others = rows
    subject = _name(ranking, best)
    if len(ranking.results.rankings) > 1:
        subject = f"On {ranking.title}, {subject}"
    score = _score(ranking, best)
    if not others:
        sentences = [f"{subject} has {score}."]
    elif ranking.estimate(best).value == ranking.estimate(others[0]).value:
        sentences = [f"{subject} has {score}, and so has {_name(ranking, others[0])}."]
    else:
        runner_up = others[0]
        sentences = [
            f"{subject} {ranking.task.aim} best{_among(ranking, best)}, with {score}.",
            f"The runner-up is {_name(ranking, runner_up)}, with {printed(ranking, runner_up)}.",
            _difference(ranking, best, runner_up),
        ]
    return " ".join([*sentences, *_asides(ranking, rows), *human.verdict(ranking, rows)])


def _name(ranking: Ranking, row: Row) -> str:
    online = " (online)" if row.mode == "online" else ""
    return marked_label(ranking, row) + online


def _score(ranking: Ranking, row: Row) -> str:
    metric = ranking.metric
    figure = f"{printed(ranking, row)} {numbers.unit(metric)}".strip()
    score = f"{numbers.in_a_sentence(metric)} {figure}"
    interval = numbers.interval(metric, ranking.estimate(row))
    if interval == numbers.ABSENT:
        return score
    return f"{score} (95% interval {interval})"


def _among(ranking: Ranking, best: Row) -> str:
    """Say which models the best one is the best of, unless that is all of them."""
    if ranking.mixes_cases and ranking.metric.depends_on_case:
        verb = "fold" if best.folds_case else "keep"
        return f" of the models that {verb} case"
    return ""


def _difference(ranking: Ranking, best: Row, runner_up: Row) -> str:
    difference = ranking.difference(best, runner_up)
    assert difference is not None
    value, low, high = difference.gap
    lead = Estimate(-value, -high, -low) if ranking.metric.better == "lower" else difference.gap
    if ranking.metric.scale == "share":
        in_points = Estimate(*(100 * share for share in lead))
        size = numbers.with_interval(in_points, ".1f", unit=" points")
    else:
        form = gap_format(ranking.metric, ranking.estimate(runner_up).value).removeprefix("+")
        size = numbers.with_interval(lead, form)
    if ranking.metric.method == "retired":
        return f"To test the difference of {size}, run this again."
    if np.isnan(difference.p):
        return f"There are too few items to test the difference of {size}."
    verdict = "significant" if difference.significant else "not significant"
    return f"The difference, {size}, is {verdict} ({difference.p_text})."


def _asides(ranking: Ranking, rows: list[Row]) -> Iterator[str]:
    """Yield a sentence for the leader of each kind of model that is not on the best one's terms."""
    best = rows[0]
    named = rows[:2]
    ranked = best_first(ranking)
    unlike = [row for row in ranked if not ranking.are_alike(row, best)]
    if unlike:
        verb = "folds" if unlike[0].folds_case else "keeps"
        yield f"The figure for {unlike[0].name}, which {verb} case, does not compare with that."

    own = [row for row in rows if ranking.learned_here(row) and not ranking.caveat(row)]
    if own and own[0] not in named:
        figure = printed(ranking, own[0])
        yield f"The best model trained on {ranking.record.data.name}, {own[0].name}, has {figure}."

    left_only = [row for row in rows if row.context == "left"]
    if left_only and best.context == "both" and left_only[0] not in named:
        figure = printed(ranking, left_only[0])
        yield f"The best model that sees only the left, {left_only[0].name}, has {figure}."

    online = [row for row in ranked if row.mode == "online" and ranking.are_alike(row, best)]
    if online and best.mode == "frozen":
        figure = printed(ranking, online[0])
        yield f"Learning from the test text as it goes, {online[0].model} reaches {figure}."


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
