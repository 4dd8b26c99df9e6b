"""What tells one pretrained model from another, found without importing PyTorch or transformers."""

import sys
import time
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from lmcompare import score_store
from lmcompare.storage import digest, file_digest, source_digest

_LIBRARIES = (
    "numpy",
    "regex",
    "safetensors",
    "sentencepiece",
    "tokenizers",
    "torch",
    "transformers",
)
# A younger file could be written again within the same tick of a coarse clock, such as FAT's.
_SETTLED_NANOSECONDS = 3e9


class FileState(NamedTuple):
    """What changes whenever a file is written, even if its time of modification is set back."""

    path: Path
    size: int
    modified: int
    changed: int
    inode: int

    @classmethod
    def of(cls, path: Path) -> "FileState":
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    def digest(self) -> str:
        """Hash the file's content. Weights take seconds to read, so the hash is kept."""
        age = time.time_ns() - max(self.modified, self.changed)
        if age < _SETTLED_NANOSECONDS:
            return file_digest(self.path)
        key = digest("file", str(self.path.resolve()), self[1:])
        return score_store.cached(key, lambda: file_digest(self.path))


@cache
def folder_digest(files: tuple[FileState, ...]) -> str:
    return digest([(file.path.name, file.digest()) for file in files])


def commit_on_hub(name: str, revision: str) -> str | None:
    """Return the commit that a revision stands for, or None if loading is going to fail."""
    try:
        return _commit(name, revision)
    except Exception:  # the hub's client has errors of its own, which loading explains
        return None


@cache
def _commit(name: str, revision: str) -> str:
    """Ask once in a process, so that a branch which moves meanwhile cannot mix two models."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name


@cache
def software_digest() -> str:
    """Hash our code, and the versions of the libraries that cut text and compute scores."""
    return digest(source_digest("**/*.py"), [_version(library) for library in _LIBRARIES])


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def precision_is_lowered(device: str) -> bool:
    """Say whether the user's program has told PyTorch to round more than a model's dtype says."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    try:
        is_autocast = torch.is_autocast_enabled(device.partition(":")[0])
        return is_autocast or torch.get_float32_matmul_precision() != "highest"
    except RuntimeError:  # an unknown device, or a precision that was set for one backend alone
        return True
