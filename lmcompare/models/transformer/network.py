"""A pre-norm Transformer with rotary positions (Su et al. 2021).

Its feed-forward layers are gated (SwiGLU; Shazeer 2020). It has no table of positions, so it takes
a sentence of any length. All values are shaped (steps, sentences, ...).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmcompare.models.neural.batches import Reading
from lmcompare.models.neural.network import Dropout, Network, normalised
from lmcompare.models.neural.plan import Plan
from lmcompare.models.torch_products import Linear

_HEAD_WIDTH = 32
_ROTARY_BASE = 1000.0  # the slowest pair of units turns about one radian in this many steps


class TransformerNetwork(Network):
    def __init__(self, words: int, plan: Plan) -> None:
        super().__init__(words, plan.embedding, two_sided=False)
        with torch.device("meta"):
            self.layers = nn.ModuleList(_Layer(plan) for _ in range(plan.layers))
            # The output is tied to the embeddings. Without this, each word would predict itself.
            self.project = Linear(plan.embedding, plan.embedding)

    def features(self, readings: Sequence[Reading], dropout: Dropout | None) -> Tensor:
        (reading,) = readings
        states = self.input_vectors(reading, dropout)
        for layer in self.layers:
            states = layer(states, dropout)
        return self.project(normalised(self.at_predictions(states, reading)))


class _Layer(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        width = plan.embedding
        self._head_width = _HEAD_WIDTH if width % _HEAD_WIDTH == 0 else _HEAD_WIDTH // 2
        self.query = Linear(width, width, bias=False)
        self.key = Linear(width, width, bias=False)
        self.content = Linear(width, width, bias=False)
        self.merge = Linear(width, width, bias=False)
        self.gate = Linear(width, plan.units)
        self.value = Linear(width, plan.units)
        self.back = Linear(plan.units, width, bias=False)

    def forward(self, states: Tensor, dropout: Dropout | None) -> Tensor:
        for block in (self._attended, self._fed_forward):
            change = block(normalised(states))
            if dropout:
                change = dropout.of_units(change)
            states = states + change
        return states

    def _attended(self, states: Tensor) -> Tensor:
        queries = _rotated(self._by_head(self.query(states)))
        keys = _rotated(self._by_head(self.key(states)))
        contents = self._by_head(self.content(states))
        # Attention wants (sentences, heads, steps, units). Padding comes last, so none is seen.
        order = (1, 2, 0, 3)
        mixed = functional.scaled_dot_product_attention(
            queries.permute(order), keys.permute(order), contents.permute(order), is_causal=True
        )
        return self.merge(mixed.permute(2, 0, 1, 3).flatten(2))

    def _by_head(self, values: Tensor) -> Tensor:
        return values.unflatten(2, (-1, self._head_width))

    def _fed_forward(self, states: Tensor) -> Tensor:
        return self.back(functional.silu(self.gate(states)) * self.value(states))


def _rotated(values: Tensor) -> Tensor:
    """Take each head's units in pairs, and turn each pair by an angle that grows with the step."""
    pairs = torch.view_as_complex(values.unflatten(3, (-1, 2)))
    count = pairs.shape[3]
    like_values = {"dtype": values.dtype, "device": values.device}
    rates = _ROTARY_BASE ** (-torch.arange(count, **like_values) / count)
    angles = torch.outer(torch.arange(len(values), **like_values), rates)
    turns = torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(pairs * turns[:, None, None]).flatten(3)
