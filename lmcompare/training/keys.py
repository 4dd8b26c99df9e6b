"""Keys, by which anything stored is reused only for the same content, code and libraries."""

import ast
import os
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from lmcompare.errors import InputError
from lmcompare.files.opening import find_files, user_path
from lmcompare.models.specs import ModelSpec
from lmcompare.storage import digest, file_digest, source_digest
from lmcompare.text.encoded import Text
from lmcompare.trained.state import is_built_in

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
OUR_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "kenlm",
    "regex",
    "sentencex",
    "sentencepiece",
    "tokenizers",
    "torch",
    "transformers",
)


def model_key(spec: ModelSpec, *content: Any) -> str:
    # Our own models hash their files in `prepare`.
    files = [] if is_built_in(spec.model_class) else _named_files_key(spec.settings())
    return content_key(spec.model_class, spec.table(), files, *content)


def content_key(owner: type, *content: Any) -> str:
    """Hash the content, with the code and the libraries' versions that its results depend on.

    The code is all of this package's, and that of `owner` if it is a user's model or task class.
    With no source to go by, as in a notebook, the key never repeats.
    """
    modules: dict[str, Path] = {}
    for base in owner.__mro__:
        package = _package_of(base.__module__)
        if package == "lmcompare" or package in sys.stdlib_module_names:
            continue
        # A class made by a function differs by that function's arguments.
        if package == "__main__" or not _file(base.__module__) or "<locals>" in base.__qualname__:
            return uuid.uuid4().hex
        modules |= own_modules(base.__module__)
    libraries = set(OUR_LIBRARIES)
    for module, file in modules.items():
        for imported in _imports(module, file):
            libraries.update(_distributions().get(_package_of(imported), []))
    our_code = source_digest("**/*.py")
    users_code = [file_digest(file) for file in modules.values()]
    versions = [(library, library_version(library)) for library in sorted(libraries)]
    return digest((our_code, users_code), versions, *content)


def _named_files_key(setting: Any) -> list[Any]:
    """Hash each file that a setting names. A folder's files count by their sizes and times."""
    if isinstance(setting, dict):
        setting = list(setting.values())
    if isinstance(setting, list):
        return [_named_files_key(value) for value in setting]
    if not (isinstance(setting, str) and setting.strip("/\\")):
        return []
    path = user_path(setting)
    if os.path.isfile(path):
        return [file_digest(path)]
    states = []
    with suppress(InputError, OSError):  # an empty folder, or one that cannot be listed
        for file in find_files(setting) if os.path.isdir(path) else ():
            status = file.stat()
            states.append((str(file), status.st_size, status.st_mtime_ns))
    return states


def text_key(text: Text | None) -> str | None:
    """Hash a text with its document boundaries and what was typed, which a model may read."""
    if not text:
        return None
    typed = text.typed.sentences.tolist() if text.typed else None
    return digest(text.fingerprint, text.documents, typed)


@cache
def library_version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


_distributions = cache(packages_distributions)


def own_modules(module: str) -> dict[str, Path]:
    """Find the files of a module and of all that it imports, directly or not.

    Only the module's own package and files that are not installed are followed.
    """
    found: dict[str, Path] = {}

    def visit(name: str) -> None:
        package = _package_of(name)
        if name in found or package == "lmcompare":
            return
        root = _file(package) or _file(name)
        if root is None or (package != _package_of(module) and is_installed(root)):
            return
        file = _file(name)
        if file is None:
            return
        found[name] = file
        for imported in _imports(name, file):
            visit(imported)

    visit(module)
    return found


def is_installed(file: Path) -> bool:
    return any(file.is_relative_to(folder) for folder in _INSTALLED)


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _file(module: str) -> Path | None:
    with suppress(ImportError, ValueError, AttributeError):  # a name that is no module
        spec = find_spec(module)
        if spec and spec.origin and Path(spec.origin).is_file():
            return Path(spec.origin)
    return None


def _imports(module: str, file: Path) -> Iterator[str]:
    """Yield the full name of all that a module imports. Some of the names are not modules."""
    if file.suffix != ".py":
        return
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            as_written = "." * node.level + (node.module or "")
            source = resolve_name(as_written, package)
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)
