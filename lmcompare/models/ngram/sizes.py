"""One pass estimates how many distinct n-grams a text has, so memory is known before counting."""

import numpy as np

from lmcompare.models.ngram.hashing import MULTIPLIER
from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import Text

# Below this many tokens, even the upper bound is small beside Python itself.
_ESTIMATED_FROM = 1_000_000
_BUCKET_BITS = 10  # for an error of about 3%


def ngram_sizes(text: Text, order: int) -> list[float]:
    """Estimate how many k-grams there are, for k from 0 to `order`."""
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
