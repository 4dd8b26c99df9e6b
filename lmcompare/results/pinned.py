"""Pinned results are kept in a file, to which `check` holds later runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from lmcompare.errors import InputError
from lmcompare.results.finished_run import Results
from lmcompare.results.older_runs import OlderLabels
from lmcompare.stored_formats import PINNED


class Pin(BaseModel):
    """The values of one result on one group of items."""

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
        all_tolerances = self.tolerances | dict(tolerances)
        all_orderings = list(dict.fromkeys([*self.orderings, *orderings]))
        return self.model_copy(update={"tolerances": all_tolerances, "orderings": all_orderings})

    def in_labels_of(self, results: Results) -> "PinnedResults":
        """Return a copy that uses the run's labels, where the pins have longer paths in them."""
        labels = OlderLabels([*results.record.models, *results.record.tasks])
        pins = []
        for pin in self.results:
            names = {"model": labels.current(pin.model), "task": labels.current(pin.task)}
            pins.append(pin.model_copy(update=names))
        tasks = {labels.current(label): signature for label, signature in self.tasks.items()}
        orderings = [labels.in_ordering(ordering) for ordering in self.orderings]
        return self.model_copy(update={"results": pins, "tasks": tasks, "orderings": orderings})

    def pinning(self, results: Results) -> "PinnedResults":
        """Pin the run's values, under these tolerances and orderings."""
        record = results.record
        if record.failures:
            model = record.failures[0].model
            raise InputError(
                f"{results.folder}: {model} failed in this run, so it cannot be pinned"
            )
        tolerances = {}
        for task in record.tasks.values():
            for metric in task.pinned_metrics:
                tolerances[metric.name] = self.tolerances.get(metric.name, metric.tolerance)
        return PinnedResults(
            tolerances=tolerances,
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
    """Yield a pin for each result and group, with every value that can be pinned."""
    for row in results.rows:
        task = results.record.tasks[row.task]
        gated = {metric.name for metric in task.pinned_metrics}
        by_group: dict[str, dict[str, float]] = defaultdict(dict)
        for one in row.values:
            if one.metric in gated:
                by_group[one.group][one.metric] = one.value
        shared_fields = row.model_dump(include=set(Pin.model_fields))
        for group, metrics in by_group.items():
            yield Pin(**shared_fields, group=group, metrics=metrics)
