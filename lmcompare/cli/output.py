"""Standard output behaves alike on every system."""

import errno
import io
import os
import sys
from typing import Any

_IS_WINDOWS = sys.platform == "win32"


class Redirected(io.FileIO):
    """A file or a pipe. Windows reports a pipe that its reader has closed as a bad argument."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if _IS_WINDOWS and error.errno == errno.EINVAL:
                raise BrokenPipeError from error
            raise


def prepare_stdout() -> None:
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if sys.stdout is sys.__stdout__ and not sys.stdout.isatty():
        # Without a buffer, as under PYTHONUNBUFFERED, a write that a full disk cuts short would
        # pass for a whole one.
        buffered = io.BufferedWriter(Redirected(sys.stdout.fileno(), "w", closefd=False))
        is_chosen = "PYTHONIOENCODING" in os.environ
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding if is_chosen else "utf-8")
    sys.stdout.reconfigure(errors="backslashreplace")  # the console may lack a user's characters
