"""This module finds a learning rate with few fits.

The loss is close to a parabola in the log of the rate. So the rate is halved or doubled until the
loss rises on both sides, and the lowest point between those sides is taken.
"""

from collections.abc import Callable
from functools import cache

FIRST_RATE = 0.4
_STEPS = range(-6, 4)  # doublings of the first rate


def best_rate(loss_at: Callable[[float], float]) -> float:
    """Return the rate with about the lowest loss, to two digits."""

    @cache
    def loss(step: int) -> float:
        return loss_at(FIRST_RATE * 2**step)

    step = 0
    direction = -1 if loss(-1) < loss(0) else 1
    while step + direction in _STEPS and loss(step + direction) < loss(step):
        step += direction

    shift = 0.0
    if step + direction in _STEPS:
        rise_below = loss(step - 1) - loss(step)
        rise_above = loss(step + 1) - loss(step)
        if rise_below + rise_above > 0:
            shift = (rise_below - rise_above) / (rise_below + rise_above) / 2
    rate = FIRST_RATE * 2 ** (step + shift)
    return float(f"{rate:.2g}")
