"""Finding a model by its name. A family's module is imported only when it is used."""

import importlib
from collections.abc import Sequence
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path
from typing import Any

from lmcompare.errors import InputError, suggestion
from lmcompare.files.opening import extension, read_lines
from lmcompare.models.contract import Model

MAX_ORDER = 6
ENTRY_POINT_GROUP = "lmcompare.models"
_NGRAM_EXTENSIONS = (".arpa", ".lm", ".bin", ".binary", ".klm")
_PREAMBLE_LINES = 1000

# Each name has a class under lmcompare.models, and the settings that the name fixes.
_Names = dict[str, tuple[str, dict[str, Any]]]


def _ngram_names(family: str, target: str) -> _Names:
    """Name each order of an n-gram family: first the one-sided models, and then the two-sided."""
    named: _Names = {}
    for order in range(1, MAX_ORDER + 1):
        named[f"{family}{order}"] = (target, {"order": order, "two_sided": False})
    for order in range(2, MAX_ORDER + 1):
        named[f"{family}{order}-both"] = (target, {"order": order, "two_sided": True})
    return named


BUILT_IN: _Names = {
    "uniform": ("uniform:Uniform", {}),
    **_ngram_names("kn", "ngram.model:KneserNey"),
    **_ngram_names("gt", "ngram.model:GoodTuring"),
    "arpa": ("ngram.imported:ImportedArpa", {}),
    "logreg": ("features.logreg:LogReg", {}),
    "logreg-classes": ("features.classes:LogRegClasses", {}),
    "logreg-sgd": ("features.sgd:LogRegSgd", {}),
    "sp": ("sp.model:SP", {}),
    "sp-plus": ("sp.plus:SPPlus", {}),
    "lstm": ("lstm.model:Lstm", {}),
    "lstm-both": ("lstm.model:LstmBoth", {}),
    "transformer": ("transformer.model:Transformer", {}),
    "mixture": ("mixture:Mixture", {}),
    "causal-lm": ("pretrained.causal:CausalLM", {}),
    "masked-lm": ("pretrained.masked:MaskedLM", {}),
    "clauses": ("clauses.model:Clauses", {}),
    "clauses-floor": ("clauses.floor:GrammarFloor", {}),
}


# What users type when they mean a pretrained model.
_PRETRAINED_HINTS = {
    "gpt": "openai-community/gpt2",
    "bert": "google-bert/bert-base-cased",
}


def names() -> list[str]:
    """List the built-in names, and then those of plug-ins, each once."""
    plug_ins = sorted(entry_points(group=ENTRY_POINT_GROUP).names)
    return list(dict.fromkeys([*BUILT_IN, *plug_ins]))


def find(name: str) -> tuple[type[Model], dict[str, Any]]:
    """Return the class and fixed settings of a built-in name, a plug-in's, or `module:Class`."""
    if name in BUILT_IN:
        target, fixed = BUILT_IN[name]
        return import_class(f"lmcompare.models.{target}"), fixed
    if ":" in name:
        return import_class(name), {}
    for plug_in in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return import_class(plug_in.value), {}
    raise InputError(f"unknown model {name!r}{_advice_on(name)}")


def _advice_on(name: str) -> str:
    order = name[2:].removesuffix("-both")
    if name.startswith(("kn", "gt")) and order.isdecimal():
        return f": n-gram orders run from 1 to {MAX_ORDER}, and from 2 with -both"
    if "," in name:
        return ": put spaces between models, and not commas"
    hint = pretrained_hint(name)
    if hint:
        return f": {hint}"
    return f"{suggestion(name, names())}; `lmcompare models` lists them"


def pretrained_hint(name: str) -> str | None:
    for part, example in _PRETRAINED_HINTS.items():
        if part in name.lower():
            return f"a pretrained model is written as in {example}"
    return None


def pretrained_family(name: str, revision: str) -> str:
    """Return `causal-lm` or `masked-lm`, as a Hugging Face model's configuration says."""
    from lmcompare.models.pretrained.loading import kind_named

    return kind_named(name, revision)


def pretrained_in_memory(pair: Sequence[Any]) -> Any:
    """Return the checkpoint that names a user's `(model, tokenizer)` for as long as it is kept."""
    from lmcompare.models.pretrained.in_memory import hold

    return hold(pair)


def is_arpa_file(path: Path) -> bool:
    return extension(path) in _NGRAM_EXTENSIONS or _starts_as_arpa(path)


def _starts_as_arpa(path: Path) -> bool:
    try:
        preamble = islice(read_lines(path), _PREAMBLE_LINES)
        return any(line.strip() == "\\data\\" for line in preamble)
    except InputError:
        return False


def import_class(target: str, base: type[Any] = Model) -> type[Any]:
    """Import `module:Class`, and refuse it unless it is a subclass of `base`."""
    module, _, name = target.partition(":")
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:  # a user's module can fail in any way
        package = module.partition(".")[0]
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == package
        cause = f"{type(error).__name__}: {error}"
        remedy = "; put its folder on PYTHONPATH" if is_absent else ""
        raise InputError(f"cannot import {target}: {cause}{remedy}") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{target} is not a subclass of lmcompare.{base.__name__}")
    return found
