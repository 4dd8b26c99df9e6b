"""The line-up holds an experiment's models under their labels, with each sweep spelt out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lmcompare.errors import InputError
from lmcompare.experiment.settings import Entry, Experiment
from lmcompare.models.settings import setting_text
from lmcompare.paths import ShortPaths
from lmcompare.trained.model import TrainedModel


@dataclass
class LineUp:
    """The run builds some of its models from their specs, and the others are already trained."""

    #: All of them, in the experiment's order.
    labels: list[str] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    trained: dict[str, TrainedModel] = field(default_factory=dict)
    #: The columns of surprisal, which the tasks' own tables hold. They need no job.
    columns: dict[str, str] = field(default_factory=dict)

    def remove(self, label: str) -> None:
        self.labels.remove(label)
        del self.entries[label]

    def add_column(self, entry: Entry) -> None:
        if entry.name.settings or entry.sweep or entry.tune or entry.sizes:
            raise InputError(f"{entry.name.label} is a column, so it takes no setting but label=")
        label = self.new_label(str(entry.label), is_chosen=entry.label != entry.name.label)
        self.columns[label] = entry.name.source

    def with_members(self, entry: Entry, within: tuple[str, ...] = ()) -> Entry:
        """Return an entry with its members spelt out. `within` lists the entries that hold it.

        A member that is another entry's label stands for that entry, tuned or not.
        """
        members = []
        for member in entry.spec.members():
            is_a_label = isinstance(member, str) and member in self.labels
            members.append(self._as_member(member, within) if is_a_label else member)
        if not members:
            return entry
        return entry.with_settings({"members": members})

    def _as_member(self, label: str, within: tuple[str, ...]) -> dict[str, Any]:
        if label in within:
            raise InputError(f"{label} is a member of itself")
        if label in self.trained:
            raise InputError(f"{label} is already trained, so it cannot be a member; give its SPEC")
        entry = self.with_members(self.entries[label], (*within, label))
        spec = entry.spec
        return {"name": spec.name, "settings": dict(spec.given)}

    def new_label(self, wanted: str, is_chosen: bool) -> str:
        """Add a label and return it. One that is taken gets a number, unless the user chose it."""
        if not wanted.isprintable():
            raise InputError(
                f"the label {wanted!r} holds an invisible character, "
                "such as a line break or no-break space"
            )
        if wanted in self.labels and is_chosen:
            raise InputError(f"two models have the label {wanted!r}; give one another with label=")
        label = wanted
        copy = 1
        while label in self.labels:
            copy += 1
            label = f"{wanted} ({copy})"
        self.labels.append(label)
        return label


def line_up(experiment: Experiment, paths: ShortPaths) -> LineUp:
    """Label the experiment's models. Raise InputError for one that cannot be built."""
    models = LineUp()
    for listed in experiment.models:
        if isinstance(listed.name, TrainedModel):
            _add_trained(models, listed, paths)
        else:
            _add_entries(models, listed, paths)
    return models


def _add_trained(models: LineUp, listed: Entry, paths: ShortPaths) -> None:
    trained = listed.name
    if listed.settings or listed.sweep or listed.tune or listed.sizes:
        raise InputError(
            f"{trained.spec.name} is already trained, "
            "so it takes no settings, sizes, sweep or tuning"
        )
    if not trained.vocabulary:
        # A pretrained model has no vocabulary of ours, so it takes part as its spec would.
        as_spec = listed.with_settings({}, name=trained.spec)
        _add_entries(models, as_spec, paths)
        return
    wanted = paths.throughout(listed.label or str(trained.spec))
    label = models.new_label(wanted, is_chosen=bool(listed.label))
    models.trained[label] = trained


def _add_entries(models: LineUp, listed: Entry, paths: ShortPaths) -> None:
    for entry in _spelt_out(listed):
        entry.spec.build()  # This refuses bad settings before any text is read.
        wanted = paths.throughout(entry.label)
        label = models.new_label(wanted, is_chosen=bool(listed.label))
        swept_from = paths.throughout(entry.swept_from)
        models.entries[label] = entry.with_settings({}, label=label, swept_from=swept_from)


def _label_of(entry: Entry) -> str:
    if entry.label:
        return entry.label
    if isinstance(entry.name, str):
        return entry.name
    return str(entry.spec)


def _spelt_out(entry: Entry) -> Iterator[Entry]:
    """Yield the entry with its label, or else one entry for each value of its sweep."""
    label = _label_of(entry)
    if not entry.sweep:
        yield entry.with_settings({}, label=label)
    separator = "," if "=" in label else ":"
    for setting, values in entry.sweep.items():
        for value in values:
            yield entry.with_settings(
                {setting: value},
                label=f"{label}{separator}{setting}={setting_text(value)}",
                sweep={setting: [value]},
                swept_from=label,
            )
