"""The SP model as a plain compiled loop: what the blocked kernel is measured against."""

import numpy as np
from numba import njit


@njit(fastmath=True)
def _layer(
    weights: np.ndarray, rows: np.ndarray, values: np.ndarray, target: int, output: np.ndarray
) -> None:
    output[:] = 0
    for i in range(len(rows)):
        row, value = weights[rows[i]], values[i]
        for unit in range(len(output)):
            output[unit] += value * row[unit]
    # The floor keeps denormals out, as in the kernel.
    output[:] = np.exp(np.maximum(output - output.max(), np.float32(-40)))
    output /= output.sum()
    if target < len(output):
        error = -output
        error[target] += 1
        for i in range(len(rows)):
            row, value = weights[rows[i]], values[i]
            for unit in range(len(output)):
                row[unit] = min(
                    max(row[unit] + value * error[unit], np.float32(-10)), np.float32(10)
                )


@njit
def train(tokens: np.ndarray, offsets: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """One pass at the paper's settings. Returns the mean log-probability of the words before learning."""
    units, words, total = first.shape[1], second.shape[1], 0.0
    pattern, output = np.empty(units, np.float32), np.empty(words, np.float32)
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for slot in range(start, stop):
            near = np.arange(max(start, slot - 16), min(stop, slot + 17))
            near = near[near != slot]
            values = np.exp(-np.abs(near - slot)).astype(np.float32)
            _layer(first, tokens[near] + words * (near > slot), values, tokens[slot], pattern)
            rows = np.concatenate((np.arange(units), units + tokens[near].astype(np.int64)))
            _layer(second, rows, np.concatenate((pattern, values)), tokens[slot], output)
            total += np.log(output[tokens[slot]])
    return total / len(tokens)
