"""The command line. A command imports what it needs when it runs, so that --help is quick."""

import atexit
import errno
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from lmcompare.cli import catalogue, checking, running, scoring, using
from lmcompare.errors import InputError, ModelError
from lmcompare.version import __version__

_IS_WINDOWS = sys.platform == "win32"
_INTERRUPTED = 130
_RESUMES = "interrupted; finished jobs are kept, and the same command resumes"
_AFTER_INTERRUPTION = {
    **dict.fromkeys(["run", "perplexity", "pairs", "suites", "human", "effects"], _RESUMES),
    "replicate": "interrupted; any finished jobs are kept",
    "train": "interrupted; no file was left half written, and training starts again next time",
    "score": "interrupted; the output is incomplete",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="lmcompare")
def program() -> None:
    """Compare language models fairly: on hidden words, perplexity, grammar and human data.

    `lmcompare COMMAND --help` explains a command. To start, try `lmcompare run`.

    Exit status: 0 done, 1 a failed check or model, 2 bad input or usage.
    """


for _module in (running, checking, scoring, using, catalogue):
    for _command in _module.COMMANDS:
        program.add_command(_command)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        _say(prefix + record.getMessage())


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # The libraries leave a great many lasting objects. Searching them for cycles, as they load and
    # again at the exit, takes a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if "" not in sys.path:
        sys.path.append("")  # to find a module:Class in this folder, as `python -m` does
    _prepare_stdout()
    logger = logging.getLogger("lmcompare")
    logger.handlers = [_Notices()]
    logger.propagate = False
    logger.setLevel(logging.INFO)
    status = _status(list(sys.argv[1:] if arguments is None else arguments))
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # With status 2, the command has met the fault, and has said so.
        if status != 2 and not isinstance(error, BrokenPipeError):
            status = _fail(f"standard output: cannot write: {error.strerror}", 2)
    sys.exit(status)


def _status(arguments: list[str]) -> int:
    """Invoke the command directly, since click's own `main` turns a closed pipe into status 1."""
    try:
        _require_utf8(arguments)
        with program.make_context("lmcompare", arguments) as context:
            return program.invoke(context) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), 2)
    except InputError as error:
        return _fail(str(error), 2)
    except ModelError as error:
        return _fail(str(error), 1)
    except (click.Abort, KeyboardInterrupt):
        command = arguments[0] if arguments else ""
        return _fail(_AFTER_INTERRUPTION.get(command, "interrupted"), _INTERRUPTED)
    except BrokenPipeError:  # as in `lmcompare score ... | head`
        return 0
    except OSError as error:
        return _fail(f"{error.filename or 'standard output'}: {error.strerror or error}", 2)


def _require_utf8(arguments: Sequence[str]) -> None:
    """Names and labels end up in results, which are UTF-8."""
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"the argument {os.fsencode(argument)!r} is not UTF-8; rename or retype it"
            ) from error


def _say(message: str) -> None:
    click.echo(f"lmcompare: {' '.join(message.split())}", err=True)


def _fail(message: str, status: int) -> int:
    _say(message)
    return status


class Redirected(io.FileIO):
    """A file or a pipe. Windows reports a pipe that its reader has closed as a bad argument."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if _IS_WINDOWS and error.errno == errno.EINVAL:
                raise BrokenPipeError from error
            raise


def _prepare_stdout() -> None:
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if sys.stdout is sys.__stdout__ and not sys.stdout.isatty():
        # Without a buffer, as under PYTHONUNBUFFERED, a write that a full disk cuts short would
        # pass for a whole one.
        buffered = io.BufferedWriter(Redirected(sys.stdout.fileno(), "w", closefd=False))
        is_chosen = "PYTHONIOENCODING" in os.environ
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding if is_chosen else "utf-8")
    sys.stdout.reconfigure(errors="backslashreplace")  # the console may lack a user's characters
