"""In this example of a PyTorch model of your own, a GRU predicts each next token.

It gets both slot and left-to-right perplexities.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from lmcompare import Model, Text


class Network(nn.Module):
    """One extra id stands for a sentence's start as an input, and for its end as an output."""

    def __init__(self, words: int, units: int) -> None:
        super().__init__()
        self.boundary = words
        self.embed = nn.Embedding(words + 1, units)
        self.gru = nn.GRU(units, units, batch_first=True)
        self.output = nn.Linear(units, words + 1)

    def forward(self, sentences: Text) -> torch.Tensor:
        """Return, for each sentence, a row for each of its tokens and then one for its end."""
        inputs = [torch.tensor([self.boundary, *sentence]) for sentence in sentences]
        padded = nn.utils.rnn.pad_sequence(inputs, batch_first=True)
        states, _ = self.gru(self.embed(padded))
        unpadded = [row[: len(ids)] for row, ids in zip(states, inputs, strict=True)]
        logits = self.output(torch.cat(unpadded))
        return logits.log_softmax(dim=1)


@dataclass
class Gru(Model):
    """A small GRU reads each sentence from the left."""

    units: int = 64
    passes: int = 3
    seed: int = 0

    def fit(self, train: Text, dev: Text | None) -> None:
        torch.manual_seed(self.seed)
        self.network = Network(len(train.vocabulary), self.units)
        optimiser = torch.optim.Adam(self.network.parameters(), lr=0.01)
        batches = list(train.batches(500))
        for _ in range(self.passes):
            for number in torch.randperm(len(batches)):
                batch = batches[number]
                targets = torch.tensor(batch.with_ends()).long()
                optimiser.zero_grad()
                loss = nn.functional.nll_loss(self.network(batch), targets)
                loss.backward()
                optimiser.step()

    def next_log_probs(self, sentences: Text) -> np.ndarray:
        with torch.no_grad():
            return self.network(sentences).numpy()

    def parameters(self) -> int:
        return sum(weights.numel() for weights in self.network.parameters())

    def state(self) -> dict[str, Any]:
        return {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}

    def restore(self, state: dict[str, Any]) -> None:
        words = len(state["output.bias"]) - 1
        tensors = {name: torch.tensor(array) for name, array in state.items()}
        self.network = Network(words, self.units)
        self.network.load_state_dict(tensors)
