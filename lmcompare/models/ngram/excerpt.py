"""An excerpt is the part of a back-off table that some sentences touch.

It is chosen by reading through every n-gram, not by the scorer's searches, so that a check on the
excerpt still catches an n-gram that those searches miss. N-grams are matched by their hashes, and a
collision only keeps one that is not needed.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmcompare.models.ngram.hashing import ngram_hashes, words_by_place
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie, with_markers

ANY_WORD = -1
_NODES_AT_ONCE = 2**20


def excerpt(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> BackoffTable:
    """Keep all unigrams, and the longer n-grams that occur in the sentences.

    One word of each sentence may be `ANY_WORD`.
    """
    trie = table.trie
    stream = with_markers(tokens, offsets, trie.words)
    kept = np.zeros(len(trie.word), bool)
    kept[: trie.starts[2]] = True
    for order in range(2, min(trie.order, len(stream)) + 1):
        windows = sliding_window_view(stream, order)
        wanted = np.sort(ngram_hashes(windows.T))
        can_be_hole = (windows == ANY_WORD).any(axis=0)
        holes = np.flatnonzero(can_be_hole).tolist()
        level = trie.level(order)
        for first in range(level.start, level.stop, _NODES_AT_ONCE):
            run = slice(first, min(first + _NODES_AT_ONCE, level.stop))
            nodes = first + np.flatnonzero(kept[trie.parent[run]])
            nodes = nodes[kept[trie.suffix[nodes]]]
            by_place = words_by_place(trie, nodes, order)
            kept[nodes] = _occur(by_place, holes, wanted)
    return _table_of(table, np.flatnonzero(kept))


def _occur(by_place: list[np.ndarray], holes: list[int], wanted: np.ndarray) -> np.ndarray:
    """Say whether each n-gram's hash is wanted, as it is or with `ANY_WORD` at one of the holes."""
    blank = np.full(len(by_place[0]), ANY_WORD)
    variants = [by_place]
    for hole in holes:
        with_hole = list(by_place)
        with_hole[hole] = blank
        variants.append(with_hole)
    occurs = np.zeros(len(blank), bool)
    for variant in variants:
        hashes = ngram_hashes(variant)
        nearest = wanted.take(wanted.searchsorted(hashes), mode="clip")
        occurs |= nearest == hashes
    return occurs


def _table_of(table: BackoffTable, nodes: np.ndarray) -> BackoffTable:
    """Return a table of only these nodes, among which are all of their shorter forms."""
    trie = table.trie
    parent = nodes.searchsorted(trie.parent[nodes]).astype(np.int32)
    suffix = nodes.searchsorted(trie.suffix[nodes]).astype(np.int32)
    pruned = Trie(parent, suffix, trie.word[nodes], nodes.searchsorted(trie.starts))
    return BackoffTable(pruned, table.log_prob[nodes], table.backoff[nodes])
