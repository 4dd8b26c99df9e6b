import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from lmcompare.numerics.softmax import log_softmax_rows
from lmcompare.numerics.strips import aligned_zeros


@given(st.integers(1, 200), st.sampled_from([0.01, 1, 30]), st.integers(0, 99))
def test_log_softmax_equals_scipy(words, spread, seed):
    scores = aligned_zeros(3, words)
    scores[:, :words] = np.random.RandomState(seed).normal(-5, spread, (3, words))
    expected = log_softmax(scores[:, :words].astype(float), axis=1)
    log_softmax_rows(scores, words)
    np.testing.assert_allclose(scores[:, :words], expected, atol=2e-6, rtol=1e-6)
