"""A model that has accepted its training text, with the key for its results."""

from typing import Any

from lmcompare.errors import InputError
from lmcompare.models.abilities import is_trained_elsewhere
from lmcompare.models.bases import OnePass
from lmcompare.models.contract import Model
from lmcompare.models.specs import ModelSpec, require_known_context
from lmcompare.storage import digest
from lmcompare.text.encoded import Text
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.scorer import Scorer
from lmcompare.trained.state import is_built_in
from lmcompare.training.keys import content_key, named_files_key, text_key


class Recipe:
    """An untrained model and its members' recipes. Making one may refuse the text."""

    def __init__(self, spec: ModelSpec, train: Text, seed: int) -> None:
        self.spec = spec.seeded(seed)
        self.model = self.spec.build()
        prepared = self.model.prepare(train)
        self.members = [Recipe(ModelSpec.of(one), train, seed) for one in self.spec.members()]
        require_known_context(self.spec.name, self.model)
        for member in self.members:
            if member.vocabulary is None:
                raise InputError(
                    f"{self.spec.name}: its member {member.spec} cannot choose among pieces; "
                    "give --vocab-size in place of --pieces"
                )
        member_keys = [member.key for member in self.members]
        self.key: str = _key(self.spec, self.model, prepared, member_keys)
        #: The vocabulary over which it chooses among the slots' candidates, if it can.
        self.vocabulary: Vocabulary | None = train.vocabulary
        if train.vocabulary.cutter and is_trained_elsewhere(self.spec.model_class):
            self.vocabulary = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave the vocabulary out of each job that is sent, since a worker has it in its text."""
        return {name: value for name, value in vars(self).items() if name != "vocabulary"}

    def family(self) -> list["Recipe"]:
        """Return this recipe and all that it is built on, members first."""
        relatives = []
        for member in self.members:
            relatives += member.family()
        return [*relatives, self]

    def scorer(
        self, tokenizer: Tokenizer, raw: bool | None = None, name: str | None = None
    ) -> Scorer:
        """Return the untrained model's scorer, which can only give its facts and show items."""
        return TrainedModel(self.spec, self.model, self.vocabulary, tokenizer).scorer(raw, name)

    def trained_key(self, train: Text, dev: Text | None, whole_curve: Text | None) -> str:
        """Return the key of the model that these texts give."""
        # A point on a one-pass curve may depend on all of that curve's text.
        is_own_fit = isinstance(self.model, OnePass) and self.model.curve_equals_fits
        sees_more = whole_curve and len(whole_curve) > len(train) and not is_own_fit
        texts = [train, dev, whole_curve if sees_more else None]
        return digest(self.key, [text_key(text) for text in texts])


class FinishedRecipe(Recipe):
    """A stand-in for a model that is already trained, which no text changes."""

    def __init__(self, trained: TrainedModel) -> None:
        self.trained = trained
        self.spec = trained.spec
        self.model = trained.model
        self.members = []
        self.key = _key(self.spec, self.model, trained.identity, [])
        self.vocabulary = trained.vocabulary

    def scorer(
        self, tokenizer: Tokenizer, raw: bool | None = None, name: str | None = None
    ) -> Scorer:
        return self.trained.scorer(raw, name)

    def trained_key(self, train: Text, dev: Text | None, whole_curve: Text | None) -> str:
        return self.key


def _key(spec: ModelSpec, model: Model, content: str, member_keys: list[str]) -> str:
    # Our own models hash their files in `prepare`.
    files = [] if is_built_in(model) else named_files_key(spec.settings())
    return content_key(spec.model_class, spec.table(), content, files, member_keys)
