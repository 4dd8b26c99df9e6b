"""How many distinct n-grams a text has, estimated in one pass, so that memory is known before counting."""

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import Text

_ESTIMATED_FROM = (
    1_000_000  # tokens; below this, even the upper bound is small beside Python itself
)
_BUCKET_BITS = 10  # for an error of about 3%
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def ngram_sizes(text: Text, order: int) -> list[float]:
    """About how many k-grams there are, for k from 0 to `order`."""
    symbols, places = len(text.vocabulary) + 2, len(text.tokens) + len(text)
    sizes = [1.0, float(symbols), *(float(min(places, symbols**k)) for k in range(2, order + 1))]
    if len(text.tokens) < _ESTIMATED_FROM or order == 1:
        return sizes
    # The least of m random fractions is about 1 / m, so each bucket's least hash tells how many it was given.
    least = _least_hashes(text.tokens, text.offsets, symbols - 2, order) / 2.0 ** (
        64 - _BUCKET_BITS
    )
    estimates = 2**_BUCKET_BITS / least.mean(axis=1)
    return [*sizes[:2], *np.minimum(sizes[2:], estimates[2:]).tolist()]


@kernel
def _least_hashes(tokens: np.ndarray, offsets: np.ndarray, end: int, order: int) -> np.ndarray:
    """[k, bucket]: the least hash of a k-gram. A hash's top bits choose its bucket."""
    shift = np.uint64(64 - _BUCKET_BITS)
    lower_bits = (np.uint64(1) << shift) - np.uint64(1)
    least = np.full((order + 1, 2**_BUCKET_BITS), lower_bits)
    ending_here = np.ones(order + 1, np.uint64)  # the hash of the last k words
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        ending_here[1] = 0  # <s>
        for place in range(start, stop + 1):
            word = np.uint64(tokens[place] if place < stop else end)
            for k in range(min(order, place - start + 2), 0, -1):
                hashed = (ending_here[k - 1] + word) * _MULTIPLIER
                ending_here[k] = hashed = (hashed ^ hashed >> np.uint64(32)) * _MULTIPLIER
                least[k, hashed >> shift] = min(least[k, hashed >> shift], hashed & lower_bits)
    return least
