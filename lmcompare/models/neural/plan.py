"""Hyperparameters, which follow from the size of the training text alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    units: int  # of each LSTM, or of each feed-forward layer
    embedding: int
    passes: float
    batch_tokens: int
    dropout: float
    weight_decay: float
    embedding_decay: float
    layers: int = 1
    tied: bool = True


def plan_for(tokens: int, rows: Mapping[int, Plan]) -> Plan:
    """Interpolate a plan for a text of this many tokens, in a table of plans by tokens.

    Between two rows, each setting is a power of the number of tokens. Beyond the ends, it stays.
    Whether the network is tied follows the last row that the text reaches.
    """
    log_tokens = np.log(max(tokens, 1))
    log_sizes = np.log(list(rows))
    size_reached = max((size for size in rows if size <= tokens), default=min(rows))

    def interpolated(setting: str) -> float:
        column = [getattr(plan, setting) for plan in rows.values()]
        log_value = np.interp(log_tokens, log_sizes, np.log(column))
        return float(np.exp(log_value))

    return Plan(
        units=_whole_vectors(interpolated("units")),
        embedding=_whole_vectors(interpolated("embedding")),
        passes=round(interpolated("passes"), 1),
        batch_tokens=round(interpolated("batch_tokens")),
        dropout=round(interpolated("dropout"), 2),
        weight_decay=round(interpolated("weight_decay"), 2),
        embedding_decay=round(interpolated("embedding_decay"), 2),
        layers=round(interpolated("layers")),
        tied=rows[size_reached].tied,
    )


def _whole_vectors(width: float) -> int:
    """Round a width to a multiple of 16, since processors work on 16 floats at a time."""
    return 16 * round(width / 16)
