"""The part of a back-off table that some sentences touch.

It is chosen by reading through every n-gram, not by the scorer's searches, so that a check on the excerpt still
catches an n-gram that those searches miss.
"""

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie, with_markers

ANY_WORD = -1
_NODES_AT_ONCE = 2**20
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def excerpt(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> BackoffTable:
    """All unigrams, and the longer n-grams that occur in the sentences. One word of each may be `ANY_WORD`."""
    trie = table.trie
    stream = with_markers(tokens, offsets, trie.words)
    kept = np.zeros(len(trie.word), bool)
    kept[: trie.starts[2]] = True
    for order in range(2, min(trie.order, len(stream)) + 1):
        windows = np.lib.stride_tricks.sliding_window_view(stream, order)
        wanted = np.sort(_hashes(list(windows.T)))
        holes = np.flatnonzero((windows == ANY_WORD).any(axis=0)).tolist()
        level = trie.level(order)
        for first in range(level.start, level.stop, _NODES_AT_ONCE):
            run = slice(first, min(first + _NODES_AT_ONCE, level.stop))
            nodes = first + np.flatnonzero(kept[trie.parent[run]])
            nodes = nodes[kept[trie.suffix[nodes]]]
            kept[nodes] = _occur(_words_by_place(trie, nodes, order), holes, wanted)
    nodes = np.flatnonzero(kept)
    parent, suffix = (
        nodes.searchsorted(links[nodes]).astype(np.int32) for links in (trie.parent, trie.suffix)
    )
    pruned = Trie(parent, suffix, trie.word[nodes], nodes.searchsorted(trie.starts))
    return BackoffTable(pruned, table.log_prob[nodes], table.backoff[nodes])


def _words_by_place(trie: Trie, nodes: np.ndarray, order: int) -> list[np.ndarray]:
    backwards = []
    for _ in range(order):
        backwards.append(trie.word[nodes])
        nodes = trie.parent[nodes]
    return backwards[::-1]


def _occur(places: list[np.ndarray], holes: list[int], wanted: np.ndarray) -> np.ndarray:
    """Whether each n-gram's hash is wanted, as it is or with `ANY_WORD` at one of the holes."""
    blank = np.full(len(places[0]), ANY_WORD)
    occurs = np.zeros(len(blank), bool)
    for variant in [places, *([*places[:hole], blank, *places[hole + 1 :]] for hole in holes)]:
        hashes = _hashes(variant)
        occurs |= wanted.take(wanted.searchsorted(hashes), mode="clip") == hashes
    return occurs


def _hashes(places: list[np.ndarray]) -> np.ndarray:
    """A collision only keeps an n-gram that is not needed."""
    hashes = np.zeros(len(places[0]), np.uint64)
    for words in places:
        hashes = hashes * _MULTIPLIER + words.astype(np.uint64)
    return hashes
