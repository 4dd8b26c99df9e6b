import numpy as np
import pytest

from lmcompare.evaluation.methods import difference, measure
from lmcompare.evaluation.metrics import Difference, Layout, Metric, perplexity_of, share_of
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.tasks.running_text import text_items
from tests.support import text_of

PERPLEXITY = perplexity_of("perplexity", "Perplexity", "loss", "count")


def compared(first, second, bootstrap):
    """Two models' log-probabilities, in passages of equal length."""
    layout = Layout(np.arange(len(first)) * bootstrap.passages // len(first))
    (a,), (b,) = (
        measure([PERPLEXITY], layout, {"loss": -v, "count": np.ones(len(v))}, bootstrap)
        for v in (first, second)
    )
    return difference(PERPLEXITY, a.values, b.values, layout.independent)


def estimate(metric, layout, bootstrap, **statistics):
    (found,) = measure([metric], layout, statistics, bootstrap)
    return found.estimate


def test_perplexity_pools_slots():
    loss, count = np.log([1024, 2**9]), np.array([1, 9])
    pooled = estimate(
        PERPLEXITY, Layout(np.arange(2)), Bootstrap(np.arange(2), 0), loss=loss, count=count
    )
    assert pooled.value == pytest.approx(2**1.9)


def test_identical_models_differ_by_nothing_with_p_of_one():
    log_probs = np.random.RandomState(0).normal(-3, 1, 500)
    assert compared(log_probs, log_probs.copy(), Bootstrap(np.arange(100), 0)) == (
        (0, 0, 0),
        (1, 1, 1),
        1,
    )


def test_intervals_cover_the_truth_when_neighbours_are_correlated():
    random, bootstrap = np.random.RandomState(0), Bootstrap(np.arange(80), 0)
    layout = text_items(text_of([f"a w{number}" for number in range(2000)])).layout
    draws = (random.normal(size=80).repeat(25) + random.normal(size=2000) for _ in range(400))
    estimates = [
        estimate(PERPLEXITY, layout, bootstrap, loss=loss, count=np.ones(2000)) for loss in draws
    ]
    assert 0.91 < np.mean([low < 1 < high for _, low, high in estimates]) < 0.98


def test_pairing_finds_a_small_difference_and_no_false_ones():
    random, bootstrap = np.random.RandomState(0), Bootstrap(np.arange(0, 1000, 10), 0)
    shared = random.normal(-5, 2, 1000)
    assert compared(shared + random.normal(0.02, 0.05, 1000), shared, bootstrap).p < 0.001
    assert (
        0.02
        < np.mean(
            [
                compared(shared + random.normal(0, 0.05, 1000), shared, bootstrap).significant
                for _ in range(300)
            ]
        )
        < 0.09
    )


@pytest.mark.parametrize("passages", [2, 7, 19, 20])
def test_below_20_sentences_the_bootstrap_gives_no_interval_and_no_p(passages):
    bootstrap = Bootstrap(np.arange(passages), 0)
    loss = np.random.RandomState(0).uniform(1, 2, passages)
    found = compared(-loss, -9 * loss, bootstrap)
    layout = Layout(np.arange(passages))
    own = estimate(PERPLEXITY, layout, bootstrap, loss=loss, count=np.ones(passages))
    absent = np.isnan([own.low, found.gap.high, found.ratio.high, found.p])
    assert absent.tolist() == [passages < 20] * 4


@pytest.mark.parametrize(
    ("p", "text"),
    [(2 / 2001, "p < 0.001"), (0.001, "p = 0.001"), (0.04998, "p < 0.05"), (0.05, "p = 0.050")],
)
def test_a_printed_p_is_on_the_same_side_of_the_level_as_the_real_one(p, text):
    assert Difference(Estimate.bare(1), Estimate.bare(1), p).p_text == text


def test_a_metric_may_be_judged_by_its_size():
    metric = Metric("slope", "Slope", better="larger", scale="signed")
    assert metric.loss(-0.5) < metric.loss(0.2) < metric.loss(-0.1)


def test_a_total_is_the_mean_over_parts_and_a_perfect_score_has_the_binomial_bound():
    layout = Layout(np.arange(22), np.array([0] * 20 + [1] * 2), {"": [0, 1], "first": [0]})
    statistics = {"right": np.array([1] * 20 + [1, 0]), "count": np.ones(22)}
    whole, first = measure(
        [share_of("accuracy", "Accuracy", "right")], layout, statistics, Bootstrap(np.arange(22), 0)
    )
    assert (whole.estimate.value, whole.items) == (0.75, 22)
    assert first.estimate == pytest.approx((1, 0.8316, 1), abs=1e-4)
