"""A model's name and validated settings: all that is needed to build it again."""

import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, create_model

from lmcompare.errors import InputError, first_problem, suggestion
from lmcompare.models import registry
from lmcompare.models.contract import Model


@cache
def settings_schema(model_class: type[Model]) -> type[BaseModel]:
    """The constructor's arguments, with their types, limits and defaults."""
    fields: dict[str, Any] = {
        name: (_type_of(p), ... if p.default is p.empty else p.default)
        for name, p in inspect.signature(model_class, eval_str=True).parameters.items()
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    config = ConfigDict(allow_inf_nan=False, protected_namespaces=(), arbitrary_types_allowed=True)
    return create_model(model_class.__name__, __config__=config, **fields)


def _type_of(parameter: inspect.Parameter) -> Any:
    """With no annotation the default tells, so that `flat=false` in a SPEC does not arrive as a true string."""
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    by_default: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
    return by_default.get(type(parameter.default), Annotated[Any, BeforeValidator(_literal)])


def _literal(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


@dataclass(frozen=True)
class ModelSpec:
    """`given` holds the settings that the user chose; the rest keep their defaults."""

    name: str
    model_class: type[Model]
    fixed: Mapping[str, Any]
    given: Mapping[str, Any]

    @classmethod
    def of(cls, model: "str | Mapping[str, Any] | Model | type[Model]") -> "ModelSpec":
        """From a SPEC, a table of `name` and `settings`, a class, or an untrained instance."""
        if isinstance(model, str):
            name, settings = parse_spec(model)
            return cls(name, *registry.find(name), {}).with_settings(settings)
        if isinstance(model, Mapping):
            if "name" not in model or set(model) - {"name", "settings"}:
                raise InputError(f"a model's table has a `name` and, if wanted, `settings`; not {list(model)}")
            return cls.of(model["name"]).with_settings(model.get("settings", {}))
        model_class = model if isinstance(model, type) else type(model)
        if not issubclass(model_class, Model):
            raise InputError(f"{model_class.__name__} is not a subclass of lmcompare.Model")
        spec = cls(f"{model_class.__module__}:{model_class.__name__}", model_class, {}, {})
        if isinstance(model, type):
            return spec
        fields = settings_schema(model_class).model_fields
        if loose := [name for name in inspect.signature(model_class).parameters if name not in fields]:
            raise InputError(
                f"{spec.name}: the constructor must name each setting; those in {loose[0]!r} would be lost"
            )
        if missing := [name for name in fields if not hasattr(model, name)]:
            raise InputError(f"{spec.name}: the constructor must store {missing[0]!r} under that name")
        return spec.with_settings({n: getattr(model, n) for n, f in fields.items() if getattr(model, n) != f.default})

    def with_settings(self, settings: Mapping[str, Any]) -> "ModelSpec":
        known = [name for name in settings_schema(self.model_class).model_fields if name not in self.fixed]
        for name in settings:
            if name not in known:
                raise InputError(
                    f"{self.name}: unknown setting {name!r}{suggestion(name, known)}; "
                    f"it has {', '.join(known) or 'no settings'}"
                )
        return ModelSpec(self.name, self.model_class, self.fixed, {**self.given, **settings})

    def seeded(self, seed: int) -> "ModelSpec":
        """With the run's seed, if the model takes one and the user gave none."""
        takes_seed = "seed" in settings_schema(self.model_class).model_fields
        return self.with_settings({"seed": seed, **self.given}) if takes_seed else self

    def settings(self) -> dict[str, Any]:
        """Every setting that the name leaves open, as JSON values."""
        try:
            return json.loads(self._validated().model_dump_json(exclude=set(self.fixed)))
        except ValueError as error:
            raise InputError(f"{self.name}: settings must be numbers, text or lists of them ({error})") from error

    def table(self) -> dict[str, Any]:
        return {"name": self.name, "settings": self.settings()}

    def build(self) -> Model:
        try:
            return self.model_class(**dict(self._validated()))
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name}: {error}") from error

    def _validated(self) -> BaseModel:
        schema = settings_schema(self.model_class)
        values = {**self.given, **self.fixed}
        for name, value in values.items():
            if get_origin(schema.model_fields[name].annotation) is tuple and not isinstance(value, list | tuple):
                values[name] = re.split(r"(?<!\de)\+", value) if isinstance(value, str) else [value]
        try:
            return schema.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{self.name}: {first_problem(error)}") from error


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """`name`, `name:a=1,b=2+3`, `module:Class` or `module:Class:a=1`."""
    name, _, rest = spec.strip().partition(":")
    class_name, _, after = rest.partition(":")
    if class_name.isidentifier() and name not in registry.BUILT_IN:
        name, rest = f"{name}:{class_name}", after
    settings: dict[str, str] = {}
    # A comma separates settings only where a name and = follow it, so paths may hold commas.
    for item in re.split(r",\s*(?=[\w-]+=)", rest) if rest else []:
        key, equals, value = item.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in settings:
            raise InputError(f"{spec}: write each setting once, as name:setting=value,setting=value")
        settings[key] = value
    return name, settings
