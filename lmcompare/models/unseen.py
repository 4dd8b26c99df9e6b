"""Smoothing for the tokens of the vocabulary that a training prefix never saw."""

import numpy as np


def unseen_count(counts: np.ndarray) -> float:
    """Return the count that each unseen token is credited with.

    Together they get the Good-Turing share, which is the number of tokens seen once (at least 1).
    But none gets more than a token that was seen once.
    """
    unseen = int((counts == 0).sum())
    if unseen == 0:
        return 0.0
    seen_once = int((counts == 1).sum())
    share = max(1, seen_once)
    return min(1.0, share / unseen)
