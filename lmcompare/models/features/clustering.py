"""Classes of words that keep like company."""

import numpy as np
from scipy.sparse import csr_matrix, hstack
from threadpoolctl import threadpool_limits

from lmcompare.text.encoded import Text

_DIMENSIONS = 100


def cluster_words(text: Text, classes: int, clusterings: int, seed: int) -> np.ndarray:
    """(clusterings, words that occur): each word's class, numbered from 0 with none empty."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    counts = text.counts()
    seen = np.flatnonzero(counts)
    profiles = normalize(_neighbour_counts(text)[seen], "l1").sqrt()
    random, found = np.random.RandomState(seed), []
    # Sums that are split among threads round differently, which could move a word.
    with threadpool_limits(1):
        directions, strengths, _ = randomized_svd(
            profiles, _DIMENSIONS, n_iter=3, random_state=random
        )
        points = normalize(directions * strengths)
        for _ in range(clusterings):
            means = KMeans(classes, n_init=1, random_state=random)
            # The weights give frequent words small classes, which is what makes the regressions quick.
            labels = means.fit_predict(points, sample_weight=np.sqrt(counts[seen]))
            found.append(np.unique(labels, return_inverse=True)[1])
    return np.array(found)


def _neighbour_counts(text: Text) -> csr_matrix:
    """A row for each word: how often each word, or the sentence's edge, comes just before it; then just after."""
    words = len(text.vocabulary)
    before, after = np.roll(text.tokens, 1), np.roll(text.tokens, -1)
    first = text.positions == 0
    before[first] = after[np.roll(first, -1)] = words
    ones, shape = np.ones(len(text.tokens)), (words, words + 1)
    return hstack(
        [csr_matrix((ones, (text.tokens, side)), shape) for side in (before, after)], "csr"
    )
