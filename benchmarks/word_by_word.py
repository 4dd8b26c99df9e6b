"""The SP model as a plain compiled loop, which the blocked kernel is timed against."""

import numpy as np
from numba import njit

REACH = 16  # how many words on each side of a slot are active


@njit(fastmath=True)
def _layer(
    weights: np.ndarray, rows: np.ndarray, values: np.ndarray, target: int, output: np.ndarray
) -> None:
    """Put a layer's softmax in `output`, and learn the target if the layer has a unit for it."""
    output[:] = 0
    for active in range(len(rows)):
        row = weights[rows[active]]
        value = values[active]
        for unit in range(len(output)):
            output[unit] += value * row[unit]
    # The floor keeps denormals out, as in the kernel.
    output[:] = np.exp(np.maximum(output - output.max(), np.float32(-40)))
    output /= output.sum()
    if target < len(output):
        error = -output
        error[target] += 1
        for active in range(len(rows)):
            row = weights[rows[active]]
            value = values[active]
            for unit in range(len(output)):
                weight = row[unit] + value * error[unit]
                row[unit] = min(max(weight, np.float32(-10)), np.float32(10))


@njit
def train(tokens: np.ndarray, offsets: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Make one pass at the paper's settings, with the weights of the two layers.

    Return the mean log-probability of the words, each just before it was learned.
    """
    units = first.shape[1]
    words = second.shape[1]
    pattern = np.empty(units, np.float32)
    output = np.empty(words, np.float32)
    total = 0.0
    for sentence in range(len(offsets) - 1):
        start = offsets[sentence]
        stop = offsets[sentence + 1]
        for slot in range(start, stop):
            target = tokens[slot]
            near = np.arange(max(start, slot - REACH), min(stop, slot + REACH + 1))
            near = near[near != slot]
            values = np.exp(-np.abs(near - slot)).astype(np.float32)
            first_rows = tokens[near] + words * (near > slot)
            _layer(first, first_rows, values, target, pattern)
            second_rows = np.concatenate((np.arange(units), units + tokens[near].astype(np.int64)))
            second_values = np.concatenate((pattern, values))
            _layer(second, second_rows, second_values, target, output)
            total += np.log(output[target])
    return total / len(tokens)
