"""What a model was trained on, kept so that it is never tested on that text."""

from dataclasses import dataclass

import numpy as np

from lmcompare.text.dataset import Dataset
from lmcompare.text.encoded import Text

_HASHES_KEPT = 2**16


@dataclass(frozen=True, eq=False)
class Origin:
    name: str
    fingerprint: str
    #: The smallest hashes of its sentences. They are a sample that any other text can be held to.
    hashes: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> "Origin":
        hashes = np.unique(dataset.train.sentence_hashes())[:_HASHES_KEPT]
        return cls(dataset.settings.name, dataset.train.fingerprint, hashes)

    def is_of(self, dataset: Dataset) -> bool:
        """Whether this is the very text that the dataset trains on."""
        return self.fingerprint == dataset.train.fingerprint

    def share_seen(self, text: Text) -> float:
        """The share of the text's tokens that are in sentences of the training text."""
        hashes = text.sentence_hashes()
        sampled = hashes <= self.hashes[-1] if len(self.hashes) == _HASHES_KEPT else np.ones(len(text), bool)
        return float(text.lengths[np.isin(hashes, self.hashes)].sum() / max(1, text.lengths[sampled].sum()))
