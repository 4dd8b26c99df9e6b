"""The one file in which a trained model is saved, with its vocabulary and preprocessing.

The file holds arrays and JSON, and no pickle.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lmcompare.corpus.dataset import Dataset
from lmcompare.corpus.repeats import SentenceSet
from lmcompare.errors import InputError, unreadable_input
from lmcompare.files.opening import extension
from lmcompare.models.contract import Model
from lmcompare.models.ngram.contract import Ngram
from lmcompare.models.specs import ModelSpec
from lmcompare.paths import ShortPaths, relative_path
from lmcompare.stored_formats import MODEL
from lmcompare.text.pieces import PieceCutter
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained.older_models import SampleOfIds, short_name
from lmcompare.trained.state import State
from lmcompare.version import __version__

_EVERY_SENTENCE = "every sentence"
_SAMPLE_OF_IDS = "a sample of ids"
_PIECES = "vocabulary/pieces"
_ARPA_OPENING_BYTES = 2**16


@dataclass(frozen=True, eq=False)
class Origin:
    """A model's training text, remembered so that the model is never tested on it."""

    name: str
    fingerprint: str
    memory: SentenceSet | SampleOfIds

    def is_of(self, dataset: Dataset) -> bool:
        """Tell whether this is the very text that the dataset trains on."""
        return self.fingerprint == dataset.train.fingerprint


@dataclass(eq=False, repr=False)
class Contents:
    """All that a model's file holds."""

    spec: ModelSpec
    model: Model
    #: None for a pretrained model that is used as it came.
    vocabulary: Vocabulary | None
    tokenizer: Tokenizer
    members: Sequence["Contents"] = ()
    #: The ids of the tokens that training never saw.
    unseen: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    train_sentences: int = 0
    train_tokens: int = 0
    origin: Origin | None = None


def write_model(path: Path, contents: Contents) -> None:
    require_replaceable(path)
    arrays = {"training/unseen": contents.unseen}
    training: dict[str, Any] = {
        "sentences": contents.train_sentences,
        "tokens": contents.train_tokens,
    }
    origin = contents.origin
    if origin:
        is_whole = isinstance(origin.memory, SentenceSet)
        training["name"] = origin.name
        training["fingerprint"] = origin.fingerprint
        training["remembers"] = _EVERY_SENTENCE if is_whole else _SAMPLE_OF_IDS
        arrays["training/hashes"] = origin.memory.hashes
    header: dict[str, Any] = {
        "lmcompare": __version__,
        "preprocessing": contents.tokenizer.saved(),
        "model": _pack(contents, "", arrays, path.resolve().parent),
        "training": training,
        "vocabulary": contents.vocabulary.words if contents.vocabulary else None,
    }
    if contents.vocabulary and contents.vocabulary.cutter:
        arrays[_PIECES] = np.frombuffer(contents.vocabulary.cutter.stored, np.uint8)
        header["endings"] = sorted(contents.vocabulary.endings)
    MODEL.write_archive(path, header, arrays)


def require_replaceable(path: Path) -> None:
    """Refuse a path at which a saved model would replace anything but an earlier one."""
    if path.suffix.lower() == ".arpa":
        raise InputError(
            f"{path}: --out writes lmcompare's own format; "
            "--arpa writes an ARPA file, under another name"
        )
    if _has_content(path):
        try:
            MODEL.require_archive(path)
        except InputError as error:
            problem = "this exists and is not a saved model; choose another name"
            raise InputError(f"{path}: {problem}") from error


def require_arpa_possible(path: Path, spec: ModelSpec, has_pieces: bool) -> None:
    """Refuse a model that has no ARPA form, and a path that is unfit for one.

    Only an earlier ARPA file may be replaced.
    """
    if not issubclass(spec.model_class, Ngram):
        raise InputError(f"--arpa: {spec.name} is not an n-gram model")
    if has_pieces:
        raise InputError(
            f"{path}: an ARPA file cannot say how to cut words into pieces; "
            "save the model with --out, or train it without --pieces"
        )
    if extension(path) != path.suffix.lower():
        raise InputError(f"{path}: --arpa writes plain text; compress it afterwards")
    if _has_content(path):
        with unreadable_input(path, "cannot read"), path.open("rb") as stream:
            opening = stream.read(_ARPA_OPENING_BYTES)
        if b"\\data\\" not in opening.split():
            raise InputError(f"{path}: this exists and is not an ARPA file; choose another --arpa")


