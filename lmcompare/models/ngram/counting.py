"""Counting a text's n-grams, in time linear in its length.

The places at which n-grams start are kept sorted by n-gram, and the sort is refined by one word for each order.
Places that share an n-gram are told apart by the node of the n-gram one place on: that is the longer n-gram's
suffix, and it sorts as the new last word does. N-grams with different first words never meet, so the
vocabulary is cut into parts for the threads.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmcompare.errors import InputError
from lmcompare.models.ngram.parallel import in_order
from lmcompare.models.ngram.trie import Trie, with_markers
from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import Text, offsets_of

_PART_PLACES = 2**17
_RADIX_FROM = 48  # shorter runs are sorted by insertion
_MOST_NODES = 2**31 - 1


class _Part(NamedTuple):
    """The nodes from `first` up to `stop`, all of one order, and their places, node by node."""

    first: int
    stop: int
    places: np.ndarray


def count_ngrams(text: Text, order: int) -> tuple[Trie, np.ndarray]:
    """The trie and each node's count. `<s>` alone counts 0, since it is never predicted."""
    end = len(text.vocabulary)
    symbols = end + 2
    node_at = with_markers(text.tokens, text.offsets, end)
    node_at += 1
    # Room for the worst case. Memory is taken only where it is written.
    room = min(
        _MOST_NODES, 1 + sum(min(len(node_at), symbols**k) for k in range(2, order + 1)) + symbols
    )
    parent, suffix, counts = (np.zeros(room, np.int32) for _ in range(3))
    word = np.zeros(room, np.uint16 if symbols <= 2**16 else np.int32)
    starts = [0, 1, 1 + symbols]
    word[1 : starts[2]] = np.arange(symbols)
    counts[1 : starts[2]] = np.append(text.counts(), [len(text), len(text)])
    parts = _first_parts(node_at, counts[: starts[2]]) if order > 1 else []
    for longer in range(2, order + 1):
        extended, stop = [], starts[-1]
        for places, found in in_order(partial(_extend, node_at, word, counts, end), parts):
            first, stop = stop, stop + found.shape[1]
            if stop > room:
                raise InputError(
                    f"the text has more than {room:,} distinct n-grams; use less text or a lower order"
                )
            parent[first:stop], suffix[first:stop], word[first:stop], counts[first:stop] = found
            extended.append(_Part(first, stop, places))
        parts = extended
        starts.append(stop)
        if longer < order:
            list(in_order(partial(_mark_places, node_at, counts), parts))
    counts[symbols] = 0
    nodes = slice(starts[-1])
    return Trie(parent[nodes], suffix[nodes], word[nodes], np.array(starts)), counts[nodes]


def _first_parts(node_at: np.ndarray, counts: np.ndarray) -> list[_Part]:
    offsets = offsets_of(counts)
    places = np.empty(len(node_at), np.int32)
    _distribute(node_at, offsets.copy(), places)
    cuts = sorted(
        {1, *offsets.searchsorted(range(1, len(places), _PART_PLACES)).tolist(), len(counts)}
    )
    return [
        _Part(first, stop, places[offsets[first] : offsets[stop]]) for first, stop in pairwise(cuts)
    ]


@kernel
def _distribute(node_at: np.ndarray, next_free: np.ndarray, places: np.ndarray) -> None:
    for place, node in enumerate(node_at):
        places[next_free[node]] = place
        next_free[node] += 1


@kernel
def _extend(
    node_at: np.ndarray, word: np.ndarray, counts: np.ndarray, end: int, part: _Part
) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams one word longer: their places, which overwrite the part's, and rows of parent, suffix, word
    and count. `node_at` has the node of the part's order that starts at each place."""
    places, last = part.places, len(node_at) - 1
    # A loop of its own, so that its waits for memory overlap. A key is the suffix, with the place below it.
    keys = np.empty(len(places), np.int64)
    for i, place in enumerate(places):
        keys[i] = np.int64(node_at[min(place + 1, last)]) << 32 | place
    spare = np.empty_like(keys)
    found = np.empty((4, len(places)), np.int32)
    parent, suffix, last_word, count = found[0], found[1], found[2], found[3]
    stop = kept = nodes = 0
    for context in range(part.first, part.stop):
        start, stop = stop, stop + counts[context]
        if word[context] == end:
            continue
        if stop - start >= _RADIX_FROM:
            _radix_sort(keys[start:stop], spare[start:stop])
        else:
            for i in range(start + 1, stop):
                key, j = keys[i], i
                while j > start and keys[j - 1] > key:
                    keys[j] = keys[j - 1]
                    j -= 1
                keys[j] = key
        for i in range(start, stop):
            if i == start or keys[i] >> 32 != keys[i - 1] >> 32:
                parent[nodes], suffix[nodes], count[nodes] = context, keys[i] >> 32, 0
                nodes += 1
            count[nodes - 1] += 1
            places[kept] = keys[i] & 0xFFFFFFFF
            kept += 1
    for node in range(nodes):
        last_word[node] = word[suffix[node]]
    return places[:kept], found[:, :nodes]


@kernel
def _radix_sort(keys: np.ndarray, spare: np.ndarray) -> None:
    """Sort by the upper 32 bits, a byte at a time. They span no more than the vocabulary, so passes are few."""
    lowest = highest = keys[0] >> 32
    for key in keys:
        lowest, highest = min(lowest, key >> 32), max(highest, key >> 32)
    shift = 0
    while (highest - lowest) >> shift:
        next_free = np.zeros(257, np.uint32)
        for i, key in enumerate(keys):
            spare[i] = key
            next_free[(((key >> 32) - lowest) >> shift & 255) + 1] += 1
        for byte in range(256):
            next_free[byte + 1] += next_free[byte]
        for key in spare:
            byte = ((key >> 32) - lowest) >> shift & 255
            keys[next_free[byte]] = key
            next_free[byte] += 1
        shift += 8


@kernel
def _mark_places(node_at: np.ndarray, counts: np.ndarray, part: _Part) -> None:
    stop = 0
    for node in range(part.first, part.stop):
        start, stop = stop, stop + counts[node]
        for i in range(start, stop):
            node_at[part.places[i]] = node
