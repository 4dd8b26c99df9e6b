"""Dropout with masks that last a whole sentence (Gal and Ghahramani 2016), drawn from the model's own generator."""

import numpy as np
import torch
from torch import Tensor

_WORDS_SHARE = 0.4  # whole words are dropped less often than units


class Dropout:
    def __init__(self, share: float, random: np.random.RandomState) -> None:
        self._share, self._random = share, random

    def of_units(self, values: Tensor) -> Tensor:
        """`values` is shaped (steps, sentences, units)."""
        return values * torch.from_numpy(self._mask(values.shape[1:], self._share)).to(values)

    def of_words(self, vectors: Tensor, ids: np.ndarray) -> Tensor:
        """A word that is dropped is dropped wherever it occurs in the batch."""
        mask = self._mask((ids.max() + 1, 1), _WORDS_SHARE * self._share)
        return vectors * torch.from_numpy(mask[ids]).to(vectors)

    def _mask(self, shape: tuple[int, ...], share: float) -> np.ndarray:
        return (self._random.random_sample(shape) >= share) / (1 - share)
