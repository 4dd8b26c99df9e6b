import importlib

import pytest

from lmcompare.errors import InputError
from lmcompare.models.specs import ModelSpec
from lmcompare.training.keys import content_key, own_modules
from tests.plugins import Unigram
from tests.support import write


class Unannotated(Unigram):
    def __init__(self, flat=True, add=1, limit=None, name=""):
        self.flat, self.add, self.limit, self.name = flat, add, limit, name


class Loose(Unigram):
    def __init__(self, **settings):
        self.add = settings["add"]


def test_settings_with_no_annotation_are_not_left_as_text():
    model = ModelSpec.of(Unannotated).with_settings({"flat": "false", "add": "0.5", "limit": "3", "name": "7"}).build()
    assert (model.flat, model.add, model.limit, model.name) == (False, 0.5, 3, "7")


def test_an_instance_whose_settings_would_be_lost_is_refused():
    with pytest.raises(InputError, match="must name each setting"):
        ModelSpec.of(Loose(add=2))


def test_the_code_version_follows_imported_files(tmp_path, monkeypatch):
    (package := tmp_path / "lab").mkdir()
    write(package / "__init__.py", [])
    write(package / "model.py", ["import numpy, lmcompare", "from . import parts", "class M(lmcompare.Model): pass"])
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
