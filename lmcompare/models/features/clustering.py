"""This module finds classes of words that keep like company."""

import numpy as np
from scipy.sparse import csr_matrix, hstack
from threadpoolctl import threadpool_limits

from lmcompare.text.encoded import Text

_DIMENSIONS = 100


def cluster_words(text: Text, classes: int, clusterings: int, seed: int) -> np.ndarray:
    """Return each word's class, shaped (clusterings, words that occur).

    The classes are numbered from 0, and none is empty.
    """
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    counts = text.counts()
    seen = np.flatnonzero(counts)
    profiles = normalize(_neighbour_counts(text)[seen], "l1").sqrt()
    random = np.random.RandomState(seed)
    found = []
    # Sums that are split among threads round differently, which could move a word.
    with threadpool_limits(1):
        directions, strengths, _ = randomized_svd(
            profiles, _DIMENSIONS, n_iter=3, random_state=random
        )
        points = normalize(directions * strengths)
        for _ in range(clusterings):
            means = KMeans(classes, n_init=1, random_state=random)
            # The weights give frequent words small classes, which makes the regressions quick.
            labels = means.fit_predict(points, sample_weight=np.sqrt(counts[seen]))
            _, without_gaps = np.unique(labels, return_inverse=True)
            found.append(without_gaps)
    return np.array(found)


def _neighbour_counts(text: Text) -> csr_matrix:
    """Count each word's neighbours, with a row for each word.

    A row says how often each word, or the sentence's edge, comes just before it, and then how often
    each comes just after it.
    """
    words = len(text.vocabulary)
    edge = words
    is_first = text.positions == 0
    is_last = np.roll(is_first, -1)
    before = np.roll(text.tokens, 1)
    before[is_first] = edge
    after = np.roll(text.tokens, -1)
    after[is_last] = edge
    ones = np.ones(len(text.tokens))
    shape = (words, words + 1)
    before_counts = csr_matrix((ones, (text.tokens, before)), shape)
    after_counts = csr_matrix((ones, (text.tokens, after)), shape)
    return hstack([before_counts, after_counts], "csr")