def _has_content(path: Path) -> bool:
    return path.is_dir() or (path.exists() and path.stat().st_size > 0)


def read_model(path: Path) -> Contents:
    header, arrays = MODEL.read_archive(path)
    with MODEL.reading(path):
        vocabulary = _vocabulary(header, arrays)
        tokenizer = Tokenizer.from_saved(header["preprocessing"])
        home = path.resolve().parent

        def unpack(packed: dict[str, Any], folder: str) -> Contents:
            spec = ModelSpec.of(_located(packed, home)).without_defaults()
            members = []
            for number, member in enumerate(packed["members"]):
                members.append(unpack(member, f"{folder}{number}/"))
            model = spec.build()
            if vocabulary is not None:
                state = State(packed["values"], _arrays_in(folder, arrays))
                state.restored_in(model, [member.model for member in members])
            return Contents(spec, model, vocabulary, tokenizer, members)

        contents = unpack(header["model"], "")
        training = header["training"]
        contents.unseen = arrays["training/unseen"]
        contents.train_sentences = training["sentences"]
        contents.train_tokens = training["tokens"]
        if "name" in training:
            memory = _memory(training["remembers"], arrays["training/hashes"], contents)
            contents.origin = Origin(short_name(training["name"]), training["fingerprint"], memory)
        return contents


def _vocabulary(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Vocabulary | None:
    words = header["vocabulary"]
    if words is None:
        return None
    if _PIECES not in arrays:
        return Vocabulary(tuple(words))
    cutter = PieceCutter(arrays[_PIECES].tobytes())
    return Vocabulary(tuple(words), cutter=cutter, endings=frozenset(header["endings"]))


def _arrays_in(folder: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return one model's own arrays, without those of its members."""
    own = {}
    for name, array in arrays.items():
        attribute = name.removeprefix(folder)
        if name.startswith(folder) and "/" not in attribute:
            own[attribute] = array
    return own


def _memory(kind: str, hashes: np.ndarray, contents: Contents) -> SentenceSet | SampleOfIds:
    if kind == _EVERY_SENTENCE:
        return SentenceSet(hashes)
    assert contents.vocabulary is not None
    return SampleOfIds(hashes, contents.vocabulary, contents.tokenizer)


def _located(packed: dict[str, Any], home: Path) -> dict[str, Any]:
    """Return a model's table, resolving the paths that were saved relative to its `home` folder."""
    settings = dict(packed["spec"].get("settings", {}))
    for name in packed["relative"]:
        settings[name] = os.path.normpath(home / settings[name])
    return {**packed["spec"], "settings": settings}


def _pack(
    contents: Contents, folder: str, arrays: dict[str, np.ndarray], home: Path
) -> dict[str, Any]:
    """Return a model's part of the header, and add its arrays to `arrays`, under `folder`."""
    state = State({}, {})
    if contents.vocabulary:
        state = State.of(contents.spec.name, contents.model)
    for name, array in state.arrays.items():
        arrays[folder + name] = array
    members = []
    for number, member in enumerate(contents.members):
        members.append(_pack(member, f"{folder}{number}/", arrays, home))
    table, relative = _portable_table(contents, home)
    return {"spec": table, "relative": relative, "values": state.values, "members": members}


def _portable_table(contents: Contents, home: Path) -> tuple[dict[str, Any], list[str]]:
    """Return a model's table with short paths, and the settings that are relative to `home`."""
    table = contents.spec.table()
    portable = ShortPaths(table).throughout(table)
    if isinstance(contents.model, Ngram):  # its whole table is saved
        return portable, []
    # A model may open its files again when it is loaded, so their paths must still lead to them.
    settings = portable["settings"]
    relative = []
    for name, value in table["settings"].items():
        is_shortened = settings[name] != value
        if is_shortened and isinstance(value, str) and os.path.exists(value):
            settings[name] = relative_path(Path(value).resolve(), home)
            relative.append(name)
        elif not contents.members:
            settings[name] = value
    return portable, relative
