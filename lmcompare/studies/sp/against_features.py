"""SP is set against the feature model, as in the paper's figure 4 and table 1."""

import numpy as np

from lmcompare.report import comparisons, numbers
from lmcompare.report.charts import charts_of
from lmcompare.report.page import Block, Picture, Section
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import SlotRanking
from lmcompare.results.layout import ResultRow
from lmcompare.studies.claims import Chapter, Claim, Evidence
from lmcompare.studies.sp.measures import both_perplexities, estimate_of, ratio, resampled_mean, row
from lmcompare.studies.sp.traces import steadiness, trace_of, trace_pictures

FEATURES = "logreg-sgd"
TUNED = ", tuned"  # ends the label of a model whose rate is chosen on development text
_FREQUENT_SHARE = 10  # the most frequent tenth of the vocabulary counts as frequent


def against_features(results: SlotRanking) -> Chapter:
    sp = row(results, "sp")
    features = row(results, FEATURES)
    tuned_sp = row(results, "sp" + TUNED)
    tuned_features = row(results, FEATURES + TUNED)
    claims = [
        Claim(
            "SP overtakes the feature model",
            "15.75 against 17.75 (ratio 0.89), after 12M words",
            _overtakes(results, sp, features),
        ),
        Claim(
            "SP overtakes the feature model, with each one's rate tuned",
            "not tried",
            _overtakes(results, tuned_sp, tuned_features),
        ),
        Claim(
            "SP is the steadier of the two",
            "the feature model's curve varies more",
            _is_steadier(results, sp, features),
        ),
        Claim(
            "SP does better on frequent words and the feature model on rare ones",
            "so it reads its table 1",
            _by_frequency(results, sp, features),
        ),
        Claim(
            "SP's largest wins are on more frequent words than the feature model's",
            "table 1",
            _wins_are_frequent(results, sp, features),
        ),
    ]
    return Chapter(_section(results, sp, features), claims)


def _overtakes(results: SlotRanking, sp: ResultRow, features: ResultRow) -> list[Evidence]:
    return [Evidence(f"sp / {FEATURES}", ratio(results, sp, features), below=1)]


def _is_steadier(results: SlotRanking, sp: ResultRow, features: ResultRow) -> list[Evidence]:
    spread = steadiness(trace_of(results, sp), trace_of(results, features), results.first_seed)
    return [Evidence("standard deviation of the training trace, sp / features", spread, below=1)]


def _by_frequency(results: SlotRanking, sp: ResultRow, features: ResultRow) -> list[Evidence]:
    ranks = results.frequency_ranks
    known_words = len(results.test.vocabulary) - 1
    edge = max(1, known_words // _FREQUENT_SHARE)
    on_frequent = ratio(results, sp, features, (ranks > 0) & (ranks <= edge))
    on_rare = ratio(results, sp, features, ranks > edge)
    return [
        Evidence(f"sp / features, top {edge} words", on_frequent, below=1),
        Evidence("sp / features, the rest", on_rare, above=1),
    ]


def _wins_are_frequent(results: SlotRanking, sp: ResultRow, features: ResultRow) -> list[Evidence]:
    """Compare the geometric mean frequency ranks of the words that each model predicts better."""
    ours = _log_rank_of_wins(results, sp, features)
    theirs = _log_rank_of_wins(results, features, sp)
    rank_ratio = estimate_of(ours - theirs).exp()
    return [Evidence("mean frequency rank of the wins, sp / features", rank_ratio, below=1)]


def _log_rank_of_wins(results: SlotRanking, winner: ResultRow, loser: ResultRow) -> np.ndarray:
    """Return the mean log rank of the known words that one predicts better, and its resamples."""
    ranks = results.frequency_ranks
    wins = comparisons.better_predicted(results, winner, loser)
    is_win = np.isin(np.arange(len(ranks)), wins)
    log_ranks = np.log(np.maximum(ranks, 1))
    return resampled_mean(results.bootstrap, log_ranks, is_win & (ranks > 0))


def _section(results: SlotRanking, sp: ResultRow, features: ResultRow) -> Section:
    times_as_large = (features.parameters or 0) / (sp.parameters or 1)
    introduction = (
        f"{results.record.data.candidates:,} candidates. {FEATURES} is the paper's feature model; "
        "logreg is scikit-learn's, at the sizes that it can take. The paper's models had 12M words "
        f"to learn from, and these have {sp.train_tokens:,}. Its feature model was about 285 times "
        f"SP's size; ours is {times_as_large:.0f} times."
    )
    smallest = row(results, FEATURES, results.record.experiment["sizes"][0])
    notes = [f"{FEATURES}: {note}" for note in smallest.notes]
    curves_caption = "Slot perplexity on test text against training size, with 95% intervals."
    charts = charts_of(results)
    why_tuned = (
        "The paper does not say how its feature model was trained. Ours takes SP's rule and rate, "
        "which need not suit it, so each model also has its rate tuned, with the same budget."
    )
    blocks: list[Block] = [
        introduction,
        notes,
        *([Picture.of(charts.curves(), curves_caption)] if charts.has_curves else []),
        _table_at_largest_sizes(results),
        *trace_pictures(results, [sp, features]),
        *comparisons.token_contrast(results, sp, features),
        why_tuned,
        *comparisons.tuning_trials(results.record),
    ]
    return Section("Against the feature model", blocks)


def _table_at_largest_sizes(results: SlotRanking) -> Table:
    largest = {scored.name: scored for scored in results.rows}  # each model's last row
    rows = []
    for name, scored in largest.items():
        sentences = f"{scored.train_sentences:,}"
        interval = numbers.interval(results.metric, results.estimate(scored))
        parameters = numbers.count(scored.parameters)
        rows.append([name, sentences, both_perplexities(scored), interval, parameters])
    headings = [
        "Model",
        "Sentences",
        "Slot perplexity (without <unk>)",
        "95% interval",
        "Parameters",
    ]
    return Table(headings, rows)
