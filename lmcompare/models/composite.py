"""The trainer needs these things of a model that is built on others."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from lmcompare.models.bases import Explained
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text


class Composite(Explained):
    """The trainer gives this model trained members, and then calls `fit` with development text.

    Where there is none, that is done on the first 95% of the training text and the last 5%. It is
    then given the members of the whole text, and keeps what it has fitted.
    """

    #: The setting that names the members, as SPECs or tables.
    members: Sequence[Any]
    trained_members: list[Model]

    @abstractmethod
    def take_members(self, members: list[Model], train: Text) -> None:
        """Build on these members, which were trained on this text."""

    @property
    @abstractmethod
    def members_predict_next(self) -> bool:
        """Say whether the members go from left to right, so that `next_log_probs` can be used."""
