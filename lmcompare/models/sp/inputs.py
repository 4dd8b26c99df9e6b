"""The first layer turns banks of input units into paradigmatic activations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import softmax_row
from lmcompare.numerics.strips import WIDTH, clip, load, multiply_add, splat, store
from lmcompare.text.encoded import MAX_SENTENCE_TOKENS

# Words further than this many 1/decay are dropped: e^-16 is below float32's resolution.
_REACH = 16


class Bank(NamedTuple):
    """One input unit for each word of the vocabulary.

    A word d places away adds gain * decay * exp(-decay * d) to its unit (equations 1, 2 and 5).
    """

    decay: float
    gain: float
    sides: tuple[int, ...]  # -1 is before the slot and 1 is after it


class InputLayout(NamedTuple):
    """A layer's weights have a row for each input: `first` dense units, the banks, the bias."""

    first: int
    words: int
    bias: float  # the bias unit's constant activation; 0 for none
    runs: np.ndarray  # a row for each side of each bank: the bank, the side, its reach in words
    activations: np.ndarray  # [run, d - 1]

    @property
    def bias_row(self) -> int:
        last_bank = int(self.runs[:, 0].max(initial=-1))
        return self.first + self.words * (last_bank + 1)

    def rows_reached(self, tokens: np.ndarray) -> np.ndarray:
        """Return the rows of the weights that learning these tokens can change."""
        dense_rows = np.arange(self.first)
        bank_starts = np.arange(self.first, self.bias_row, self.words)
        word_rows = np.add.outer(bank_starts, np.unique(tokens)).ravel()
        return np.concatenate([dense_rows, word_rows, [self.bias_row]])


def input_layout(banks: Sequence[Bank], words: int, first: int, bias: float) -> InputLayout:
    """Lay out a layer's inputs, and work out each bank's activation at each distance."""
    runs = []
    longest = 0
    for index, bank in enumerate(banks):
        reach = int(np.clip(_REACH / bank.decay, 1, MAX_SENTENCE_TOKENS))
        longest = max(longest, reach)
        for side in bank.sides:
            runs.append((index, side, reach))
    distance = np.arange(1, 1 + longest)
    activations = np.zeros((len(runs), longest), np.float32)
    for run, (index, _, reach) in enumerate(runs):
        decay, gain, _ = banks[index]
        activations[run, :reach] = gain * decay * np.exp(-decay * distance[:reach])
    run_rows = np.array(runs, np.int64).reshape(-1, 3)
    return InputLayout(first, words, float(bias), run_rows, activations)


@kernel
def active_units(
    layout: InputLayout,
    bias_row: int,
    tokens: np.ndarray,
    slot: int,
    start: int,
    stop: int,
    rows: np.ndarray,
    values: np.ndarray,
) -> int:
    """List a slot's active units in `rows` and `values`, and return how many there are.

    A unit is listed once for each word in reach within the slot's sentence, tokens[start:stop].
    """
    count = 0
    for run in range(len(layout.runs)):
        bank = layout.runs[run, 0]
        side = layout.runs[run, 1]
        reach = layout.runs[run, 2]
        to_edge = slot - start if side < 0 else stop - 1 - slot
        for distance in range(1, 1 + min(reach, to_edge)):
            word = tokens[slot + side * distance]
            rows[count] = layout.first + bank * layout.words + word
            values[count] = layout.activations[run, distance - 1]
            count += 1
    if layout.bias:
        rows[count] = bias_row
        values[count] = layout.bias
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
    """Put the softmax (equation 3) in pattern[0], and learn any `target` unit (equation 4)."""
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
            store(weights, rows[i], column, clip(moved, splat(-bound), splat(bound)))
