"""The CI gate: a run against pinned results and stated orderings."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lmcompare.errors import InputError, suggestion
from lmcompare.evaluation.metrics import Metric
from lmcompare.evaluation.slot_metrics import SLOT_METRICS
from lmcompare.results.finished_run import Ranking, Results
from lmcompare.results.pinned import Pin, PinnedResults, pins_of

_ORDERING = re.compile(
    r"`?(?P<better>.+?)`? beats (?P<rest>.+?)(?P<significantly>,? significantly)?"
)
_PARTS = {
    "train": "the training text",
    "dev": "the development text",
    "test": "the test text",
    "vocabulary": "the vocabulary",
    "preprocessing": "the preprocessing",
}


class Finding(NamedTuple):
    subject: str
    measure: str
    pinned: str
    now: str
    status: str  # ok, improved, new, holds; or, failing, REGRESSED, MISSING, BROKEN, FAILED

    @property
    def failed(self) -> bool:
        return self.status in ("REGRESSED", "MISSING", "BROKEN", "FAILED")


def check(results: Results, pinned_results: PinnedResults, source: Path) -> list[Finding]:
    """Raises InputError if the two cannot be compared, or if the pinned_results would gate nothing."""
    _require_sound(results, pinned_results, source)
    _require_same_data(results, pinned_results, source)
    failures = results.record.failures
    findings = [Finding(failure.model, "run", "", failure.reason, "FAILED") for failure in failures]
    findings += figure_findings(results, pinned_results)
    return findings + [ordering_finding(results, ordering) for ordering in pinned_results.orderings]


def figure_findings(results: Results, pinned_results: PinnedResults) -> list[Finding]:
    """One for each pinned figure, and one for each new result."""
    current = {pin.identity: pin for pin in pins_of(results)}
    findings = []
    for pinned in pinned_results.results:
        if (now := current.pop(pinned.identity, None)) is None:
            findings.append(Finding(_subject(pinned), "all", "", "no result", "MISSING"))
            continue
        for metric in results.record.tasks[pinned.task].metrics:
            if metric.name in pinned.metrics:
                findings.append(
                    _compare(
                        pinned,
                        now,
                        metric,
                        pinned_results.tolerances.get(metric.name, metric.tolerance),
                    )
                )
    for new in current.values():
        if new.group in results.record.tasks[new.task].main_groups:
            name, value = next(iter(new.metrics.items()))
            findings.append(Finding(_subject(new), name, "", f"{value:.6g}", "new"))
    return findings


def _require_sound(results: Results, pinned_results: PinnedResults, source: Path) -> None:
    if not pinned_results.results:
        raise InputError(
            f"{source}: it pins no results, so it would check nothing; --update pins this run's"
        )
    # The slots' tolerances are in every file of version 1, whichever tasks are pinned in it later.
    known = {metric.name for metric in SLOT_METRICS}
    known |= {
        metric.name
        for task in results.record.tasks.values()
        for metric in task.metrics
        if metric.better
    }
    for pinned in pinned_results.results:
        if (task := results.record.tasks.get(pinned.task)) is None:
            known |= set(pinned.metrics)
            continue
        metrics = {metric.name: metric for metric in task.metrics if metric.better}
        for name, value in pinned.metrics.items():
            if name not in metrics:
                raise InputError(
                    f"{source}: {pinned.task} gates no metric {name!r}{suggestion(name, metrics)}"
                )
            if not {"ratio": value > 0, "share": 0 <= value <= 1}.get(metrics[name].scale, True):
                raise InputError(f"{source}: the {name} of {_subject(pinned)} cannot be {value:g}")
    for name, tolerance in pinned_results.tolerances.items():
        if name not in known:
            raise InputError(f"no tolerance applies to {name!r}{suggestion(name, known)}")
        if not 0 <= tolerance < math.inf:
            raise InputError(f"the tolerance of {name} must be a number from 0 up")
    for ordering in pinned_results.orderings:
        if not _ORDERING.fullmatch(ordering):
            raise InputError(
                f"write the ordering {ordering!r} as 'A beats B' or 'A beats B on TASK, significantly'"
            )


def differences_in_data(results: Results, pinned_results: PinnedResults) -> list[str]:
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
    causes = []
    for label, task in results.record.tasks.items():
        for model, count in task.repeats.items():
            holder = f"{model} was trained on" if model else "the training text holds"
            causes.append(f" This run left out {count:,} items of {label} that {holder}.")
    drops_pins = any(
        finding.status == "MISSING" for finding in figure_findings(results, pinned_results)
    )
    flags = "--update --replace" if drops_pins else "--update"
    raise InputError(
        f"{results.folder} and {source} are from different data, so they cannot be compared. "
        f"They differ in: {', '.join(differing)}.{''.join(causes)} "
        f"To pin this run instead, repeat the command with {flags}"
    )


def _subject(pin: Pin) -> str:
    where = "" if pin.task == "slots" else f", on {pin.task} {pin.group}".rstrip()
    return f"{pin.model}, {pin.mode}, {pin.train_sentences} sentences, seed {pin.seed}{where}"


def _compare(pinned: Pin, now: Pin, metric: Metric, tolerance: float) -> Finding:
    before, after = pinned.metrics[metric.name], now.metrics.get(metric.name)
    if after is None:
        return Finding(_subject(pinned), metric.name, f"{before:.6g}", "no result", "MISSING")
    worsening, change = metric.loss(after) - metric.loss(before), f"{after - before:+.4f}"
    if metric.scale == "ratio":
        worsening, change = worsening / before, f"{(after - before) / before:+.2%}"
    status = "ok" if abs(worsening) <= tolerance else "improved" if worsening < 0 else "REGRESSED"
    return Finding(
        _subject(pinned), metric.name, f"{before:.6g}", f"{after:.6g} ({change})", status
    )


def _readings(results: Results, rest: str) -> Iterator[tuple[str, Ranking, Metric | None]]:
    """The ways to read `B`, `B on TASK` or `B on TASK by METRIC`, since a label may itself hold " on "."""
    for ranking in results.rankings:
        for metric in (None, *(metric for metric in ranking.task.metrics if metric.better)):
            ending = f" on {ranking.title}" + (f" by {metric.name}" if metric else "")
            if rest.endswith(ending):
                yield rest.removesuffix(ending).strip("`"), ranking, metric
    default = next((r for r in results.rankings if r.task.is_home), results.rankings[0])
    for metric in default.task.metrics:
        if metric.better and rest.endswith(f" by {metric.name}"):
            yield rest.removesuffix(f" by {metric.name}").strip("`"), default, metric
    yield rest.strip("`"), default, None


def ordering_finding(results: Results, ordering: str) -> Finding:
    """Judged at the largest size and the first seed."""
    parts = _ORDERING.fullmatch(ordering)
    if parts is None:
        return Finding(ordering, "ordering", "", "it cannot be read", "MISSING")
    name, ranking, metric = next(_readings(results, parts["rest"]))
    better, worse = ranking.find(parts["better"]), ranking.find(name)
    if better is None or worse is None:
        return Finding(
            ordering,
            "ordering",
            "",
            f"no result for {name if better else parts['better']}",
            "MISSING",
        )
    metric = metric or ranking.common_metric([better, worse])
    if not ranking.are_alike(better, worse, metric):
        cause = f"only one folds case, so {metric.name} does not compare; train it with --keep-case"
        return Finding(ordering, "ordering", "", cause, "MISSING")
    if (difference := ranking.difference(better, worse, metric)) is None:
        return Finding(ordering, "ordering", "", f"they do not both have {metric.name}", "MISSING")
    first, second = ranking.estimate(better, metric).value, ranking.estimate(worse, metric).value
    holds = metric.loss(first) < metric.loss(second) and (
        difference.significant or not parts["significantly"]
    )
    now = f"{metric.name} {first:.4g} against {second:.4g}, {difference.p_text}"
    return Finding(ordering, "ordering", "", now, "holds" if holds else "BROKEN")
