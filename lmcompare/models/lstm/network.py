"""An LSTM for each direction, and a gated layer that joins them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmcompare.models.neural.batches import Reading
from lmcompare.models.neural.network import Dropout, Network, normalised
from lmcompare.models.neural.plan import Plan
from lmcompare.models.torch_products import Linear

_FIRST_SPREAD = 0.05  # of the output vectors, so that training starts near the unigram
# Pairs share the rows of their table. This is about 0.618 of the rows, which spreads them evenly.
# Saved models depend on it.
_PAIR_STRIDE = 162_011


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


class UntiedLstmNetwork(LstmNetwork):
    """A left-to-right network in which a word has a vector of its own for each of its uses.

    Pairs of neighbours have vectors too, which lets it know a word that is cut into pieces. A large
    text can fill these tables, and looking a vector up takes almost no time.
    """

    def __init__(self, words: int, plan: Plan, pair_rows: int) -> None:
        super().__init__(words, plan, two_sided=False)
        width = plan.embedding
        with torch.device("meta"):
            self.outputs = nn.Parameter(torch.empty(words + 1, width))
            self.pairs = nn.Parameter(torch.empty(pair_rows, width))
            # The gated layer's biases, for each word that it may just have read.
            self.join_biases = nn.Parameter(torch.empty(words + 1, width))
            self.value_biases = nn.Parameter(torch.empty(words + 1, 2 * width))

    def tables(self) -> list[Tensor]:
        return [self.embeddings, self.outputs, self.join_biases, self.value_biases]

    def sparse_tables(self) -> list[Tensor]:
        return [self.pairs]

    def first_weights(
        self, counts: np.ndarray, random: np.random.RandomState
    ) -> dict[str, np.ndarray]:
        weights = super().first_weights(counts, random)
        weights["outputs"] = random.normal(0, _FIRST_SPREAD, self.outputs.shape)
        for name in ("join_biases", "value_biases"):
            weights[name] = np.zeros_like(weights[name])
        # Unlike tied ones, these output vectors are not normalised, and so stay short.
        weights["norm.weight"] *= 2
        return weights

    def input_vectors(self, reading: Reading, dropout: Dropout | None) -> Tensor:
        words = reading.inputs
        # The opening boundary is paired with itself.
        words_before = np.concatenate([words[:1], words[:-1]])
        rows = (words_before * _PAIR_STRIDE + words) % len(self.pairs)
        of_pairs = functional.embedding(self.tensor(rows), self.pairs, sparse=True)
        return super().input_vectors(reading, dropout) + of_pairs

    def output_vectors(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.outputs)

    def features(self, readings: Sequence[Reading], dropout: Dropout | None) -> Tensor:
        (reading,) = readings
        last_words = self.tensor(reading.inputs.ravel()[reading.cells])
        joined = self.joined(readings, dropout)
        joined = joined + functional.embedding(last_words, self.join_biases)
        value_biases = functional.embedding(last_words, self.value_biases)
        return self.through_gate(joined, value_biases)
