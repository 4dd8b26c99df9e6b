"""Model names. A family's module is imported only when one of its models is used."""

import importlib
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path
from typing import Any

from lmcompare.errors import InputError, suggestion
from lmcompare.files.opening import extension, read_lines
from lmcompare.models.contract import Model

MAX_ORDER = 6
_PREAMBLE_LINES = 1000
ENTRY_POINT_GROUP = "lmcompare.models"

# name: (class under lmcompare.models, the settings that the name fixes)
BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "uniform": ("uniform:Uniform", {}),
    **{
        f"{family}{order}{suffix}": (
            f"ngram.model:{name}",
            {"order": order, "two_sided": bool(suffix)},
        )
        for family, name in (("kn", "KneserNey"), ("gt", "GoodTuring"))
        for suffix in ("", "-both")
        for order in range(2 if suffix else 1, MAX_ORDER + 1)
    },
    "arpa": ("ngram.imported:ImportedArpa", {}),
    "logreg": ("features.logreg:LogReg", {}),
    "logreg-classes": ("features.classes:LogRegClasses", {}),
    "logreg-sgd": ("features.sgd:LogRegSgd", {}),
    "sp": ("sp.model:SP", {}),
    "sp-plus": ("sp.plus:SPPlus", {}),
    "lstm": ("lstm.model:Lstm", {}),
    "lstm-both": ("lstm.model:LstmBoth", {}),
    "mixture": ("mixture:Mixture", {}),
    "causal-lm": ("pretrained.causal:CausalLM", {}),
    "masked-lm": ("pretrained.masked:MaskedLM", {}),
    "clauses": ("clauses.model:Clauses", {}),
    "clauses-floor": ("clauses.floor:GrammarFloor", {}),
}


# What users type when they mean a pretrained model.
_PRETRAINED_HINTS = {
    "gpt": "causal-lm:name=openai-community/gpt2",
    "bert": "masked-lm:name=google-bert/bert-base-cased",
}


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


def find(name: str) -> tuple[type[Model], dict[str, Any]]:
    """The class and fixed settings for a built-in name, an entry point's name, or `module:Class`."""
    if name in BUILT_IN:
        target, fixed = BUILT_IN[name]
        return import_class(f"lmcompare.models.{target}"), fixed
    if ":" in name:
        return import_class(name), {}
    for plug_in in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return import_class(plug_in.value), {}
    order = name[2:].removesuffix("-both")
    if name.startswith(("kn", "gt")) and order.isdecimal():
        raise InputError(
            f"unknown model {name!r}: n-gram orders run from 1 to {MAX_ORDER}, and from 2 with -both"
        )
    if hint := pretrained_hint(name):
        raise InputError(f"unknown model {name!r}: {hint}")
    raise InputError(
        f"unknown model {name!r}{suggestion(name, names())}; `lmcompare models` lists them"
    )


def pretrained_hint(name: str) -> str | None:
    examples = (example for part, example in _PRETRAINED_HINTS.items() if part in name.lower())
    return next((f"a pretrained model is written as in {example}" for example in examples), None)


def model_in_file(path: Path) -> dict[str, Any] | None:
    """The table of the model that reads this file of another tool's, if there is one."""
    if extension(path) not in (".arpa", ".lm", ".bin", ".binary", ".klm"):
        try:
            if not any(
                line.strip() == "\\data\\" for line in islice(read_lines(path), _PREAMBLE_LINES)
            ):
                return None
        except InputError:
            return None
    return {"name": "arpa", "settings": {"path": str(path)}}


def import_class(target: str, base: type[Any] = Model) -> type[Any]:
    module, _, name = target.partition(":")
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:  # a user's module can fail in any way
        is_absent = (
            isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]
        )
        remedy = "; put its folder on PYTHONPATH" if is_absent else ""
        raise InputError(
            f"cannot import {target}: {type(error).__name__}: {error}{remedy}"
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{target} is not a subclass of lmcompare.{base.__name__}")
    return found
