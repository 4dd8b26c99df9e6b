"""The output layer, run on blocks of slots as matrix products.

With X the block's inputs, W the weights at its start and e_s = one-hot - p_s, word-by-word learning gives
slot t the net input (X W)_t + sum over s < t of G[t, s] e_s, where G = X R Xᵀ and R holds each input's
learning rate. So one product scores the block, a short sequential pass corrects it, and W += R Xᵀ E follows.
The one departure is that weights are bounded after each block instead of each word.
"""

from typing import NamedTuple

import numpy as np

from lmcompare.models.sp.inputs import Wiring, active_units, paradigmatic_step
from lmcompare.models.sp.tiles import REPLACE, TILE, Tiles, empty_tiles, multiply, pack
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import log_softmax_row, softmax_row
from lmcompare.numerics.strips import WIDTH, load, multiply_add, splat, store
from lmcompare.numerics.threads import barrier

BLOCK = 48
_NEGLIGIBLE = (
    1e-9  # smaller paradigmatic activations are zeroed, lest their products become denormal
)


class Network(NamedTuple):
    first_inputs: Wiring
    first_weights: np.ndarray  # (inputs + bias, paradigmatic units padded)
    unit_of_word: np.ndarray  # -1 for a word with no paradigmatic unit
    inputs: Wiring  # its dense units are the paradigmatic ones
    weights: np.ndarray  # (inputs + bias, words padded)
    usage: np.ndarray  # each input's summed squared activation
    paradigmatic_gain: float


class Learning(NamedTuple):
    first_rate: float
    rate: float
    adaptation: float  # an input's rate is rate / sqrt(1 + adaptation * usage)
    bound: float


class Block(NamedTuple):
    forward: Tiles  # X
    update: Tiles  # R Xᵀ
    gram: Tiles  # G, left of the diagonal tiles
    near: np.ndarray  # G, as a plain matrix
    sizes: np.ndarray  # slots, update tiles


class Scratch(NamedTuple):
    inputs: np.ndarray  # Xᵀ: a row for each unit that the block uses
    scaled: np.ndarray  # R Xᵀ
    units: np.ndarray  # those units' rows in the weights
    place: np.ndarray  # the inverse of `units`, or -1
    rows: np.ndarray
    values: np.ndarray
    pattern: np.ndarray
    count_up: np.ndarray


@kernel
def workspace(network: Network) -> tuple[Block, Block, Scratch]:
    """Two blocks, so that one can be prepared while the other is learned."""
    reach = max(network.inputs.runs[:, 2].sum(), network.first_inputs.runs[:, 2].sum())
    sparse = min(len(network.inputs.runs) * BLOCK + reach + 1, len(network.weights))
    units = network.inputs.first + sparse + TILE
    blocks = [
        Block(
            empty_tiles(BLOCK, units),
            empty_tiles(units, BLOCK),
            empty_tiles(BLOCK, BLOCK),
            np.zeros((BLOCK, 64), np.float32),
            np.zeros(2, np.int64),
        )
        for _ in range(2)
    ]
    scratch = Scratch(
        np.zeros((units, 64), np.float32),
        np.zeros((units, 64), np.float32),
        np.arange(units),
        np.full(len(network.weights), -1, np.int32),
        np.empty(reach + 1, np.int64),
        np.empty(reach + 1, np.float32),
        np.zeros((2, network.first_weights.shape[1]), np.float32),
        np.arange(units + BLOCK),
    )
    return blocks[0], blocks[1], scratch


@kernel
def _gather_inputs(
    network: Network,
    tokens: np.ndarray,
    offsets: np.ndarray,
    first: int,
    slots: int | np.int64,
    rate: float,
    bound: float,
    scratch: Scratch,
) -> int:
    """Fill `scratch.inputs`, running the first layer on the way. Returns the number of units used."""
    inputs, _, units, place, rows, values, pattern, _ = scratch
    used = dense = network.inputs.first
    inputs[:dense] = 0
    sentence = np.searchsorted(offsets, first, side="right") - 1
    for t in range(slots):
        slot = first + t
        while offsets[sentence + 1] <= slot:
            sentence += 1
        start, stop = offsets[sentence], offsets[sentence + 1]
        if dense:
            bias_row = len(network.first_weights) - 1
            count = active_units(
                network.first_inputs, bias_row, tokens, slot, start, stop, rows, values
            )
            target = network.unit_of_word[tokens[slot]] if rate else -1
            paradigmatic_step(
                network.first_weights, rows, values, count, dense, target, rate, bound, pattern
            )
            for unit in range(dense):
                inputs[unit, t] = (
                    network.paradigmatic_gain * pattern[0, unit] * (pattern[0, unit] > _NEGLIGIBLE)
                )
        for i in range(
            active_units(
                network.inputs, len(network.weights) - 1, tokens, slot, start, stop, rows, values
            )
        ):
            if place[rows[i]] < 0:
                place[rows[i]], units[used] = used, rows[i]
                inputs[used] = 0
                used += 1
            inputs[place[rows[i]], t] += values[i]
    for unit in units[dense:used]:
        place[unit] = -1
    return used


