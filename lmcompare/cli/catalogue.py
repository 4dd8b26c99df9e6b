"""The commands `models` and `tasks`, which read names, settings and defaults from the classes."""

import inspect
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from textwrap import indent, wrap
from typing import NamedTuple

import click

from lmcompare.errors import InputError

_WIDTH = 96


class Setting(NamedTuple):
    name: str
    default: str
    meaning: str


class Profile(NamedTuple):
    """A family of models, or a task, as these commands and the manual describe it."""

    names: list[str]
    summary: str
    details: str = ""
    settings: tuple[Setting, ...] = ()


@click.command()
def models() -> None:
    """List the models, with their settings and defaults."""
    from lmcompare.models import registry

    click.echo("\n\n".join(map(_paragraph, model_profiles(registry.names()))))


@click.command()
def tasks() -> None:
    """List the tasks, with their settings and defaults."""
    click.echo("\n\n".join(map(_paragraph, task_profiles())))


def model_profiles(names: Iterable[str]) -> Iterator[Profile]:
    from lmcompare.models import registry
    from lmcompare.models.abilities import learns_online

    families: dict[tuple[type, tuple[str, ...]], list[str]] = defaultdict(list)
    for name in names:
        try:
            model_class, fixed = registry.find(name)
            families[model_class, tuple(fixed)].append(name)
        except InputError as error:  # one broken plug-in need not hide the rest
            yield Profile([name], str(error))
    for (model_class, fixed_names), members in families.items():
        docstring = inspect.cleandoc(model_class.__doc__ or model_class.__name__)
        summary, _, details = docstring.partition("\n")
        if learns_online(model_class):
            summary += " It has an online mode."
        yield Profile(members, summary, details.strip(), _settings(model_class, fixed_names))


def task_profiles() -> Iterator[Profile]:
    from lmcompare.tasks import registry

    for name in registry.BUILT_IN:
        task_class = registry.find(name)
        yield Profile([name], task_class.description(), settings=_settings(task_class))


def _settings(owner: type, fixed: Container[str] = ()) -> tuple[Setting, ...]:
    from lmcompare.models.settings import setting_text, settings_schema

    settings = []
    for name, field in settings_schema(owner).model_fields.items():
        if name in fixed:
            continue
        if field.is_required():
            shown = "(required)"
        else:
            default = field.get_default(call_default_factory=True)
            shown = "" if default is None else setting_text(default)
        settings.append(Setting(name, shown, field.description or ""))
    return tuple(settings)


def _paragraph(profile: Profile) -> str:
    lines = wrap(profile.summary, _WIDTH, break_long_words=False, break_on_hyphens=False)
    for setting in profile.settings:
        with_default = f"{setting.name}={setting.default}"
        lines.append(f"  {with_default:26}  {setting.meaning}".rstrip())
    return ", ".join(profile.names) + "\n" + indent("\n".join(lines), "    ")


COMMANDS = (models, tasks)
