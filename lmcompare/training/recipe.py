"""A model that is ready to be trained."""

import uuid

from lmcompare.models.abilities import Composite
from lmcompare.models.specs import ModelSpec, require_known_context
from lmcompare.text.encoded import Text
from lmcompare.trained.model import TrainedModel
from lmcompare.trained.state import is_built_in
from lmcompare.training.keys import content_key, named_files_key


class Recipe:
    """An untrained model that has accepted its training text, and likewise its members.

    One that is made from a trained model stands for that model, which is `ready` and is never trained again.
    """

    def __init__(self, source: ModelSpec | TrainedModel, train: Text, seed: int) -> None:
        self.ready = source if isinstance(source, TrainedModel) else None
        self.members: list[Recipe] = []
        if isinstance(source, TrainedModel):
            self.spec, self.blank, self.key = source.spec, source.model, uuid.uuid4().hex
            return
        self.spec = source.seeded(seed)
        self.blank = self.spec.build()
        self.outside = self.blank.read_outside(train)
        if isinstance(self.blank, Composite):
            self.members = [Recipe(member, train, seed) for member in self.blank.member_specs()]
        require_known_context(self.spec.name, self.blank)
        members = [member.key for member in self.members]
        # Our own models hash their files themselves.
        files = [] if is_built_in(self.blank) else named_files_key(self.spec.settings())
        outside = self.outside.fingerprint, files
        self.key = content_key(self.spec.model_class, self.spec.table(), outside, members)

    def family(self) -> list["Recipe"]:
        """This recipe and all that it is built on, members first."""
        return [*(recipe for member in self.members for recipe in member.family()), self]
