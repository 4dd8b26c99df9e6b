"""The experiment's models under their labels, with sweeps spelt out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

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

    def remove(self, label: str) -> None:
        self.labels.remove(label)
        del self.entries[label]

    def with_members(self, entry: Entry, within: tuple[str, ...] = ()) -> Entry:
        """A member that is another entry's label stands for that entry, tuned or not."""
        members = []
        for member in entry.spec.members():
            if isinstance(member, str) and member in self.labels:
                if member in within:
                    raise InputError(f"{member} is a member of itself")
                if member in self.trained:
                    raise InputError(
                        f"{member} is already trained, so it cannot be a member; give its SPEC"
                    )
                spec = self.with_members(self.entries[member], (*within, member)).spec
                member = {"name": spec.name, "settings": dict(spec.given)}
            members.append(member)
        return entry.with_settings({"members": members}) if members else entry

    def new_label(self, wanted: str, is_chosen: bool) -> str:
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
        is_chosen = bool(listed.label)
        if isinstance(listed.name, TrainedModel):
            trained = listed.name
            if listed.settings or listed.sweep or listed.tune or listed.sizes:
                raise InputError(
                    f"{trained.spec.name} is already trained, "
                    "so it takes no settings, sizes, sweep or tuning"
                )
            if trained.vocabulary:
                label = paths.throughout(listed.label or str(trained.spec))
                models.trained[models.new_label(label, is_chosen)] = trained
                continue
            # A pretrained model has no vocabulary of ours, so it takes part as its spec would.
            listed = listed.with_settings({}, name=trained.spec)
        for entry in _spelt_out(listed):
            entry.spec.build()
            label = models.new_label(paths.throughout(entry.label), is_chosen)
            swept_from = paths.throughout(entry.swept_from)
            models.entries[label] = entry.with_settings({}, label=label, swept_from=swept_from)
    return models


def _spelt_out(entry: Entry) -> Iterator[Entry]:
    label = entry.label or (entry.name if isinstance(entry.name, str) else str(entry.spec))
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
