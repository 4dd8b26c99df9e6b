"""One trained model outside a run, from a dataset or from a file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lmcompare.corpus.dataset import Dataset
from lmcompare.errors import InputError, ModelError, explain
from lmcompare.models import registry
from lmcompare.models.abilities import is_trained_elsewhere, notes_of, warnings_of
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.models.specs import ModelSpec
from lmcompare.storage import digest
from lmcompare.text.encoded import Text
from lmcompare.text.markers import UNK
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.model_file import Origin
from lmcompare.trained.state import is_built_in, require_restorable
from lmcompare.training.memory import require_memory
from lmcompare.training.recipe import Recipe, family
from lmcompare.training.trainer import Trainer

_TRIAL_SENTENCES = 20
_PLACEHOLDERS = 0.2  # at most this share of a file's words


def train_on(
    spec: ModelSpec, dataset: Dataset, sentences: int, memory: float, must_save: bool
) -> TrainedModel:
    """Train a model on the first sentences. If it `must_save`, first find out whether it can."""
    settings = dataset.settings
    text = dataset.ordered(settings.seed)[:sentences]
    recipe = Recipe(spec, text, settings.seed)
    if not recipe.takes_our_vocabulary:
        raise InputError(f"{spec.name} has tokens of its own; leave out --pieces")
    require_memory(spec.name, recipe, text, text[:1], memory, online=False)
    if must_save and len(text) > _TRIAL_SENTENCES:
        _try_saving(recipe, text[:_TRIAL_SENTENCES], dataset)
    try:
        trainer = Trainer(text, dataset.dev, settings.tokenizer)
        trained = trainer.trained(recipe)
        notes = [*dataset.notes, *warnings_of(trained.model), *notes_of(trained.model)]
        trained.notes = list(dict.fromkeys(notes))
    except Exception as error:
        raise ModelError(f"{spec.name} failed: {explain(error)}") from error
    remembered = dataset.first_sentences(sentences)
    trained.origin = Origin(settings.name, dataset.train.fingerprint, remembered)
    return trained


def _try_saving(recipe: Recipe, text: Text, dataset: Dataset) -> None:
    """Train a user's model on a little text, since only then does it show what it must save."""
    dev = dataset.dev[:_TRIAL_SENTENCES] if dataset.dev else None
    trainer = Trainer(text, dev, dataset.settings.tokenizer)
    for relative in family(recipe):
        assert isinstance(relative, Recipe)
        if is_built_in(type(relative.model)):
            continue
        try:
            trial = trainer.trained(relative)
        except Exception:  # it may need more text than this
            continue
        blank = relative.spec.build()
        require_restorable(relative.spec.name, trial.model, blank, text)


def reads_as_typed(spec: ModelSpec) -> bool:
    """Say whether the model, or one of its members, needs text as typed and not our tokens."""
    members = map(ModelSpec.of, spec.members())
    return issubclass(spec.model_class, Pretrained) or any(map(reads_as_typed, members))


def require_no_training(spec: ModelSpec) -> None:
    if not is_trained_elsewhere(spec.model_class):
        raise InputError(
            f"{spec.name} must be trained first: `lmcompare train {spec} --out FILE` saves it"
        )


def off_the_shelf(spec: ModelSpec, tokenizer: Tokenizer | None = None) -> TrainedModel:
    """Return a model that was trained elsewhere, with its own vocabulary or its own pieces."""
    require_no_training(spec)
    model = spec.build()
    key = digest(spec.table(), model.prepare(_no_text(Vocabulary((UNK,)))))
    trained = TrainedModel(spec, model, None, tokenizer or Tokenizer(), key=key)
    vocabulary = trained.scorer().own_vocabulary
    if vocabulary is None:
        return trained
    model.fit(_no_text(vocabulary), None)
    tokenizer = replace(trained.tokenizer, keep_case=is_cased(vocabulary))
    key = digest(key, tokenizer.saved())
    return TrainedModel(spec, model, vocabulary, tokenizer, key=key, notes=warnings_of(model))


def from_memory(pair: Any, settings: Mapping[str, Any]) -> TrainedModel:
    """Return the model of a pair `(model, tokenizer)`, which the user goes on holding."""
    source = registry.pretrained_in_memory(pair if isinstance(pair, tuple | list) else (pair, None))
    fixed = {"name": source.name}
    if source.dtype != "float32":
        fixed["dtype"] = source.dtype
    for setting in ("name", "revision", "device", "dtype"):
        if setting in settings:
            raise InputError(f"a model in memory is used as it is, so leave out {setting}=")
    trained = off_the_shelf(ModelSpec.of(source.kind).with_settings({**fixed, **settings}))
    trained.held = source
    return trained


def is_cased(vocabulary: Vocabulary) -> bool:
    """Say whether a file's words keep their case.

    A few placeholders, such as the Penn Treebank's N, do not make it cased.
    """
    capitals = [word for word in vocabulary.words if word != word.lower()]
    has_mixed_case = any(word != word.upper() for word in capitals)
    return has_mixed_case or len(capitals) > _PLACEHOLDERS * len(vocabulary)


def _no_text(vocabulary: Vocabulary) -> Text:
    return Text.from_words([], vocabulary)
