"""Banks of input units, and the first layer, which turns them into paradigmatic activations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import softmax_row
from lmcompare.numerics.strips import WIDTH, larger, load, multiply_add, smaller, splat, store
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS

# Words further than this many 1/decay are dropped: e^-16 is below float32's resolution.
_REACH = 16


class Bank(NamedTuple):
    """One unit a word. A word d places away adds gain * decay * exp(-decay * d) (equations 1, 2 and 5)."""

    decay: float
    gain: float
    sides: tuple[int, ...]  # -1 is before the slot and 1 is after it


class Wiring(NamedTuple):
    """A layer's inputs. Its weights have a row for each: `first` dense units, the banks, then the bias."""

    first: int
    words: int
    bias: float  # the bias unit's constant activation; 0 for none
    runs: (
        np.ndarray
    )  # one row for each side of each bank: the bank, the side, how many words it reaches
    activations: np.ndarray  # [run, d - 1]

    @property
    def bias_row(self) -> int:
        return self.first + self.words * (int(self.runs[:, 0].max(initial=-1)) + 1)

    def rows_reached(self, tokens: np.ndarray) -> np.ndarray:
        """The rows of the weights that learning these tokens can change."""
        banks = np.arange(self.first, self.bias_row, self.words)
        return np.concatenate(
            [np.arange(self.first), np.add.outer(banks, np.unique(tokens)).ravel(), [self.bias_row]]
        )


def wire(banks: Sequence[Bank], words: int, first: int = 0, bias: float = 0.0) -> Wiring:
    runs = [
        (index, side, int(np.clip(_REACH / bank.decay, 1, MAX_SENTENCE_TOKENS)))
        for index, bank in enumerate(banks)
        for side in bank.sides
    ]
    distance = np.arange(1, 1 + max((reach for _, _, reach in runs), default=0))
    activations = np.zeros((len(runs), len(distance)), np.float32)
    for run, (index, _, reach) in enumerate(runs):
        decay, gain, _ = banks[index]
        activations[run, :reach] = gain * decay * np.exp(-decay * distance[:reach])
    return Wiring(first, words, float(bias), np.array(runs, np.int64).reshape(-1, 3), activations)


@kernel
def active_units(
    wiring: Wiring,
    bias_row: int,
    tokens: np.ndarray,
    slot: int,
    start: int,
    stop: int,
    rows: np.ndarray,
    values: np.ndarray,
) -> int:
    """List a slot's active units, once for each word in reach within its sentence tokens[start:stop]."""
    count = 0
    for run in range(len(wiring.runs)):
        bank, side, reach = wiring.runs[run, 0], wiring.runs[run, 1], wiring.runs[run, 2]
        for distance in range(1, 1 + min(reach, slot - start if side < 0 else stop - 1 - slot)):
            rows[count] = wiring.first + bank * wiring.words + tokens[slot + side * distance]
            values[count] = wiring.activations[run, distance - 1]
            count += 1
    if wiring.bias:
        rows[count], values[count] = bias_row, wiring.bias
        count += 1
    return count


@kernel
def paradigmatic_step(
    weights: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    count: int,
    units: int,
    target: int,
    rate: float,
    bound: float,
    pattern: np.ndarray,
) -> None:
    """Put the softmax (equation 3) in pattern[0]. If `target` is a unit, learn from it (equation 4)."""
    for column in range(0, weights.shape[1], WIDTH):
        net = splat(0)
        for i in range(count):
            net = multiply_add(splat(values[i]), load(weights, rows[i], column), net)
        store(pattern, 0, column, net)
    softmax_row(pattern, 0, units, 0, 1.0)
    if target < 0:
        return
    for column in range(weights.shape[1]):
        pattern[1, column] = rate * ((column == target) - pattern[0, column])
    for column in range(0, weights.shape[1], WIDTH):
        error = load(pattern, 1, column)
        for i in range(count):
            moved = multiply_add(splat(values[i]), error, load(weights, rows[i], column))
            store(weights, rows[i], column, larger(smaller(moved, splat(bound)), splat(-bound)))
