"""Training a model together with the models that it is built on."""

from copy import deepcopy
from time import perf_counter
from typing import Any

from lmcompare.models.abilities import Composite
from lmcompare.models.code_version import code_version
from lmcompare.models.contract import Model
from lmcompare.models.fitting import Fitting
from lmcompare.models.specs import ModelSpec
from lmcompare.storage import digest
from lmcompare.text.encoded import Text


class Recipe:
    """An untrained model that has accepted its training text, and likewise its members."""

    def __init__(self, spec: ModelSpec, train: Text, seed: int) -> None:
        self.spec = spec.seeded(seed)
        self.blank = self.spec.build()
        outside_files, self.outside = self.blank.read_outside(train)
        members = self.blank.member_specs() if isinstance(self.blank, Composite) else []
        self.members = [Recipe(member, train, seed) for member in members]
        self.key: str = digest(
            self.spec.table(), code_version(spec.model_class), outside_files, [member.key for member in self.members]
        )

    def family(self) -> list["Recipe"]:
        """This recipe and all that it is built on, members first."""
        return [*(recipe for member in self.members for recipe in member.family()), self]


class Trainer:
    """Trains on one text, and trains no recipe twice while it is kept."""

    def __init__(self, train: Text, dev: Text | None) -> None:
        self._train, self._dev = train, dev
        self._kept: dict[str, Model] = {}
        self._shared: dict[str, Any] = {}
        self.seconds: dict[str, float] = {}  # by recipe key, members included

    def trained(self, recipe: Recipe) -> Model:
        if recipe.key not in self._kept:
            for member in recipe.members:
                self.trained(member)
            started, model = perf_counter(), deepcopy(recipe.blank)
            model.fit_with(self._fitting(recipe))
            self._kept[recipe.key] = model
            self.seconds[recipe.key] = perf_counter() - started + sum(self.seconds[m.key] for m in recipe.members)
        return self._kept[recipe.key]

    def keep_only(self, recipes: list[Recipe]) -> None:
        """Free the models that these recipes do not need."""
        needed = {relative.key for recipe in recipes for relative in recipe.family()}
        self._kept = {key: model for key, model in self._kept.items() if key in needed}

    def _fitting(self, recipe: Recipe) -> Fitting:
        return Fitting(
            self._train,
            self._dev,
            self._shared,
            recipe.outside,
            [self.trained(member) for member in recipe.members],
            lambda train, dev: Trainer(train, dev)._fitting(recipe),
        )
