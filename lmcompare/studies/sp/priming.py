"""Priming: the paper's comparison (figure 5), and a cleaner one."""

import numpy as np

from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.report import numbers
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.plot_style import Quantity
from lmcompare.report.plots import dot_plot
from lmcompare.results.finished_run import SlotRanking
from lmcompare.studies.claims import Claim, Evidence, Part
from lmcompare.studies.sp.measures import on_the_fly, on_the_fly_perplexity, row
from lmcompare.text.encoded import Text, ranges


def in_original_order(shuffled: Text, by_slot: np.ndarray) -> np.ndarray:
    sentences = np.argsort(shuffled.labels["origin"])
    return by_slot[ranges(shuffled.offsets[sentences], shuffled.lengths[sentences])]


def priming(results: SlotRanking, shuffled: SlotRanking) -> Part:
    bootstrap, sp = results.bootstrap, row(results, "sp")
    frozen, ordered = results.log_probs(sp), results.log_probs(row(results, "sp (online)"))
    mixed = in_original_order(shuffled.test, shuffled.log_probs(row(shuffled, "sp (online)")))
    trace, trace_resampled = on_the_fly(results, sp)
    # Another seed, since these are different texts and their resamples must be independent.
    test, test_resampled = Bootstrap.over(results.test, (results.first_seed + 1) % 2**32).resample(
        -frozen
    )
    bars = {
        "Training text": [("on the fly, last 50,000 tokens", on_the_fly_perplexity(results, sp))],
        "Test text": [
            ("frozen", bootstrap.perplexity(frozen)),
            ("online, sentences shuffled", bootstrap.perplexity(mixed)),
            ("online, sentences in order", bootstrap.perplexity(ordered)),
        ],
    }
    groups = {
        name: [(label, e, numbers.perplexity(e.value)) for label, e in rows]
        for name, rows in bars.items()
    }
    in_order, when_shuffled = (
        numbers.with_interval(bootstrap.mean(s - frozen)) for s in (ordered, mixed)
    )
    blocks: list[Block] = [
        "The paper sets the last 50,000 training tokens against frozen testing. Those are different texts, so the gap "
        "also reflects which is easier. The clean test keeps the text fixed. Shuffling the test sentences across "
        "documents leaves an online model just as much to learn from, but takes away the recency.",
        Picture(
            dot_plot(groups, Quantity("SP's slot perplexity with 95% interval")),
            "Priming (the paper's figure 5, and the clean test).",
        ),
        f"Online, SP gains {in_order} nats a slot on the sentences in order, and {when_shuffled} on them shuffled. "
        f"What is left for priming is {numbers.with_interval(bootstrap.mean(ordered - mixed))}.",
    ]
    unpaired = Estimate.of(trace - test, trace_resampled - test_resampled).exp()
    claims = [
        Claim(
            "Priming helps, by the paper's test",
            "on the fly is lower than frozen",
            [Evidence("on the fly / frozen, different texts", unpaired, below=1)],
        ),
        Claim(
            "Priming helps, on the same text",
            "not tried",
            [
                Evidence(
                    "online in order / online shuffled", bootstrap.ratio(ordered, mixed), below=1
                )
            ],
        ),
    ]
    return Part(Section("Priming", blocks), claims)
