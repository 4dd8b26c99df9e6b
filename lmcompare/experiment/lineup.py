"""An experiment's models under their labels, with each sweep spelt out."""

from collections.abc import Container, Iterable, Iterator, Mapping

from lmcompare.errors import InputError
from lmcompare.experiment.settings import Entry
from lmcompare.models.settings import setting_text
from lmcompare.paths import ShortPaths


def line_up(entries: Iterable[Entry], paths: ShortPaths) -> dict[str, Entry]:
    """Label the models. Raise InputError for one that cannot be built."""
    models: dict[str, Entry] = {}
    for listed in entries:
        for entry in _spelt_out(listed):
            if not (entry.trained or entry.is_column):
                entry.spec.build()  # This refuses bad settings before any text is read.
            label = _new_label(paths.throughout(entry.label), models, is_chosen=bool(listed.label))
            models[label] = entry.but(label=label, swept_from=paths.throughout(entry.swept_from))
    return models


def _spelt_out(entry: Entry) -> Iterator[Entry]:
    """Yield the entry with its label, or else one entry for each value of its sweep."""
    varies = entry.settings or entry.sweep or entry.tune or entry.sizes
    if entry.is_column and (varies or entry.name.settings):
        raise InputError(f"{entry.name.label} is a column, so it takes no setting but label=")
    if entry.trained and varies:
        raise InputError(
            f"{entry.trained.spec.name} is already trained, "
            "so it takes no settings, sizes, sweep or tuning"
        )
    if entry.trained and not entry.trained.vocabulary:
        entry = entry.but(name=entry.spec)  # It takes the run's vocabulary, as its spec would.
    label = entry.label or (entry.name if isinstance(entry.name, str) else str(entry.spec))
    if not entry.sweep:
        yield entry.but(label=label)
    separator = "," if "=" in label else ":"
    for setting, values in entry.sweep.items():
        for value in values:
            own_label = f"{label}{separator}{setting}={setting_text(value)}"
            swept = entry.with_settings({setting: value})
            yield swept.but(label=own_label, sweep={setting: [value]}, swept_from=label)


def _new_label(wanted: str, taken: Container[str], is_chosen: bool) -> str:
    """A label that is taken gets a number, unless the user chose it."""
    if not wanted.isprintable():
        raise InputError(
            f"the label {wanted!r} holds an invisible character, "
            "such as a line break or no-break space"
        )
    if wanted in taken and is_chosen:
        raise InputError(f"two models have the label {wanted!r}; give one another with label=")
    label = wanted
    copy = 1
    while label in taken:
        copy += 1
        label = f"{wanted} ({copy})"
    return label


def with_members(entry: Entry, models: Mapping[str, Entry], within: tuple[str, ...] = ()) -> Entry:
    """Spell out each member that is another entry's label, tuned or not.

    `within` lists the entries that hold this one.
    """
    members = []
    for member in entry.spec.members():
        if isinstance(member, str) and member in models:
            if member in within:
                raise InputError(f"{member} is a member of itself")
            if models[member].trained or models[member].is_column:
                raise InputError(
                    f"{member} is already trained, so it cannot be a member; give its SPEC"
                )
            spec = with_members(models[member], models, (*within, member)).spec
            member = {"name": spec.name, "settings": dict(spec.given)}
        members.append(member)
    return entry.with_settings({"members": members}) if members else entry
