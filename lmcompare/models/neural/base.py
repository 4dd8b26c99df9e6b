"""The settings of every neural model. PyTorch is imported only when one trains or scores."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from lmcompare.errors import InputError, install_advice
from lmcompare.models.abilities import Explained, QuickChain, Usage
from lmcompare.models.contract import Cost
from lmcompare.models.neural.plan import Plan, plan_for
from lmcompare.models.settings import setting_text
from lmcompare.text.encoded import Text

if TYPE_CHECKING:
    from lmcompare.models.neural.network import Network
    from lmcompare.models.neural.scoring import Predictor


def by_size(meaning: str, **limits: Any) -> Any:
    """Describe a setting that the plan chooses unless the user does."""
    return Field(description=f"{meaning}; by default, from the size of the text", **limits)


def _require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError(f"this model needs PyTorch: {install_advice('neural')}")


@dataclass
class NeuralModel(Explained):
    units: Annotated[int | None, by_size("in each LSTM", ge=1)] = None
    embedding: Annotated[int | None, by_size("the width of a word's vector", ge=2)] = None
    passes: Annotated[float | None, by_size("through the training text", gt=0)] = None
    batch_tokens: Annotated[int | None, by_size("in each training step", ge=1)] = None
    dropout: Annotated[
        float | None, by_size("the share of units that training drops", ge=0, lt=1)
    ] = None
    weight_decay: Annotated[float | None, by_size("of the layers", ge=0)] = None
    embedding_decay: Annotated[float | None, by_size("of the words' vectors", ge=0)] = None
    rate: Annotated[float, Field(gt=0, description="the highest learning rate")] = 0.015
    sampled_words: Annotated[
        int, Field(ge=1, description="about how many candidates a training step looks at")
    ] = 768
    device: Annotated[str, Field(description="as PyTorch names it: cpu, cuda, cuda:1")] = "cpu"
    seed: Annotated[int, Field(ge=0, lt=2**32, description="follows the run's seed")] = 0

    #: The plans for texts of some sizes, by their tokens.
    plans: ClassVar[dict[int, Plan]]
    title: ClassVar[str]
    two_sided: ClassVar[bool] = False

    @classmethod
    def methods(cls, usage: Usage) -> Iterator[str]:
        yield cls.description
        yield "We optimised {names} with Muon and AdamW, under a sampled softmax."

    @abstractmethod
    def network(self, words: int, plan: Plan) -> "Network":
        """Return a network that has no weights yet."""

    @abstractmethod
    def layer_weights(self, plan: Plan) -> int:
        """Estimate the number of weights, apart from the embeddings."""

    @abstractmethod
    def floats_a_token(self, plan: Plan) -> int:
        """Estimate how many numbers a training step keeps for each token of its batch."""

    def table_weights(self, words: int, plan: Plan) -> int:
        """Estimate the number of weights that are looked up by word."""
        return words * plan.embedding

    def _plan(self, train: Text) -> Plan:
        """Return the plan for a text of this size, with the user's settings in their places."""
        given = {}
        for name in Plan._fields:
            value = getattr(self, name, None)
            if value is not None:
                given[name] = value
        usual = plan_for(len(train.tokens), self.plans)
        return usual._replace(**given)

    def prepare(self, train: Text) -> str:
        _require_torch()
        return ""

    def fit(self, train: Text, dev: Text | None) -> None:
        _require_torch()
        from lmcompare.models.neural.training import trained_weights

        vars(self).pop("_predictor", None)
        plan = self._plan(train)
        self.weights_ = trained_weights(
            self.network(len(train.vocabulary), plan),
            train,
            plan,
            title=self.title,
            rate=self.rate,
            sampled_words=self.sampled_words,
            seed=self.seed,
            device=self.device,
        )
        self.plan_ = plan

    @cached_property
    def _predictor(self) -> "Predictor":
        _require_torch()
        from lmcompare.models.neural.scoring import Predictor

        words = len(self.weights_["biases"]) - 1
        return Predictor(self.network(words, self.plan_), self.weights_, self.device)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the predictor out of a copy, which can then go to a machine without this device."""
        return {name: value for name, value in vars(self).items() if name != "_predictor"}

    def state(self) -> dict[str, Any]:
        return {"plan": self.plan_._asdict(), **self.weights_}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).pop("_predictor", None)
        self.plan_ = Plan(**state["plan"])
        self.weights_ = {name: array for name, array in state.items() if name != "plan"}

    def cost(self, train: Text, test: Text) -> Cost:
        plan = self._plan(train)
        words = len(train.vocabulary)
        layers = self.layer_weights(plan)
        sampled = min(words, self.sampled_words)

        training_products = plan.passes * len(train.tokens) * (layers + sampled * plan.embedding)
        scoring_products = len(test.tokens) * (layers + words * plan.embedding)
        steps = plan.passes * len(train.tokens) / plan.batch_tokens
        seconds = 3 + 0.02 * steps + 7e-11 * training_products + 5e-11 * scoring_products

        longest_sentence = int(train.lengths.max(initial=0))
        cells = max(plan.batch_tokens, longest_sentence)
        floats_a_cell = self.floats_a_token(plan) + 4 * sampled
        weights = layers + self.table_weights(words, plan)
        memory = 3e8 + 4 * cells * floats_a_cell + 32 * weights
        return Cost(seconds, memory, "lower its batch_tokens, units or embedding", runs_alone=True)

    def parameters(self) -> int:
        return sum(array.size for array in self.weights_.values())

    def _as_settings(self, plan: Plan) -> dict[str, str]:
        planned = plan._asdict().items()
        return {name: setting_text(value) for name, value in planned if hasattr(self, name)}

    def details(self, train: Text) -> dict[str, str]:
        is_trained = hasattr(self, "plan_")
        return self._as_settings(self.plan_ if is_trained else self._plan(train))

    def notes(self) -> list[str]:
        settings = [f"{name}={value}" for name, value in self._as_settings(self.plan_).items()]
        return [f"Trained on {self.device} with {', '.join(settings)}."]


class LeftToRight(NeuralModel, QuickChain):
    def next_log_probs(self, sentences: Text) -> np.ndarray:
        return self._predictor.distributions(sentences)

    def chain_log_probs(self, sentences: Text) -> np.ndarray:
        return self._predictor.true_log_probs(sentences)
