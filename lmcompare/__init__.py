"""Compare language models on one task: predict a hidden word from the rest of its sentence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lmcompare.api import compare
    from lmcompare.errors import InputError, ModelError
    from lmcompare.models.contract import Model
    from lmcompare.text.encoded import Text

__version__ = "0.1.0"
__all__ = ["InputError", "Model", "ModelError", "Text", "compare"]

_HOMES = {
    "InputError": "errors",
    "Model": "models.contract",
    "ModelError": "errors",
    "Text": "text.encoded",
    "compare": "api",
}


def __getattr__(name: str) -> Any:
    # Imported on use, so that the command line starts without NumPy.
    if name not in _HOMES:
        raise AttributeError(f"module 'lmcompare' has no attribute {name!r}")
    return getattr(import_module(f"lmcompare.{_HOMES[name]}"), name)
