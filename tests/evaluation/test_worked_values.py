"""The corners of the intervals and tests, against values that are worked out by hand."""

import numpy as np
import pytest
from scipy.stats import binomtest

from lmcompare.evaluation import shares
from lmcompare.evaluation.methods import difference, measure
from lmcompare.evaluation.metrics import Layout, Metric, mean_of
from lmcompare.evaluation.slot_metrics import text_layout
from lmcompare.evaluation.statistics import Bootstrap
from tests.support import text_of

TOP_1 = Metric("top1", "Top-1", mean_of("top1"))


@pytest.mark.parametrize("right", [0, 60])
def test_a_resampled_share_of_none_or_all_has_the_binomial_interval(right):
    statistics = {"top1": np.full(20, right / 20), "count": np.full(20, 3)}
    passages = np.arange(20)
    (found,) = measure([TOP_1], Layout(passages), statistics, Bootstrap(passages, 0))
    low, high = binomtest(right, 60).proportion_ci()
    assert found.estimate == pytest.approx((right / 60, low, high))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_resampled_gap_has_its_percentiles_and_counts_the_resamples_against_it(sign):
    """The 41 resampled gaps run from -0.02 to 0.38, so three of them show no lead."""
    gaps = sign * np.array([18, *range(-2, 39)]) / 100
    found = difference(TOP_1, 0.5 + gaps, np.full(42, 0.5), independent=30)
    low, high = sorted([sign * -0.01, sign * 0.37])
    assert found.gap == pytest.approx((sign * 0.18, low, high))
    assert found.p == pytest.approx(2 * (3 + 1) / (41 + 1))


def test_copies_of_a_sentence_are_one_observation():
    text = text_of(["a b", "b a", "a a"] * 10)
    assert text_layout(text).independent == 3


def test_the_passages_of_a_short_text_start_at_each_sentence():
    bootstrap = Bootstrap.over(text_of("a b / c / d e f / g"), 0)
    assert bootstrap.starts.tolist() == [0, 2, 3, 6]


def lower_limit_if_all_are_right(heavy):
    """One item has the weight `heavy`, and 16 share the rest."""
    weights = np.array([heavy, *[(1 - heavy) / 16] * 16])
    return shares.estimate(1, np.ones(17), weights).low


def test_a_heavy_item_is_set_aside_where_that_promises_a_narrower_interval():
    """The estimated widths are 0.659 without it and 0.669 with it."""
    assert lower_limit_if_all_are_right(0.09) == pytest.approx(0.91 * 0.025 ** (1 / 16))


def test_a_heavy_item_is_kept_where_that_promises_a_narrower_interval():
    """The widths are 0.655 and 0.647. The limit comes from a quantile of Beta(1 / squares, 1)."""
    squares = 0.08**2 + 0.92**2 / 16
    quantile = 0.025**squares
    odds = quantile / (1 - quantile) * squares / 0.08
    assert lower_limit_if_all_are_right(0.08) == pytest.approx(odds / (1 + odds))
