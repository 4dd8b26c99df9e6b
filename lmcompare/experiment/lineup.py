"""The labelled models of an experiment, with sweeps spelt out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lmcompare.errors import InputError, suggestion
from lmcompare.experiment.settings import Experiment, ModelTable, Tuning
from lmcompare.models.specs import ModelSpec


@dataclass(frozen=True)
class Entry:
    label: str
    spec: ModelSpec
    sizes: list[int]
    tuning: Tuning | None = None
    sweep: dict[str, Any] | None = None  # the swept model's label, the setting, and this entry's value


def setting_text(value: Any) -> str:
    """A setting's value as it is typed in a SPEC."""
    if isinstance(value, list | tuple):
        return "+".join(map(setting_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return str(value.get("name"))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def line_up(experiment: Experiment, sentences: int) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for table in experiment.models:
        sizes = experiment.sizes_within(sentences, table.sizes)
        for entry in _expand(table, sizes):
            label, copy = entry.label, 1
            if label in entries and table.label:
                raise InputError(f"two models have the label {label!r}")
            while label in entries:
                copy += 1
                label = f"{entry.label} ({copy})"
            entries[label] = replace(entry, label=label)
    for name in filter(None, [experiment.baseline, *(name for pair in experiment.contrasts for name in pair)]):
        if name not in entries and name.removesuffix(" (online)") not in entries:
            raise InputError(f"no model has the label {name!r}{suggestion(name, entries)}")
    return list(entries.values())


def _expand(table: ModelTable, sizes: list[int]) -> list[Entry]:
    spec = ModelSpec.of(table.name).with_settings(table.settings)
    label = table.label or (table.name if isinstance(table.name, str) else spec.model_class.__name__)
    if not label.isprintable():
        raise InputError(f"the label {label!r} holds an invisible character, such as a line break or no-break space")
    if not table.sweep:
        return [Entry(label, spec, sizes, table.tune)]
    ((setting, values),) = table.sweep.items()
    return [
        Entry(
            f"{label}{',' if '=' in label else ':'}{setting}={setting_text(value)}",
            spec.with_settings({setting: value}),
            sizes,
            table.tune,
            {"model": label, "setting": setting, "value": value},
        )
        for value in values
    ]


def with_members_resolved(spec: ModelSpec, entries: list[Entry], within: tuple[str, ...] = ()) -> ModelSpec:
    """A member that is another entry's label stands for that entry, with its settings, tuned or not."""
    if "members" not in (settings := spec.settings()):
        return spec
    labelled = {entry.label: entry.spec for entry in entries}
    members = []
    for member in settings["members"]:
        if isinstance(member, str) and member in labelled:
            if member in within:
                raise InputError(f"{member} is a member of itself")
            found = with_members_resolved(labelled[member], entries, (*within, member))
            member = {"name": found.name, "settings": dict(found.given)}
        members.append(member)
    return spec.with_settings({"members": members})
