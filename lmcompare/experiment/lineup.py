"""The experiment's models, each with its label and sizes, and with sweeps spelt out."""

from collections.abc import Iterator, Mapping

from lmcompare.errors import InputError
from lmcompare.experiment.settings import Entry, Experiment
from lmcompare.models.settings import setting_text
from lmcompare.paths import ShortPaths


def line_up(experiment: Experiment, paths: ShortPaths | None = None) -> dict[str, Entry]:
    """By label. Raises InputError for a model that cannot be built."""
    entries: dict[str, Entry] = {}
    for listed in experiment.models:
        for entry in _spelt_out(listed):
            if paths:
                names = {"label": entry.label, "swept_from": entry.swept_from}
                entry = entry.with_settings({}, **paths.throughout(names))
            label, copy = str(entry.label), 1
            if label in entries and listed.label:
                raise InputError(f"two models have the label {label!r}")
            while label in entries:
                copy += 1
                label = f"{entry.label} ({copy})"
            entries[label] = entry.with_settings({}, label=label)
            entry.spec.build()
    return entries


def _spelt_out(entry: Entry) -> Iterator[Entry]:
    if entry.ready and (entry.settings or entry.sweep or entry.tune or entry.sizes):
        raise InputError(f"{entry.spec.name} is already trained, so it takes no settings, sizes, sweep or tuning")
    label = entry.label or (entry.name if isinstance(entry.name, str) else str(entry.spec))
    if not label.isprintable():
        raise InputError(f"the label {label!r} holds an invisible character, such as a line break or no-break space")
    if not entry.sweep:
        yield entry.with_settings({}, label=label)
    for setting, values in entry.sweep.items():
        for value in values:
            point = f"{label}{',' if '=' in label else ':'}{setting}={setting_text(value)}"
            yield entry.with_settings({setting: value}, label=point, sweep={setting: [value]}, swept_from=label)


def with_members_resolved(entry: Entry, entries: Mapping[str, Entry], within: tuple[str, ...] = ()) -> Entry:
    """A member that is another entry's label stands for that entry, with its settings, tuned or not."""
    if entry.ready:
        return entry
    members = []
    for member in entry.spec.members():
        if isinstance(member, str) and member in entries:
            if member in within:
                raise InputError(f"{member} is a member of itself")
            if entries[member].ready:
                raise InputError(f"{member} is already trained, so it cannot be a member; give its SPEC")
            found = with_members_resolved(entries[member], entries, (*within, member)).spec
            member = {"name": found.name, "settings": dict(found.given)}
        members.append(member)
    return entry.with_settings({"members": members}) if members else entry
