"""This network has an LSTM for each direction, and a gated layer that joins them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmcompare.models.neural.batches import Reading
from lmcompare.models.neural.dropout import Dropout
from lmcompare.models.neural.network import Network, normalised
from lmcompare.models.neural.plan import Plan
from lmcompare.models.torch_products import Linear


class LstmNetwork(Network):
    def __init__(self, words: int, plan: Plan, two_sided: bool) -> None:
        super().__init__(words, plan.embedding, two_sided)
        directions = 2 if two_sided else 1
        width = plan.embedding
        with torch.device("meta"):
            # Separate LSTMs: with `bidirectional=True`, a second layer would see the hidden word.
            self.lstms = nn.ModuleList(nn.LSTM(width, plan.units) for _ in range(directions))
            self.join = Linear(directions * (plan.units + width), width)
            self.gate = Linear(width, 2 * width)
            self.value = Linear(width, 2 * width)
            self.back = Linear(2 * width, width, bias=False)

    def features(self, readings: Sequence[Reading], dropout: Dropout | None) -> Tensor:
        joined = self.joined(readings, dropout)
        return self.through_gate(joined)

    def through_gate(self, joined: Tensor, value_biases: Tensor | None = None) -> Tensor:
        """Add the gated layer's output to its input."""
        scaled = normalised(joined)
        gates = functional.silu(self.gate(scaled))
        values = self.value(scaled)
        if value_biases is not None:
            values = values + value_biases
        return joined + self.back(gates * values)

    def joined(self, readings: Sequence[Reading], dropout: Dropout | None) -> Tensor:
        """Return, for each prediction, one vector for all that the LSTMs have read."""
        parts = []
        for lstm, reading in zip(self.lstms, readings, strict=True):
            parts += self._read(lstm, reading, dropout)
        return self.join(torch.cat(parts, dim=1))

    def _read(self, lstm: nn.LSTM, reading: Reading, dropout: Dropout | None) -> list[Tensor]:
        """Return, for each prediction, one direction's last state and its last input."""
        inputs = self.input_vectors(reading, dropout)
        states, _ = lstm(inputs)
        if dropout:
            states = dropout.of_units(states)
        return [self.at_predictions(states, reading), self.at_predictions(inputs, reading)]
