"""A model's name and validated settings: all that is needed to build it again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from pydantic import BaseModel

from lmcompare.errors import InputError
from lmcompare.models import registry
from lmcompare.models.abilities import predicts_next
from lmcompare.models.composite import Composite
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
    """`given` holds the settings that the user chose; the rest keep their defaults."""

    name: str
    model_class: type[Model]
    fixed: Mapping[str, Any]
    given: Mapping[str, Any]

    @classmethod
    def of(cls, model: "str | Mapping[str, Any] | Model | type[Model] | ModelSpec") -> "ModelSpec":
        """From a SPEC, a table of `name` and `settings`, a class, or an untrained instance."""
        if isinstance(model, ModelSpec):
            return model
        if isinstance(model, str):
            name, settings = parse_spec(model, registry.BUILT_IN)
            return cls(name, *registry.find(name), {}).with_settings(settings)
        if isinstance(model, Mapping):
            if "name" not in model or set(model) - {"name", "settings"}:
                raise InputError(
                    f"a model's table has a `name` and, if wanted, `settings`; not {list(model)}"
                )
            return cls.of(model["name"]).with_settings(model.get("settings", {}))
        model_class = model if isinstance(model, type) else type(model)
        if not issubclass(model_class, Model):
            raise InputError(f"{model_class.__name__} is not a subclass of lmcompare.Model")
        spec = cls(f"{model_class.__module__}:{model_class.__name__}", model_class, {}, {})
        return (
            spec
            if isinstance(model, type)
            else spec.with_settings(_chosen_settings(spec.name, model))
        )

    def __str__(self) -> str:
        return _short_name(self.name, self.given)

    def with_settings(self, settings: Mapping[str, Any]) -> "ModelSpec":
        require_known(self.name, self.model_class, settings, self.fixed)
        return replace(self, given={**self.given, **settings})

    def without_defaults(self) -> "ModelSpec":
        """The same model, as it would be typed. A saved one lists every setting."""
        fields, values = settings_schema(self.model_class).model_fields, self._validated()
        chosen = [name for name in self.given if getattr(values, name) != fields[name].default]
        return replace(self, given={name: self.given[name] for name in chosen})

    def seeded(self, seed: int) -> "ModelSpec":
        """With the run's seed, if the model takes one and the user gave none."""
        takes_seed = "seed" in settings_schema(self.model_class).model_fields
        return self.with_settings({"seed": seed, **self.given}) if takes_seed else self

    def members(self) -> list[Any]:
        """The setting that lists the models that this one is built on, as typed; empty for most."""
        return self.settings()["members"] if issubclass(self.model_class, Composite) else []

    def settings(self) -> dict[str, Any]:
        """Every setting that the name leaves open, as JSON values."""
        try:
            return json.loads(self._validated().model_dump_json(exclude=set(self.fixed)))
        except ValueError as error:
            raise InputError(
                f"{self.name}: settings must be numbers, text or lists of them ({error})"
            ) from error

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
    """Without importing the member's class, which a worker cannot do for one that was typed in a notebook."""
    if isinstance(member, str):
        return member
    name, settings = parse_spec(member["name"], registry.BUILT_IN)
    return _short_name(name, {**settings, **member.get("settings", {})})


def _short_name(name: str, given: Mapping[str, Any]) -> str:
    """As a SPEC, less its seed, and for a user's class, less its module."""
    settings = ",".join(
        f"{setting}={setting_text(value)}" for setting, value in given.items() if setting != "seed"
    )
    return name.rpartition(":")[2] + (f":{settings}" if settings and ":" not in name else "")


def require_known_context(name: str, model: Model) -> None:
    if model.context not in get_args(Context):
        raise InputError(
            f"{name}: its context is {model.context!r}; it must be 'both', 'left' or 'none'"
        )


def _chosen_settings(name: str, model: Model) -> dict[str, Any]:
    """An instance's settings that were passed to it, or that differ from their defaults."""
    fields = settings_schema(type(model)).model_fields
    if loose := [p.name for p in constructor_parameters(type(model)) if p.name not in fields]:
        raise InputError(
            f"{name}: the constructor must name each setting; those in {loose[0]!r} would be lost"
        )
    if missing := [setting for setting in fields if not hasattr(model, setting)]:
        raise InputError(f"{name}: the constructor must store {missing[0]!r} under that name")
    by_position, by_name = model._constructor_call
    passed = {*list(fields)[:by_position], *by_name}
    return {
        setting: getattr(model, setting)
        for setting, field in fields.items()
        if setting in passed or getattr(model, setting) != field.default
    }
