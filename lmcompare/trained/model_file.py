"""A trained model in one file, with its vocabulary and preprocessing: arrays and JSON, no pickle."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lmcompare.corpus.repeats import SentenceSet
from lmcompare.errors import InputError, unreadable_input
from lmcompare.files.opening import extension
from lmcompare.models.abilities import OwnVocabulary, WritesArpa
from lmcompare.models.specs import ModelSpec
from lmcompare.paths import ShortPaths
from lmcompare.storage import Format
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained.origin import Origin, SampleOfIds
from lmcompare.trained.state import State
from lmcompare.version import __version__

if TYPE_CHECKING:
    from lmcompare.trained.model import TrainedModel

# Version 2 added `training`, the arrays under training/, and the tokeniser's rules.
# Version 3 has a hash of every training sentence in place of a sample, and no absolute path.
_FORMAT = Format("lmcompare model", 3)
_EVERY_SENTENCE = "training/sentences"
_SAMPLE = "training/hashes"
_ARPA_OPENING_BYTES = 2**16


def write_model(path: Path, trained: "TrainedModel") -> None:
    require_replaceable(path)
    arrays = {"training/unseen": trained.unseen}
    training: dict[str, Any] = {"sentences": trained.train_sentences, "tokens": trained.train_tokens}
    if origin := trained.origin:
        name = ", ".join(ShortPaths(origin.name.split(", ")).throughout(origin.name.split(", ")))
        training |= {"name": name, "fingerprint": origin.fingerprint}
        is_whole = isinstance(origin.memory, SentenceSet)
        arrays[_EVERY_SENTENCE if is_whole else _SAMPLE] = origin.memory.hashes
    header = {
        "lmcompare": __version__,
        "preprocessing": trained.tokenizer.saved(),
        "model": _pack(trained, "", arrays, path.resolve().parent),
        "training": training,
        "vocabulary": trained.vocabulary.words if trained.vocabulary else None,
    }
    _FORMAT.write_archive(path, header, arrays)


def require_replaceable(path: Path) -> None:
    """Only an earlier model may be replaced."""
    if path.suffix.lower() == ".arpa":
        raise InputError(f"{path}: --out writes lmcompare's own format; --arpa writes an ARPA file, under another name")
    if _has_content(path):
        try:
            _FORMAT.read_header(path)
        except InputError as error:
            raise InputError(f"{path}: this exists and is not a saved model; choose another name") from error


def require_arpa_possible(path: Path, spec: ModelSpec) -> None:
    """Only an earlier ARPA file may be replaced."""
    if not issubclass(spec.model_class, WritesArpa):
        raise InputError(f"--arpa: {spec.name} is not an n-gram model")
    if extension(path) != path.suffix.lower():
        raise InputError(f"{path}: --arpa writes plain text; compress it afterwards")
    if _has_content(path):
        with unreadable_input(path, "cannot read"), path.open("rb") as stream:
            if b"\\data\\" not in stream.read(_ARPA_OPENING_BYTES).split():
                raise InputError(f"{path}: this exists and is not an ARPA file; choose another --arpa")


def _has_content(path: Path) -> bool:
    return path.is_dir() or (path.exists() and path.stat().st_size > 0)


def read_model(path: Path, kind: type["TrainedModel"]) -> "TrainedModel":
    header, arrays = _FORMAT.read_archive(path)
    with _FORMAT.reading(path):
        vocabulary = None if header["vocabulary"] is None else Vocabulary(tuple(header["vocabulary"]))
        tokenizer = Tokenizer.from_saved(header["preprocessing"])

        def unpack(packed: dict[str, Any], folder: str) -> "TrainedModel":
            spec = ModelSpec.of(_located(packed, path.resolve().parent)).without_defaults()
            members = [unpack(member, f"{folder}{index}/") for index, member in enumerate(packed["members"])]
            inside = {name.removeprefix(folder): array for name, array in arrays.items() if name.startswith(folder)}
            state = State(packed["values"], {name: array for name, array in inside.items() if "/" not in name})
            model = spec.build() if vocabulary is None else state.restored_in(spec.build(), [m.model for m in members])
            return kind(spec, model, vocabulary, tokenizer, members)

        trained = unpack(header["model"], "")
        if training := header.get("training"):
            trained.unseen = arrays["training/unseen"]
            trained.train_sentences, trained.train_tokens = training["sentences"], training["tokens"]
            if "name" in training:
                memory = _memory(arrays, trained)
                trained.origin = Origin(training["name"], training["fingerprint"], memory)
        return trained


def _memory(arrays: dict[str, np.ndarray], trained: "TrainedModel") -> SentenceSet | SampleOfIds:
    if _EVERY_SENTENCE in arrays:
        return SentenceSet(arrays[_EVERY_SENTENCE])
    assert trained.vocabulary is not None
    return SampleOfIds(arrays[_SAMPLE], trained.vocabulary, trained.tokenizer)


def _located(packed: dict[str, Any], home: Path) -> dict[str, Any]:
    """The model's table, with the paths that were saved as relative to its `home` folder."""
    settings = dict(packed["spec"].get("settings", {}))
    for name in packed.get("relative", []):
        settings[name] = os.path.normpath(home / settings[name])
    return {**packed["spec"], "settings": settings}


def _pack(trained: "TrainedModel", folder: str, arrays: dict[str, np.ndarray], home: Path) -> dict[str, Any]:
    state = State.of(trained.spec.name, trained.model) if trained.vocabulary else State({}, {})
    arrays |= {folder + name: array for name, array in state.arrays.items()}
    members = [_pack(member, f"{folder}{index}/", arrays, home) for index, member in enumerate(trained.members)]
    table = trained.spec.table()
    shortened = ShortPaths(table).throughout(table)
    # A model may open its files again when it is loaded, so their paths must still lead to them.
    relative = []
    if not isinstance(trained.model, OwnVocabulary):
        for name, value in table["settings"].items():
            is_shortened = shortened["settings"][name] != value
            if is_shortened and isinstance(value, str) and os.path.exists(value):
                shortened["settings"][name] = os.path.relpath(Path(value).resolve(), home)
                relative.append(name)
            elif not members:
                shortened["settings"][name] = value
    return {"spec": shortened, "relative": relative, "values": state.values, "members": members}
