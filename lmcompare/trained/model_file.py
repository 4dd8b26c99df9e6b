"""The one file in which a trained model is saved, with its vocabulary and preprocessing.

The file holds arrays and JSON, and no pickle.
"""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lmcompare.corpus.repeats import SentenceSet
from lmcompare.errors import InputError, unreadable_input
from lmcompare.files.opening import extension
from lmcompare.models.abilities import Ngram
from lmcompare.models.contract import Model
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.specs import ModelSpec
from lmcompare.paths import ShortPaths, named_briefly, relative_path
from lmcompare.stored_formats import MODEL
from lmcompare.text.pieces import PieceCutter
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained.older_models import SampleOfIds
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
    sentences: SentenceSet | SampleOfIds


@dataclass(eq=False, repr=False)
class SavedModel:
    """All that a model's file holds."""

    spec: ModelSpec
    model: Model
    #: None for a pretrained model that is used as it came.
    vocabulary: Vocabulary | None
    tokenizer: Tokenizer
    members: Sequence["SavedModel"] = ()
    #: The ids of the tokens that training never saw.
    unseen: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    train_sentences: int = 0
    train_tokens: int = 0
    origin: Origin | None = None
    #: Stored scores are reused for a model with the same key, such as its file's hash.
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


def write_model(path: Path, saved: SavedModel) -> None:
    require_replaceable(path)
    arrays = {"training/unseen": saved.unseen}
    training: dict[str, Any] = {
        "sentences": saved.train_sentences,
        "tokens": saved.train_tokens,
    }
    origin = saved.origin
    if origin:
        is_whole = isinstance(origin.sentences, SentenceSet)
        training["name"] = origin.name
        training["fingerprint"] = origin.fingerprint
        training["remembers"] = _EVERY_SENTENCE if is_whole else _SAMPLE_OF_IDS
        arrays["training/hashes"] = origin.sentences.hashes
    header: dict[str, Any] = {
        "lmcompare": __version__,
        "preprocessing": saved.tokenizer.saved(),
        "model": _pack(saved, "", arrays, path.resolve().parent),
        "training": training,
        "vocabulary": saved.vocabulary.words if saved.vocabulary else None,
    }
    if saved.vocabulary and saved.vocabulary.cutter:
        arrays[_PIECES] = np.frombuffer(saved.vocabulary.cutter.stored, np.uint8)
        header["endings"] = sorted(saved.vocabulary.endings)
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
    """Refuse a model that has no ARPA form, and a path that holds anything but an ARPA file."""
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


def read_model(path: Path) -> SavedModel:
    header, arrays = MODEL.read_archive(path)
    with MODEL.reading(path):
        vocabulary = _vocabulary(header, arrays)
        tokenizer = Tokenizer.from_saved(header["preprocessing"])

        def unpack(packed: dict[str, Any], folder: str) -> SavedModel:
            settings = packed["spec"].get("settings", {})
            for name in packed["relative"]:
                settings[name] = os.path.normpath(path.resolve().parent / settings[name])
            spec = ModelSpec.of(packed["spec"]).without_defaults()
            members = []
            for number, member in enumerate(packed["members"]):
                members.append(unpack(member, f"{folder}{number}/"))
            model = spec.build()
            if vocabulary is not None:
                own = [name for name in arrays if name.rpartition("/")[0] == folder[:-1]]
                own_arrays = {name.removeprefix(folder): arrays[name] for name in own}
                state = State(packed["values"], own_arrays)
                state.restored_in(model, [member.model for member in members])
            return SavedModel(spec, model, vocabulary, tokenizer, members)

        saved = unpack(header["model"], "")
        training = header["training"]
        saved.unseen = arrays["training/unseen"]
        saved.train_sentences = training["sentences"]
        saved.train_tokens = training["tokens"]
        if "name" in training:
            sentences: SentenceSet | SampleOfIds = SentenceSet(arrays["training/hashes"])
            if vocabulary and training["remembers"] == _SAMPLE_OF_IDS:
                sentences = SampleOfIds(sentences.hashes, vocabulary, tokenizer)
            name = named_briefly(training["name"].split(", "))  # format 2 listed every path
            saved.origin = Origin(name, training["fingerprint"], sentences)
        # A model that has members or is pretrained depends on more than its own file.
        if not (saved.members or isinstance(saved.model, Pretrained)):
            saved.key = MODEL.archive_digest(path)
        return saved


def _vocabulary(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Vocabulary | None:
    words = header["vocabulary"]
    if words is None:
        return None
    if _PIECES not in arrays:
        return Vocabulary(tuple(words))
    cutter = PieceCutter(arrays[_PIECES].tobytes())
    return Vocabulary(tuple(words), cutter=cutter, endings=frozenset(header["endings"]))


def _pack(
    saved: SavedModel, folder: str, arrays: dict[str, np.ndarray], home: Path
) -> dict[str, Any]:
    """Return a model's part of the header, and add its arrays to `arrays`, under `folder`."""
    state = State({}, {})
    if saved.vocabulary:
        state = State.of(saved.spec.name, saved.model)
    for name, array in state.arrays.items():
        arrays[folder + name] = array
    members = []
    for number, member in enumerate(saved.members):
        members.append(_pack(member, f"{folder}{number}/", arrays, home))
    table, relative = _portable_table(saved, home)
    return {"spec": table, "relative": relative, "values": state.values, "members": members}


def _portable_table(saved: SavedModel, home: Path) -> tuple[dict[str, Any], list[str]]:
    """Return a model's table with short paths, and the settings that are relative to `home`."""
    table = saved.spec.table()
    portable = ShortPaths(table).throughout(table)
    if isinstance(saved.model, Ngram):  # its whole table is saved
        return portable, []
    # A model may open its files again when it is loaded, so their paths must still lead to them.
    settings = portable["settings"]
    relative = []
    for name, value in table["settings"].items():
        is_shortened = settings[name] != value
        if is_shortened and isinstance(value, str) and os.path.exists(value):
            settings[name] = relative_path(Path(value).resolve(), home)
            relative.append(name)
        elif not saved.members:
            settings[name] = value
    return portable, relative
