"""The output layer is run on blocks of slots, as matrix products.

With X the block's inputs, W the weights at its start and e_s = one-hot - p_s, word-by-word learning
gives slot t the net input (X W)_t + sum over s < t of G[t, s] e_s, where G = X R Xᵀ and R holds
each input's learning rate. So one product scores the block, a short sequential pass corrects it,
and W += R Xᵀ E follows. The one departure is that weights are bounded after each block instead of
each word.
"""

import os
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from lmcompare.models.sp.inputs import InputLayout, active_units, paradigmatic_step
from lmcompare.models.sp.tiles import REPLACE, TILE, Tiles, empty_tiles, multiply, pack
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import log_softmax_row, softmax_row
from lmcompare.numerics.strips import WIDTH, load, multiply_add, padded, splat, store

BLOCK = 48
_PADDED_BLOCK = padded(BLOCK)
# Smaller paradigmatic activations are zeroed, lest their products become denormal.
_NEGLIGIBLE = 1e-9
_YIELD_FUNCTION = "SwitchToThread" if os.name == "nt" else "sched_yield"
_yield_core = types.ExternalFunction(_YIELD_FUNCTION, types.int32())
_SPINS_BEFORE_YIELDING = 2000


class Network(NamedTuple):
    first_inputs: InputLayout
    first_weights: np.ndarray  # (inputs + bias, paradigmatic units padded)
    unit_of_word: np.ndarray  # -1 for a word with no paradigmatic unit
    inputs: InputLayout  # its dense units are the paradigmatic ones
    weights: np.ndarray  # (inputs + bias, words padded)
    usage: np.ndarray  # each input's summed squared activation
    paradigmatic_gain: float


class DeltaRule(NamedTuple):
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
    rows: np.ndarray  # one slot's active units
    values: np.ndarray  # their activations
    pattern: np.ndarray  # one slot's paradigmatic activations, and their errors
    count_up: np.ndarray  # 0, 1, 2 and so on


@kernel
def _empty_block(units: int) -> Block:
    forward = empty_tiles(BLOCK, units)
    update = empty_tiles(units, BLOCK)
    gram = empty_tiles(BLOCK, BLOCK)
    near = np.zeros((BLOCK, _PADDED_BLOCK), np.float32)
    sizes = np.zeros(2, np.int64)
    return Block(forward, update, gram, near, sizes)


@kernel
def workspace(network: Network) -> tuple[Block, Block, Scratch]:
    """Allocate scratch space and two blocks, so that one is prepared while the other is learned."""
    reach = max(network.inputs.runs[:, 2].sum(), network.first_inputs.runs[:, 2].sum())
    sparse = min(len(network.inputs.runs) * BLOCK + reach + 1, len(network.weights))
    units = network.inputs.first + sparse + TILE
    current = _empty_block(units)
    other = _empty_block(units)
    scratch = Scratch(
        inputs=np.zeros((units, _PADDED_BLOCK), np.float32),
        scaled=np.zeros((units, _PADDED_BLOCK), np.float32),
        units=np.arange(units),
        place=np.full(len(network.weights), -1, np.int32),
        rows=np.empty(reach + 1, np.int64),
        values=np.empty(reach + 1, np.float32),
        pattern=np.zeros((2, network.first_weights.shape[1]), np.float32),
        count_up=np.arange(units + BLOCK),
    )
    return current, other, scratch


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
    """Fill `scratch.inputs`, running the first layer on the way. Return how many units it used."""
    inputs, _, units, place, rows, values, pattern, _ = scratch
    dense = network.inputs.first
    used = dense
    first_bias_row = len(network.first_weights) - 1
    bias_row = len(network.weights) - 1
    inputs[:dense] = 0
    sentence = np.searchsorted(offsets, first, side="right") - 1
    for t in range(slots):
        slot = first + t
        while offsets[sentence + 1] <= slot:
            sentence += 1
        start = offsets[sentence]
        stop = offsets[sentence + 1]
        if dense:
            count = active_units(
                network.first_inputs, first_bias_row, tokens, slot, start, stop, rows, values
            )
            target = network.unit_of_word[tokens[slot]] if rate else -1
            paradigmatic_step(
                network.first_weights, rows, values, count, dense, target, rate, bound, pattern
            )
            for unit in range(dense):
                activation = pattern[0, unit]
                matters = activation > _NEGLIGIBLE
                inputs[unit, t] = network.paradigmatic_gain * activation * matters
        count = active_units(network.inputs, bias_row, tokens, slot, start, stop, rows, values)
        for i in range(count):
            row = rows[i]
            if place[row] < 0:
                place[row] = used
                units[used] = row
                inputs[used] = 0
                used += 1
            inputs[place[row], t] += values[i]
    for unit in units[dense:used]:
        place[unit] = -1
    return used


