"""The CI gate: a run against pinned results and stated orderings."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from lmcompare.errors import InputError, suggestion
from lmcompare.experiment.results import Results, Row
from lmcompare.storage import Format

_FORMAT = Format("lmcompare baseline", 1)

# Relative for the perplexities, absolute for the accuracies. Wide enough for another processor's rounding.
DEFAULT_TOLERANCES = {
    "perplexity": 0.005,
    "perplexity_no_oov": 0.005,
    "chain_perplexity": 0.005,
    "top1": 0.005,
    "top10": 0.005,
}
_ACCURACIES = ("top1", "top10")
_ORDERING = re.compile(r"`?(.+?)`? beats `?(.+?)`?(,? significantly)?")


class Pin(BaseModel):
    model: str
    mode: str
    seed: int
    train_sentences: int
    train_tokens: int
    metrics: dict[str, float]

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.model, self.mode, self.seed, self.train_sentences


class Baseline(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    tolerances: dict[str, float] = DEFAULT_TOLERANCES
    orderings: list[str] = []
    signature: dict[str, Any] = {}
    results: list[Pin] = []

    def amended(self, tolerances: Mapping[str, float], orderings: Sequence[str]) -> "Baseline":
        merged = DEFAULT_TOLERANCES | self.tolerances | dict(tolerances)
        for metric, tolerance in merged.items():
            if metric not in DEFAULT_TOLERANCES:
                raise InputError(f"no tolerance applies to {metric!r}{suggestion(metric, DEFAULT_TOLERANCES)}")
            if not 0 <= tolerance < float("inf"):
                raise InputError(f"the tolerance of {metric} must be a number from 0 up")
        for ordering in (stated := list(dict.fromkeys([*self.orderings, *orderings]))):
            if not _ORDERING.fullmatch(ordering):
                raise InputError(f"write the ordering {ordering!r} as 'A beats B' or 'A beats B, significantly'")
        return self.model_copy(update={"tolerances": merged, "orderings": stated})


class Finding(NamedTuple):
    subject: str
    measure: str
    pinned: str
    now: str
    status: str  # ok, improved, new, holds; or, failing, REGRESSED, MISSING, BROKEN, FAILED

    @property
    def failed(self) -> bool:
        return self.status.isupper()


def read_baseline(path: Path) -> Baseline:
    with _FORMAT.reading(path):
        return Baseline.model_validate(_FORMAT.read_json(path))


def pin(results: Results, rules: Baseline, path: Path) -> Baseline:
    """Write the run's figures under the given tolerances and orderings."""
    if results.record.failures:
        raise InputError(
            f"{results.folder}: {results.record.failures[0].model} failed in this run, so it cannot be pinned"
        )
    pinned = rules.model_copy(update={"signature": results.record.signature, "results": list(map(_pin, results.rows))})
    _FORMAT.write_json(path, pinned.model_dump())
    return pinned


def _pin(row: Row) -> Pin:
    metrics = {name: value for name in DEFAULT_TOLERANCES if (value := getattr(row, name)) is not None}
    return Pin(**row.model_dump(include=set(Pin.model_fields)), metrics=metrics)


def check(results: Results, baseline: Baseline, source: Path) -> list[Finding]:
    signature = results.record.signature
    if differing := [part for part in signature if signature[part] != baseline.signature.get(part)]:
        raise InputError(
            f"{results.folder} and {source} are from different data (they differ in: {', '.join(differing)}), "
            "so they cannot be compared; --update pins the new data"
        )
    current = {result.identity: result for result in map(_pin, results.rows)}
    findings = [Finding(f.model, "run", "", f.reason, "FAILED") for f in results.record.failures]
    for pinned in baseline.results:
        if (now := current.pop(pinned.identity, None)) is None:
            findings.append(Finding(_subject(pinned), "all", "", "no result", "MISSING"))
        else:
            findings += [
                _compare(pinned, now, metric, baseline.tolerances[metric])
                for metric in DEFAULT_TOLERANCES
                if metric in pinned.metrics
            ]
    findings += [
        Finding(_subject(new), "perplexity", "", f"{new.metrics['perplexity']:.6g}", "new") for new in current.values()
    ]
    return findings + [_ordering(results, ordering) for ordering in baseline.orderings]


def _subject(pinned: Pin) -> str:
    return f"{pinned.model}, {pinned.mode}, {pinned.train_sentences} sentences, seed {pinned.seed}"


def _compare(pinned: Pin, now: Pin, metric: str, tolerance: float) -> Finding:
    before, after = pinned.metrics[metric], now.metrics.get(metric)
    if after is None:
        return Finding(_subject(pinned), metric, f"{before:.6g}", "no result", "MISSING")
    if metric in _ACCURACIES:
        worsening, change = before - after, f"{after - before:+.4f}"
    else:
        worsening, change = (after - before) / before, f"{(after - before) / before:+.2%}"
    status = "ok" if abs(worsening) <= tolerance else "improved" if worsening < 0 else "REGRESSED"
    return Finding(_subject(pinned), metric, f"{before:.6g}", f"{after:.6g} ({change})", status)


def _ordering(results: Results, ordering: str) -> Finding:
    """Judged by perplexity, at the largest size and the first seed."""
    parts = _ORDERING.fullmatch(ordering)
    assert parts is not None
    better, worse = results.find(parts[1]), results.find(parts[2])
    if better is None or worse is None:
        return Finding(ordering, "ordering", "", f"no result for {parts[2] if better else parts[1]}", "MISSING")
    difference = results.difference(better, worse)
    holds = better.perplexity < worse.perplexity and (difference.significant or not parts[3])
    now = f"{better.perplexity:.2f} against {worse.perplexity:.2f}, {difference.p_text}"
    return Finding(ordering, "ordering", "", now, "holds" if holds else "BROKEN")
