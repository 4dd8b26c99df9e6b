"""Training one model for later use."""

from collections.abc import Iterator
from pathlib import Path

from lmcompare.errors import InputError, ModelError
from lmcompare.experiment.jobs import explain
from lmcompare.experiment.planning import require_memory
from lmcompare.experiment.settings import Experiment
from lmcompare.experiment.workers import available_memory
from lmcompare.models.ngram.arpa_writer import write_arpa
from lmcompare.models.ngram.base import BackoffModel
from lmcompare.models.saved import is_saved_model, save_model
from lmcompare.models.specs import ModelSpec
from lmcompare.models.training import Recipe, Trainer
from lmcompare.storage import atomic_file
from lmcompare.text.dataset import load_dataset
from lmcompare.text.files import extension

_ARPA_OPENING_BYTES = 2**16


def train_and_save(
    name: str, settings: Experiment, sentences: int | None, out: Path, arpa: Path | None
) -> Iterator[str]:
    """Yields what the user is told."""
    spec = ModelSpec.of(name)
    if arpa and not isinstance(spec.build(), BackoffModel):
        raise InputError(f"--arpa: {name} is not an n-gram model")
    _refuse_to_overwrite(out, arpa)
    dataset = load_dataset(settings, for_testing=False)
    text = dataset.ordered(settings.seed)
    text = text[: settings.sizes_within(len(text), [sentences or "all"])[0]]
    recipe = Recipe(spec, text, settings.seed)
    require_memory(name, recipe, text, text[:1], available_memory())
    try:
        model = Trainer(text, dataset.dev).trained(recipe)
    except Exception as error:  # a user's model can fail in any way
        raise ModelError(f"{name} failed: {explain(error)}") from error
    save_model(out, recipe, model, text.vocabulary, settings.tokenizer)
    yield f"Saved {out}: {name}, {len(text.vocabulary):,} candidates, trained on {len(text):,} sentences."
    if arpa and isinstance(model, BackoffModel):
        with atomic_file(arpa) as stream:
            write_arpa(model.table, model.words_, stream)
        yield f"Saved {arpa}"
    yield from (*dataset.notes, *model.notes())


def _refuse_to_overwrite(out: Path, arpa: Path | None) -> None:
    """Only an earlier model may be replaced."""
    if out.suffix.lower() == ".arpa" or (arpa and arpa.resolve() == out.resolve()):
        raise InputError(f"{out}: --out writes lmcompare's own format; --arpa writes an ARPA file, under another name")
    if _has_content(out) and not is_saved_model(out):
        raise InputError(f"{out}: this exists and is not a saved model; choose another --out")
    if arpa and extension(arpa) != arpa.suffix.lower():
        raise InputError(f"{arpa}: --arpa writes plain text; compress it afterwards")
    if arpa and _has_content(arpa):
        with arpa.open("rb") as stream:
            if b"\\data\\" not in stream.read(_ARPA_OPENING_BYTES).split():
                raise InputError(f"{arpa}: this exists and is not an ARPA file; choose another --arpa")


def _has_content(path: Path) -> bool:
    return path.is_dir() or (path.exists() and path.stat().st_size > 0)
