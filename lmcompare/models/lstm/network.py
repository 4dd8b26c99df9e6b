"""The network has an LSTM for each direction, and a gated layer that joins them.

Its output is tied to the embeddings.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmcompare.models.lstm.batches import Reading
from lmcompare.models.lstm.dropout import Dropout


class Network(nn.Module):
    """Id `words` is the sentence boundary: each direction's first input, and as output the end."""

    def __init__(self, words: int, embedding: int, units: int, two_sided: bool) -> None:
        """Make placeholders for the weights that `load` brings, so as to draw no random number."""
        super().__init__()
        directions = 2 if two_sided else 1
        self.candidates = words if two_sided else words + 1
        with torch.device("meta"):
            self.embeddings = nn.Parameter(torch.empty(words + 1, embedding))
            self.biases = nn.Parameter(torch.empty(words + 1))
            # Separate LSTMs: with `bidirectional=True`, a second layer would see the hidden word.
            self.lstms = nn.ModuleList(nn.LSTM(embedding, units) for _ in range(directions))
            self.join = nn.Linear(directions * (units + embedding), embedding)
            self.gate = nn.Linear(embedding, 2 * embedding)
            self.value = nn.Linear(embedding, 2 * embedding)
            self.back = nn.Linear(2 * embedding, embedding, bias=False)
            self.norm = nn.LayerNorm(embedding)

    def first_weights(
        self, counts: np.ndarray, random: np.random.RandomState
    ) -> dict[str, np.ndarray]:
        """Return random matrices, with the log unigram as the output's biases."""
        weights = {}
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2:
                fan_in = parameter.shape[1]
                weights[name] = random.uniform(-1, 1, parameter.shape) / np.sqrt(fan_in)
            else:
                weights[name] = np.zeros(parameter.shape)
        weights["embeddings"] = random.normal(0, 0.3, self.embeddings.shape)
        weights["biases"] = np.log(counts / counts.sum())
        weights["norm.weight"] += 2
        return weights

    def load(
        self, weights: dict[str, np.ndarray], device: torch.device, dtype: torch.dtype
    ) -> None:
        self.to_empty(device=device).to(dtype)
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.biases.device)

    def word_vectors(self, ids: Tensor | None = None) -> Tensor:
        """Return the normalised vectors of the given words, or of all words."""
        if ids is None:
            return _normalised(self.embeddings)
        return _normalised(functional.embedding(ids, self.embeddings))

    def forward(self, readings: Sequence[Reading], dropout: Dropout | None = None) -> Tensor:
        """Return a context vector for each prediction.

        A word's logit is its bias, plus the product of the context vector with its own vector.
        """
        features = []
        for lstm, reading in zip(self.lstms, readings, strict=True):
            features += self._read(lstm, reading, dropout)
        joined = self.join(torch.cat(features, dim=1))
        scaled = _normalised(joined)
        gated = functional.silu(self.gate(scaled)) * self.value(scaled)
        joined = joined + self.back(gated)
        return self.norm(joined) / joined.shape[1] ** 0.5

    def _read(self, lstm: nn.LSTM, reading: Reading, dropout: Dropout | None) -> list[Tensor]:
        """Return, for each prediction, one direction's last state and its last input."""
        inputs = self.word_vectors(self.tensor(reading.inputs))
        if dropout:
            inputs = dropout.of_words(inputs, reading.inputs)
            inputs = dropout.of_units(inputs)
        states, _ = lstm(inputs)
        if dropout:
            states = dropout.of_units(states)
        cells = self.tensor(reading.cells)
        last_states = states.flatten(0, 1).index_select(0, cells)
        last_inputs = inputs.flatten(0, 1).index_select(0, cells)
        return [last_states, last_inputs]


def _normalised(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, vectors.shape[-1:])
