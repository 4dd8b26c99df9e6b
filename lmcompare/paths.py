"""Short names for absolute paths, which must not reach the files that people share."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

_SETTING_VALUE = re.compile(r"=(.+?)(?=,\s*[\w-]+=|$)")
_MATCHES_NOTHING = "(?!)"
_MOST_PATHS_LISTED = 3


class ShortPaths:
    """Each absolute path becomes as much of its end as tells it from the other paths."""

    def __init__(self, settings: Any) -> None:
        """Find the paths in `settings`, which may nest lists, dictionaries and specs."""
        paths = {typed: PurePath(typed) for typed in _values(settings)}
        all_paths = set(paths.values())
        self._short: dict[str, str] = {}
        for typed, path in paths.items():
            if path.root and path.name:
                self._short[typed] = _distinct_end(path, all_paths)
        longest_first = sorted(self._short, key=len, reverse=True)
        any_path = "|".join(re.escape(typed) for typed in longest_first) or _MATCHES_NOTHING
        self._pattern = re.compile(rf"(?<![\w./\\-])(?:{any_path})")

    def throughout(self, content: Any) -> Any:
        """Return a string, or JSON values, with the short names in place of the paths."""
        if isinstance(content, str):
            return self._pattern.sub(self._replacement, content)
        if isinstance(content, Mapping):
            return {self.throughout(key): self.throughout(value) for key, value in content.items()}
        if isinstance(content, list | tuple):
            parts = [self.throughout(part) for part in content]
            return type(content)(parts)
        return content

    def _replacement(self, found: re.Match[str]) -> str:
        typed = found[0]
        next_character = found.string[found.end() : found.end() + 1]
        if typed.endswith(("/", os.sep)) and next_character.isalnum():  # a file in that folder
            return self._short[typed] + "/"
        return self._short[typed]


def relative_path(path: PurePath, folder: PurePath) -> str:
    """Return the way from a folder to a path, with the slashes that every system reads."""
    try:
        way = os.path.relpath(path, folder)
    except ValueError:  # On Windows, there is no way from one drive to another.
        way = str(path)
    return way.replace(os.sep, "/")


def named_briefly(paths: Sequence[str]) -> str:
    """List a few paths by their short names. Of more, give their number and their folder."""
    if len(paths) <= _MOST_PATHS_LISTED:
        return ", ".join(ShortPaths(paths).throughout(paths))
    count = f"{len(paths):,} files"
    if any(os.path.isdir(path) for path in paths):
        count += " and folders"
    for folder in PurePath(paths[0]).parents:
        if folder.name and all(PurePath(path).is_relative_to(folder) for path in paths):
            return f"{count} in {folder.name}"
    return count


def _values(settings: Any) -> Iterator[str]:
    """Yield each string that may be a path, both as it was typed and in its normal form."""
    if isinstance(settings, str | PurePath):
        values = _SETTING_VALUE.findall(str(settings))
        is_a_spec = values and not PurePath(settings).root
        if not is_a_spec:
            values = [str(settings)]
        for typed in values:
            yield typed
            yield str(PurePath(typed))
    elif isinstance(settings, Mapping):
        yield from _values(list(settings.values()))
    elif isinstance(settings, list | tuple):
        for part in settings:
            yield from _values(part)


def _distinct_end(path: PurePath, all_paths: set[PurePath]) -> str:
    """Return the shortest end of a path that no other path ends with."""
    others = all_paths - {path}
    for length in range(1, len(path.parts)):
        end = path.parts[-length:]
        if all(other.parts[-length:] != end for other in others):
            break
    return "/".join(end)
