"""Arguments in, exit status out. Commands import what they need when they run, so that --help is quick."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from lmcompare import __version__
from lmcompare.cli import comparing, using
from lmcompare.errors import InputError, ModelError

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="lmcompare")
def program() -> None:
    """Compare language models on one task: predict a hidden word from the rest of its sentence.

    Exit status: 0 done, 1 a failed check or model, 2 bad input or usage.
    """


for _command in (*comparing.COMMANDS, *using.COMMANDS):
    program.add_command(_command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if "" not in sys.path:
        sys.path.append("")  # so that the script finds a module:Class in this folder, as `python -m` does
    try:
        status = program.main(arguments, "lmcompare", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except click.ClickException as error:
        status = _fail(error.format_message(), 2)
    except InputError as error:
        status = _fail(str(error), 2)
    except ModelError as error:
        status = _fail(str(error), 1)
    except (click.Abort, KeyboardInterrupt):
        status = _fail("interrupted; finished jobs are kept, and the same command resumes", _INTERRUPTED)
    except BrokenPipeError:  # as in `lmcompare score ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:
        status = _fail(f"{error.filename or 'cannot go on'}: {error.strerror or error}", 2)
    sys.exit(status or 0)


def _fail(message: str, status: int) -> int:
    click.echo(f"lmcompare: {' '.join(message.split())}", err=True)
    return status
