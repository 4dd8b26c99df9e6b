"""The check holds a run to pinned results and stated orderings."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from lmcompare.errors import InputError, suggestion
from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.slot_metrics import SLOT_METRICS
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.layout import TaskRecord
from lmcompare.results.pinned import Pin, PinnedResults, pins_of

_PARTS = {
    "train": "the training text",
    "dev": "the development text",
    "test": "the test text",
    "vocabulary": "the vocabulary",
    "preprocessing": "the preprocessing",
}
_ORDERING = re.compile(
    r"`?(?P<better>.+?)`? beats (?P<rest>.+?)(?P<significantly>,? significantly)?"
)
_AS_CHANGES = {"REGRESSED": "worse", "MOVED": "moved", "MISSING": "dropped"}


class Finding(NamedTuple):
    """How one value, ordering or model fared."""

    subject: str
    measure: str
    pinned: str
    now: str
    #: One that passes is ok, improved, new or holds. Those that fail are in capitals.
    status: str

    @property
    def failed(self) -> bool:
        return self.status.isupper()


def check(results: Results, pinned_results: PinnedResults, source: Path) -> list[Finding]:
    """Return a finding for each failed model, pinned value, new result and ordering."""
    _require_sound(results, pinned_results, source)
    _require_same_data(results, pinned_results, source)
    failures = results.record.failures
    findings = [Finding(failure.model, "run", "", failure.reason, "FAILED") for failure in failures]
    findings += _metric_findings(results, pinned_results)
    findings += [_ordering_finding(results, ordering) for ordering in pinned_results.orderings]
    return findings


def _metric_findings(results: Results, pinned_results: PinnedResults) -> list[Finding]:
    tasks = results.record.tasks
    unmatched = {pin.identity: pin for pin in pins_of(results)}
    findings = []
    for pinned in pinned_results.results:
        now = unmatched.pop(pinned.identity, None)
        if now is None:
            findings.append(Finding(_subject(pinned), "all", "", "no result", "MISSING"))
            continue
        for metric in tasks[pinned.task].metrics:
            if metric.name in pinned.metrics:
                tolerance = pinned_results.tolerances.get(metric.name, metric.tolerance)
                findings.append(_compare(pinned, now, metric, tolerance))
    for new in unmatched.values():
        task = tasks[new.task]
        if new.group in (task.main_groups or task.groups):
            name, value = next(iter(new.metrics.items()))
            findings.append(Finding(_subject(new), name, "", f"{value:.6g}", "new"))
    return findings


def _compare(pinned: Pin, now: Pin, metric: Metric, tolerance: float) -> Finding:
    subject = _subject(pinned)
    before = pinned.metrics[metric.name]
    after = now.metrics.get(metric.name)
    if after is None:
        return Finding(subject, metric.name, f"{before:.6g}", "no result", "MISSING")

    worsening = metric.loss(after) - metric.loss(before)
    if metric.scale == "ratio":
        worsening /= before
        change = f"{(after - before) / before:+.2%}"
    else:
        change = f"{after - before:+.4f}"

    if abs(worsening) <= tolerance:
        status = "ok"
    elif metric.pinned_both_ways:
        status = "MOVED"
    elif worsening < 0:
        status = "improved"
    else:
        status = "REGRESSED"
    return Finding(subject, metric.name, f"{before:.6g}", f"{after:.6g} ({change})", status)


def _subject(pin: Pin) -> str:
    where = "" if pin.task == "slots" else f", on {pin.task} {pin.group}".rstrip()
    return f"{pin.model}, {pin.mode}, {pin.train_sentences} sentences, seed {pin.seed}{where}"


def _require_sound(results: Results, pinned_results: PinnedResults, source: Path) -> None:
    if not pinned_results.results:
        raise InputError(
            f"{source}: it pins no results, so it would check nothing; --update pins this run's"
        )
    for pin in pinned_results.results:
        if pin.task in results.record.tasks:
            _require_possible_values(pin, results.record.tasks[pin.task], source)
    known = _metrics_with_tolerances(results, pinned_results)
    for name, tolerance in pinned_results.tolerances.items():
        if name not in known:
            raise InputError(f"no tolerance applies to {name!r}{suggestion(name, known)}")
        if not 0 <= tolerance < math.inf:
            raise InputError(f"the tolerance of {name} must be a number from 0 up")
    for ordering in pinned_results.orderings:
        if not _ORDERING.fullmatch(ordering):
            forms = "'A beats B' or 'A beats B on TASK, significantly'"
            raise InputError(f"write the ordering {ordering!r} as {forms}")


def _require_possible_values(pin: Pin, task: TaskRecord, source: Path) -> None:
    metrics = {metric.name: metric for metric in task.pinned_metrics}
    for name, value in pin.metrics.items():
        if name not in metrics:
            hint = suggestion(name, metrics)
            raise InputError(f"{source}: {pin.task} gates no metric {name!r}{hint}")
        if not _is_possible(metrics[name], value):
            raise InputError(f"{source}: the {name} of {_subject(pin)} cannot be {value:g}")


def _is_possible(metric: Metric, value: float) -> bool:
    if metric.scale == "ratio":
        return value > 0
    if metric.scale == "share":
        return 0 <= value <= 1
    return True


def _metrics_with_tolerances(results: Results, pinned_results: PinnedResults) -> set[str]:
    # The slots' tolerances are in every file of version 1, whichever tasks are pinned in it later.
    names = {metric.name for metric in SLOT_METRICS}
    for task in results.record.tasks.values():
        names.update(metric.name for metric in task.pinned_metrics)
    for pin in pinned_results.results:
        if pin.task not in results.record.tasks:
            names.update(pin.metrics)
    return names


def _differences_in_data(results: Results, pinned_results: PinnedResults) -> list[str]:
    """Name each part of the run's data that is not what the results were pinned on."""
    record = results.record
    differing = []
    for part, value in record.signature.items():
        if value != pinned_results.signature.get(part):
            differing.append(_PARTS.get(part, part))
    for label, task in record.tasks.items():
        if task.signature and pinned_results.tasks.get(label, task.signature) != task.signature:
            differing.append(f"the items of {label}")
    return differing


