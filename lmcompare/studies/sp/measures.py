"""The study's measures, which are means over slots and are resampled by passage."""

import numpy as np

from lmcompare.evaluation.statistics import FEWEST_PASSAGES, Bootstrap, Estimate
from lmcompare.report import numbers
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow


def row(results: SlotRanking, name: str, size: int | None = None) -> ResultRow:
    """Return a model's result at one size, which by default is the largest."""
    found = results.find(name, size)
    assert found is not None, f"the study planned {name}, and stops if any model fails"
    return found


def ratio(
    results: SlotRanking,
    first: ResultRow,
    second: ResultRow,
    slots: np.ndarray | None = None,
) -> Estimate:
    """Return the first result's perplexity over the second's, on the chosen slots or on all."""
    ours = results.log_probs(first)
    theirs = results.log_probs(second)
    return perplexity_ratio(results.bootstrap, ours, theirs, slots)


def both_perplexities(scored: ResultRow) -> str:
    """Write a result's slot perplexity, and in brackets that without `<unk>`."""
    every = scored.estimate("perplexity").value
    known = scored.estimate("perplexity_no_oov").value
    return f"{numbers.perplexity(every)} ({numbers.perplexity(known)})"


def resampled_mean(
    bootstrap: Bootstrap,
    by_slot: np.ndarray,
    where: np.ndarray | None = None,
) -> np.ndarray:
    """Return the mean over the chosen slots, and then that mean in each resample.

    By default every slot is chosen. A mean of no slots is NaN, as are resamples of a short text.
    """
    counted = np.ones(len(by_slot)) if where is None else where.astype(float)
    sums = np.add.reduceat(by_slot * counted, bootstrap.starts)
    counts = np.add.reduceat(counted, bootstrap.starts)
    passages = np.arange(len(bootstrap.starts))
    with np.errstate(invalid="ignore"):
        means = bootstrap.sums(sums, passages) / bootstrap.sums(counts, passages)
    if bootstrap.passages < FEWEST_PASSAGES:
        means[1:] = np.nan
    return means


def estimate_of(resampled: np.ndarray) -> Estimate:
    """Give an interval to a value that is followed by its resamples."""
    return Estimate.of(resampled[0], resampled[1:])


def perplexity(bootstrap: Bootstrap, log_probs: np.ndarray) -> Estimate:
    """Return the perplexity of all the slots."""
    loss = resampled_mean(bootstrap, -log_probs)
    return estimate_of(loss).exp()


def perplexity_ratio(
    bootstrap: Bootstrap,
    first: np.ndarray,
    second: np.ndarray,
    where: np.ndarray | None = None,
) -> Estimate:
    """Return the first model's perplexity over the second's, from their log-probabilities."""
    extra_loss = resampled_mean(bootstrap, second - first, where)
    return estimate_of(extra_loss).exp()
