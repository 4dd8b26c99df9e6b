"""Slow models, kept in a run's folder so that a further task or mixture retrains none."""

import logging
import os
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lmcompare.errors import InputError
from lmcompare.models.contract import Model
from lmcompare.storage import Format
from lmcompare.text.encoded import Text
from lmcompare.trained.state import State, is_built_in, require_restorable
from lmcompare.training.recipe import Recipe

_FORMAT = Format("lmcompare cached model", 1)
_TRACE = "/trace"
_OUR_FILES = "[0-9a-f]" * 20 + ".npz"
# A model is slow if training it took longer than this, plus the time to write it at this rate.
_QUICK_SECONDS = 0.2
_BYTES_A_SECOND = 5e7
_log = logging.getLogger(__name__)


@dataclass
class ModelCache:
    """Each file holds one model's state, without its members, and may be deleted at any time."""

    folder: Path
    budget: float  # bytes

    def find(
        self, key: str, recipe: Recipe, members: list[Model]
    ) -> tuple[Model, float, np.ndarray] | None:
        """Return the model, the seconds that its training took, and its trace."""
        path = self.folder / f"{key}.npz"
        if not path.exists():
            return None
        try:
            with _FORMAT.reading(path):
                header, arrays = _FORMAT.read_archive(path)
                if header["key"] != key:
                    raise ValueError("it holds another model")
                trace = arrays.pop(_TRACE)
                state = State(header["values"], arrays)
                model = state.restored_in(deepcopy(recipe.model), members)
                os.utime(path)  # so that it counts as just used
                return model, header["seconds"], trace
        except InputError:
            _log.warning(f"{path} was damaged, so {recipe.spec.name} was trained again.")
            path.unlink(missing_ok=True)
            return None

    def keep(
        self, key: str, recipe: Recipe, model: Model, seconds: float, trace: np.ndarray, train: Text
    ) -> None:
        """Save a model, if it was slow to train and is within the budget."""
        if seconds < _QUICK_SECONDS:
            return
        # A model that cannot be saved, or a full disk, only means training again next time.
        with suppress(Exception):
            state = State.of(recipe.spec.name, model)
            size = sum(array.nbytes for array in state.arrays.values())
            is_quick = seconds < _QUICK_SECONDS + size / _BYTES_A_SECOND
            if is_quick or size >= self.budget:
                return
            if not is_built_in(type(model)):
                require_restorable(recipe.spec.name, model, deepcopy(recipe.model), train)
            self._make_room(size)
            header = {"key": key, "values": state.values, "seconds": seconds}
            arrays = state.arrays | {_TRACE: trace}
            _FORMAT.write_archive(self.folder / f"{key}.npz", header, arrays, durable=False)

    def _make_room(self, size: float) -> None:
        """Delete the files that were used longest ago, until `size` more bytes fit the budget."""
        newest_first = sorted(self.folder.glob(_OUR_FILES), key=os.path.getmtime, reverse=True)
        total = size
        for path in newest_first:
            total += path.stat().st_size
            if total > self.budget:
                path.unlink(missing_ok=True)
