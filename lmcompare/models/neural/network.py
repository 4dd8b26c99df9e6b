"""The base of every network: a context vector, and an output that is tied by default."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmcompare.models.neural.batches import Reading

_WORDS_SHARE = 0.4  # whole words are dropped less often than units


class Dropout:
    """Masks that last a whole sentence (Gal and Ghahramani 2016), from the model's generator."""

    def __init__(self, share: float, random: np.random.RandomState) -> None:
        self._share = share
        self._random = random

    def of_units(self, values: Tensor) -> Tensor:
        """Drop the same units at every step of values shaped (steps, sentences, units)."""
        mask = self._mask(values.shape[1:], self._share)
        return values * torch.from_numpy(mask).to(values)

    def of_words(self, vectors: Tensor, ids: np.ndarray) -> Tensor:
        """Drop some words' vectors, wherever those words occur in the batch."""
        mask = self._mask((ids.max() + 1, 1), _WORDS_SHARE * self._share)
        return vectors * torch.from_numpy(mask[ids]).to(vectors)

    def _mask(self, shape: tuple[int, ...], share: float) -> np.ndarray:
        is_kept = self._random.random_sample(shape) >= share
        return is_kept / (1 - share)


class Network(nn.Module, ABC):
    """Id `words` is the sentence boundary: each direction's first input, and as output the end."""

    def __init__(self, words: int, embedding: int, two_sided: bool) -> None:
        """Make placeholders for the weights that `load` brings, so as to draw no random number."""
        super().__init__()
        self.two_sided = two_sided
        self.candidates = words if two_sided else words + 1
        with torch.device("meta"):
            self.embeddings = nn.Parameter(torch.empty(words + 1, embedding))
            self.biases = nn.Parameter(torch.empty(words + 1))
            self.norm = nn.LayerNorm(embedding)

    @abstractmethod
    def features(self, readings: Sequence[Reading], dropout: Dropout | None) -> Tensor:
        """Return, for each prediction, a vector that is as wide as a word's."""

    def first_weights(
        self, counts: np.ndarray, random: np.random.RandomState
    ) -> dict[str, np.ndarray]:
        """Return random matrices, with the log unigram as the output's biases.

        A sparse table starts at zero, so that a row which training never reaches adds nothing.
        """
        sparse_tables = set(self.sparse_tables())
        weights = {}
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2 and parameter not in sparse_tables:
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

    def tables(self) -> list[Tensor]:
        """Return the matrices that have a row for each word."""
        return [self.embeddings]

    def sparse_tables(self) -> list[Tensor]:
        """Return any tables so large that a training step must visit only the rows that it used."""
        return []

    def word_vectors(self, ids: Tensor) -> Tensor:
        return normalised(functional.embedding(ids, self.embeddings))

    def output_vectors(self, ids: Tensor) -> Tensor:
        return self.word_vectors(ids)

    def forward(self, readings: Sequence[Reading], dropout: Dropout | None = None) -> Tensor:
        """Return a context vector for each prediction.

        A word's logit is its bias, plus the product of the context vector with its output vector.
        """
        features = self.features(readings, dropout)
        return self.norm(features) / features.shape[1] ** 0.5

    def input_vectors(self, reading: Reading, dropout: Dropout | None) -> Tensor:
        vectors = self.word_vectors(self.tensor(reading.inputs))
        if dropout:
            vectors = dropout.of_words(vectors, reading.inputs)
            vectors = dropout.of_units(vectors)
        return vectors

    def at_predictions(self, values: Tensor, reading: Reading) -> Tensor:
        """From values shaped (steps, sentences, units), pick each prediction's last step."""
        return values.flatten(0, 1).index_select(0, self.tensor(reading.cells))


def normalised(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, vectors.shape[-1:])
