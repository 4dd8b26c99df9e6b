"""Priming is tested by the paper's comparison (its figure 5), and by a cleaner one."""

from typing import NamedTuple

import numpy as np

from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.report import numbers
from lmcompare.report.dot_plots import Dot, dot_plot
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.plot_style import Quantity
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.studies.claims import Chapter, Claim, Evidence
from lmcompare.studies.sp.measures import (
    estimate_of,
    perplexity,
    perplexity_ratio,
    resampled_mean,
    row,
)
from lmcompare.studies.sp.traces import on_the_fly, on_the_fly_perplexity
from lmcompare.text.encoded import Text, ranges


class _TestScores(NamedTuple):
    """SP's log-probabilities for the same slots, in three conditions."""

    frozen: np.ndarray
    in_order: np.ndarray  # online
    shuffled: np.ndarray  # online


def in_original_order(shuffled: Text, by_slot: np.ndarray) -> np.ndarray:
    """Put the values for a shuffled text's slots back in the order of the original text."""
    sentences = np.argsort(shuffled.labels["origin"])
    return by_slot[ranges(shuffled.offsets[sentences], shuffled.lengths[sentences])]


def priming(results: SlotRanking, shuffled: SlotRanking) -> Chapter:
    """Test priming, from a run on the test text in order and one on its sentences shuffled."""
    size = shuffled.largest_size
    sp = row(results, "sp", size)
    as_shuffled = shuffled.log_probs(row(shuffled, "sp (online)"))
    scores = _TestScores(
        frozen=results.log_probs(sp),
        in_order=results.log_probs(row(results, "sp (online)", size)),
        shuffled=in_original_order(shuffled.test, as_shuffled),
    )
    blocks: list[Block] = [
        "The paper sets the last 50,000 training tokens against frozen testing. Those are "
        "different texts, so the gap also reflects which is easier. The clean test keeps the text "
        "fixed. Shuffling the test sentences across documents leaves an online model just as much "
        f"to learn from, but takes away the recency. SP was trained on {size:,} sentences.",
        _picture(results, sp, scores),
        _gains_in_words(results.bootstrap, scores),
    ]
    unpaired = _on_the_fly_over_frozen(results, sp)
    paired = perplexity_ratio(results.bootstrap, scores.in_order, scores.shuffled)
    papers_test = Evidence("on the fly / frozen, different texts", unpaired, below=1)
    clean_test = Evidence("online in order / online shuffled", paired, below=1)
    claims = [
        Claim(
            "Priming helps, by the paper's test", "on the fly is lower than frozen", [papers_test]
        ),
        Claim("Priming helps, on the same text", "not tried", [clean_test]),
    ]
    return Chapter(Section("Priming", blocks), claims)


def _on_the_fly_over_frozen(results: SlotRanking, sp: ResultRow) -> Estimate:
    # These are different texts, so their resamples must be independent.
    other_seed = (results.first_seed + 1) % 2**32
    bootstrap = Bootstrap.over(results.test, other_seed)
    frozen_loss = resampled_mean(bootstrap, -results.log_probs(sp))
    return estimate_of(on_the_fly(results, sp) - frozen_loss).exp()


def _picture(results: SlotRanking, sp: ResultRow, scores: _TestScores) -> Picture:
    def dot(label: str, estimate: Estimate) -> Dot:
        return Dot(label, estimate, numbers.perplexity(estimate.value), style=0)

    on_training_text = [dot("on the fly, last 50,000 tokens", on_the_fly_perplexity(results, sp))]
    on_test_text = [
        dot("frozen", perplexity(results.bootstrap, scores.frozen)),
        dot("online, sentences shuffled", perplexity(results.bootstrap, scores.shuffled)),
        dot("online, sentences in order", perplexity(results.bootstrap, scores.in_order)),
    ]
    groups = {"Training text": on_training_text, "Test text": on_test_text}
    plot = dot_plot(groups, Quantity("SP's slot perplexity\n(with 95% intervals)"))
    return Picture.of(plot, "Priming (the paper's figure 5, and the clean test).")


def _gains_in_words(bootstrap: Bootstrap, scores: _TestScores) -> str:
    def gain(better: np.ndarray, worse: np.ndarray) -> str:
        nats = resampled_mean(bootstrap, better - worse)
        return numbers.with_interval(estimate_of(nats))

    in_order = gain(scores.in_order, scores.frozen)
    shuffled = gain(scores.shuffled, scores.frozen)
    from_priming = gain(scores.in_order, scores.shuffled)
    return (
        f"Online, SP gains {in_order} nats a slot on the sentences in order, and {shuffled} on "
        f"them shuffled. What is left for priming is {from_priming}."
    )
