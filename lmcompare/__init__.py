"""Compare language models fairly: on hidden words, perplexity, grammar and human data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmcompare.version import __version__ as __version__

if TYPE_CHECKING:
    from lmcompare.api import compare, evaluate, load, plot, train
    from lmcompare.errors import InputError, ModelError
    from lmcompare.models.contract import Cost, Model
    from lmcompare.text.encoded import Text
    from lmcompare.trained.model import TrainedModel

__all__ = [
    "Cost",
    "InputError",
    "Model",
    "ModelError",
    "Text",
    "TrainedModel",
    "compare",
    "evaluate",
    "load",
    "plot",
    "train",
]

#: Where the classes are defined. The functions are in `api`.
_MODULES = {
    "Cost": "models.contract",
    "InputError": "errors",
    "Model": "models.contract",
    "ModelError": "errors",
    "Text": "text.encoded",
    "TrainedModel": "trained.model",
}


def __getattr__(name: str) -> Any:
    # Imported on use, so that the command line starts without NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'lmcompare' has no attribute {name!r}")
    module = import_module(f"lmcompare.{_MODULES.get(name, 'api')}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
