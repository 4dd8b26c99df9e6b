"""Whether an ARPA file was made from the text that it is to be tested on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmcompare.models.ngram.trie import Trie, with_markers
from lmcompare.text.encoded import Text

_TOKENS_AT_ONCE = 2**20
_BASE = np.uint64(0x9E3779B97F4A7C15)


def ngrams_of(text: Text, order: int) -> np.ndarray:
    """A hash for each different n-gram of the text, sentence markers included."""
    end = len(text.vocabulary)
    found = [np.zeros(0, np.uint64)]
    for batch in text.batches(_TOKENS_AT_ONCE):
        stream = with_markers(batch.tokens, batch.offsets, end)
        if len(stream) >= order:
            windows = sliding_window_view(stream, order)
            within_a_sentence = (windows[:, :-1] != end).all(axis=1)
            found.append(np.unique(_hashes(windows[within_a_sentence])))
    return np.unique(np.concatenate(found))


def longest_ngrams(trie: Trie) -> np.ndarray:
    """The same hashes for the n-grams of a table's top order."""
    level = trie.level(trie.order)
    nodes = np.arange(level.start, level.stop)
    columns = []
    for _ in range(trie.order):
        columns.append(trie.word[nodes])
        nodes = trie.parent[nodes]
    return _hashes(np.column_stack(columns[::-1]))


def _hashes(ngrams: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(ngrams), np.uint64)
    for column in ngrams.T:
        hashes = hashes * _BASE + column.astype(np.uint64)
    return hashes
