"""A model's name and settings, which are all that is needed to build it again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from pydantic import BaseModel

from lmcompare.errors import InputError
from lmcompare.models import registry
from lmcompare.models.abilities import Composite, predicts_next
from lmcompare.models.contract import Context, Model
from lmcompare.models.settings import (
    constructor_parameters,
    parse_spec,
    require_known,
    setting_text,
    settings_schema,
    validated,
)


@dataclass(frozen=True)
class ModelSpec:
    """The name decides the `fixed` settings, and the user the `given`. The rest keep defaults."""

    name: str
    model_class: type[Model]
    fixed: Mapping[str, Any]
    given: Mapping[str, Any]

    @classmethod
    def of(cls, model: "str | Mapping[str, Any] | Model | type[Model] | ModelSpec") -> "ModelSpec":
        """Make a spec from text, a table of `name` and `settings`, a class, or an instance."""
        if isinstance(model, ModelSpec):
            return model
        if isinstance(model, str):
            return cls._of_text(model)
        if isinstance(model, Mapping):
            return cls._of_table(model)
        if isinstance(model, type):
            return cls._of_class(model)
        spec = cls._of_class(type(model))
        return spec.with_settings(_chosen_settings(spec.name, model))

    @classmethod
    def _of_text(cls, text: str) -> "ModelSpec":
        name, settings = parse_spec(text, registry.BUILT_IN)
        model_class, fixed = registry.find(name)
        return cls(name, model_class, fixed, given={}).with_settings(settings)

    @classmethod
    def _of_table(cls, table: Mapping[str, Any]) -> "ModelSpec":
        other_keys = set(table) - {"name", "settings"}
        if "name" not in table or other_keys:
            raise InputError(
                f"a model's table has a `name` and, if wanted, `settings`; not {list(table)}"
            )
        return cls.of(table["name"]).with_settings(table.get("settings", {}))

    @classmethod
    def _of_class(cls, model_class: type) -> "ModelSpec":
        if not issubclass(model_class, Model):
            raise InputError(f"{model_class.__name__} is not a subclass of lmcompare.Model")
        name = f"{model_class.__module__}:{model_class.__name__}"
        return cls(name, model_class, fixed={}, given={})

    def __str__(self) -> str:
        return _short_name(self.name, self.given)

    def with_settings(self, settings: Mapping[str, Any]) -> "ModelSpec":
        require_known(self.name, self.model_class, settings, self.fixed)
        return replace(self, given={**self.given, **settings})

    def without_defaults(self) -> "ModelSpec":
        """Return the spec as it would be typed. A saved one lists every setting."""
        fields = settings_schema(self.model_class).model_fields
        values = self._validated()
        chosen = {}
        for name, typed in self.given.items():
            if getattr(values, name) != fields[name].default:
                chosen[name] = typed
        return replace(self, given=chosen)

    def seeded(self, seed: int) -> "ModelSpec":
        """Add the run's seed, if the model takes one and the user gave none."""
        if "seed" not in settings_schema(self.model_class).model_fields:
            return self
        return self.with_settings({"seed": seed, **self.given})

    def members(self) -> list[Any]:
        """List the models that this one is built on, as they were typed. Most have none."""
        if not issubclass(self.model_class, Composite):
            return []
        return self.settings()["members"]

    def settings(self) -> dict[str, Any]:
        """Return every setting that the name leaves open, as JSON values."""
        try:
            written = self._validated().model_dump_json(exclude=set(self.fixed))
            return json.loads(written)
        except ValueError as error:
            rule = "settings must be numbers, text or lists of them"
            raise InputError(f"{self.name}: {rule} ({error})") from error

    def table(self) -> dict[str, Any]:
        return {"name": self.name, "settings": self.settings()}

    def build(self) -> Model:
        try:
            model = self.model_class(**dict(self._validated()))
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name}: {error}") from error
        has_own_slots = self.model_class.log_probs is not Model.log_probs
        if not (has_own_slots or predicts_next(model)):
            raise InputError(f"{self.name}: a model must define log_probs or next_log_probs")
        return model

    def _validated(self) -> BaseModel:
        return validated(self.name, self.model_class, {**self.given, **self.fixed})


def member_name(member: str | Mapping[str, Any]) -> str:
    """Name a member without importing its class.

    A worker cannot import a class that was typed in a notebook.
    """
    if isinstance(member, str):
        return member
    name, settings = parse_spec(member["name"], registry.BUILT_IN)
    return _short_name(name, {**settings, **member.get("settings", {})})


def _short_name(name: str, given: Mapping[str, Any]) -> str:
    """Write a spec without its seed. A user's class goes by its own name alone."""
    if ":" in name:
        return name.rpartition(":")[2]
    settings = []
    for setting, value in given.items():
        if setting != "seed":
            settings.append(f"{setting}={setting_text(value)}")
    if not settings:
        return name
    return f"{name}:{','.join(settings)}"


def require_known_context(name: str, model: Model) -> None:
    if model.context not in get_args(Context):
        raise InputError(
            f"{name}: its context is {model.context!r}; it must be 'both', 'left' or 'none'"
        )


def _chosen_settings(name: str, model: Model) -> dict[str, Any]:
    """Return an instance's settings that were passed to it, or that differ from their defaults."""
    fields = settings_schema(type(model)).model_fields
    for parameter in constructor_parameters(type(model)):
        if parameter.name not in fields:
            cause = f"those in {parameter.name!r} would be lost"
            raise InputError(f"{name}: the constructor must name each setting; {cause}")

    by_position, by_name = model._constructor_call
    passed = list(fields)[:by_position] + list(by_name)
    chosen = {}
    for setting, field in fields.items():
        if not hasattr(model, setting):
            raise InputError(f"{name}: the constructor must store {setting!r} under that name")
        value = getattr(model, setting)
        if setting in passed or value != field.default:
            chosen[setting] = value
    return chosen
