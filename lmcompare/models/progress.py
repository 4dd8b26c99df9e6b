"""A model's long training shows a progress bar, if whoever trains it wants one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_line: ContextVar[int | None] = ContextVar("progress_line", default=None)


@contextmanager
def showing_progress(wanted: bool, line: int = 0) -> Iterator[None]:
    """Turn training bars on or off. A worker draws on line 1, below the bar of its run."""
    token = _line.set(line if wanted else None)
    try:
        yield
    finally:
        _line.reset(token)


def training_bar(title: str, steps: int) -> tqdm:
    line = _line.get()
    # `disable=None` draws the bar only on a terminal.
    disable = True if line is None else None
    return tqdm(total=steps, desc=title, leave=False, position=line, disable=disable)
