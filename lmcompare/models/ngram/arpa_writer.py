"""Writing a back-off table as an ARPA file that KenLM and SRILM load."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.threads import in_order
from lmcompare.text.encoded import offsets_of
from lmcompare.text.markers import BOS, EOS

_LINES_AT_ONCE = 2**15
_DECIMALS = 7
_NUMBER_BYTES = 16  # at most, with the white space beside it
_TAB = ord("\t")
_NEWLINE = ord("\n")
_SPACE = ord(" ")
_MINUS = ord("-")
_POINT = ord(".")
_ZERO = ord("0")
# Positions in the buffer are unsigned, which spares Numba a test for a negative index at each byte.
_ONE = np.uint64(1)
_TEN = np.uint64(10)


def write_arpa(table: BackoffTable, words: Sequence[str], stream: IO[bytes]) -> None:
    trie = table.trie
    spellings = [word.encode() for word in (*words, EOS, BOS)]
    letters = np.frombuffer(b"".join(spellings), np.uint8)
    lengths = [len(spelling) for spelling in spellings]
    offsets = offsets_of(lengths).astype(np.uint64)
    format_lines = partial(_format_lines, trie, table.log_prob, table.backoff, letters, offsets)
    # KenLM refuses a file of unigrams alone, but loads one with an empty section of bigrams.
    starts = np.append(trie.starts, trie.starts[-1]) if trie.order == 1 else trie.starts
    sizes = np.diff(starts)[1:]
    stream.write(b"\\data\\\n")
    for order, size in enumerate(sizes, 1):
        stream.write(f"ngram {order}={size}\n".encode())
    for order in range(1, len(sizes) + 1):
        stream.write(f"\n\\{order}-grams:\n".encode())
        first = int(starts[order])
        stop = int(starts[order + 1])
        cuts = [*range(first, stop, _LINES_AT_ONCE), stop]
        for lines in in_order(partial(format_lines, order), pairwise(cuts)):
            stream.write(lines.data)
    stream.write(b"\n\\end\\\n")


@kernel
def _format_log10(natural_log: np.float32, buffer: np.ndarray, at: np.uint64) -> np.uint64:
    """Write a natural log as a base-10 log at buffer[at], and return the position after it."""
    magnitude = abs(np.float64(natural_log)) / np.log(10.0)
    digits = np.uint64(magnitude * 10**_DECIMALS + 0.5)
    if natural_log < 0:
        buffer[at] = _MINUS
        at += _ONE
    whole_digits = 1 + (digits >= 10 ** (_DECIMALS + 1)) + (digits >= 10 ** (_DECIMALS + 2))
    point = at + np.uint64(whole_digits)
    buffer[point] = _POINT
    for decimal in range(_DECIMALS, 0, -1):
        buffer[point + np.uint64(decimal)] = np.uint64(_ZERO) + digits % _TEN
        digits //= _TEN
    for place in range(1, whole_digits + 1):
        buffer[point - np.uint64(place)] = np.uint64(_ZERO) + digits % _TEN
        digits //= _TEN
    return point + np.uint64(_DECIMALS + 1)


@kernel
def _format_lines(
    trie: Trie,
    log_prob: np.ndarray,
    backoff: np.ndarray,
    letters: np.ndarray,
    offsets: np.ndarray,
    order: int,
    run: tuple[int, int],
) -> np.ndarray:
    """Return the bytes of the lines for a run of nodes."""
    parent, _, word, _ = trie
    first, stop = run
    ngrams = np.empty((stop - first, order), np.uint32)
    room = np.int64((stop - first) * (2 * _NUMBER_BYTES + order))
    for node in range(first, stop):
        prefix = node
        for place in range(order - 1, -1, -1):
            ngrams[node - first, place] = word[prefix]
            room += np.int64(offsets[word[prefix] + 1] - offsets[word[prefix]])
            prefix = parent[prefix]
    buffer = np.empty(room, np.uint8)
    at = np.uint64(0)
    for node in range(first, stop):
        at = _format_log10(min(log_prob[node], np.float32(0)), buffer, at)
        for place in range(order):
            buffer[at] = _SPACE if place else _TAB
            at += _ONE
            spelt = ngrams[node - first, place]
            for letter in range(offsets[spelt], offsets[spelt + 1]):
                buffer[at] = letters[letter]
                at += _ONE
        if backoff[node] != 0:
            buffer[at] = _TAB
            at = _format_log10(backoff[node], buffer, at + _ONE)
        buffer[at] = _NEWLINE
        at += _ONE
    return buffer[: np.int64(at)]