def _require_same_data(results: Results, pinned_results: PinnedResults, source: Path) -> None:
    differing = _differences_in_data(results, pinned_results)
    if not differing:
        return
    causes = ""
    for label, task in results.record.tasks.items():
        for model, count in task.repeats.items():
            holder = f"{model} was trained on" if model else "the training text holds"
            causes += f" This run left out {count:,} items of {label} that {holder}."
    findings = _metric_findings(results, pinned_results)
    drops_pins = any(finding.status == "MISSING" for finding in findings)
    flags = "--update --replace" if drops_pins else "--update"
    raise InputError(
        f"{results.folder} and {source} are from different data, so they cannot be compared. "
        f"They differ in: {', '.join(differing)}.{causes} "
        f"To pin this run instead, repeat the command with {flags}"
    )


def repinned(
    results: Results, earlier: PinnedResults, source: Path, replace: bool
) -> tuple[PinnedResults, list[Finding]]:
    """Return the new pinned results, and what has changed. Pins are dropped only on `replace`."""
    changes = []
    if earlier.results:
        for part in _differences_in_data(results, earlier):
            changes.append(Finding(part, "data", "", "", "changed"))
    for finding in _metric_findings(results, earlier):
        status = _AS_CHANGES.get(finding.status, finding.status)
        changes.append(finding._replace(status=status))
    dropped = [change for change in changes if change.status == "dropped"]
    if dropped and not replace:
        raise InputError(
            f"{source}: --update would drop {len(dropped):,} pins that this run lacks, such as "
            f"{dropped[0].subject}; give --replace if that is meant"
        )
    orderings = []
    for ordering in earlier.orderings:
        if replace and _ordering_finding(results, ordering).status == "MISSING":
            changes.append(Finding(ordering, "ordering", "", "no result", "dropped"))
        else:
            orderings.append(ordering)
    kept = earlier.model_copy(update={"orderings": orderings})
    return kept.pinning(results), changes


def _ordering_finding(results: Results, ordering: str) -> Finding:
    """Judge an ordering at the largest size and the first seed."""
    parts = _ORDERING.fullmatch(ordering)
    if parts is None:
        return _unjudged(ordering, "it cannot be read")
    if not results.rankings:
        return _unjudged(ordering, "no task of this run ranks its models")
    worse_name, ranking, metric = _read_rest(results, parts["rest"])
    names = parts["better"], worse_name.strip("`")
    better, worse = map(ranking.find, names)
    if better is None or worse is None:
        cause = f"no result for {names[1] if better else names[0]}"
        if " on " in names[1]:
            cause += f"; the tasks are {', '.join(one.title for one in results.rankings)}"
        return _unjudged(ordering, cause)

    metric = metric or ranking.common_metric([better, worse])
    if not ranking.are_alike(better, worse, metric):
        cause = f"{metric.name} does not compare, since only the first {ranking.terms(better)}"
        if better.folds_case != worse.folds_case:
            cause += "; our models keep case with --keep-case"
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
