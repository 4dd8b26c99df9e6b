"""Counting a text's n-grams, in time linear in its length.

The places at which n-grams start are kept sorted by n-gram, and the sort is refined by one word for
each order. Places that share an n-gram are told apart by the node of the n-gram one place on: that
is the longer n-gram's suffix, and it sorts as the new last word does. N-grams with different first
words never meet, so the vocabulary is cut into parts for the threads.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmcompare.errors import InputError
from lmcompare.models.ngram.trie import MULTIPLIER, Trie, with_markers
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.threads import for_each, in_order
from lmcompare.text.encoded import Text, offsets_of

_PART_PLACES = 2**17
_RADIX_FROM = 48  # shorter runs are sorted by insertion
_MOST_NODES = 2**31 - 1
# Below this many tokens, even the upper bound is small beside Python itself.
_ESTIMATED_FROM = 1_000_000
_BUCKET_BITS = 10  # for an error of about 3%


class _Part(NamedTuple):
    """One order's nodes from `first` up to `stop`, and their places, node by node."""

    first: int
    stop: int
    places: np.ndarray


def count_ngrams(text: Text, order: int) -> tuple[Trie, np.ndarray]:
    """Return the trie and each node's count. `<s>` alone counts 0, since it is never predicted."""
    end = len(text.vocabulary)
    symbols = end + 2
    node_at = with_markers(text.tokens, text.offsets, end)
    node_at += 1
    # Room for the worst case. Memory is taken only where it is written.
    most_by_order = [min(len(node_at), symbols**length) for length in range(2, order + 1)]
    room = min(_MOST_NODES, 1 + symbols + sum(most_by_order))
    parent = np.zeros(room, np.int32)
    suffix = np.zeros(room, np.int32)
    counts = np.zeros(room, np.int32)
    word = np.zeros(room, np.uint16 if symbols <= 2**16 else np.int32)

    starts = [0, 1, 1 + symbols]
    unigrams = slice(1, starts[2])
    word[unigrams] = np.arange(symbols)
    counts[unigrams] = np.append(text.counts(), [len(text), len(text)])

    parts = _first_parts(node_at, counts[: starts[2]]) if order > 1 else []
    extend = partial(_extend, node_at, word, counts, end)
    mark_places = partial(_mark_places, node_at, counts)
    for longer in range(2, order + 1):
        extended = []
        stop = starts[-1]
        for places, found in in_order(extend, parts):
            first = stop
            stop += found.shape[1]
            if stop > room:
                raise InputError(
                    f"the text has more than {room:,} distinct n-grams; "
                    "use less text or a lower order"
                )
            for field, values in zip((parent, suffix, word, counts), found, strict=True):
                field[first:stop] = values
            extended.append(_Part(first, stop, places))
        parts = extended
        starts.append(stop)
        if longer < order:
            for_each(mark_places, parts)

    counts[symbols] = 0
    nodes = slice(starts[-1])
    trie = Trie(parent[nodes], suffix[nodes], word[nodes], np.array(starts))
    return trie, counts[nodes]


def _first_parts(node_at: np.ndarray, counts: np.ndarray) -> list[_Part]:
    """Sort the places by word, and cut the words into parts with about _PART_PLACES places each."""
    offsets = offsets_of(counts)
    places = np.empty(len(node_at), np.int32)
    _distribute(node_at, offsets.copy(), places)
    even_cuts = offsets.searchsorted(range(1, len(places), _PART_PLACES)).tolist()
    cuts = sorted({1, *even_cuts, len(counts)})
    parts = []
    for first, stop in pairwise(cuts):
        own_places = places[offsets[first] : offsets[stop]]
        parts.append(_Part(first, stop, own_places))
    return parts


@kernel
def _distribute(node_at: np.ndarray, next_free: np.ndarray, places: np.ndarray) -> None:
    for place, node in enumerate(node_at):
        places[next_free[node]] = place
        next_free[node] += 1


