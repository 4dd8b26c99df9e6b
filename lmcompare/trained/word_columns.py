"""A model's columns in the table of `score`, with a row for each cell of the words."""

import logging
from collections.abc import Collection

import numpy as np
import pandas as pd

from lmcompare.files.writing import rounded
from lmcompare.stimuli.words import Words
from lmcompare.trained.scorer import NextWordDistribution, Scorer

NO_WORD_SCORES = (
    "sees both sides of each piece, so a word's pieces give each other away and it has no scores "
    "for words; train it on whole words"
)

_KINDS = ("surprisal", "slot_surprisal")
_log = logging.getLogger(__name__)


def scored_by_kind(scorer: Scorer, words: Words, quiet: bool) -> dict[str, pd.DataFrame]:
    """Score the words in each way that the model can. The way of its own context comes first."""
    by_kind = {}
    for kind in scorer.kinds:
        by_kind[kind] = words.scored(scorer.word_scores(words.items, kind=kind, quiet=quiet))
    own = by_kind[scorer.kinds[0]]
    _count_unknown(scorer, own.word, own.unknown, "words")
    return by_kind


def score_columns(words: Words, by_kind: dict[str, pd.DataFrame], by_item: bool) -> pd.DataFrame:
    """An item's total includes its sentence ends, and its `unknown` is a count."""
    columns = pd.DataFrame(np.nan, words.cells.index, _KINDS)
    for kind, scored in by_kind.items():
        sums = (
            words.totals(scored)[words.cells["item"]] if by_item else words.sums(scored.surprisal)
        )
        columns[kind] = rounded(sums)
    unknown = words.sums(next(iter(by_kind.values())).unknown)
    return columns.assign(unknown=pd.array(unknown if by_item else np.sign(unknown), "Int64"))


def distribution_columns(
    scorer: Scorer, words: Words, wanted: Collection[str], quiet: bool
) -> pd.DataFrame:
    """Return `entropy` and `top` where each cell begins, if they are `wanted`."""
    names = [name for name in ("entropy", "top") if name in wanted]
    if not names:
        return pd.DataFrame(index=words.cells.index)
    by_item = scorer.next_word_distributions(words.items, quiet)
    by_word = [distribution for own in by_item for distribution in own]
    at_starts = [_entropy_and_top(by_word[word]) for word in words.first_words]
    columns = pd.DataFrame(at_starts, columns=["entropy", "top"])
    return columns.assign(entropy=rounded(columns.entropy))[names].where(words.cells.has_score)


def _entropy_and_top(distribution: NextWordDistribution | None) -> tuple[float, str | None]:
    if distribution is None:
        return np.nan, None
    likeliest = [f"{word} ({chance:.4g})" for word, chance in distribution.likeliest.items()]
    return distribution.entropy / np.log(2), " ".join(likeliest)


def token_columns(scorer: Scorer, words: Words, quiet: bool) -> pd.DataFrame:
    """Return a row for each token outside the contexts, with its `item`."""
    by_item = scorer.token_rows(words.items, quiet)
    tokens = pd.DataFrame([row for own in by_item for row in own])
    tokens["item"] = np.repeat(np.arange(len(by_item)), [len(own) for own in by_item])
    _count_unknown(scorer, tokens.token, tokens.unknown.astype(bool), "tokens")
    contexts = words.frame.groupby("item").is_context.sum().to_numpy()
    tokens["word_id"] -= contexts[tokens["item"]]
    tokens = tokens[tokens.word_id > 0].reset_index(drop=True)
    tokens.insert(0, "token_id", tokens.groupby("item").cumcount() + 1)
    return tokens


def _count_unknown(scorer: Scorer, typed: pd.Series, is_unknown: pd.Series, unit: str) -> None:
    for advice in scorer.advice_on_unknown(typed[is_unknown]):
        _log.warning(advice)
    _log.info(
        f"{is_unknown.sum():,} of {len(typed):,} {unit} ({is_unknown.mean():.1%}) "
        f"are unknown to {scorer.name}"
    )
