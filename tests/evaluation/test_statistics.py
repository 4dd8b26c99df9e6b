import numpy as np
import pytest

from lmcompare.evaluation.statistics import Bootstrap
from tests.support import text_of


def test_perplexity_pools_slots():
    log_probs = np.log([1 / 1024] + [1 / 2] * 9)
    assert Bootstrap.over(text_of("a / b b b b b b b b b"), 0).perplexity(log_probs).value == pytest.approx(2**1.9)


def test_identical_models_differ_by_nothing_with_p_of_one():
    log_probs = np.random.RandomState(0).normal(-3, 1, 500)
    difference = Bootstrap(np.arange(0, 500, 5), 0).difference(log_probs, log_probs.copy())
    assert (difference.perplexity, difference.ratio, difference.p) == ((0, 0, 0), (1, 1, 1), 1)


def test_intervals_cover_the_truth_when_neighbours_are_correlated():
    random, bootstrap = np.random.RandomState(0), Bootstrap.over(text_of(["a b"] * 2000), 0)
    draws = (random.normal(size=80).repeat(50) + random.normal(size=4000) for _ in range(400))
    assert 0.91 < np.mean([low < 0 < high for _, low, high in map(bootstrap.mean, draws)]) < 0.98


def test_pairing_finds_a_small_difference_and_no_false_ones():
    random, bootstrap = np.random.RandomState(0), Bootstrap(np.arange(0, 1000, 10), 0)
    shared = random.normal(-5, 2, 1000)
    assert bootstrap.difference(shared + random.normal(0.02, 0.05, 1000), shared).p < 0.001
    assert (
        0.02
        < np.mean([bootstrap.difference(shared + random.normal(0, 0.05, 1000), shared).significant for _ in range(300)])
        < 0.09
    )


def test_a_few_passages_prove_nothing():
    assert not Bootstrap(np.arange(4), 0).difference(np.full(4, -1.0), np.full(4, -9.0)).significant
