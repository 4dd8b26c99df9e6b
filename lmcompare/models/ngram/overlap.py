"""Shared n-grams show whether an ARPA file was made from the text that it is to be tested on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmcompare.models.ngram.hashing import ngram_hashes, words_by_place
from lmcompare.models.ngram.trie import Trie, with_markers
from lmcompare.text.encoded import Text

_TOKENS_AT_ONCE = 2**20


def ngrams_of(text: Text, order: int) -> np.ndarray:
    """Return a hash for each different n-gram of the text, sentence markers included."""
    end = len(text.vocabulary)
    found = [np.zeros(0, np.uint64)]
    for batch in text.batches(_TOKENS_AT_ONCE):
        stream = with_markers(batch.tokens, batch.offsets, end)
        if len(stream) >= order:
            windows = sliding_window_view(stream, order)
            within_a_sentence = (windows[:, :-1] != end).all(axis=1)
            hashes = ngram_hashes(windows[within_a_sentence].T)
            found.append(np.unique(hashes))
    return np.unique(np.concatenate(found))


def longest_ngrams(trie: Trie) -> np.ndarray:
    """Return a hash for each n-gram of a trie's top order."""
    level = trie.level(trie.order)
    nodes = np.arange(level.start, level.stop)
    return ngram_hashes(words_by_place(trie, nodes, trie.order))
