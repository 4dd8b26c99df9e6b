"""The one rule for reusing anything that is stored: the same content, the same code and the same libraries."""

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
from lmcompare.storage import digest, file_digest, source_digest
from lmcompare.text.encoded import Text

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_OUR_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "kenlm",
    "sentencex",
    "torch",
    "transformers",
)


def content_key(owner: type, *content: Any) -> str:
    """A hash of the content, of all of this package's source, of the source of a user's model or task class, and
    of the versions of the libraries that they use. With no source to go by, as in a notebook, it never repeats."""
    modules: dict[str, Path] = {}
    for base in owner.__mro__:
        if base.__module__.partition(".")[0] not in ("lmcompare", *sys.stdlib_module_names):
            # A class made by a function differs by that function's arguments.
            if (
                base.__module__ == "__main__"
                or not _file(base.__module__)
                or "<locals>" in base.__qualname__
            ):
                return uuid.uuid4().hex
            modules |= own_modules(base.__module__)
    packages = {
        name.partition(".")[0]
        for module, file in modules.items()
        for name in _imports(module, file)
    }
    imported = [library for package in packages for library in _distributions().get(package, [])]
    libraries = sorted({*_OUR_LIBRARIES, *imported})
    code = source_digest("**/*.py"), [file_digest(file) for file in modules.values()]
    return digest(code, [(library, library_version(library)) for library in libraries], *content)


def named_files_key(setting: Any) -> list[Any]:
    """A hash of each file that a setting names. A folder's files count by their sizes and times."""
    if isinstance(setting, dict):
        setting = list(setting.values())
    if isinstance(setting, list):
        return [key for value in setting for key in named_files_key(value)]
    if not (isinstance(setting, str) and setting.strip("/\\")):
        return []
    path = user_path(setting)
    if os.path.isfile(path):
        return [file_digest(path)]
    states = []
    with suppress(InputError, OSError):  # an empty folder, or one that cannot be listed
        for file in find_files(setting) if os.path.isdir(path) else ():
            states.append((str(file), file.stat().st_size, file.stat().st_mtime_ns))
    return states


def text_key(text: Text | None) -> str | None:
    """A signature leaves out the document boundaries and what was typed, but a model may read them."""
    if not text:
        return None
    return digest(
        text.fingerprint, text.documents, text.typed.sentences.tolist() if text.typed else None
    )


@cache
def library_version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


_distributions = cache(packages_distributions)


def own_modules(module: str) -> dict[str, Path]:
    """The module and all that it imports, directly or not, from its own package or from uninstalled files."""
    found: dict[str, Path] = {}

    def visit(name: str) -> None:
        package = name.partition(".")[0]
        if name in found or package == "lmcompare" or not (root := _file(package) or _file(name)):
            return
        if (package == module.partition(".")[0] or not is_installed(root)) and (
            file := _file(name)
        ):
            found[name] = file
            for imported in _imports(name, file):
                visit(imported)

    visit(module)
    return found


def is_installed(file: Path) -> bool:
    return any(map(file.is_relative_to, _INSTALLED))


def _file(module: str) -> Path | None:
    with suppress(ImportError, ValueError, AttributeError):  # a name that is no module
        if (spec := find_spec(module)) and spec.origin and Path(spec.origin).is_file():
            return Path(spec.origin)
    return None


def _imports(module: str, file: Path) -> Iterator[str]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))
