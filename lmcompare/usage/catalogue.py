"""Every model's names, settings and defaults, read from its class."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from textwrap import indent

from lmcompare.errors import InputError
from lmcompare.experiment.lineup import setting_text
from lmcompare.models import registry
from lmcompare.models.abilities import LearnsOnline
from lmcompare.models.contract import Model
from lmcompare.models.specs import settings_schema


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
        if issubclass(model_class, LearnsOnline):
            lines.append("It has an online mode.")
        fields = {n: field for n, field in settings_schema(model_class).model_fields.items() if n not in fixed_names}
        for name, field in fields.items():
            setting = f"{name}={'(required)' if field.is_required() else setting_text(field.default)}"
            lines.append(f"  {setting:26}  {field.description or ''}".rstrip())
        yield ", ".join(names) + "\n" + indent("\n".join(lines), "    ")
