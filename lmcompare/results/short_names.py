"""Pages and figures show short names in place of labels that are whole specs."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple

from lmcompare.errors import InputError
from lmcompare.models.settings import parse_spec

_LONGEST_KEPT_SPEC = 24
#: A setting of one of these names says more about a model or task than its family does.
_NAMING_SETTINGS = {
    "causal-lm": "name",
    "masked-lm": "name",
    "arpa": "path",
    "pairs": "path",
    "suites": "path",
    "human": "path",
    "effects": "path",
    "slots": "text",
    "left-to-right": "text",
}
_EXTENSIONS = re.compile(r"(\.(?:[a-z]{2,7}|bz2))+$", re.IGNORECASE)


class _Spec(NamedTuple):
    base: str
    settings: tuple[str, ...]  # each as `name=value`


def short_model_names(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to a distinct name: `causal-lm:name=distilbert/distilgpt2` to `distilgpt2`."""
    return _short_names(list(labels), _LONGEST_KEPT_SPEC)


def short_task_names(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to a distinct name: `pairs:path=data/pairs-de.csv` to `pairs-de`."""
    return _short_names(list(labels), longest_kept=0)


def _short_names(labels: list[str], longest_kept: int) -> dict[str, str]:
    specs = {label: _parsed(label) for label in labels}
    names = {}
    for label, (base, settings) in specs.items():
        name = _written(base, settings)
        if len(name) > longest_kept:
            namesakes = [other.settings for other in specs.values() if other.base == base]
            shared = set(settings).intersection(*namesakes)
            name = _written(base, [setting for setting in settings if setting not in shared])
        names[label] = name
    uses = Counter(names.values())
    for label, name in names.items():
        if uses[name] > 1 or name in specs:
            names[label] = label
    return names


def _parsed(label: str) -> _Spec:
    """Split a label into a base and its settings. One that is no spec is all base."""
    try:
        family, settings = parse_spec(label, _NAMING_SETTINGS)
    except InputError:
        return _Spec(label, ())
    base = family
    naming = _NAMING_SETTINGS.get(family, "")
    if naming in settings:
        end = PureWindowsPath(settings.pop(naming)).name  # which takes either kind of slash
        base = end if naming == "name" else _EXTENSIONS.sub("", end)
        if naming == "text":
            base = f"{family} on {base}"
    return _Spec(base or family, tuple(f"{name}={value}" for name, value in settings.items()))


def _written(base: str, settings: Iterable[str]) -> str:
    listed = ",".join(settings)
    return f"{base}:{listed}" if listed else base
