"""The one rule for vocabulary words that a training prefix never saw."""

import numpy as np


def unseen_count(counts: np.ndarray) -> float:
    """The count that each unseen word is credited with.

    Together they get the Good-Turing share, the number of words seen once (at least 1), but none gets
    more than a word seen once.
    """
    unseen = int((counts == 0).sum())
    return min(1.0, max(1, int((counts == 1).sum())) / unseen) if unseen else 0.0