@kernel
def _extend(
    node_at: np.ndarray, word: np.ndarray, counts: np.ndarray, end: int, part: _Part
) -> tuple[np.ndarray, np.ndarray]:
    """Find the n-grams that are one word longer than a part's.

    Return their places, which overwrite the part's, and rows of parent, suffix, word and count.
    `node_at` has the node of the part's order that starts at each place.
    """
    places = part.places
    last = len(node_at) - 1
    # A key has the suffix in its upper 32 bits and the place in its lower.
    # They are made in a loop of their own, so that its waits for memory overlap.
    keys = np.empty(len(places), np.int64)
    for i, place in enumerate(places):
        next_node = np.int64(node_at[min(place + 1, last)])
        keys[i] = next_node << 32 | place
    spare = np.empty_like(keys)
    found = np.empty((4, len(places)), np.int32)
    parent = found[0]
    suffix = found[1]
    last_word = found[2]
    count = found[3]
    stop = 0
    kept = 0
    nodes = 0
    for context in range(part.first, part.stop):
        start = stop
        stop += counts[context]
        if word[context] == end:
            continue
        if stop - start >= _RADIX_FROM:
            _radix_sort(keys[start:stop], spare[start:stop])
        else:  # Sort by insertion.
            for i in range(start + 1, stop):
                key = keys[i]
                gap = i
                while gap > start and keys[gap - 1] > key:
                    keys[gap] = keys[gap - 1]
                    gap -= 1
                keys[gap] = key
        # Each run of keys with one suffix is a new node.
        for i in range(start, stop):
            own_suffix = keys[i] >> 32
            if i == start or own_suffix != keys[i - 1] >> 32:
                parent[nodes] = context
                suffix[nodes] = own_suffix
                count[nodes] = 0
                nodes += 1
            count[nodes - 1] += 1
            places[kept] = keys[i] & 0xFFFFFFFF
            kept += 1
    for node in range(nodes):
        last_word[node] = word[suffix[node]]
    return places[:kept], found[:, :nodes]


@kernel
def _radix_sort(keys: np.ndarray, spare: np.ndarray) -> None:
    """Sort keys by their upper 32 bits, a byte at a time.

    Those span no more than the vocabulary, so the passes are few.
    """
    lowest = keys[0] >> 32
    highest = lowest
    for key in keys:
        lowest = min(lowest, key >> 32)
        highest = max(highest, key >> 32)
    shift = 0
    while (highest - lowest) >> shift:
        next_free = np.zeros(257, np.uint32)
        for i, key in enumerate(keys):
            spare[i] = key
            byte = ((key >> 32) - lowest) >> shift & 255
            next_free[byte + 1] += 1
        for byte in range(256):
            next_free[byte + 1] += next_free[byte]
        for key in spare:
            byte = ((key >> 32) - lowest) >> shift & 255
            keys[next_free[byte]] = key
            next_free[byte] += 1
        shift += 8


@kernel
def _mark_places(node_at: np.ndarray, counts: np.ndarray, part: _Part) -> None:
    """Write each of a part's nodes into `node_at`, at the places where it starts."""
    stop = 0
    for node in range(part.first, part.stop):
        start = stop
        stop += counts[node]
        for i in range(start, stop):
            node_at[part.places[i]] = node


def ngram_sizes(text: Text, order: int) -> list[float]:
    """Estimate how many k-grams there are, for k from 0 to `order`, in one pass."""
    words = len(text.vocabulary)
    symbols = words + 2
    places = len(text.tokens) + len(text)
    short_sizes = [1.0, float(symbols)]
    upper_bounds = [float(min(places, symbols**length)) for length in range(2, order + 1)]
    if len(text.tokens) < _ESTIMATED_FROM or order == 1:
        return short_sizes + upper_bounds
    # The least of m random fractions is about 1 / m, so each bucket's least hash tells how many
    # different hashes it was given.
    least_hashes = _least_hashes(text.tokens, text.offsets, words, order)
    least_fractions = least_hashes / 2.0 ** (64 - _BUCKET_BITS)
    estimates = 2**_BUCKET_BITS / least_fractions.mean(axis=1)
    return short_sizes + np.minimum(upper_bounds, estimates[2:]).tolist()


@kernel
def _least_hashes(tokens: np.ndarray, offsets: np.ndarray, end: int, order: int) -> np.ndarray:
    """Return the least hash of a k-gram at [k, bucket]. A hash's top bits choose its bucket."""
    shift = np.uint64(64 - _BUCKET_BITS)
    lower_bits = (np.uint64(1) << shift) - np.uint64(1)
    least = np.full((order + 1, 2**_BUCKET_BITS), lower_bits)
    ending_here = np.ones(order + 1, np.uint64)  # the hash of the last k words
    for sentence in range(len(offsets) - 1):
        start = offsets[sentence]
        stop = offsets[sentence + 1]
        ending_here[1] = 0  # <s>
        for place in range(start, stop + 1):
            word = np.uint64(tokens[place] if place < stop else end)
            longest = min(order, place - start + 2)
            for length in range(longest, 0, -1):
                mixed = (ending_here[length - 1] + word) * MULTIPLIER
                hashed = (mixed ^ (mixed >> np.uint64(32))) * MULTIPLIER
                ending_here[length] = hashed
                bucket = hashed >> shift
                least[length, bucket] = min(least[length, bucket], hashed & lower_bits)
    return least
