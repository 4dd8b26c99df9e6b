"""Where PyTorch does its work."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from lmcompare.errors import ModelError
from lmcompare.numerics.threads import thread_count
from lmcompare.text.encoded import Text

# With less, threads mostly wait for each other, above all on a busy machine.
_TOKENS_WORTH_THREADS = 4000


def find_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # each backend has its own way of being absent
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise ModelError(f"cannot use the device {name!r} ({cause}); try device=cpu") from error
    return device


@contextmanager
def job_threads(text: Text) -> Iterator[None]:
    """The job's share of cores, read once: the number of threads decides how sums are rounded."""
    before = torch.get_num_threads()
    torch.set_num_threads(thread_count() if len(text.tokens) >= _TOKENS_WORTH_THREADS else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
