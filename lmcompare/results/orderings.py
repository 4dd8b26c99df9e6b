"""An ordering is a claim such as `A beats B`, which this module reads and judges."""

import re

from lmcompare.errors import InputError
from lmcompare.evaluation.metrics import Metric
from lmcompare.results.findings import Finding
from lmcompare.results.finished_run import Ranking, Results

_ORDERING = re.compile(
    r"`?(?P<better>.+?)`? beats (?P<rest>.+?)(?P<significantly>,? significantly)?"
)


def require_readable_ordering(ordering: str) -> None:
    if not _ORDERING.fullmatch(ordering):
        raise InputError(
            f"write the ordering {ordering!r} as 'A beats B' or 'A beats B on TASK, significantly'"
        )


def ordering_finding(results: Results, ordering: str) -> Finding:
    """Judge an ordering at the largest size and the first seed."""
    parts = _ORDERING.fullmatch(ordering)
    if parts is None:
        return _unjudged(ordering, "it cannot be read")
    if not results.rankings:
        return _unjudged(ordering, "no task of this run ranks its models")
    worse_name, ranking, metric = _read_rest(results, parts["rest"])
    worse_name = worse_name.strip("`")
    better = ranking.find(parts["better"])
    if better is None:
        return _unjudged(ordering, f"no result for {parts['better']}")
    worse = ranking.find(worse_name)
    if worse is None:
        return _unjudged(ordering, f"no result for {worse_name}")

    metric = metric or ranking.common_metric([better, worse])
    if not ranking.are_alike(better, worse, metric):
        cause = f"only one folds case, so {metric.name} does not compare; train it with --keep-case"
        return _unjudged(ordering, cause)
    difference = ranking.difference(better, worse, metric)
    if difference is None:
        return _unjudged(ordering, f"they do not both have {metric.name}")

    if parts["significantly"] and metric.method == "retired":
        raise InputError(
            f"{results.folder}: the ordering {ordering!r} needs a p-value, which cannot be made "
            "from what an earlier release stored; run it again"
        )

    first = ranking.estimate(better, metric).value
    second = ranking.estimate(worse, metric).value
    is_ahead = metric.loss(first) < metric.loss(second)
    is_sure_enough = difference.significant or not parts["significantly"]
    status = "holds" if is_ahead and is_sure_enough else "BROKEN"
    now = f"{metric.name} {first:.4g} against {second:.4g}"
    if metric.method != "retired":
        now += f", {difference.p_text}"
    return Finding(ordering, "ordering", "", now, status)


def _unjudged(ordering: str, cause: str) -> Finding:
    return Finding(ordering, "ordering", "", cause, "MISSING")


def _read_rest(results: Results, rest: str) -> tuple[str, Ranking, Metric | None]:
    """Split `B on TASK by METRIC` into its parts, of which the last two are optional.

    Only the run's own tasks and metrics are tried as endings, since a label may itself hold " on ".
    """
    endings: list[tuple[str, Ranking, Metric | None]] = []
    for ranking in results.rankings:
        endings.append((f" on {ranking.title}", ranking, None))
        for directed in ranking.task.directed_metrics:
            endings.append((f" on {ranking.title} by {directed.name}", ranking, directed))
    on_test_split = [ranking for ranking in results.rankings if ranking.task.is_main_slots]
    default = (on_test_split or results.rankings)[0]
    for directed in default.task.directed_metrics:
        endings.append((f" by {directed.name}", default, directed))

    for ending, ranking, metric in endings:
        if rest.endswith(ending):
            return rest.removesuffix(ending), ranking, metric
    return rest, default, None
