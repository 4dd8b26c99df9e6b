"""Several of the study's experiments read a finished run in these ways."""

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import numbers
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import Row
from lmcompare.studies.sp.resampling import perplexity_ratio


def row(results: SlotRanking, name: str, size: int | None = None) -> Row:
    """Return a model's result at one size, which by default is the largest."""
    found = results.find(name, size)
    assert found is not None, f"the study planned {name}, and stops if any model fails"
    return found


def ratio(
    results: SlotRanking,
    first: Row,
    second: Row,
    slots: np.ndarray | None = None,
) -> Estimate:
    """Return the first result's perplexity over the second's, on the chosen slots or on all."""
    ours = results.log_probs(first)
    theirs = results.log_probs(second)
    return perplexity_ratio(results.bootstrap, ours, theirs, slots)


def both_perplexities(scored: Row) -> str:
    """Write a result's slot perplexity, and in brackets that without `<unk>`."""
    every = scored.estimate("perplexity").value
    known = scored.estimate("perplexity_no_oov").value
    return f"{numbers.perplexity(every)} ({numbers.perplexity(known)})"
