"""Dropout's masks last a whole sentence (Gal and Ghahramani 2016).

They are drawn from the model's own generator.
"""

import numpy as np
import torch
from torch import Tensor

_WORDS_SHARE = 0.4  # whole words are dropped less often than units


class Dropout:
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
