"""The regressions and their tests, against statsmodels and SciPy on the rows themselves."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmarks.coverage.outcomes import measured
from benchmarks.coverage.reading_times import READINGS, reading_cells
from lmcompare.evaluation.methods import difference
from lmcompare.evaluation.metrics import Layout
from lmcompare.evaluation.regression import FOLDS, independent_columns
from lmcompare.tasks.findings import Findings
from lmcompare.tasks.human_fit import fit_measure, fit_metrics

METRICS = {metric.name: metric for metric in fit_metrics(spillover=1)}
COMPARED = [name for name, metric in METRICS.items() if metric.better]
CONTROLS = ["length", "mark"]
SURPRISALS = ["surprisal", "lag"]


def words(clusters=12, effect=3, seed=0):
    """Clusters of unequal size, whose rows are mixed."""
    random = np.random.RandomState(seed)
    cluster = random.permutation(np.arange(clusters).repeat(random.randint(4, 12, clusters)))
    table = pd.DataFrame(random.gamma(4, 2, (len(cluster), 4)), columns=CONTROLS + SURPRISALS)
    noise = random.gamma(2, 10, len(table)) + random.normal(0, 8, clusters)[cluster]
    time = 200 + 2 * table.length + effect * (table.surprisal + table.lag / 2) + noise
    return table.assign(rt=time, cluster=cluster, fold=cluster % FOLDS, size=1)


def fitted(table):
    findings = Findings()
    statistics = fit_measure(table.rt, table[CONTROLS], table[SURPRISALS], table, findings)
    layout = Layout(np.arange(table.cluster.nunique()))
    figures = {one.metric: one for one in measured(METRICS.values(), layout, statistics)}
    terms = pd.DataFrame(findings.coefficients + findings.total_slopes).set_index("term")
    return figures, terms.drop(columns="measure")


def compared(name, first, second):
    values = [fitted(table)[0][name].values for table in (first, second)]
    return difference(METRICS[name], *values, 1000)


def ols(table, terms):
    return sm.OLS(table.rt, sm.add_constant(table[terms])).fit()


def literal_jackknife(statistic, table):
    value = statistic(table)
    without = np.array([statistic(table[table.cluster != one]) for one in set(table.cluster)])
    df = len(without) - 1
    se = np.sqrt(df * ((without - value) ** 2).mean(axis=0))
    low, high = stats.t.interval(0.95, df, value, se)
    return np.array([value, se, low, high, 2 * stats.t.sf(abs(value) / se, df)]).T


def held_out(table, terms):
    """Each cluster's log-likelihood under the other folds' fit."""
    by_word = pd.Series(np.nan, table.index)
    for fold, own in table.groupby("fold"):
        fit = ols(table[table.fold != fold], terms)
        predicted = fit.predict(sm.add_constant(own[terms], has_constant="add"))
        by_word[own.index] = stats.norm.logpdf(own.rt, predicted, np.sqrt(fit.ssr / fit.nobs))
    return by_word.groupby(table.cluster).sum()


def z(table):
    return np.arctanh(table.surprisal.corr(table.rt))


@pytest.mark.parametrize("clusters", [5, 12, 300])
def test_every_coefficient_is_that_of_refitting_without_each_cluster(clusters):
    def coefficients(table):
        params = ols(table, CONTROLS + SURPRISALS).params
        return np.append(params, params[SURPRISALS].sum())

    table = words(clusters)
    figures, terms = fitted(table)
    assert terms.to_numpy() == pytest.approx(literal_jackknife(coefficients, table), rel=1e-6)
    for metric, term in {"slope": "surprisal", "total_slope": "total_slope"}.items():
        assert figures[metric].estimate == tuple(terms.loc[term, ["value", "low", "high"]])


def test_the_gains_are_those_of_statsmodels_and_have_no_interval():
    table = words()
    figures, _ = fitted(table)
    gain = held_out(table, CONTROLS + SURPRISALS).sum() - held_out(table, CONTROLS).sum()
    in_sample = ols(table, CONTROLS + SURPRISALS).llf - ols(table, CONTROLS).llf
    for name, value in {
        "held_out_delta": gain / len(table),
        "delta_log_likelihood": in_sample,
    }.items():
        assert figures[name].estimate == pytest.approx((value, np.nan, np.nan), nan_ok=True)


@pytest.mark.parametrize("name", ["held_out_delta", "delta_log_likelihood"])
def test_two_gains_are_compared_by_a_paired_t_test_of_the_clusters(name):
    ours = words(20)
    theirs = ours.assign(surprisal=ours.surprisal + words(20).lag.to_numpy()[::-1])
    by_cluster = [held_out(table, CONTROLS + SURPRISALS) for table in (ours, theirs)]
    assert compared(name, ours, theirs).p == pytest.approx(stats.ttest_rel(*by_cluster).pvalue)


def test_a_fitted_lead_that_the_held_out_words_reverse_is_not_significant():
    ahead_when_fitted = np.array([9, 1, 1.1, 0.9, 1, 1])
    ahead_when_held_out = np.array([8, 2, 2, 2, 2, 2])
    metric = METRICS["delta_log_likelihood"]
    assert difference(metric, ahead_when_fitted, ahead_when_held_out, 5).p == 1


def test_a_correlation_gets_the_jackknife_on_its_z():
    table = words(effect=-3)
    value, _, low, high, _ = literal_jackknife(z, table)
    assert fitted(table)[0]["correlation"].estimate == pytest.approx(np.tanh([value, low, high]))


def test_correlations_are_compared_by_the_size_of_their_z():
    table = words(30)
    found = compared(
        "correlation", table.assign(surprisal=-table.surprisal), table.assign(surprisal=table.lag)
    )
    *_, p = literal_jackknife(lambda rows: z(rows) - z(rows.assign(surprisal=rows.lag)), table)
    assert found.gap.value == pytest.approx(
        table.surprisal.corr(table.rt) - table.lag.corr(table.rt)
    )
    assert found.p == pytest.approx(p)


@pytest.mark.parametrize("name", COMPARED)
def test_a_model_and_its_mirror_image_do_not_differ(name):
    table = words()
    found = compared(name, table, table.assign(surprisal=7 - 3 * table.surprisal))
    assert (found.gap.value, found.p) == pytest.approx((0, 1), abs=1e-8)


def test_a_constant_surprisal_has_no_slope_and_can_be_beaten():
    table = words(30)
    constant = table.assign(surprisal=0.1, lag=0.1)
    figures, terms = fitted(constant)
    assert set(figures) == {"held_out_delta", "delta_log_likelihood", "word_perplexity"}
    assert figures["held_out_delta"].estimate.value == pytest.approx(0, abs=1e-9)
    assert terms.value[CONTROLS].tolist() == pytest.approx(ols(table, CONTROLS).params[1:].tolist())
    assert compared("held_out_delta", table, constant).significant


def test_a_term_that_rests_on_one_cluster_has_no_error_and_the_others_keep_theirs():
    table = words()
    table["mark"] = table.index == 0
    _, terms = fitted(table)
    assert terms.se.isna().tolist() == [False, False, True, False, False, False]
    assert terms.value.notna().all()


@pytest.mark.parametrize("clusters", [19, 20])
def test_a_bin_of_residuals_has_the_jackknifes_interval_from_twenty_clusters_on(clusters):
    table = words(clusters)
    findings = Findings()
    fit_measure(table.rt, table[CONTROLS], table[SURPRISALS], table, findings)
    table["residual"] = ols(table, CONTROLS).resid
    least = table.surprisal.nsmallest(-(-len(table) // 10))
    value, _, low, high, _ = literal_jackknife(
        lambda rows: rows.residual[rows.surprisal <= least.max()].mean(), table
    )
    interval = (low, high) if clusters == 20 else (np.nan, np.nan)
    expected = pytest.approx((least.mean(), value, *interval), nan_ok=True)
    assert findings.residuals[0][1:] == expected


def test_constant_and_redundant_columns_are_found():
    first, second = np.random.RandomState(0).normal(size=(2, 50))
    columns = [np.full(50, 0.1), first, 3 - first, second * 1e-6, first + second, np.zeros(50)]
    assert independent_columns(np.column_stack(columns)) == [1, 3]


def test_the_simulation_finds_an_effect_and_seldom_one_that_is_not_there():
    none, _, strong = reading_cells(READINGS[1], 10, runs=200)
    assert min(none.rates("Coverage") + strong.rates("Coverage")) > 0.9
    assert max(none.rates("False positives")) < 0.1
    assert min(strong.rates("Real differences found")) > 0.1
