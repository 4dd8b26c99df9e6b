"""The uniform model, which is the floor of any comparison."""

import numpy as np

from lmcompare.models.abilities import Explained
from lmcompare.models.contract import Context
from lmcompare.text.encoded import Text


class Uniform(Explained):
    """Every candidate is equally likely, so perplexity is their number."""

    description = "As a baseline, {names} gave every candidate the same probability."

    @property
    def context(self) -> Context:
        return "none"

    def fit(self, train: Text, dev: Text | None) -> None:
        """There is nothing to learn."""

    def log_probs(self, sentences: Text) -> np.ndarray:
        candidates = len(sentences.vocabulary)
        return np.full((len(sentences.tokens), candidates), -np.log(candidates))

    def parameters(self) -> int:
        return 0
