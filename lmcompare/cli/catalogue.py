"""Every model's and task's names, settings and defaults, read from its class."""

import inspect
from collections import defaultdict
from collections.abc import Container, Iterator
from textwrap import indent, wrap

from lmcompare.errors import InputError
from lmcompare.models import registry
from lmcompare.models.abilities import learns_online
from lmcompare.models.contract import Model
from lmcompare.models.settings import setting_text, settings_schema
from lmcompare.tasks import registry as task_registry


def describe_models() -> Iterator[str]:
    families: dict[tuple[type[Model], tuple[str, ...]], list[str]] = defaultdict(list)
    for name in registry.names():
        try:
            model_class, fixed = registry.find(name)
            families[model_class, tuple(fixed)].append(name)
        except InputError as error:  # one broken plug-in need not hide the rest
            yield f"{name}\n    {error}"
    for (model_class, fixed_names), names in families.items():
        lines = [inspect.cleandoc(model_class.__doc__ or model_class.__name__).splitlines()[0]]
        if learns_online(model_class):
            lines.append("It has an online mode.")
        yield (
            ", ".join(names)
            + "\n"
            + indent("\n".join([*lines, *_settings(model_class, fixed_names)]), "    ")
        )


def describe_tasks() -> Iterator[str]:
    for name in task_registry.BUILT_IN:
        task_class = task_registry.find(name)
        yield (
            name
            + "\n"
            + indent(
                "\n".join([*wrap(task_class.description(), 106), *_settings(task_class)]), "    "
            )
        )


def _settings(owner: type, fixed: Container[str] = ()) -> Iterator[str]:
    for name, field in settings_schema(owner).model_fields.items():
        if name not in fixed:
            default = field.get_default(call_default_factory=True)
            setting = f"{name}={'(required)' if field.is_required() else '' if default is None else setting_text(default)}"
            yield f"  {setting:26}  {field.description or ''}".rstrip()
