"""Writing a back-off table as an ARPA file that KenLM and SRILM load."""

from collections.abc import Sequence
from typing import IO

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import offsets_of
from lmcompare.text.vocabulary import BOS, EOS

_BUFFER_BYTES = 2**22
_DECIMALS = 7
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


def write_arpa(table: BackoffTable, words: Sequence[str], stream: IO[bytes]) -> None:
    trie = table.trie
    spellings = [word.encode() for word in (*words, EOS, BOS)]
    letters = np.frombuffer(b"".join(spellings), np.uint8)
    offsets = offsets_of([len(spelling) for spelling in spellings])
    longest_line = 32 + trie.order * (1 + max(map(len, spellings)))
    buffer = np.empty(_BUFFER_BYTES + longest_line, np.uint8)
    # KenLM refuses a file of unigrams alone, but loads one with an empty section of bigrams.
    starts = np.append(trie.starts, trie.starts[-1]) if trie.order == 1 else trie.starts
    sizes = np.diff(starts)[1:]
    stream.write(("\\data\\\n" + "".join(f"ngram {k}={size}\n" for k, size in enumerate(sizes, 1))).encode())
    for order in range(1, len(sizes) + 1):
        stream.write(f"\n\\{order}-grams:\n".encode())
        node, stop = starts[order], starts[order + 1]
        while node < stop:
            node, used = _format_lines(
                trie.parent, trie.word, table.log_prob, table.backoff, order, node, stop, letters, offsets, buffer
            )
            stream.write(buffer[:used].data)
    stream.write(b"\n\\end\\\n")


@kernel
def _format_log10(natural_log: np.float32, buffer: np.ndarray, at: int) -> int:
    digits = np.uint64(abs(np.float64(natural_log)) / np.log(10.0) * 10**_DECIMALS + 0.5)
    if natural_log < 0:
        buffer[at] = _MINUS
        at += 1
    stop = at + _DECIMALS + 2 + (digits >= 10 ** (_DECIMALS + 1)) + (digits >= 10 ** (_DECIMALS + 2))
    for place in range(stop - 1, at - 1, -1):
        if place == stop - 1 - _DECIMALS:
            buffer[place] = _POINT
        else:
            buffer[place] = _ZERO + np.int64(digits % np.uint64(10))
            digits //= np.uint64(10)
    return stop


@kernel
def _format_lines(
    parent: np.ndarray,
    word: np.ndarray,
    log_prob: np.ndarray,
    backoff: np.ndarray,
    order: int,
    node: int,
    stop: int,
    letters: np.ndarray,
    offsets: np.ndarray,
    buffer: np.ndarray,
) -> tuple[int, int]:
    """Fill the buffer with lines. Returns the next node and the number of bytes."""
    at = 0
    ngram = np.empty(order, np.int32)
    while node < stop and at < _BUFFER_BYTES:
        prefix = node
        for place in range(order - 1, -1, -1):
            ngram[place], prefix = word[prefix], parent[prefix]
        at = _format_log10(min(log_prob[node], np.float32(0)), buffer, at)
        for place in range(order):
            buffer[at] = _SPACE if place else _TAB
            at += 1
            for letter in range(offsets[ngram[place]], offsets[ngram[place] + 1]):
                buffer[at] = letters[letter]
                at += 1
        if backoff[node] != 0:
            buffer[at] = _TAB
            at = _format_log10(backoff[node], buffer, at + 1)
        buffer[at] = _NEWLINE
        at, node = at + 1, node + 1
    return node, at
