"""The two kinds of failure that a user is told about in one line."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """A file, flag or setting cannot be used. The command line exits with status 2."""


class ModelError(Exception):
    """A model broke an evaluation rule or could not be trained. The command line exits with status 1."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt name; empty if nothing is close."""
    close = get_close_matches(name, list(known), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def first_problem(error: "ValidationError") -> str:
    """A validation failure as one line."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"] if str(part).isidentifier() or isinstance(part, int))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {place!r}"
    message = problem["msg"].removeprefix("Value error, ")
    value = problem["input"]
    given = f" (given: {value!r})" if isinstance(value, str | int | float) else ""
    return f"{place + ': ' if place else ''}{message[0].lower()}{message[1:]}{given}"
