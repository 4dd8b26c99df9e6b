"""The five features of the slot in `w1 w2 _ w4 w5`, and its scores from their weights."""

from math import log2
from typing import Annotated

import numpy as np
from pydantic import Field

from lmcompare.models.abilities import Explained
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
    """Return each slot's features `w2 _`, `_ w4`, `w1 w2 _`, `_ w4 w5` and `w2 _ w4`, as keys."""
    keys = np.empty((len(tokens), FEATURES), np.int64)
    edge = words
    base = words + 1
    for sentence in range(len(offsets) - 1):
        start = offsets[sentence]
        stop = offsets[sentence + 1]
        for i in range(start, stop):
            w1 = tokens[i - 2] if i - 2 >= start else edge
            w2 = tokens[i - 1] if i > start else edge
            w4 = tokens[i + 1] if i + 1 < stop else edge
            w5 = tokens[i + 2] if i + 2 < stop else edge
            values = (w2, w4, w1 * base + w2, w4 * base + w5, w2 * base + w4)
            for kind, value in enumerate(values):
                keys[i, kind] = value * FEATURES + kind
    return keys


def feature_keys(text: Text) -> np.ndarray:
    return _keys(text.tokens, text.offsets, len(text.vocabulary))


def frequent_features(text: Text, min_count: int) -> np.ndarray:
    """Return the keys seen at least `min_count` times, most frequent first."""
    keys, counts = _count_features(text)
    frequent = counts >= min_count
    by_count = np.argsort(-counts[frequent], kind="stable")
    return keys[frequent][by_count]


def _count_features(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """Return the different keys in ascending order, and how often each occurs."""
    keys_by_batch = []
    counts_by_batch = []
    for batch in text.batches(_COUNTING_BATCH):
        keys, counts = np.unique(feature_keys(batch), return_counts=True)
        keys_by_batch.append(keys)
        counts_by_batch.append(counts)
    if len(keys_by_batch) == 1:
        return keys_by_batch[0], counts_by_batch[0]
    keys, which = np.unique(np.concatenate(keys_by_batch), return_inverse=True)
    return keys, np.bincount(which, np.concatenate(counts_by_batch))


def expected_features(text: Text, min_count: int) -> float:
    """Count the `frequent_features`. For a long text, use a power law fitted to its start."""
    sample = next(text.batches(_SAMPLE_TOKENS), text)
    found = len(frequent_features(sample, min_count))
    if len(sample) == len(text):
        return found
    half = next(sample.batches(_SAMPLE_TOKENS // 2))
    in_half = len(frequent_features(half, min_count))
    exponent = min(1.0, log2((found + 1) / (in_half + 1)))
    return found * (len(text.tokens) / len(sample.tokens)) ** exponent


@kernel
def _bucket(key: int, mask: int) -> int:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    upper_half = np.int64(mixed >> np.uint64(32))
    return upper_half & mask  # type: ignore[return-value]


@kernel
def hash_table(features: np.ndarray, buckets: int) -> np.ndarray:
    """Return an open-addressed table with rows of (key, index). `buckets` is a power of two."""
    table = np.full((buckets, 2), -1, np.int64)
    for index, key in enumerate(features):
        at = _bucket(key, buckets - 1)
        while table[at, 0] >= 0:
            at = (at + 1) & (buckets - 1)
        table[at, 0] = key
        table[at, 1] = index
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
    """Put in scores[into] the bias (the last row of weights) plus the slot's features' rows."""
    for column in range(0, weights.shape[1], WIDTH):
        net = load(weights, len(weights) - 1, column)
        for kind in range(FEATURES):
            if rows[slot, kind] >= 0:
                net = net + load(weights, rows[slot, kind], column)
        store(scores, into, column, net)


@kernel
def softmax_log_probs(weights: np.ndarray, rows: np.ndarray, words: int) -> np.ndarray:
    """Take one softmax over all the words. The weights are (features + bias, words padded)."""
    scores = np.empty((len(rows), weights.shape[1]), np.float32)
    for slot in range(len(rows)):
        net_input(weights, rows, slot, scores, slot)
        log_softmax_row(scores, slot, words)
    return scores[:, :words]


class FeatureModel(Explained):
    """A model with a row of weights for each feature that it keeps."""

    def set_features(self, features: np.ndarray) -> None:
        buckets = 2 << len(features).bit_length()  # so that the table is under half full
        self.table_ = hash_table(features, buckets)

    def feature_rows(self, text: Text) -> np.ndarray:
        """Return each feature's row of weights, or -1 if it was not kept, shaped (tokens, 5)."""
        return _look_up(self.table_, feature_keys(text))
