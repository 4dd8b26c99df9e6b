import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from benchmarks.coverage.__main__ import main as run_simulations
from benchmarks.coverage.grammar import GRAMMARS, grammar_cell
from benchmarks.coverage.outcomes import measured
from lmcompare.evaluation.methods import difference
from lmcompare.evaluation.metrics import Layout, same_passage_if_equal, share_of

ACCURACY = share_of("accuracy", "Accuracy", "right")


def figure(right, parts=None, passages=None):
    parts = np.zeros(len(right), int) if parts is None else np.array(parts)
    passages = np.arange(len(right)) if passages is None else passages
    layout = Layout(passages, parts, {"": np.unique(parts).tolist()})
    statistics = {"right": np.array(right, float), "count": np.ones(len(right))}
    return measured([ACCURACY], layout, statistics)[0]


def compared(first, second, **layout):
    ours = figure(first, **layout)
    theirs = figure(second, **layout)
    return difference(ACCURACY, ours.values, theirs.values, ours.values.shape[1])


@pytest.mark.parametrize(("right", "pairs"), [(10, 12), (0, 12), (12, 12), (1, 4), (830, 1000)])
@pytest.mark.parametrize("paradigms", [1, 4])
def test_equal_weights_give_clopper_and_pearsons_interval(right, pairs, paradigms):
    found = figure(np.arange(pairs) < right, np.arange(pairs) % paradigms)
    low, high = binomtest(right, pairs).proportion_ci()
    assert found.estimate == pytest.approx((right / pairs, low, high))


@pytest.mark.parametrize(
    ("wins", "losses", "pairs"),
    [(3, 0, 10), (4, 0, 1000), (6, 0, 6), (2, 9, 40), (5, 5, 12)],
)
def test_equal_weights_give_the_sign_test(wins, losses, pairs):
    both = pairs - wins - losses
    found = compared([1] * wins + [0] * losses + [1] * both, [0] * wins + [1] * (losses + both))
    assert found.p == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert found.gap.value == pytest.approx((wins - losses) / pairs)


def test_models_that_agree_on_every_pair_may_still_differ_on_others():
    found = compared([1, 0.5, 0] * 4, [1, 0.5, 0] * 4)
    unseen = binomtest(0, 12).proportion_ci().high
    assert (*found.gap, found.p) == pytest.approx((0, -unseen, unseen, 1))


SCORES = st.sampled_from([0, 0.5, 1])


@given(st.lists(st.tuples(SCORES, SCORES, st.integers(0, 3)), min_size=2), st.integers(0, 12))
def test_a_difference_agrees_with_its_p_value_and_with_its_reverse(items, wins):
    first, second, parts = zip(*items, *[(1, 0, 0)] * wins, strict=True)
    found = compared(first, second, parts=parts)
    reverse = compared(second, first, parts=parts)
    assert found.gap.low <= found.gap.value <= found.gap.high
    assert found.significant == (found.gap.low > 0 or found.gap.high < 0)
    assert (reverse.gap.low, reverse.p) == pytest.approx((-found.gap.high, found.p))


@given(st.lists(st.tuples(SCORES, st.integers(0, 3)), min_size=2, max_size=12))
def test_a_lead_that_is_all_one_way_proves_no_more_than_the_sign_test(items):
    leads, parts = zip(*items, strict=True)
    found = compared(leads, np.zeros(len(leads)), parts=parts)
    assert found.p >= min(1, 2 * 0.5 ** np.count_nonzero(leads)) - 1e-12


def test_ties_leave_an_interval_of_some_width():
    _, low, high = figure([0.5] * 12).estimate
    assert low < 0.4
    assert high == pytest.approx(1 - low)


def test_a_small_hard_paradigm_among_large_easy_ones_is_allowed_for():
    """The four ways in which three pairs can fall are all there is to the coverage."""
    parts = np.repeat(np.arange(10), [3] + [200] * 9)
    covered = 0
    for right in range(4):
        _, low, high = figure([*(np.arange(3) < right), *[1] * 1800], parts).estimate
        covered += binom.pmf(right, 3, 0.5) * (low <= 0.95 <= high)
    assert covered >= 0.95


def test_a_suite_of_one_item_widens_an_interval_by_no_more_than_its_weight():
    parts = np.repeat(np.arange(20), [1] + [10] * 19)
    _, low, high = figure(np.arange(191) < 151, parts).estimate
    others = binomtest(150, 190).proportion_ci()
    assert (low, high) == pytest.approx((0.95 * others.low, 0.95 * others.high + 0.05))


def test_a_lead_on_every_pair_counts_though_half_of_the_weight_is_on_three():
    assert compared([1] * 103, [0] * 103, parts=[0] * 3 + [1] * 100).significant


def test_copies_of_a_pair_are_one_piece_of_evidence():
    first = [1, 1, 1, 1, 0] * 20
    second = [0, 0, 0, 1, 0] * 20
    passages = same_passage_if_equal(list("abcde" * 20))
    assert compared(first, second, passages=passages).p == pytest.approx(0.25)
    interval = figure(first, passages=passages).estimate[1:]
    assert interval == pytest.approx(tuple(binomtest(4, 5).proportion_ci()))


def test_one_pair_has_no_interval_or_p_value():
    found = compared([1], [0])
    assert np.isnan([figure([1]).estimate.low, found.gap.low, found.p]).all()


def test_the_simulation_passes_the_exact_method_and_fails_a_narrower_one(monkeypatch):
    design = next(design for design in GRAMMARS if design.name == "4 paradigms of 3")
    assert not grammar_cell(design, 0.8, 1000).misses
    monkeypatch.setattr("lmcompare.evaluation.shares.LEVEL", 0.5)
    cell = grammar_cell(design, 0.8, 1000)
    monkeypatch.setattr("benchmarks.coverage.__main__.all_cells", lambda: [cell])
    assert run_simulations(every_cell=False) == 1
