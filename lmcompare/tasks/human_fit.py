"""What one model's surprisal comes to on one of people's measures: metrics and coefficients."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
import pandas as pd

from lmcompare.evaluation.metrics import Metric, mean_of, perplexity_of
from lmcompare.evaluation.regression import Regression
from lmcompare.evaluation.student import jackknife_test
from lmcompare.tasks.findings import Coefficient, Findings, ResidualBin


def fit_metrics(spillover: int) -> list[Metric]:
    held_out = Metric(
        "held_out_delta",
        "Held-out gain per word",
        mean_of("held_out_gain"),
        scale="signed",
        tolerance=1e-4,
        method="held_out",
    )
    total_slope = Metric(
        "total_slope",
        "Total slope per bit" if spillover else "Slope per bit",
        itemgetter("total_slope"),
        better=None,
        scale="signed",
        method="jackknife",
    )
    slope = replace(
        total_slope,
        name="slope",
        title="Own slope per bit",
        compute=itemgetter("slope"),
        in_table=spillover > 0,
    )
    correlation = Metric(
        "correlation",
        "Correlation",
        itemgetter("fisher_z"),
        better="larger",
        scale="signed",
        method="fisher_z",
    )
    fitted = replace(
        held_out,
        name="delta_log_likelihood",
        title="Gain in log-likelihood",
        compute=itemgetter("fitted_gain"),
        tolerance=0.05,
    )
    perplexity = perplexity_of("word_perplexity", "Perplexity per word", "nats", "words")
    perplexity = replace(perplexity, better=None, in_table=False, method="none")
    return [held_out, total_slope, slope, correlation, fitted, perplexity]


def fit_measure(
    values: pd.Series,
    controls: pd.DataFrame,
    surprisals: pd.DataFrame,
    words: pd.DataFrame,
    findings: Findings,
) -> dict[str, np.ndarray]:
    """Return each cluster's statistics, and add the coefficients and residuals to `findings`.

    All have a row for each value. `surprisals` are in bits, with the word's own first. `words` has
    the `cluster`, its `fold`, and the `size`, which is more than 1 for a target of several words.
    """
    measure = str(values.name)
    bits = surprisals.to_numpy(float)
    clusters = words.cluster.to_numpy()
    regression = Regression(controls.to_numpy(float), bits, values.to_numpy(), clusters)
    estimates = regression.coefficients()
    terms = ["(Intercept)", *controls, *surprisals, "total_slope"]
    tests = np.column_stack(jackknife_test(estimates)).tolist()
    *coefficients, total = [
        Coefficient(measure, term, *test) for term, test in zip(terms, tests, strict=True)
    ]
    findings.coefficients += coefficients
    findings.total_slopes.append(total)
    mean_bits, residuals = regression.residual_bins()
    test = jackknife_test(residuals)
    bins = np.column_stack([mean_bits, test.value, test.low, test.high]).tolist()
    findings.residuals += [ResidualBin(measure, *one) for one in bins]

    by_cluster = words.assign(nats=bits[:, 0] * np.log(2)).groupby("cluster")
    return {
        "count": by_cluster.size().to_numpy(),
        "words": by_cluster["size"].sum().to_numpy(),
        "nats": by_cluster["nats"].sum().to_numpy(),
        "held_out_gain": regression.held_out_gains(by_cluster["fold"].first().to_numpy()),
        "fitted_gain": regression.fitted_gains(),
        "total_slope": _with_and_without(estimates[-1]),
        "slope": _with_and_without(estimates[1 + controls.shape[1]]),
        "fisher_z": _with_and_without(regression.fisher_z()),
    }


def _with_and_without(estimates: np.ndarray) -> np.ndarray:
    """Pair the estimate from all clusters with that without each one."""
    return np.column_stack(np.broadcast_arrays(estimates[0], estimates[1:]))
