"""The two kinds of failure that a user is told about, and the wording of their messages."""

import lzma
import shlex
import sys
import tokenize
import traceback
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

# Parsers and unpackers raise these on bad content. RuntimeError covers deep nesting and a zip
# member that is marked as encrypted; the last two come from the header of a NumPy array.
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

_typed_as_keys: ContextVar[frozenset[str]] = ContextVar("typed_as_keys", default=frozenset())
_only_in_train: ContextVar[frozenset[str]] = ContextVar("only_in_train", default=frozenset())


class InputError(Exception):
    """A file, flag or setting cannot be used. The command line exits with status 2."""


class ModelError(Exception):
    """A model broke a rule or could not be trained. The command line exits with status 1."""


def install_advice(extra: str) -> str:
    return (
        f"install lmcompare with its `{extra}` extra, by `python launch.py setup {extra}` "
        f'or `pip install ".[{extra}]"` in its folder'
    )


@contextmanager
def unreadable_input(place: object, fault: str) -> Iterator[None]:
    """Turn what goes wrong while a user's file is parsed into `place: fault (cause)`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: cannot read: {error.strerror or error}") from error
    except BAD_CONTENT as error:
        raise InputError(f"{place}: {fault} ({cause_of(error)})") from error


@contextmanager
def typed_as_keys(settings: Iterable[str]) -> Iterator[None]:
    """Have `option` write these settings as a TASK or Python takes them, and not as flags."""
    token = _typed_as_keys.set(frozenset(settings))
    try:
        yield
    finally:
        _typed_as_keys.reset(token)


@contextmanager
def only_in_train(settings: Iterable[str]) -> Iterator[None]:
    """Have `option` name the command `train` too, since the user's command lacks these flags."""
    token = _only_in_train.set(frozenset(settings))
    try:
        yield
    finally:
        _only_in_train.reset(token)


def option(setting: str, *values: str | bool) -> str:
    """Write a setting for a message as this user types it: `--zeros keep`, or `zeros=keep`."""
    texts = [str(value).lower() if isinstance(value, bool) else value for value in values]
    if setting in _typed_as_keys.get():
        return f"{setting}={'+'.join(texts)}"
    name = setting.replace("_", "-")
    if values and isinstance(values[0], bool):
        return f"--{name}" if values[0] else f"--no-{name}"
    flag = " ".join([f"--{name}", *map(shlex.quote, texts)])
    return f"`lmcompare train {flag}`" if setting in _only_in_train.get() else flag


def cause_of(error: Exception) -> str:
    """Return a parser's complaint as one short line, without its advice for programmers."""
    from pydantic import ValidationError

    if isinstance(error, ValidationError):
        return shortened(first_problem(error))
    if isinstance(error, RecursionError):
        return "its brackets are nested too deeply"
    if "set_int_max_str_digits" in str(error):
        return f"a number has more than {sys.get_int_max_str_digits():,} digits"
    if "is encrypted" in str(error):
        return "a file in it is marked as encrypted"
    first_line = str(error).partition("\n")[0]
    return shortened(first_line)


def shortened(text: str, limit: int = _SHOWN_CHARACTERS) -> str:
    """Return as much of a user's text as belongs in a message."""
    return text if len(text) <= limit else f"{text[:limit]}..."


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in `1 word` or `2,000 words`."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def in_a_list(names: Iterable[str]) -> str:
    """Join names as a sentence does: a, b and c."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def first_of(names: Sequence[object]) -> str:
    """Name the first and count the rest, as in `a.txt and 2 more`."""
    return f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else str(names[0])


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a hint to append to a message about a misspelt name, or nothing if none is close."""
    close = get_close_matches(name, list(known), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def first_problem(error: "ValidationError") -> str:
    """Describe a validation's first failure in one line."""
    problem = error.errors()[0]
    keys = [part for part in problem["loc"] if isinstance(part, int) or part.isidentifier()]
    place = ".".join(str(key) for key in keys)
    if problem["type"] == "extra_forbidden":
        return f"unknown key {place!r}"
    message = problem["msg"].removeprefix("Value error, ")
    message = message[0].lower() + message[1:]
    if place:
        message = f"{place}: {message}"
    value = problem["input"]
    if isinstance(value, str | int | float):
        message += f" (given: {value!r})"
    return message


def explain(error: Exception) -> str:
    """Say in one line why a model failed. A user's model can fail in any way."""
    if isinstance(error, ModelError | InputError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    has_file = not frame.filename.startswith("<")  # code that was sent to a worker has none
    source = Path(frame.filename).name if has_file else frame.name
    message = f"{type(error).__name__}: {error} ({source}:{frame.lineno})"
    return " ".join(message.split())
