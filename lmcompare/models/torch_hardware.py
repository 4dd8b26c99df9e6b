"""The device and the threads on which PyTorch works."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from lmcompare.errors import ModelError
from lmcompare.numerics.threads import thread_count
from lmcompare.text.encoded import Text

# With less, threads mostly wait for each other, above all on a busy machine.
_TOKENS_WORTH_THREADS = 4000


def find_device(name: str) -> torch.device:
    """Return the device of this name, once it has been seen to work."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # each backend has its own way of being absent
        first_line = str(error).strip().partition("\n")[0]
        cause = first_line.partition(". ")[0]
        raise ModelError(f"cannot use the device {name!r} ({cause}); try device=cpu") from error
    return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if count == before:  # Setting it empties oneDNN's cache of kernels.
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def job_threads(text: Text) -> AbstractContextManager[None]:
    """Use the job's share of cores, read once: the number of threads decides how sums round."""
    return torch_threads(thread_count() if len(text.tokens) >= _TOKENS_WORTH_THREADS else 1)
