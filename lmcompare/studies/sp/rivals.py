"""SP against the n-grams (the paper's figures 2 and 3) and the feature model (4, and table 1)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lmcompare.evaluation.statistics import Estimate
from lmcompare.report import comparisons, numbers, pictures, summary
from lmcompare.report.dot_plots import Dot, dot_plot
from lmcompare.report.line_plot import Line, XAxis, line_plot
from lmcompare.report.page import Block, Picture
from lmcompare.report.plot_style import Quantity
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.studies.claims import Chapter, Evidence
from lmcompare.studies.sp import measures
from lmcompare.studies.sp.measures import both_perplexities, ratio, row, trace_of
from lmcompare.training.trainer import TRACE_WINDOW

GOOD_TURING = ("gt1", "gt2", "gt3")
KNESER_NEY = ("kn1", "kn2", "kn3")
TWO_SIDED = ("gt2-both", "gt3-both", "kn2-both", "kn3-both", "kn5-both")
FEATURES = "logreg-sgd"
TUNED = ", tuned"  # ends the label of a model whose rate is chosen on development text
_FREQUENT_SHARE = 10  # the most frequent tenth of the vocabulary counts as frequent
_POINTS_IN_A_TRACE = 100


def against_ngrams(results: SlotRanking) -> Chapter:
    small, large = results.record.experiment["sizes"]
    blocks: list[Block] = [
        "The paper compared SP, which sees both sides, with n-grams that see only the left. The "
        "two-sided n-grams are the same n-gram models, given the words after the slot too. "
        "Verdicts use the larger size.",
        _ngram_picture(results, small, ""),
        _ngram_picture(results, large, " (the paper's figures 2 and 3)"),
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


def _beats(results: SlotRanking, size: int, names: Sequence[str]) -> Iterator[Evidence]:
    """Yield the evidence that SP beats each model, both with and without `<unk>`."""
    sp = row(results, "sp", size)
    is_known = results.test.tokens != results.test.vocabulary.unk
    for name in names:
        ngram = row(results, name, size)
        yield Evidence(f"sp / {name}", ratio(results, sp, ngram), below=1)
        yield Evidence(f"sp / {name}, without <unk>", ratio(results, sp, ngram, is_known), below=1)


def _ngram_picture(results: SlotRanking, size: int, in_the_paper: str) -> Picture:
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


def against_features(results: SlotRanking) -> Chapter:
    sp = row(results, "sp")
    features = row(results, FEATURES)
    chapter = Chapter("Against the feature model", _feature_blocks(results, sp, features))
    chapter.claim(
        "SP overtakes the feature model",
        "15.75 against 17.75 (ratio 0.89), after 12M words",
        Evidence(f"sp / {FEATURES}", ratio(results, sp, features), below=1),
    )
    when_tuned = ratio(results, row(results, "sp" + TUNED), row(results, FEATURES + TUNED))
    chapter.claim(
        "SP overtakes the feature model, with each one's rate tuned",
        "not tried",
        Evidence(f"sp / {FEATURES}", when_tuned, below=1),
    )
    sp_trace = trace_of(results, sp)
    spread = measures.steadiness(sp_trace, trace_of(results, features), results.first_seed)
    chapter.claim(
        "SP is the steadier of the two",
        "the feature model's curve varies more",
        Evidence("standard deviation of the training trace, sp / features", spread, below=1),
    )
    ranks = results.frequency_ranks
    edge = max(1, (len(results.test.vocabulary) - 1) // _FREQUENT_SHARE)
    on_frequent = ratio(results, sp, features, (ranks > 0) & (ranks <= edge))
    chapter.claim(
        "SP does better on frequent words and the feature model on rare ones",
        "so it reads its table 1",
        Evidence(f"sp / features, top {edge} words", on_frequent, below=1),
        Evidence("sp / features, the rest", ratio(results, sp, features, ranks > edge), above=1),
    )
    log_ratio = _log_rank_of_wins(results, sp, features) - _log_rank_of_wins(results, features, sp)
    rank_ratio = measures.estimate_of(log_ratio).exp()
    chapter.claim(
        "SP's largest wins are on more frequent words than the feature model's",
        "table 1",
        Evidence("mean frequency rank of the wins, sp / features", rank_ratio, below=1),
    )
    return chapter


def _log_rank_of_wins(results: SlotRanking, winner: ResultRow, loser: ResultRow) -> np.ndarray:
    """Return the mean log rank of the known words that one predicts better, and its resamples."""
    ranks = results.frequency_ranks
    is_win = np.isin(np.arange(len(ranks)), comparisons.better_predicted(results, winner, loser))
    log_ranks = np.log(np.maximum(ranks, 1))
    return measures.resampled_mean(results.bootstrap, log_ranks, is_win & (ranks > 0))


def _feature_blocks(results: SlotRanking, sp: ResultRow, features: ResultRow) -> list[Block]:
    times_as_large = (features.parameters or 0) / (sp.parameters or 1)
    smallest = row(results, FEATURES, results.record.experiment["sizes"][0])
    return [
        f"{results.record.data.candidates:,} candidates. {FEATURES} is the paper's feature model; "
        "logreg is scikit-learn's, at the sizes that it can take. The paper's models had 12M words "
        f"to learn from, and these have {sp.train_tokens:,}. Its feature model was about 285 times "
        f"SP's size; ours is {times_as_large:.0f} times.",
        [f"{FEATURES}: {note}" for note in smallest.notes],
        *pictures.learning_curves(results),
        _table_at_largest_sizes(results),
        *_trace_pictures(results, [sp, features]),
        *comparisons.token_contrast(results, sp, features),
        "The paper does not say how its feature model was trained. Ours takes SP's rule and rate, "
        "which need not suit it, so each model also has its rate tuned, with the same budget.",
        *comparisons.tuning_trials(results.record),
    ]


def _table_at_largest_sizes(results: SlotRanking) -> Table:
    largest = {scored.name: scored for scored in results.rows}  # each model's last row
    rows = []
    for name, scored in largest.items():
        interval = numbers.interval(results.metric, results.estimate(scored))
        scores = [both_perplexities(scored), interval]
        parameters = numbers.count(scored.parameters)
        rows.append([name, f"{scored.train_sentences:,}", *scores, parameters])
    of_scores = ["Slot perplexity (without <unk>)", "95% interval"]
    return Table(["Model", "Sentences", *of_scores, "Parameters"], rows)


def _trace_pictures(results: SlotRanking, rows: list[ResultRow]) -> list[Picture]:
    """Return one picture of the rows' traces, or none if a trace is empty."""
    lines = []
    for style, scored in enumerate(rows):
        trace = trace_of(results, scored)
        if not len(trace):
            return []
        windows_a_point = max(1, len(trace) // _POINTS_IN_A_TRACE)
        tokens_a_point = TRACE_WINDOW * windows_a_point
        by_point = trace[len(trace) % windows_a_point :].reshape(-1, windows_a_point)
        points = [Estimate.bare(value) for value in np.exp(-by_point.mean(axis=1))]
        tokens_seen = scored.train_tokens - tokens_a_point * np.arange(len(points))[::-1]
        lines.append(Line(scored.model, tokens_seen.tolist(), points, style))
    plot = line_plot({"While training": lines}, XAxis("Training tokens", log=False))
    caption = (
        f"The training trace (the paper's figure 4), in windows of {tokens_a_point:,} tokens. Each "
        "word is scored just before it is learned, by weights that have already seen its "
        "sentence's earlier slots."
    )
    return [Picture(plot, caption)]
