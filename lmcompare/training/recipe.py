"""A model that has accepted its training text, with the key for its results."""

from lmcompare.errors import InputError
from lmcompare.models.abilities import OnePass, is_trained_elsewhere
from lmcompare.models.specs import ModelSpec, require_known_context
from lmcompare.storage import digest
from lmcompare.text.encoded import Text
from lmcompare.trained.model_file import SavedModel
from lmcompare.training.keys import model_key, text_key


class Recipe:
    """An untrained model and its members' recipes. Making one may refuse the text."""

    def __init__(self, spec: ModelSpec, train: Text, seed: int) -> None:
        self.spec = spec.seeded(seed)
        self.model = self.spec.build()
        prepared = self.model.prepare(train)
        self.members = [Recipe(ModelSpec.of(one), train, seed) for one in self.spec.members()]
        require_known_context(self.spec.name, self.model)
        for member in self.members:
            if not member.takes_our_vocabulary:
                raise InputError(
                    f"{self.spec.name}: its member {member.spec} cannot choose among pieces; "
                    "give --vocab-size in place of --pieces"
                )
        self.key: str = model_key(self.spec, prepared, [member.key for member in self.members])
        is_external = is_trained_elsewhere(self.spec.model_class)
        self.takes_our_vocabulary: bool = not (is_external and train.vocabulary.cutter)

    def trained_key(self, train: Text, dev: Text | None, whole_curve: Text | None) -> str:
        """Return the key of the model that these texts give."""
        # A point on a one-pass curve may depend on all of that curve's text.
        is_own_fit = isinstance(self.model, OnePass) and self.model.curve_equals_fits
        sees_more = whole_curve and len(whole_curve) > len(train) and not is_own_fit
        texts = [train, dev, whole_curve if sees_more else None]
        return digest(self.key, [text_key(text) for text in texts])


AnyModel = Recipe | SavedModel


def family(model: AnyModel) -> list[AnyModel]:
    """Return a model and all that it is built on, members first."""
    relatives = [relative for member in model.members for relative in family(member)]
    return [*relatives, model]
