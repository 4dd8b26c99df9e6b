"""Works are cited from `references.bib`, where a comment before each entry gives its short form."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_ENTRY = re.compile(
    r"^% (?P<short>.+)\n(?P<entry>@\w+\{(?P<key>\w+),\n(?:  .+\n)+\})", re.MULTILINE
)


class _Work(NamedTuple):
    short_form: str
    entry: str


@cache
def _works() -> dict[str, _Work]:
    library = files("lmcompare.report").joinpath("references.bib").read_text(encoding="utf-8")
    return {
        found["key"]: _Work(found["short"], found["entry"]) for found in _ENTRY.finditer(library)
    }


class Citations:
    """The works that have been cited so far."""

    def __init__(self) -> None:
        self._cited: dict[str, _Work] = {}

    def __call__(self, *keys: str) -> str:
        """Return the citation of these works, in brackets and after a space. Each is cited once."""
        works = {key: _works()[key] for key in keys if key not in self._cited}
        self._cited |= works
        short_forms = "; ".join(work.short_form for work in works.values())
        return f" ({short_forms})" if works else ""

    def bibtex(self) -> str:
        return "\n".join(f"{self._cited[key].entry}\n" for key in sorted(self._cited))
