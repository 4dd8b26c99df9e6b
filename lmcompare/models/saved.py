"""A trained model in one file, with its vocabulary and preprocessing: arrays and JSON, no pickle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lmcompare import __version__
from lmcompare.errors import InputError, ModelError
from lmcompare.models.abilities import Composite
from lmcompare.models.contract import Model
from lmcompare.models.specs import ModelSpec
from lmcompare.models.training import Recipe
from lmcompare.storage import Format
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

_FORMAT = Format("lmcompare model", 1)


@dataclass(frozen=True)
class SavedModel:
    name: str
    model: Model
    vocabulary: Vocabulary
    tokenizer: Tokenizer


def save_model(path: Path, recipe: Recipe, model: Model, vocabulary: Vocabulary, tokenizer: Tokenizer) -> None:
    arrays: dict[str, np.ndarray] = {}
    header = {
        "lmcompare": __version__,
        "preprocessing": asdict(tokenizer),
        "model": _pack(recipe, model, "", arrays),
        "vocabulary": vocabulary.words,
    }
    _FORMAT.write_archive(path, header, arrays)


def is_saved_model(path: Path) -> bool:
    try:
        return bool(_FORMAT.read_header(path))
    except InputError:
        return False


def load_model(path: Path) -> SavedModel:
    header, arrays = _FORMAT.read_archive(path)
    with _FORMAT.reading(path):
        return SavedModel(
            header["model"]["spec"]["name"],
            _unpack(header["model"], "", arrays),
            Vocabulary(tuple(header["vocabulary"])),
            Tokenizer(**header["preprocessing"]),
        )


def _pack(recipe: Recipe, model: Model, folder: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    values = {}
    for name, value in model.state().items():
        if isinstance(value, np.ndarray) and value.dtype != object:
            arrays[folder + name] = value
            continue
        values[name] = value.item() if isinstance(value, np.generic) else value
        if not _survives_json(values[name]):
            raise ModelError(
                f"{recipe.spec.name}: cannot save {name!r}: keep it as an array or a JSON value, "
                "or define state() and restore()"
            )
    members = model.trained_members if isinstance(model, Composite) else []
    packed = [_pack(recipe.members[i], member, f"{folder}{i}/", arrays) for i, member in enumerate(members)]
    return {"spec": recipe.spec.table(), "values": values, "members": packed}


def _survives_json(value: Any) -> bool:
    """False also for what JSON would silently change, such as integer keys."""
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False


def _unpack(packed: dict[str, Any], folder: str, arrays: dict[str, np.ndarray]) -> Model:
    model = ModelSpec.of(packed["spec"]).build()
    if isinstance(model, Composite):
        model.trained_members = [_unpack(m, f"{folder}{i}/", arrays) for i, m in enumerate(packed["members"])]
    own = {name.removeprefix(folder): array for name, array in arrays.items() if name.startswith(folder)}
    model.restore(packed["values"] | {name: array for name, array in own.items() if "/" not in name})
    return model
