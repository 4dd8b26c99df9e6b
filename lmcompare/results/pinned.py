"""Pinned results: the file that `check` holds a run to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from lmcompare.errors import InputError
from lmcompare.paths import with_longer_paths
from lmcompare.results.finished_run import Results
from lmcompare.stored_formats import PINNED


class Pin(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    task: str
    group: str
    model: str
    mode: str
    seed: int
    train_sentences: int
    train_tokens: int
    metrics: dict[str, float] = Field(min_length=1)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.task, self.group, self.model, self.mode, self.seed, self.train_sentences


class PinnedResults(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    tolerances: dict[str, float] = {}
    orderings: list[str] = []
    signature: dict[str, Any] = {}
    #: Each task's signature, by its label.
    tasks: dict[str, str] = {}
    results: list[Pin] = []

    def amended(self, tolerances: Mapping[str, float], orderings: Sequence[str]) -> "PinnedResults":
        stated = list(dict.fromkeys([*self.orderings, *orderings]))
        return self.model_copy(
            update={"tolerances": self.tolerances | dict(tolerances), "orderings": stated}
        )

    def in_labels_of(self, results: Results) -> "PinnedResults":
        """Pins may hold an absolute path, or more of one, where the run's labels have its end."""
        record = results.record
        labels = sorted([*record.models, *record.tasks], key=len, reverse=True)
        patterns = {label: with_longer_paths(label) for label in labels if "=" in label}

        def current(pinned: str) -> str:
            matches = (label for label, pattern in patterns.items() if pattern.fullmatch(pinned))
            return pinned if pinned in labels else next(matches, pinned)

        def reworded(ordering: str) -> str:
            if not patterns:
                return ordering
            any_label = "|".join(pattern.pattern for pattern in patterns.values())
            return re.sub(any_label, lambda found: current(found[0]), ordering)

        pins = []
        for pin in self.results:
            names = {"model": current(pin.model), "task": current(pin.task)}
            pins.append(pin.model_copy(update=names))
        tasks = {current(label): signature for label, signature in self.tasks.items()}
        orderings = [reworded(ordering) for ordering in self.orderings]
        return self.model_copy(update={"results": pins, "tasks": tasks, "orderings": orderings})

    def pinning(self, results: Results) -> "PinnedResults":
        """The run's figures, under these tolerances and orderings."""
        record = results.record
        if record.failures:
            raise InputError(
                f"{results.folder}: {record.failures[0].model} failed in this run, so it cannot be pinned"
            )
        defaults = {
            m.name: m.tolerance for task in record.tasks.values() for m in task.metrics if m.better
        }
        return PinnedResults(
            tolerances={
                name: self.tolerances.get(name, default) for name, default in defaults.items()
            },
            orderings=self.orderings,
            signature=record.signature,
            tasks={label: task.signature for label, task in record.tasks.items() if task.signature},
            results=list(pins_of(results)),
        )

    def write(self, path: Path) -> None:
        PINNED.write_json(path, self.model_dump())


def read_pinned(path: Path) -> PinnedResults:
    with PINNED.reading(path):
        return PinnedResults.model_validate(PINNED.read_json(path))


def pins_of(results: Results) -> Iterator[Pin]:
    """Every figure that has a direction."""
    for row in results.rows:
        gated = {metric.name for metric in results.record.tasks[row.task].metrics if metric.better}
        by_group: dict[str, dict[str, float]] = {}
        for figure in row.figures:
            if figure.metric in gated:
                by_group.setdefault(figure.group, {})[figure.metric] = figure.value
        for group, metrics in by_group.items():
            yield Pin(**row.model_dump(include=set(Pin.model_fields)), group=group, metrics=metrics)
