"""Which code a model's numbers depend on, so that changed code is never served stored results."""

import ast
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path

from lmcompare.storage import digest, file_digest, source_digest

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def code_version(model_class: type) -> str:
    """A hash of the class's source files. With no file to go by, as in a notebook, it never repeats."""
    parts = []
    for base in model_class.__mro__:
        module = base.__module__
        if module.startswith("lmcompare.models."):
            family = module.split(".")[2]
            parts.append(source_digest(f"models/{family}.py", f"models/{family}/*.py"))
        elif module.partition(".")[0] not in sys.stdlib_module_names:
            # A class made by a function differs by that function's arguments.
            if module == "__main__" or not _file(module) or "<locals>" in base.__qualname__:
                return uuid.uuid4().hex
            parts += map(file_digest, own_modules(module).values())
    return digest(parts)


def own_modules(module: str) -> dict[str, Path]:
    """The module and all that it imports, directly or not, from its own package or from uninstalled files."""
    found: dict[str, Path] = {}

    def visit(name: str) -> None:
        package = name.partition(".")[0]
        if name in found or package == "lmcompare" or not (root := _file(package) or _file(name)):
            return
        if (package == module.partition(".")[0] or not is_installed(root)) and (file := _file(name)):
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
