"""Writing a back-off table as an ARPA file that KenLM and SRILM load."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np

from lmcompare.models.ngram.parallel import in_order
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import offsets_of
from lmcompare.text.vocabulary import BOS, EOS

_LINES_AT_ONCE = 2**15
_DECIMALS = 7
_NUMBER_BYTES = 16  # at most, with the white space beside it
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
# Positions in the buffer are unsigned, which spares Numba a test for negative indices at every byte.
_ONE, _TEN = np.uint64(1), np.uint64(10)


def write_arpa(table: BackoffTable, words: Sequence[str], stream: IO[bytes]) -> None:
    trie = table.trie
    spellings = [word.encode() for word in (*words, EOS, BOS)]
    letters = np.frombuffer(b"".join(spellings), np.uint8)
    offsets = offsets_of([len(spelling) for spelling in spellings]).astype(np.uint64)
    # KenLM refuses a file of unigrams alone, but loads one with an empty section of bigrams.
    starts = np.append(trie.starts, trie.starts[-1]) if trie.order == 1 else trie.starts
    sizes = np.diff(starts)[1:]
    stream.write(
        ("\\data\\\n" + "".join(f"ngram {k}={size}\n" for k, size in enumerate(sizes, 1))).encode()
    )
    for order in range(1, len(sizes) + 1):
        stream.write(f"\n\\{order}-grams:\n".encode())
        first, stop = int(starts[order]), int(starts[order + 1])
        runs = pairwise([*range(first, stop, _LINES_AT_ONCE), stop])
        format_run = partial(
            _format_lines, trie, table.log_prob, table.backoff, letters, offsets, order
        )
        for lines in in_order(format_run, runs):
            stream.write(lines.data)
    stream.write(b"\n\\end\\\n")


@kernel
def _format_log10(natural_log: np.float32, buffer: np.ndarray, at: np.uint64) -> np.uint64:
    digits = np.uint64(abs(np.float64(natural_log)) / np.log(10.0) * 10**_DECIMALS + 0.5)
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
    """The bytes of the lines for a run of nodes."""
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
    buffer, at = np.empty(room, np.uint8), np.uint64(0)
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