@kernel
def _prepare(
    network: Network,
    learning: Learning,
    tokens: np.ndarray,
    offsets: np.ndarray,
    first: int,
    scratch: Scratch,
    block: Block,
) -> None:
    """All that a block needs which does not depend on the output weights."""
    slots = min(BLOCK, len(tokens) - first)
    used = _gather_inputs(
        network, tokens, offsets, first, slots, learning.first_rate, learning.bound, scratch
    )
    inputs, scaled, units, count_up = (
        scratch.inputs,
        scratch.scaled,
        scratch.units,
        scratch.count_up,
    )
    pack(inputs.T, slots, used, units, count_up, block.forward)
    block.sizes[0] = slots
    if not learning.rate:
        return
    for i in range(used):
        if learning.adaptation:
            squares = 0.0
            for t in range(slots):
                squares += inputs[i, t] ** 2
            network.usage[units[i]] += squares
        rate = splat(learning.rate / np.sqrt(1 + learning.adaptation * network.usage[units[i]]))
        for column in range(0, BLOCK, WIDTH):
            store(scaled, i, column, rate * load(inputs, i, column))
    scaled[used : used + TILE] = 0
    block.sizes[1] = pack(scaled, used, slots, count_up, units[:used], block.update)
    for t in range(slots):
        for column in range(0, t, WIDTH):
            row = splat(0)
            for i in range(used):
                row = multiply_add(splat(inputs[i, t]), load(scaled, i, column), row)
            store(block.near, t, column, row)
    for tile in range((slots + TILE - 1) // TILE):
        block.gram.kept[tile] = tile * TILE
        for row in range(TILE):
            block.gram.targets[tile, row] = tile * TILE + row
            for s in range(tile * TILE):
                block.gram.values[tile, s, row], block.gram.sources[tile, s] = (
                    block.near[tile * TILE + row, s],
                    s,
                )


@kernel
def _errors(
    block: Block, words: int, targets: np.ndarray, net: np.ndarray, trace: np.ndarray
) -> None:
    """The sequential pass: turn each row of X W into that slot's error."""
    for t in range(block.sizes[0]):
        tile = t // TILE
        if t and t % TILE == 0:
            for column in range(0, net.shape[1], WIDTH):
                multiply(block.gram, tile, tile + 1, net, net, column, np.inf)
        for column in range(0, net.shape[1] if t % TILE else 0, WIDTH):
            corrected = load(net, t, column)
            for s in range(tile * TILE, t):
                corrected = multiply_add(splat(block.near[t, s]), load(net, s, column), corrected)
            store(net, t, column, corrected)
        trace[t] = softmax_row(net, t, words, targets[t], -1.0)
        net[t, targets[t]] += 1


@kernel
def learn(
    network: Network,
    learning: Learning,
    tokens: np.ndarray,
    offsets: np.ndarray,
    space: tuple[Block, Block, Scratch],
    net: np.ndarray,
    trace: np.ndarray,
    arrivals: np.ndarray,
    thread: int,
    threads: int,
) -> None:
    """One thread's share of a pass over the tokens. The result does not depend on the number of threads.

    Each thread owns a range of output words in the products. Between products, the first does the
    sequential pass while the last prepares the next block.
    """
    current, other, scratch = space
    strips = net.shape[1] // WIDTH
    low, high = strips * thread // threads * WIDTH, strips * (thread + 1) // threads * WIDTH
    # The first round only prepares a block, and the last only applies an update.
    for first in range(-BLOCK, len(tokens) + BLOCK, BLOCK):
        barrier(arrivals, threads)
        slots = max(0, min(BLOCK, len(tokens) - first)) if first >= 0 else 0
        update_tiles = other.sizes[1] if first > 0 else 0
        for column in range(low, high, WIDTH):
            multiply(
                other.update,
                np.int64(0),
                update_tiles,
                net,
                network.weights,
                column,
                learning.bound,
            )
            multiply(
                current.forward,
                np.int64(0),
                (slots + TILE - 1) // TILE,
                network.weights,
                net,
                column,
                REPLACE,
            )
        barrier(arrivals, threads)
        if thread == 0 and slots:
            _errors(current, network.inputs.words, tokens[first:], net, trace[first:])
        if thread == threads - 1 and first + BLOCK < len(tokens):
            _prepare(network, learning, tokens, offsets, first + BLOCK, scratch, other)
        current, other = other, current


@kernel
def predict(
    network: Network,
    tokens: np.ndarray,
    offsets: np.ndarray,
    space: tuple[Block, Block, Scratch],
    scores: np.ndarray,
) -> None:
    """Log-probabilities with the weights fixed. `scores` has a tile's spare rows."""
    block, _, scratch = space
    for first in range(0, len(tokens), BLOCK):
        _prepare(network, Learning(0.0, 0.0, 0.0, 0.0), tokens, offsets, first, scratch, block)
        rows, tiles = scores[first:], (block.sizes[0] + TILE - 1) // TILE
        for column in range(0, scores.shape[1], WIDTH):
            multiply(block.forward, np.int64(0), tiles, network.weights, rows, column, REPLACE)
        for t in range(block.sizes[0]):
            log_softmax_row(rows, t, network.inputs.words)


@kernel
def paradigmatic_patterns(
    network: Network, tokens: np.ndarray, offsets: np.ndarray, scratch: Scratch
) -> np.ndarray:
    patterns = np.empty((len(tokens), network.inputs.first), np.float32)
    for slot in range(len(tokens)):
        _gather_inputs(network, tokens, offsets, slot, np.int64(1), 0.0, 0.0, scratch)
        for unit in range(network.inputs.first):
            patterns[slot, unit] = scratch.pattern[0, unit]
    return patterns
