"""All that a model is given to learn from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lmcompare.corpus.splits import hold_out_tail
from lmcompare.text.encoded import Text


@dataclass(frozen=True)
class Fitting:
    train: Text
    dev: Text | None = None
    #: Lives as long as the job, for models that name the same `shares_work`.
    shared: dict[str, Any] = field(default_factory=dict)
    #: What the model's `read_outside` returned as content.
    outside: Any = None
    #: The models that it is built on, trained on `train`.
    members: list[Any] = field(default_factory=list)
    #: Makes the same for other texts, with the members trained on those.
    on_other_text: Callable[[Text, Text], "Fitting"] | None = None

    def for_tuning(self) -> "Fitting":
        """One that has development text: this one, or else the first 95% of its text with the last 5%."""
        if self.dev is not None:
            return self
        head, tail = hold_out_tail(self.train)
        return self.on_other_text(head, tail) if self.on_other_text else Fitting(head, tail, outside=self.outside)
