"""Short names for absolute paths, which must not reach the files that people share."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

_SETTING_VALUE = re.compile(r"=(.+?)(?=,\s*[\w-]+=|$)")


class ShortPaths:
    """Each absolute path becomes as much of its end as tells it from the other paths."""

    def __init__(self, settings: Any) -> None:
        """`settings` holds the paths, in lists, dictionaries and SPECs of any depth."""
        paths = {typed: PurePath(typed) for typed in _values(settings)}
        self._short = {
            typed: _distinct_end(path, set(paths.values()))
            for typed, path in paths.items()
            if path.is_absolute() and path.name
        }
        longest_first = sorted(self._short, key=len, reverse=True)
        alternatives = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w./\\-])(?:{alternatives})")

    def throughout(self, content: Any) -> Any:
        """A string, or JSON values, with the short names."""
        if isinstance(content, str):
            return self._pattern.sub(self._replacement, content)
        if isinstance(content, Mapping):
            return {self.throughout(key): self.throughout(value) for key, value in content.items()}
        if isinstance(content, list | tuple):
            return type(content)(map(self.throughout, content))
        return content

    def _replacement(self, found: re.Match[str]) -> str:
        names_a_file_in_it = found[0].endswith("/") and found.string[found.end() :][:1].isalnum()
        return self._short[found[0]] + ("/" if names_a_file_in_it else "")


def _values(settings: Any) -> Iterator[str]:
    if isinstance(settings, str | PurePath):
        values = _SETTING_VALUE.findall(str(settings))
        is_a_spec = values and not PurePath(settings).is_absolute()
        for typed in values if is_a_spec else [str(settings)]:
            yield typed
            yield str(PurePath(typed))
    elif isinstance(settings, Mapping):
        yield from _values(list(settings.values()))
    elif isinstance(settings, list | tuple):
        for part in settings:
            yield from _values(part)


def _distinct_end(path: PurePath, all_paths: set[PurePath]) -> str:
    others = all_paths - {path}
    for length in range(1, len(path.parts)):
        end = path.parts[-length:]
        if all(other.parts[-length:] != end for other in others):
            break
    return "/".join(end)


def with_longer_paths(label: str) -> re.Pattern[str]:
    """What a label may have been where its paths were absolute, or less short."""
    parts = map(re.escape, label.split("="))
    return re.compile(r"=(?:[^=]*[/\\])?".join(parts) + ("/?" if "=" in label else ""))
