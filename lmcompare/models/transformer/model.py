"""`transformer`, with its hyperparameters for each size of text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from lmcompare.models.neural.base import LeftToRight, by_size
from lmcompare.models.neural.plan import Plan

if TYPE_CHECKING:
    from lmcompare.models.neural.network import Network

# The keys are training tokens.
_PLANS = {
    1_500: Plan(32, 32, 4, 500, 0.3, 0.25, 5, layers=1),
    3_000: Plan(64, 32, 16, 500, 0.3, 0.25, 24, layers=1),
    15_000: Plan(128, 64, 12, 500, 0.2, 0.25, 20, layers=2),
    200_000: Plan(256, 128, 6, 2000, 0.1, 0.25, 4, layers=2),
    2_000_000: Plan(384, 160, 3, 3000, 0.03, 0.05, 0.35, layers=3),
    20_000_000: Plan(512, 192, 1, 4000, 0.01, 0.02, 0.1, layers=4),
}


@dataclass
class Transformer(LeftToRight):
    """A small Transformer reads each sentence from the left. It needs the `neural` extra.

    It is a pre-norm Transformer with rotary positions and gated feed-forward layers, and is trained
    as `lstm` is. Its settings were chosen on development text for 200,000 tokens, and are
    extrapolated for other sizes.
    """

    units: Annotated[int | None, by_size("in each feed-forward layer", ge=1)] = None
    embedding: Annotated[
        int | None, by_size("the width of a word's vector", ge=16, multiple_of=16)
    ] = None
    layers: Annotated[int | None, by_size("each with attention and a feed-forward layer", ge=1)] = (
        None
    )

    plans = _PLANS
    title = "a Transformer"
    description = (
        "The Transformer{s} {names} (Vaswani et al. 2017) read from left to right, with rotary "
        "positions and gated feed-forward layers."
    )

    def network(self, words: int, plan: Plan) -> "Network":
        from lmcompare.models.transformer.network import TransformerNetwork

        return TransformerNetwork(words, plan)

    def layer_weights(self, plan: Plan) -> int:
        in_a_layer = plan.embedding * (4 * plan.embedding + 3 * plan.units)
        return plan.layers * in_a_layer + plan.embedding**2

    def floats_a_token(self, plan: Plan) -> int:
        return plan.layers * (30 * plan.embedding + 10 * plan.units)
