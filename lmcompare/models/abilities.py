"""The questions that the rest of the program asks about any model."""

from lmcompare.models.bases import Composite, Explained
from lmcompare.models.contract import Model
from lmcompare.models.ngram.contract import Imported
from lmcompare.text.encoded import Text
from lmcompare.text.vocabulary import Vocabulary


def learns_online(model_class: type[Model]) -> bool:
    return model_class.partial_fit is not Model.partial_fit


def predicts_next(model: Model) -> bool:
    """Say whether the model has `next_log_probs`, with its present settings."""
    if isinstance(model, Composite):
        return model.members_predict_next
    return type(model).next_log_probs is not Model.next_log_probs


def is_trained_elsewhere(model_class: type[Model]) -> bool:
    return issubclass(model_class, Explained) and model_class.trained_elsewhere


def on_own_vocabulary(model: Model, vocabulary: Vocabulary) -> tuple[Model, Vocabulary]:
    """Return the model over the tokens that it really knows, and those tokens."""
    return model.on_own_vocabulary() if isinstance(model, Imported) else (model, vocabulary)


def members_of(model: Model) -> list[Model]:
    return model.trained_members if isinstance(model, Composite) else []


def caveat_of(model: Model) -> str:
    return model.caveat if isinstance(model, Explained) else ""


def details_of(model: Model, train: Text) -> dict[str, str]:
    return model.details(train) if isinstance(model, Explained) else {}


def notes_of(model: Model) -> list[str]:
    return model.notes() if isinstance(model, Explained) else []


def slot_notes_of(model: Model, test: Text) -> list[str]:
    return model.slot_notes(test) if isinstance(model, Explained) else []


def warnings_of(model: Model) -> list[str]:
    return model.warnings() if isinstance(model, Explained) else []
