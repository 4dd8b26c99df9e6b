"""The commands `models` and `tasks`, which read names, settings and defaults from the classes."""

import inspect
from collections import defaultdict
from collections.abc import Container, Iterator
from textwrap import indent, wrap

import click

from lmcompare.errors import InputError

_WIDTH = 96


@click.command()
def models() -> None:
    """List the models, with their settings and defaults."""
    from lmcompare.models import registry
    from lmcompare.models.abilities import learns_online

    paragraphs = []
    families: dict[tuple[type, tuple[str, ...]], list[str]] = defaultdict(list)
    for name in registry.names():
        try:
            model_class, fixed = registry.find(name)
            families[model_class, tuple(fixed)].append(name)
        except InputError as error:  # one broken plug-in need not hide the rest
            paragraphs.append(_paragraph(name, [str(error)]))
    for (model_class, fixed_names), names in families.items():
        docstring = inspect.cleandoc(model_class.__doc__ or model_class.__name__)
        lines = docstring.splitlines()[:1]
        if learns_online(model_class):
            lines.append("It has an online mode.")
        lines += _settings(model_class, fixed_names)
        paragraphs.append(_paragraph(", ".join(names), lines))
    click.echo("\n\n".join(paragraphs))


@click.command()
def tasks() -> None:
    """List the tasks, with their settings and defaults."""
    from lmcompare.tasks import registry

    paragraphs = []
    for name in registry.BUILT_IN:
        task_class = registry.find(name)
        lines = [*wrap(task_class.description(), _WIDTH), *_settings(task_class)]
        paragraphs.append(_paragraph(name, lines))
    click.echo("\n\n".join(paragraphs))


def _paragraph(heading: str, lines: list[str]) -> str:
    return heading + "\n" + indent("\n".join(lines), "    ")


def _settings(owner: type, fixed: Container[str] = ()) -> Iterator[str]:
    from lmcompare.models.settings import setting_text, settings_schema

    for name, field in settings_schema(owner).model_fields.items():
        if name in fixed:
            continue
        if field.is_required():
            shown = "(required)"
        else:
            default = field.get_default(call_default_factory=True)
            shown = "" if default is None else setting_text(default)
        setting = f"{name}={shown}"
        yield f"  {setting:26}  {field.description or ''}".rstrip()


COMMANDS = (models, tasks)
