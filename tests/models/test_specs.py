import importlib
from dataclasses import dataclass, field

import pytest

from lmcompare import Model
from lmcompare.errors import InputError
from lmcompare.experiment.lineup import with_members
from lmcompare.experiment.settings import Entry
from lmcompare.models.specs import ModelSpec
from lmcompare.training import keys
from lmcompare.training.keys import content_key, own_modules
from lmcompare.training.recipe import Recipe
from tests.plugins import Unigram
from tests.support import text_of, write


class Unannotated(Unigram):
    def __init__(self, flat=True, add=1, limit=None, name=""):
        self.flat, self.add, self.limit, self.name = flat, add, limit, name


class Loose(Unigram):
    def __init__(self, **settings):
        self.add = settings["add"]


def test_settings_with_no_annotation_are_not_left_as_text():
    model = (
        ModelSpec.of(Unannotated)
        .with_settings({"flat": "false", "add": "0.5", "limit": "3", "name": "7"})
        .build()
    )
    assert (model.flat, model.add, model.limit, model.name) == (False, 0.5, 3, "7")


def test_an_instance_whose_settings_would_be_lost_is_refused():
    with pytest.raises(InputError, match="must name each setting"):
        ModelSpec.of(Loose(add=2))


def test_the_code_version_follows_imported_files(tmp_path, monkeypatch):
    (package := tmp_path / "lab").mkdir()
    write(package / "__init__.py", [])
    write(
        package / "model.py",
        ["import numpy, lmcompare", "from . import parts", "class M(lmcompare.Model): pass"],
    )
    write(package / "parts.py", ["from lab_constants import ADD"])
    write(tmp_path / "lab_constants.py", ["ADD = 1"])
    monkeypatch.syspath_prepend(tmp_path)
    model = importlib.import_module("lab.model").M
    assert set(own_modules("lab.model")) == {"lab", "lab.model", "lab.parts", "lab_constants"}
    before = content_key(model)
    assert content_key(model) == before
    write(tmp_path / "lab_constants.py", ["ADD = 2"])
    assert content_key(model) != before


def test_classes_from_one_factory_never_share_a_version():
    def make(amount):
        class Made(Unigram):
            add = amount

        return Made

    assert content_key(make(1)) != content_key(make(2))


@dataclass
class Listed(Unigram):
    members: int = 3
    widths: list[int] = field(default_factory=lambda: [1, 2])
    seed: int = 0


def test_lists_factories_and_a_setting_called_members():
    assert ModelSpec.of(Listed).settings() == {"add": 1, "members": 3, "widths": [1, 2], "seed": 0}
    entry = Entry(name="tests.models.test_specs:Listed:widths=4+5,members=7")
    model = with_members(entry, {}).spec.build()
    assert (model.widths, model.members) == ([4, 5], 7)


def test_a_seed_that_was_passed_is_kept_even_if_it_is_the_default():
    models = Listed(), Listed(seed=0), Listed(1.0, 3, [1], 0)
    assert [ModelSpec.of(model).seeded(9).build().seed for model in models] == [9, 0, 0]


def test_a_model_with_a_misspelt_context_or_no_scores_is_refused():
    class Misspelt(Unigram):
        context = "Left"

    class Silent(Model):
        def fit(self, train, dev):
            pass

    for model, message in (
        (Misspelt, "its context is 'Left'"),
        (Silent, "log_probs or next_log_probs"),
    ):
        with pytest.raises(InputError, match=message):
            Recipe(ModelSpec.of(model), text_of("a b"), 0)


@pytest.mark.parametrize("library", ["scipy", "regex", "tokenizers"])
def test_an_upgraded_library_makes_results_stale(monkeypatch, library):
    before, installed = content_key(Unigram), keys.library_version
    monkeypatch.setattr(
        keys, "library_version", lambda name: "99" if name == library else installed(name)
    )
    assert content_key(Unigram) != before
