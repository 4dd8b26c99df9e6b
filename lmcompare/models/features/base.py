"""The five features of the slot in `w1 w2 _ w4 w5`, and scoring from their weights."""

from math import log2
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.models.bases import Explained
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import log_softmax_row
from lmcompare.numerics.strips import WIDTH, load, store
from lmcompare.text.encoded import Text

MinCount = Annotated[int, Field(ge=1, description="drop features seen less often")]

FEATURES = 5
_COUNTING_BATCH = 2_000_000
_SAMPLE_TOKENS = 500_000


@kernel
def _keys(tokens: np.ndarray, offsets: np.ndarray, words: int) -> np.ndarray:
    """Each slot's features `w2 _`, `_ w4`, `w1 w2 _`, `_ w4 w5` and `w2 _ w4`, as integers."""
    keys = np.empty((len(tokens), FEATURES), np.int64)
    edge, base = words, words + 1
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for i in range(start, stop):
            w1, w2 = tokens[i - 2] if i - 2 >= start else edge, tokens[i - 1] if i > start else edge
            w4, w5 = (
                tokens[i + 1] if i + 1 < stop else edge,
                tokens[i + 2] if i + 2 < stop else edge,
            )
            for kind, value in enumerate((w2, w4, w1 * base + w2, w4 * base + w5, w2 * base + w4)):
                keys[i, kind] = value * FEATURES + kind
    return keys


def feature_keys(text: Text) -> np.ndarray:
    return _keys(text.tokens, text.offsets, len(text.vocabulary))


def frequent_features(text: Text, min_count: int) -> np.ndarray:
    """The keys seen at least `min_count` times, most frequent first."""
    parts = [
        np.unique(feature_keys(batch), return_counts=True)
        for batch in text.batches(_COUNTING_BATCH)
    ]
    keys, counts = parts[0]
    if len(parts) > 1:
        keys, which = np.unique(np.concatenate([keys for keys, _ in parts]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([counts for _, counts in parts]))
    frequent = counts >= min_count
    return keys[frequent][np.argsort(-counts[frequent], kind="stable")]


def expected_features(text: Text, min_count: int) -> float:
    """How many `frequent_features` there are. For a long text, a power law fitted to its start."""
    sample = next(text.batches(_SAMPLE_TOKENS), text)
    found = len(frequent_features(sample, min_count))
    if len(sample) == len(text):
        return found
    in_half = len(frequent_features(next(sample.batches(_SAMPLE_TOKENS // 2)), min_count))
    exponent = min(1.0, log2((found + 1) / (in_half + 1)))
    return found * (len(text.tokens) / len(sample.tokens)) ** exponent


@kernel
def _bucket(key: int, mask: int) -> int:
    return np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask  # type: ignore[return-value]


@kernel
def hash_table(features: np.ndarray, buckets: int) -> np.ndarray:
    """Rows of (key, index), open-addressed. `buckets` is a power of two."""
    table = np.full((buckets, 2), -1, np.int64)
    for index, key in enumerate(features):
        at = _bucket(key, buckets - 1)
        while table[at, 0] >= 0:
            at = (at + 1) & (buckets - 1)
        table[at, 0], table[at, 1] = key, index
    return table


@kernel
def _look_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    rows = np.empty(keys.shape, np.int32)
    for slot in range(len(keys)):
        for kind in range(FEATURES):
            at = _bucket(keys[slot, kind], len(table) - 1)
            while table[at, 0] >= 0 and table[at, 0] != keys[slot, kind]:
                at = (at + 1) & (len(table) - 1)
            rows[slot, kind] = table[at, 1]
    return rows


@kernel
def net_input(
    weights: np.ndarray, rows: np.ndarray, slot: int, scores: np.ndarray, into: int
) -> None:
    """The bias, which is the last row of the weights, plus the rows of the slot's known features."""
    for column in range(0, weights.shape[1], WIDTH):
        net = load(weights, len(weights) - 1, column)
        for kind in range(FEATURES):
            if rows[slot, kind] >= 0:
                net = net + load(weights, rows[slot, kind], column)
        store(scores, into, column, net)


@kernel
def _predict(weights: np.ndarray, rows: np.ndarray, words: int) -> np.ndarray:
    scores = np.empty((len(rows), weights.shape[1]), np.float32)
    for slot in range(len(rows)):
        net_input(weights, rows, slot, scores, slot)
        log_softmax_row(scores, slot, words)
    return scores


def softmax_log_probs(weights: np.ndarray, rows: np.ndarray, words: int) -> np.ndarray:
    """One softmax over all the words. The weights are (features + bias, words padded)."""
    return _predict(weights, rows, words)[:, :words]


class FeatureModel(Explained):
    def set_features(self, features: np.ndarray) -> None:
        self.table_ = hash_table(features, 2 << len(features).bit_length())

    def feature_rows(self, text: Text) -> np.ndarray:
        """(tokens, 5): each feature's row in the weights, or -1 for one that was not kept."""
        return _look_up(self.table_, feature_keys(text))
