"""The size of the text alone decides the size of a network and the length of its training."""

from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    units: int  # of each LSTM
    embedding: int
    passes: float
    batch_tokens: int
    dropout: float
    weight_decay: float
    embedding_decay: float


# The keys are training tokens. The first row keeps toy texts quick, and the last keeps very large
# ones affordable.
_ONE_SIDED = {
    1_500: Plan(32, 32, 4, 500, 0.3, 0.25, 5),
    3_000: Plan(32, 32, 24, 500, 0.4, 0.25, 24),
    15_000: Plan(64, 64, 20, 500, 0.4, 0.25, 20),
    200_000: Plan(128, 128, 12, 2000, 0.3, 0.25, 4),
    900_000: Plan(256, 160, 11, 3000, 0.17, 0.1, 1.2),
    2_000_000: Plan(256, 160, 5, 3000, 0.05, 0.05, 0.35),
    20_000_000: Plan(512, 256, 1, 4000, 0.01, 0.02, 0.1),
}
_TWO_SIDED = {
    1_500: Plan(32, 32, 4, 500, 0.3, 0.25, 5),
    3_000: Plan(32, 32, 24, 500, 0.4, 0.25, 24),
    15_000: Plan(64, 64, 20, 500, 0.4, 0.25, 20),
    200_000: Plan(128, 128, 12, 2000, 0.22, 0.25, 3),
    2_000_000: Plan(192, 128, 6.5, 3000, 0.05, 0.05, 0.33),
    20_000_000: Plan(384, 256, 1, 4000, 0.01, 0.02, 0.1),
}


def plan_for(tokens: int, two_sided: bool) -> Plan:
    """Interpolate a plan for a text of this many tokens.

    Between two rows, each setting is a power of the number of tokens. Beyond the ends, it stays.
    """
    rows = _TWO_SIDED if two_sided else _ONE_SIDED
    log_tokens = np.log(max(tokens, 1))
    log_sizes = np.log(list(rows))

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
    )


def _whole_vectors(width: float) -> int:
    """Round a width to a multiple of 16, since processors work on 16 floats at a time."""
    return 16 * round(width / 16)
