"""The two kinds of failure that a user is told about in one line."""

import lzma
import re
import sys
import tokenize
import traceback
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

# What parsers and unpackers raise on bad content. RuntimeError covers deep nesting and a zip member that is marked
# as encrypted; the last two come from the header of a NumPy array.
BAD_CONTENT = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    SyntaxError,
    tokenize.TokenError,
)
_SHOWN_CHARACTERS = 200


class InputError(Exception):
    """A file, flag or setting cannot be used. The command line exits with status 2."""


class ModelError(Exception):
    """A model broke an evaluation rule or could not be trained. The command line exits with status 1."""


@contextmanager
def unreadable_input(place: object, fault: str) -> Iterator[None]:
    """Put this around any parsing of a user's file: what goes wrong inside becomes `place: fault (cause)`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: cannot read: {error.strerror or error}") from error
    except BAD_CONTENT as error:
        raise InputError(f"{place}: {fault} ({cause_of(error)})") from error


@contextmanager
def flags_as_settings(settings: Iterable[str]) -> Iterator[None]:
    """Readers name their remedies as flags. In a TASK or in Python, `--as-typed` is `as_typed=`."""
    try:
        yield
    except InputError as error:
        message = str(error)
        for setting in settings:
            flag = "--" + setting.replace("_", "-")
            message = re.sub(rf"{flag} (?=['\d]|\S+\+|\S+$)", f"{setting}=", message)
            message = re.sub(rf"{flag}(?![\w-])", f"{setting}=", message)
        raise InputError(message) from error


def cause_of(error: Exception) -> str:
    """A parser's complaint as one short line, without advice that is meant for programmers."""
    from pydantic import ValidationError

    if isinstance(error, ValidationError):
        return shortened(first_problem(error))
    if isinstance(error, RecursionError):
        return "its brackets are nested too deeply"
    if "set_int_max_str_digits" in str(error):
        return f"a number has more than {sys.get_int_max_str_digits():,} digits"
    if "is encrypted" in str(error):
        return "a file in it is marked as encrypted"
    return shortened(str(error).partition("\n")[0])


def shortened(text: str, limit: int = _SHOWN_CHARACTERS) -> str:
    """As much of a user's text as belongs in a message."""
    return text if len(text) <= limit else f"{text[:limit]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt name; empty if nothing is close."""
    close = get_close_matches(name, list(known), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def first_problem(error: "ValidationError") -> str:
    """A validation failure as one line."""
    problem = error.errors()[0]
    place = ".".join(
        str(part) for part in problem["loc"] if str(part).isidentifier() or isinstance(part, int)
    )
    if problem["type"] == "extra_forbidden":
        return f"unknown key {place!r}"
    message = problem["msg"].removeprefix("Value error, ")
    value = problem["input"]
    given = f" (given: {value!r})" if isinstance(value, str | int | float) else ""
    return f"{place + ': ' if place else ''}{message[0].lower()}{message[1:]}{given}"


def explain(error: Exception) -> str:
    """Why a model failed, in one line. A user's model can fail in any way."""
    if isinstance(error, ModelError | InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    file = (
        place.name if place.filename.startswith("<") else Path(place.filename).name
    )  # sent code has no file
    return " ".join(f"{type(error).__name__}: {error} ({file}:{place.lineno})".split())
