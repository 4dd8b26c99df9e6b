"""The check holds a run to pinned results and stated orderings."""

import math
from pathlib import Path

from lmcompare.errors import InputError, suggestion
from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.slot_metrics import SLOT_METRICS
from lmcompare.results.findings import Finding
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import TaskRecord
from lmcompare.results.orderings import ordering_finding, require_readable_ordering
from lmcompare.results.pinned import Pin, PinnedResults, pins_of

_PARTS = {
    "train": "the training text",
    "dev": "the development text",
    "test": "the test text",
    "vocabulary": "the vocabulary",
    "preprocessing": "the preprocessing",
}


def check(results: Results, pinned_results: PinnedResults, source: Path) -> list[Finding]:
    """Return a finding for each failed model, pinned figure, new result and ordering.

    It raises InputError if the two cannot be compared, or if the pinned results would gate nothing.
    """
    _require_sound(results, pinned_results, source)
    _require_same_data(results, pinned_results, source)
    failures = results.record.failures
    findings = [Finding(failure.model, "run", "", failure.reason, "FAILED") for failure in failures]
    findings += figure_findings(results, pinned_results)
    findings += [ordering_finding(results, ordering) for ordering in pinned_results.orderings]
    return findings


def figure_findings(results: Results, pinned_results: PinnedResults) -> list[Finding]:
    """Return a finding for each pinned figure, and one for each new result."""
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
            _require_possible_figures(pin, results.record.tasks[pin.task], source)
    known = _metrics_with_tolerances(results, pinned_results)
    for name, tolerance in pinned_results.tolerances.items():
        if name not in known:
            raise InputError(f"no tolerance applies to {name!r}{suggestion(name, known)}")
        if not 0 <= tolerance < math.inf:
            raise InputError(f"the tolerance of {name} must be a number from 0 up")
    for ordering in pinned_results.orderings:
        require_readable_ordering(ordering)


def _require_possible_figures(pin: Pin, task: TaskRecord, source: Path) -> None:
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
    """Return the names of the metrics that may be given a tolerance."""
    # The slots' tolerances are in every file of version 1, whichever tasks are pinned in it later.
    names = {metric.name for metric in SLOT_METRICS}
    for task in results.record.tasks.values():
        names.update(metric.name for metric in task.pinned_metrics)
    for pin in pinned_results.results:
        if pin.task not in results.record.tasks:
            names.update(pin.metrics)
    return names


def differences_in_data(results: Results, pinned_results: PinnedResults) -> list[str]:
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
    differing = differences_in_data(results, pinned_results)
    if not differing:
        return
    causes = ""
    for label, task in results.record.tasks.items():
        for model, count in task.repeats.items():
            holder = f"{model} was trained on" if model else "the training text holds"
            causes += f" This run left out {count:,} items of {label} that {holder}."
    findings = figure_findings(results, pinned_results)
    drops_pins = any(finding.status == "MISSING" for finding in findings)
    flags = "--update --replace" if drops_pins else "--update"
    raise InputError(
        f"{results.folder} and {source} are from different data, so they cannot be compared. "
        f"They differ in: {', '.join(differing)}.{causes} "
        f"To pin this run instead, repeat the command with {flags}"
    )
