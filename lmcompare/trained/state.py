"""What a model has learned, as arrays and JSON values, with a check that nothing is lost."""

import json
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from lmcompare.errors import ModelError
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import Mode, score_slots
from lmcompare.models.abilities import Composite, learns_online, members_of, predicts_next
from lmcompare.models.contract import Model
from lmcompare.text.encoded import Text

_SENTENCES_COMPARED = 5
_REMEDY = (
    "keep what it learns as arrays or JSON values under names that end in _, "
    "or define state() and restore()"
)


class State(NamedTuple):
    values: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, name: str, model: Model) -> "State":
        state = cls({}, {})
        for attribute, value in model.state().items():
            if isinstance(value, np.ndarray) and value.dtype != object:
                state.arrays[attribute] = value
                continue
            as_json = value.item() if isinstance(value, np.generic) else value
            if not _survives_json(as_json):
                raise ModelError(f"{name}: cannot save {attribute!r}: {_REMEDY}")
            state.values[attribute] = as_json
        return state

    def restored_in(self, blank: Model, members: list[Model]) -> Model:
        if isinstance(blank, Composite):
            blank.trained_members = members
        blank.restore(self.values | self.arrays)
        return blank


def _survives_json(value: Any) -> bool:
    """Tell whether JSON gives a value back as it was. Integer keys, for one, silently change."""
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False


def is_built_in(model_class: type[Model]) -> bool:
    """Tell whether a model is one of ours, whose state the tests show to be whole."""
    return model_class.__module__.startswith("lmcompare.")


def require_restorable(name: str, model: Model, blank: Model, text: Text) -> None:
    """Refuse a model that scores otherwise once restored, since its state leaves something out."""
    state = State.of(name, model)
    sample = text[:_SENTENCES_COMPARED]
    expected = _behaviour(model, sample)
    try:
        restored = deepcopy(state).restored_in(blank, members_of(model))
        np.testing.assert_equal(_behaviour(restored, sample), expected)
    except Exception as error:  # a user's model can fail in any way
        problem = "cannot save it, as it scores otherwise once loaded"
        raise ModelError(f"{name}: {problem}: {_REMEDY}") from error


def _behaviour(model: Model, text: Text) -> list[Any]:
    """Return a model's scores of every kind, rounded, and its number of parameters."""
    modes: list[Mode] = ["frozen", "online"] if learns_online(type(model)) else ["frozen"]
    scores = [score_slots(model, text, mode).log_prob for mode in modes]
    if predicts_next(model):
        scores.append(chain_scores(model, text).log_probs)
    rounded = [np.round(values, 5) for values in scores]
    return [*rounded, model.parameters()]
