"""SP against the n-grams, as in the paper's figures 2 and 3."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from lmcompare.report import summary
from lmcompare.report.dot_plots import Dot, dot_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.results.finished_run import SlotRanking
from lmcompare.studies.claims import Chapter, Evidence
from lmcompare.studies.sp.measures import both_perplexities, ratio, row

GOOD_TURING = ("gt1", "gt2", "gt3")
KNESER_NEY = ("kn1", "kn2", "kn3")
TWO_SIDED = ("gt2-both", "gt3-both", "kn2-both", "kn3-both", "kn5-both")


def against_ngrams(results: SlotRanking) -> Chapter:
    small, large = results.record.experiment["sizes"]
    blocks: list[Block] = [
        "The paper compared SP, which sees both sides, with n-grams that see only the left. The "
        "two-sided n-grams are the same n-gram models, given the words after the slot too. "
        "Verdicts use the larger size.",
        _picture(results, small, ""),
        _picture(results, large, " (the paper's figures 2 and 3)"),
    ]
    most = results.largest_size
    best = row(results, "sp", most)
    if most > large:
        blocks.append(
            f"After all {best.train_tokens:,} tokens, SP's slot perplexity is "
            f"{both_perplexities(best)}. The paper's was 28.31 (35.61), after 27M words."
        )
    chapter = Chapter("Against n-grams", blocks)
    lower = "SP lower at orders 1 to 3"
    beats = partial(_beats, results, large)
    chapter.claim("SP beats left-only Good-Turing n-grams", lower, *beats(GOOD_TURING))
    chapter.claim("SP beats left-only Kneser-Ney n-grams", lower, *beats(KNESER_NEY))
    chapter.claim("SP beats two-sided n-grams", "not tried", *beats(TWO_SIDED))
    gain = ratio(results, best, row(results, "sp", small))
    more_data = Evidence(f"sp at {most:,} / at {small:,} sentences", gain, below=1)
    chapter.claim("More data helps", "28.31 after 27M words, 45.46 after 2.4M", more_data)
    return chapter


def _beats(results: SlotRanking, size: int, names: Sequence[str]) -> list[Evidence]:
    """Return the evidence that SP beats each model, both with and without `<unk>`."""
    sp = row(results, "sp", size)
    is_known = results.test.tokens != results.test.vocabulary.unk
    evidence = []
    for name in names:
        ngram = row(results, name, size)
        on_all = ratio(results, sp, ngram)
        on_known = ratio(results, sp, ngram, is_known)
        evidence.append(Evidence(f"sp / {name}", on_all, below=1))
        evidence.append(Evidence(f"sp / {name}, without <unk>", on_known, below=1))
    return evidence


def _picture(results: SlotRanking, size: int, in_the_paper: str) -> Picture:
    rows = [row(results, name, size) for name in ("sp", *TWO_SIDED, *GOOD_TURING, *KNESER_NEY)]
    groups = defaultdict(list)
    for one in results.ranked(rows):
        style = summary.style_of(results, one.model)
        dot = Dot(one.name, results.estimate(one), both_perplexities(one), style)
        groups[summary.CONTEXTS[one.context]].append(dot)
    quantity = Quantity("Frozen slot perplexity\n(in brackets: without <unk>)")
    title = f"{size:,} training sentences ({rows[0].train_tokens:,} tokens)"
    caption = f"SP and the n-grams after {size:,} sentences{in_the_paper}, with 95% intervals."
    return Picture(dot_plot(groups, quantity, title), caption)
