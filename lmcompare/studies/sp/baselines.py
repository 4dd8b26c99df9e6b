"""SP against the n-grams (figures 2 and 3) and against the feature model (figure 4 and table 1)."""

import numpy as np

from lmcompare.evaluation.statistics import RESAMPLES, Estimate
from lmcompare.report import comparisons, numbers, summary
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.plot_style import Quantity
from lmcompare.report.plots import Line, dot_plot, line_plot
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import Row
from lmcompare.studies.claims import Claim, Evidence, Part
from lmcompare.studies.sp.measures import NO_ESTIMATE, known_slots, ratio, row
from lmcompare.training.trainer import TRACE_WINDOW

LEFT_ONLY = {"Good-Turing": ("gt1", "gt2", "gt3"), "Kneser-Ney": ("kn1", "kn2", "kn3")}
TWO_SIDED = ("gt2-both", "gt3-both", "kn2-both", "kn3-both", "kn5-both")
FEATURES = "logreg-sgd"
TUNED = ", tuned"  # ends the label of a model whose rate is chosen on development text
_FREQUENT_SHARE = 10  # the most frequent tenth of the vocabulary counts as frequent
_WINDOWS_A_BLOCK = 10
_POINTS_IN_A_TRACE = 100


def against_ngrams(results: SlotRanking) -> Part:
    small, large = results.record.experiment["sizes"]
    sp, known = row(results, "sp"), known_slots(results)
    names = ["sp", *TWO_SIDED, *(name for family in LEFT_ONLY.values() for name in family)]

    def beats(models: tuple[str, ...]) -> list[Evidence]:
        return [
            Evidence(f"sp / {name}{note}", ratio(results, sp, row(results, name), slots), below=1)
            for name in models
            for note, slots in (("", None), (", without <unk>", known))
        ]

    blocks: list[Block] = [
        "The paper compared SP, which sees both sides, with n-grams that see only the left. The two-sided n-grams "
        "are the same n-gram models, given the words after the slot too. Verdicts use the larger size."
    ]
    for size, figure in ((small, ""), (large, " (the paper's figures 2 and 3)")):
        groups = {
            heading: [(found.name, results.estimate(found), _both_ways(found)) for found in rows]
            for heading, rows in summary.grouped(
                results, [row(results, name, size) for name in names]
            ).items()
        }
        title = f"{size:,} training sentences ({row(results, 'sp', size).train_tokens:,} tokens)"
        picture = dot_plot(
            groups,
            Quantity("Frozen slot perplexity with 95% interval (in brackets: without <unk>)"),
            title,
        )
        blocks.append(Picture(picture, f"SP and the n-grams after {size:,} sentences{figure}."))
    more_data = Evidence(
        f"sp at {large:,} / at {small:,} sentences",
        ratio(results, sp, row(results, "sp", small)),
        below=1,
    )
    claims = [
        *(
            Claim(
                f"SP beats left-only {family} n-grams", "SP lower at orders 1 to 3", beats(models)
            )
            for family, models in LEFT_ONLY.items()
        ),
        Claim("SP beats two-sided n-grams", "not tried", beats(TWO_SIDED)),
        Claim("More data helps", "28.31 after 27M words, 45.46 after 2.4M", [more_data]),
    ]
    return Part(Section("Against n-grams", blocks), claims)


def _both_ways(scored: Row) -> str:
    every, known = (scored.estimate(metric).value for metric in ("perplexity", "perplexity_no_oov"))
    return f"{numbers.perplexity(every)} ({numbers.perplexity(known)})"


