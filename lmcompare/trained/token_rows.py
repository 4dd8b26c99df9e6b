"""The rows of `score --by token`, in the columns of lm-zoo."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.distributions import entropies
from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.models.contract import Model
from lmcompare.models.pretrained.contract import PieceScore
from lmcompare.text.encoded import Text
from lmcompare.text.items import Sentence, encoded
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.text.word_scores import in_bits

TokenRow = dict[str, Any]


def piece_row(score: PieceScore, kind: str) -> TokenRow:
    """Return the row of a pretrained model's own piece. `kind` names its column of surprisal."""
    return {
        "token": score.piece,
        "word_id": score.word_number + 1,
        "word": score.word,
        kind: in_bits(score.log_prob),
        "entropy": in_bits(-score.entropy),
        "rank": score.rank,
        "unknown": int(score.is_unknown),
    }


def vocabulary_rows(
    model: Model,
    vocabulary: Vocabulary,
    by_item: Sequence[Sequence[Sentence]],
    is_unknown: Callable[[Text], np.ndarray],
    left_to_right: bool,
) -> list[list[TokenRow]]:
    """Return a row for each token of each item, which is given as its sentences."""
    sentences = [sentence for own in by_item for sentence in own]
    tokens = [token for sentence in sentences for token in sentence.tokens]
    text = encoded(sentences, vocabulary)

    shown = [token.typed or token.spelling for token in tokens]
    columns: dict[str, list[Any]] = {
        "token": text.words() if vocabulary.cutter else shown,
        "word_id": [token.word + 1 for token in tokens],
        "slot_surprisal": [],
        "entropy": [],
        "rank": [],
    }
    for _, log_probs, ranked in checked_batches(model, text):
        columns["slot_surprisal"] += map(in_bits, ranked.log_prob)
        columns["entropy"] += map(in_bits, -entropies(log_probs))
        columns["rank"] += (ranked.above + 1).tolist()
    columns["unknown"] = is_unknown(text).astype(int).tolist()
    if left_to_right:
        chain = chain_scores(model, text).log_probs[~text.is_end]
        columns["surprisal"] = list(map(in_bits, chain))

    rows = []
    start = 0
    for own in by_item:
        stop = start + sum(len(sentence.tokens) for sentence in own)
        rows.append([_row(columns, token) for token in range(start, stop)])
        start = stop
    return rows


def _row(columns: dict[str, list[Any]], token: int) -> TokenRow:
    return {name: values[token] for name, values in columns.items()}
