import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import t as student

from benchmarks.coverage.outcomes import measured
from benchmarks.coverage.reading_times import READINGS, reading_cells, sentence_moments
from lmcompare.evaluation import jackknife, regression
from lmcompare.evaluation.methods import difference
from lmcompare.evaluation.metrics import Layout

METRICS = {metric.name: metric for metric in regression.fit_metrics(1)}
WORDS = 6


def columns(sentences, effect, seed=0):
    """A control, a surprisal and a measure."""
    control, surprisal, noise = np.random.RandomState(seed).normal(size=(3, sentences * WORDS))
    return control, surprisal + control / 2, control + effect * surprisal + noise


def figures(control, surprisal, time):
    sentences = len(time) // WORDS
    table = np.column_stack([control, surprisal, time])
    folds = np.arange(sentences) % regression.FOLDS
    statistics = sentence_moments(table, np.full(sentences, WORDS), folds)
    found = measured(list(METRICS.values()), Layout(np.arange(sentences)), statistics)
    return {figure.metric: figure for figure in found}


def compared(name, first, second):
    return difference(METRICS[name], first[name].values, second[name].values, 1000)


def literal_limits(z_of_rows, sentences):
    """The jackknife's limits for z, from the rows themselves, and its two-sided p-value."""
    sentence = np.arange(sentences).repeat(WORDS)
    z = z_of_rows(sentence >= 0)
    without = np.array([z_of_rows(sentence != left_out) for left_out in range(sentences)])
    squares = (without - without.mean()) ** 2
    error = np.sqrt((sentences - 1) * squares.mean())
    freedom = squares.sum() ** 2 / (squares**2).sum()
    low, high = student.interval(0.95, freedom, z, error)
    return low, high, 2 * student.sf(abs(z) / error, freedom)


def correlation_z(surprisal, time, rows):
    return np.arctanh(np.corrcoef(surprisal[rows], time[rows])[0, 1])


def test_a_correlations_interval_is_the_literal_jackknifes():
    control, surprisal, time = columns(12, -1.5)
    low, high, _ = literal_limits(lambda rows: correlation_z(surprisal, time, rows), 12)
    found = figures(control, surprisal, time)["correlation"].estimate
    assert found[1:] == pytest.approx(np.tanh([low, high]))


def test_a_held_out_gains_interval_comes_from_the_partial_correlations():
    control, surprisal, time = columns(30, 0.6)

    def partial_z(rows):
        predictors = sm.add_constant(np.column_stack([control, surprisal]))
        fit = sm.OLS(time[rows], predictors[rows]).fit()
        return np.arcsinh(fit.tvalues[-1] / np.sqrt(fit.df_resid))

    low, high, _ = literal_limits(partial_z, 30)
    found = figures(control, surprisal, time)
    value, found_low, found_high = found["held_out_delta"].estimate
    optimism = found["delta_log_likelihood"].estimate.value / len(time) - value
    assert found_high == pytest.approx(np.log(np.cosh(high)))
    assert 0 < found_low <= np.log(np.cosh(low)) - optimism + 1e-9
    assert found_low == pytest.approx(np.log(np.cosh(low)), abs=0.02)


def test_correlations_are_compared_by_size():
    control, surprisal, time = columns(30, 1)
    weaker = surprisal + np.random.RandomState(1).normal(size=len(time))
    strong_negative = figures(control, -surprisal, time)
    found = compared("correlation", strong_negative, figures(control, weaker, time))

    def lead(rows):
        return correlation_z(surprisal, time, rows) - correlation_z(weaker, time, rows)

    sizes = np.corrcoef([time, surprisal, weaker])[0]
    assert found.gap.value == pytest.approx(sizes[1] - sizes[2])
    assert found.gap.low > 0
    assert found.p == pytest.approx(literal_limits(lead, 30)[2], rel=0.01)


@pytest.mark.parametrize("name", METRICS)
def test_a_model_and_its_mirror_image_do_not_differ(name):
    control, surprisal, time = columns(20, 0.5)
    found = compared(name, figures(control, surprisal, time), figures(control, -surprisal, time))
    assert (*found.gap, found.p) == pytest.approx((0, 0, 0, 1), abs=1e-9)


@pytest.mark.parametrize("name", METRICS)
def test_a_difference_agrees_with_its_p_value_and_with_its_reverse(name):
    significant = []
    for seed in range(40):
        control, surprisal, time = columns(12, seed / 40, seed)
        ours = figures(control, surprisal, time)
        theirs = figures(control, np.random.RandomState(100 + seed).normal(size=len(time)), time)
        found = compared(name, ours, theirs)
        reverse = compared(name, theirs, ours)
        assert found.gap.low <= found.gap.value <= found.gap.high
        assert found.significant == (found.gap.low > 0 or found.gap.high < 0)
        assert (reverse.gap.low, reverse.p) == pytest.approx((-found.gap.high, found.p))
        significant.append(found.significant)
    assert 0 < sum(significant) < 40


def test_noise_has_a_fitted_gain_with_no_interval_and_a_held_out_interval_that_holds_zero():
    found = figures(*columns(60, 0))
    fitted = found["delta_log_likelihood"].estimate
    assert fitted.value > 0
    assert np.isnan([fitted.low, fitted.high]).all()
    assert found["held_out_delta"].estimate.low < 0 < found["held_out_delta"].estimate.high


def test_a_constant_surprisal_gains_nothing_and_can_be_beaten():
    control, surprisal, time = columns(30, 1)
    constant = figures(control, np.ones(len(time)), time)
    assert constant["held_out_delta"].estimate == pytest.approx((0, 0, 0), abs=1e-9)
    assert compared("held_out_delta", figures(control, surprisal, time), constant).p < 0.001


@pytest.mark.parametrize("sentences", [2, 4, 5])
def test_fewer_than_five_sentences_have_no_intervals_or_p_values(sentences):
    control, surprisal, time = columns(sentences, 1)
    ours = figures(control, surprisal, time)
    theirs = figures(control, surprisal**2, time)
    absent = [ours["held_out_delta"].estimate.low, ours["correlation"].estimate.low]
    absent += [compared(name, ours, theirs).p for name in METRICS]
    assert np.isnan(absent).tolist() == [sentences < 5] * 5


def test_many_passages_are_left_out_in_blocks_of_neighbours():
    sums = jackknife.sums_without(np.arange(500.0), np.arange(500) * 3)
    assert sums.tolist() == [124_750, *(124_750 - (4 * block + 1) for block in range(250))]


def test_the_simulation_covers_a_weak_effect_in_ten_sentences():
    cells = reading_cells(READINGS[0], 10, 0.25, runs=100)
    assert [cell.misses for cell in cells] == [False] * 3
