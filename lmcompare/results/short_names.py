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
    "perplexity": "path",
    "pairs": "path",
    "suites": "path",
    "human": "path",
    "effects": "path",
    "slots": "text",
    "left-to-right": "text",
}
_EXTENSIONS = re.compile(r"(\.(arpa|lm|[ct]sv|txt|jsonl?|xls[xm]?|ods|zip|gz|bz2|xz))+$", re.I)
_MOST_PATH_PARTS = 3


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
    """Give each label the name with the fewest parts of its path that no other label gets."""
    names: dict[str, str] = {}
    for path_parts in range(1, _MOST_PATH_PARTS + 1):
        proposed = _proposed(labels, longest_kept, path_parts)
        uses = Counter(proposed.values())
        for label, name in proposed.items():
            is_taken = name != label and (name in labels or name in names.values())
            if label not in names and uses[name] == 1 and not is_taken:
                names[label] = name
    return {label: names.get(label, label) for label in labels}


def _proposed(labels: list[str], longest_kept: int, path_parts: int) -> dict[str, str]:
    """Name each label. A long one loses the settings that all of its namesakes share."""
    specs = {label: _parsed(label, path_parts) for label in labels}
    names = {}
    for label, (base, settings) in specs.items():
        name = _written(base, settings)
        if len(name) > longest_kept:
            namesakes = [other.settings for other in specs.values() if other.base == base]
            shared = set(settings).intersection(*namesakes)
            kept = [one for one in settings if one not in shared or one.startswith("revision=")]
            name = _written(base, kept)
        names[label] = name
    return names


def _parsed(label: str, path_parts: int) -> _Spec:
    """Split a label into a base and its settings. One that is no spec is all base."""
    try:
        family, settings = parse_spec(label, _NAMING_SETTINGS)
    except InputError:
        return _Spec(label, ())
    base = family
    naming = _NAMING_SETTINGS.get(family, "")
    if naming in settings:
        path = PureWindowsPath(settings.pop(naming))  # which takes either kind of slash
        base = _EXTENSIONS.sub("", "/".join(path.parts[-path_parts:]))
        if naming == "text":
            base = f"{family} on {base}"
    return _Spec(base or family, tuple(f"{name}={value}" for name, value in settings.items()))


def _written(base: str, settings: Iterable[str]) -> str:
    listed = ",".join(settings)
    return f"{base}:{listed}" if listed else base