@kernel
def _prepare(
    network: Network,
    rule: DeltaRule,
    tokens: np.ndarray,
    offsets: np.ndarray,
    first: int,
    scratch: Scratch,
    block: Block,
) -> None:
    """Compute all that a block needs which does not depend on the output weights."""
    slots = min(BLOCK, len(tokens) - first)
    used = _gather_inputs(
        network, tokens, offsets, first, slots, rule.first_rate, rule.bound, scratch
    )
    inputs = scratch.inputs
    scaled = scratch.scaled
    units = scratch.units
    count_up = scratch.count_up
    pack(inputs.T, slots, used, units, count_up, block.forward)
    block.sizes[0] = slots
    if not rule.rate:
        return

    # Scale each input by its own rate, which gives R Xᵀ.
    for i in range(used):
        if rule.adaptation:
            squares = 0.0
            for t in range(slots):
                squares += inputs[i, t] ** 2
            network.usage[units[i]] += squares
        slowing = np.sqrt(1 + rule.adaptation * network.usage[units[i]])
        rate = splat(rule.rate / slowing)
        for column in range(0, BLOCK, WIDTH):
            store(scaled, i, column, rate * load(inputs, i, column))
    scaled[used : used + TILE] = 0
    block.sizes[1] = pack(scaled, used, slots, count_up, units[:used], block.update)

    # Compute G = X R Xᵀ below its diagonal.
    for t in range(slots):
        for column in range(0, t, WIDTH):
            products = splat(0)
            for i in range(used):
                products = multiply_add(splat(inputs[i, t]), load(scaled, i, column), products)
            store(block.near, t, column, products)

    # Copy into tiles the part of G that lies left of the diagonal tiles.
    for tile in range((slots + TILE - 1) // TILE):
        tile_start = tile * TILE
        block.gram.kept[tile] = tile_start
        for row in range(TILE):
            block.gram.targets[tile, row] = tile_start + row
            for s in range(tile_start):
                block.gram.values[tile, s, row] = block.near[tile_start + row, s]
                block.gram.sources[tile, s] = s


@kernel
def _errors(
    block: Block, words: int, targets: np.ndarray, net: np.ndarray, trace: np.ndarray
) -> None:
    """Make the sequential pass, which turns each row of X W into that slot's error."""
    for t in range(block.sizes[0]):
        tile = t // TILE
        if t % TILE:  # Correct this slot for the earlier slots of its own tile.
            for column in range(0, net.shape[1], WIDTH):
                corrected = load(net, t, column)
                for s in range(tile * TILE, t):
                    overlap = splat(block.near[t, s])
                    corrected = multiply_add(overlap, load(net, s, column), corrected)
                store(net, t, column, corrected)
        elif t:  # Correct a whole new tile for all the tiles before it.
            for column in range(0, net.shape[1], WIDTH):
                multiply(block.gram, tile, tile + 1, net, net, column, np.inf)
        trace[t] = softmax_row(net, t, words, targets[t], -1.0)
        net[t, targets[t]] += 1


@kernel
def learn(
    network: Network,
    rule: DeltaRule,
    tokens: np.ndarray,
    offsets: np.ndarray,
    space: tuple[Block, Block, Scratch],
    net: np.ndarray,
    trace: np.ndarray,
    arrivals: np.ndarray,
    threads: int,
    thread: int,
) -> None:
    """Do one thread's share of a pass over the tokens.

    Each thread owns a range of output words in the products. Between products, the first does the
    sequential pass while the last prepares the next block. The result does not depend on the number
    of threads.
    """
    current, other, scratch = space
    strips = net.shape[1] // WIDTH
    low = strips * thread // threads * WIDTH
    high = strips * (thread + 1) // threads * WIDTH
    weights = network.weights
    first_tile = np.int64(0)  # A plain 0 would make Numba compile `multiply` once more.
    # The first round only prepares a block, and the last only applies an update.
    for first in range(-BLOCK, len(tokens) + BLOCK, BLOCK):
        barrier(arrivals, threads)
        slots = max(0, min(BLOCK, len(tokens) - first)) if first >= 0 else 0
        forward_tiles = (slots + TILE - 1) // TILE
        update_tiles = other.sizes[1] if first > 0 else 0
        for column in range(low, high, WIDTH):
            multiply(other.update, first_tile, update_tiles, net, weights, column, rule.bound)
            multiply(current.forward, first_tile, forward_tiles, weights, net, column, REPLACE)
        barrier(arrivals, threads)
        if thread == 0 and slots:
            _errors(current, network.inputs.words, tokens[first:], net, trace[first:])
        if thread == threads - 1 and first + BLOCK < len(tokens):
            _prepare(network, rule, tokens, offsets, first + BLOCK, scratch, other)
        finished = current
        current = other
        other = finished


@kernel
def predict(
    network: Network,
    tokens: np.ndarray,
    offsets: np.ndarray,
    space: tuple[Block, Block, Scratch],
    scores: np.ndarray,
) -> None:
    """Fill `scores`, which has a tile's spare rows, with log-probabilities. Nothing is learned."""
    block, _, scratch = space
    frozen = DeltaRule(0.0, 0.0, 0.0, 0.0)
    for first in range(0, len(tokens), BLOCK):
        _prepare(network, frozen, tokens, offsets, first, scratch, block)
        rows = scores[first:]
        tiles = (block.sizes[0] + TILE - 1) // TILE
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


@intrinsic
def _atomic_add(_: Any, counter: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", pointer, values[1], "seq_cst")

    return types.int64(counter, types.int64), generate


@kernel
def barrier(arrivals: np.ndarray, threads: int) -> None:
    """Wait for the whole team. It spins: teams meet every millisecond, too often to sleep."""
    meetings_so_far = _atomic_add(arrivals, 1) // threads
    everyone = (meetings_so_far + 1) * threads
    spins = 0
    while _atomic_add(arrivals, 0) < everyone:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            _yield_core()