def _wobble(trace: np.ndarray) -> np.ndarray:
    """The second half of training, less its trend against the log of the text seen."""
    seen = np.log(np.arange(len(trace) // 2, len(trace)) + 1)
    half = trace[len(trace) // 2 :]
    return half - np.polyval(np.polyfit(seen, half, 1), seen)


def steadiness(first: np.ndarray, second: np.ndarray, seed: int) -> Estimate:
    """The ratio of two traces' standard deviations, resampling blocks of windows since neighbours correlate."""
    if len(first) < 2 * _WINDOWS_A_BLOCK:
        return NO_ESTIMATE
    squares = np.array([_wobble(first), _wobble(second)]) ** 2
    length = int(np.clip(squares.shape[1] // 20, 1, _WINDOWS_A_BLOCK))
    sums = np.add.reduceat(squares, np.arange(0, squares.shape[1], length), axis=1)
    resampled = sums[
        :, np.random.RandomState(seed).randint(sums.shape[1], size=(RESAMPLES, sums.shape[1]))
    ].sum(axis=2)
    return Estimate.of(np.sqrt(sums[0].sum() / sums[1].sum()), np.sqrt(resampled[0] / resampled[1]))


def _trace_picture(results: SlotRanking, rows: list[Row]) -> list[Block]:
    lines = []
    for style, scored in enumerate(rows):
        trace = results.scores(scored).details["trace"]
        if not len(trace):
            return []
        pooled = max(1, len(trace) // _POINTS_IN_A_TRACE)
        points = np.exp(-trace[len(trace) % pooled :].reshape(-1, pooled).mean(axis=1))
        seen = scored.train_tokens - TRACE_WINDOW * pooled * np.arange(len(points))[::-1]
        lines.append(Line(scored.model, seen.tolist(), [Estimate(p, p, p) for p in points], style))
    caption = (
        f"The training trace (the paper's figure 4), in windows of {TRACE_WINDOW * pooled:,} tokens. Each word is "
        "scored just before it is learned, by weights that have already seen its sentence's earlier slots."
    )
    return [Picture(line_plot({"While training": lines}, "Training tokens", log_x=False), caption)]


def _rank_ratio(results: SlotRanking, sp: Row, features: Row) -> Estimate:
    """The geometric mean frequency rank of the words that SP predicts better, over the feature model's."""
    ranks, means = results.frequency_ranks, []
    for better, worse in ((sp, features), (features, sp)):
        chosen = np.isin(
            np.arange(len(ranks)), comparisons.better_predicted(results, better, worse)
        ) & (ranks > 0)
        means.append(results.bootstrap.resample(np.log(np.maximum(ranks, 1)), chosen))
    return Estimate.of(means[0][0] - means[1][0], means[0][1] - means[1][1]).exp()


def against_features(results: SlotRanking) -> Part:
    sp, features, ranks = row(results, "sp"), row(results, FEATURES), results.frequency_ranks
    edge = max(1, (len(results.test.vocabulary) - 1) // _FREQUENT_SHARE)
    largest = {scored.name: scored for scored in results.rows}.values()
    sizes = [
        [
            r.name,
            f"{r.train_sentences:,}",
            _both_ways(r),
            numbers.interval(results.metric, results.estimate(r)),
            numbers.count(r.parameters),
        ]
        for r in largest
    ]
    blocks: list[Block] = [
        f"{results.record.data.candidates:,} candidates. {FEATURES} is the paper's feature model; "
        "logreg is scikit-learn's, at the sizes that it can take. The paper's models had 12M words "
        f"to learn from, and these have {sp.train_tokens:,}. Its feature model was about 285 times SP's size; "
        f"ours is {(features.parameters or 0) / (sp.parameters or 1):.0f} times.",
        [
            f"{FEATURES}: {note}"
            for note in row(results, FEATURES, results.record.experiment["sizes"][0]).notes
        ],
        Picture(
            summary.learning_curves(results),
            "Slot perplexity on test text against training size, with 95% intervals.",
        ),
        Table(
            ["Model", "Sentences", "Slot perplexity (without <unk>)", "95% interval", "Parameters"],
            sizes,
        ),
        *_trace_picture(results, [sp, features]),
        *comparisons.token_contrast(results, sp, features),
        "The paper does not say how its feature model was trained. Ours takes SP's rule and rate, which need not suit "
        "it, so each model also has its rate tuned, with the same budget.",
        *comparisons.tuning_trials(results.record),
    ]
    spread = steadiness(
        results.scores(sp).details["trace"],
        results.scores(features).details["trace"],
        results.first_seed,
    )
    tuned = row(results, sp.model + TUNED), row(results, FEATURES + TUNED)
    claims = [
        Claim(
            "SP overtakes the feature model",
            "15.75 against 17.75 (ratio 0.89), after 12M words",
            [Evidence(f"sp / {FEATURES}", ratio(results, sp, features), below=1)],
        ),
        Claim(
            "SP overtakes the feature model, with each one's rate tuned",
            "not tried",
            [Evidence(f"sp / {FEATURES}", ratio(results, *tuned), below=1)],
        ),
        Claim(
            "SP is the steadier of the two",
            "the feature model's curve varies more",
            [Evidence("standard deviation of the training trace, sp / features", spread, below=1)],
        ),
        Claim(
            "SP does better on frequent words and the feature model on rare ones",
            "so it reads its table 1",
            [
                Evidence(
                    f"sp / features, top {edge} words",
                    ratio(results, sp, features, (ranks > 0) & (ranks <= edge)),
                    below=1,
                ),
                Evidence(
                    "sp / features, the rest", ratio(results, sp, features, ranks > edge), above=1
                ),
            ],
        ),
        Claim(
            "SP's largest wins are on more frequent words than the feature model's",
            "table 1",
            [
                Evidence(
                    "mean frequency rank of the wins, sp / features",
                    _rank_ratio(results, sp, features),
                    below=1,
                )
            ],
        ),
    ]
    return Part(Section("Against the feature model", blocks), claims)
