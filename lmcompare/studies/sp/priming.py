"""Priming, tested by the paper's comparison (its figure 5) and by a cleaner one."""

from collections.abc import Mapping

import numpy as np

from lmcompare.evaluation.statistics import Bootstrap
from lmcompare.report import numbers
from lmcompare.report.dot_plots import Dot, dot_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.results.finished_run import SlotRanking
from lmcompare.studies.claims import Chapter, Evidence
from lmcompare.studies.sp.measures import estimate_of, on_the_fly, resampled_mean, row
from lmcompare.text.encoded import Text, ranges


def in_original_order(shuffled: Text, by_slot: np.ndarray) -> np.ndarray:
    """Put the values for a shuffled text's slots back in the order of the original text."""
    sentences = np.argsort(shuffled.labels["origin"])
    return by_slot[ranges(shuffled.offsets[sentences], shuffled.lengths[sentences])]


def priming(results: SlotRanking, shuffled: SlotRanking) -> Chapter:
    """Test priming, from a run on the test text in order and one on its sentences shuffled."""
    size = shuffled.largest_size
    sp = row(results, "sp", size)
    online = row(results, "sp (online)", size)
    as_shuffled = shuffled.log_probs(row(shuffled, "sp (online)"))
    # Each loss is followed by its resamples, which are paired on the test text.
    frozen = resampled_mean(results.bootstrap, -results.log_probs(sp))
    in_order = resampled_mean(results.bootstrap, -results.log_probs(online))
    unordered = resampled_mean(results.bootstrap, -in_original_order(shuffled.test, as_shuffled))
    training = on_the_fly(results, sp)
    on_test_text = {
        "frozen": frozen,
        "online, sentences shuffled": unordered,
        "online, sentences in order": in_order,
    }
    on_training_text = {"on the fly, last 50,000 tokens": training}
    groups = {"Training text": _dots(on_training_text), "Test text": _dots(on_test_text)}
    plot = dot_plot(groups, Quantity("SP's slot perplexity\n(with 95% intervals)"))
    blocks: list[Block] = [
        "The paper sets the last 50,000 training tokens against frozen testing. Those are "
        "different texts, so the gap also reflects which is easier. The clean test keeps the text "
        "fixed. Shuffling the test sentences across documents leaves an online model just as much "
        f"to learn from, but takes away the recency. SP was trained on {size:,} sentences.",
        Picture(plot, "Priming (the paper's figure 5, and the clean test)."),
        f"Online, SP gains {_nats(frozen - in_order)} nats a slot on the sentences in order, and "
        f"{_nats(frozen - unordered)} on them shuffled. What is left for priming is "
        f"{_nats(unordered - in_order)}.",
    ]
    chapter = Chapter("Priming", blocks)

    # The training and test texts differ, so their resamples must be independent.
    independent = Bootstrap.over(results.test, (results.first_seed + 1) % 2**32)
    unpaired = estimate_of(training - resampled_mean(independent, -results.log_probs(sp))).exp()
    evidence = Evidence("on the fly / frozen, different texts", unpaired, below=1)
    chapter.claim("Priming helps, by the paper's test", "on the fly is lower than frozen", evidence)
    paired = estimate_of(in_order - unordered).exp()
    evidence = Evidence("online in order / online shuffled", paired, below=1)
    chapter.claim("Priming helps, on the same text", "not tried", evidence)
    return chapter


def _nats(gain: np.ndarray) -> str:
    return numbers.with_interval(estimate_of(gain))


def _dots(losses: Mapping[str, np.ndarray]) -> list[Dot]:
    estimates = {name: estimate_of(loss).exp() for name, loss in losses.items()}
    return [Dot(name, one, numbers.perplexity(one.value), 0) for name, one in estimates.items()]
