from math import nan

import numpy as np
import pytest

from lmcompare.corpus.splits import shuffle_sentences
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.studies.claims import Claim, Evidence
from lmcompare.studies.clauses.findings import over_seeds
from lmcompare.studies.sp.measures import resampled_mean, steadiness
from lmcompare.studies.sp.priming import in_original_order
from tests.support import markov_texts

LOWER, HIGHER, LITTLE = {"below": 1}, {"above": 1}, {"above": 0.95, "below": 1.05}


@pytest.mark.parametrize(
    ("intervals", "claimed", "verdict"),
    [
        ([(0.8, 0.9)], LOWER, "holds"),
        ([(0.9, 1.1)], LOWER, "unclear"),
        ([(1.1, 1.2)], LOWER, "does not hold"),
        ([(1.1, 1.2)], HIGHER, "holds"),
        ([(1, 1)], HIGHER, "does not hold"),
        ([(0.97, 1.04)], LITTLE, "holds"),
        ([(0.9, 1.1)], LITTLE, "unclear"),
        ([(0.8, 0.9)], LITTLE, "does not hold"),
        ([(nan, nan)], LOWER, "unclear"),
        ([(0.8, 0.9), (0.7, 0.8), (0.9, 1.1)], LOWER, "unclear"),
        ([(0.8, 0.9), (0.9, 1.1), (1.1, 1.2)], LOWER, "does not hold"),
    ],
)
def test_the_verdict_rule(intervals, claimed, verdict):
    evidence = [
        Evidence(f"m{i}", Estimate((a + b) / 2, a, b), **claimed)
        for i, (a, b) in enumerate(intervals, 1)
    ]
    claim = Claim("", "", evidence)
    assert claim.verdict == verdict
    assert claim.ours.startswith(f"m{len(intervals)}:")


def test_steadiness_ignores_the_trend():
    random, trend = np.random.RandomState(0), np.log(np.arange(1, 2001))
    _, low, high = steadiness(
        5 * trend + random.normal(0, 0.1, 2000), random.normal(0, 0.2, 2000), 0
    )
    assert 0.4 < low < 0.5 < high < 0.6


def test_shuffled_scores_line_up_with_their_slots():
    _, test = markov_texts()
    shuffled = shuffle_sentences(test, 0)
    assert shuffled.words() != test.words()
    np.testing.assert_array_equal(in_original_order(shuffled, shuffled.tokens), test.tokens)


def test_the_interval_over_seeds_is_students():
    assert over_seeds([1, 2, 3]) == pytest.approx(
        (2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4
    )


def test_a_mean_over_chosen_slots_is_resampled_by_passage():
    by_slot = np.tile([1.0, 3.0, 99.0, 8.0], 10)
    is_chosen = by_slot != 99
    starts = np.flatnonzero(np.isin(by_slot, [1, 8]))
    means = resampled_mean(Bootstrap(starts, seed=0), by_slot, is_chosen)
    assert means[0] == 4
    # A resample has some of the passages [1, 3], and of [8] as many as make 20.
    assert set(means[1:]) <= {(4 * some + 8 * (20 - some)) / (20 + some) for some in range(21)}
    assert len(set(means[1:])) > 5
    assert np.isnan(resampled_mean(Bootstrap(starts[:19], seed=0), by_slot)[1:]).all()
