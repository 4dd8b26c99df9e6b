"""This module links the n-grams that an ARPA file lists into a back-off table."""

from pathlib import Path

import numpy as np

from lmcompare.errors import InputError
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie


def assemble(path: Path, ngrams: list[np.ndarray], listed_values: list[np.ndarray]) -> BackoffTable:
    """Build a table from each order's word ids, and its log-probabilities and back-off weights.

    A pruned file may lack an n-gram's shorter forms. They get what backing off gives.
    """
    symbols = len(ngrams[0])
    # windows[k][entry, i] is the node, of the order reached so far, that starts at word i of an
    # entry in ngrams[k].
    windows = [entries.astype(np.int64) + 1 for entries in ngrams]
    values = np.zeros((symbols + 1, 2))
    values[windows[0][:, 0]] = listed_values[0]
    links = np.zeros((3, symbols + 1), np.int64)  # The rows are parent, suffix and word.
    links[2, 1:] = np.arange(symbols)
    starts = [0, 1, symbols + 1]

    for order in range(2, len(ngrams) + 1):
        parent, suffix, word = _widen(windows, ngrams, order, starts[-1])
        listed = windows[order - 1][:, 0]
        if len(np.unique(listed)) < len(listed):
            raise InputError(f"{path}: a {order}-gram is listed twice")
        backed_off = values[parent, 1] + values[suffix, 0]
        implied = np.column_stack([backed_off, np.zeros(len(parent))])
        values = np.vstack([values, implied])
        values[listed] = listed_values[order - 1]
        links = np.hstack([links, [parent, suffix, word]])
        starts.append(len(values))

    values[starts[-2] :, 1] = 0  # The longest n-grams are never contexts.
    parent, suffix, word = links.astype(np.int32)
    trie = Trie(parent, suffix, word, np.array(starts))
    log_prob, backoff = np.array(values.T, np.float32, order="C")
    return BackoffTable(trie, log_prob, backoff)


def _widen(
    windows: list[np.ndarray], ngrams: list[np.ndarray], order: int, first_node: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Widen the windows to `order` words, and return the new nodes' parents, suffixes and words."""
    symbols = len(ngrams[0])
    keys = {}
    for section in range(order - 1, len(ngrams)):
        parents = windows[section][:, :-1]
        last_words = ngrams[section][:, order - 1 :]
        keys[section] = parents * symbols + last_words
    flat_keys = [key.ravel() for key in keys.values()]
    distinct = np.unique(np.concatenate(flat_keys))
    parent, word = np.divmod(distinct, symbols)
    suffix = np.empty_like(parent)
    for section, key in keys.items():
        found = distinct.searchsorted(key)
        suffix[found] = windows[section][:, 1:]
        windows[section] = found + first_node
    return parent, suffix, word
