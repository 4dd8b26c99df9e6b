"""The rows of `score --by token`, in the columns of lm-zoo."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lmcompare.errors import InputError
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.evaluation.outlook import entropies
from lmcompare.evaluation.words import chunks
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.text.word_scores import in_bits
from lmcompare.trained.item_scorer import ItemScorer
from lmcompare.trained.word_columns import scoring_bar

TokenRow = dict[str, Any]


def token_rows(
    scorer: ItemScorer, items: Sequence[Item], quiet: bool
) -> dict[Item, list[TokenRow]]:
    if not scorer.vocabulary:
        raise InputError(f"{scorer.name} has no tokens of ours; score it --by word or --by item")
    different = list(dict.fromkeys(items))
    rows: dict[Item, list[TokenRow]] = {}
    with scoring_bar(len(different), quiet) as bar:
        for chunk in chunks(different):
            rows.update(zip(chunk, _rows_of(scorer, chunk), strict=True))
            bar.update(len(chunk))
    return rows


def _rows_of(scorer: ItemScorer, items: Sequence[Item]) -> list[list[TokenRow]]:
    assert scorer.vocabulary is not None
    by_item = [sentences_of(item, scorer.tokenizer) for item in items]
    sentences = [sentence for own in by_item for sentence in own]
    tokens = [token for sentence in sentences for token in sentence.tokens]
    text = encoded(sentences, scorer.vocabulary)

    shown = [token.typed or token.spelling for token in tokens]
    columns: dict[str, list[Any]] = {
        "token": text.words() if scorer.vocabulary.cutter else shown,
        "word_id": [token.word + 1 for token in tokens],
        "slot_surprisal": [],
        "entropy": [],
        "rank": [],
    }
    for _, log_probs, ranked in checked_batches(scorer.model, text):
        columns["slot_surprisal"] += map(in_bits, ranked.log_prob)
        columns["entropy"] += map(in_bits, -entropies(log_probs))
        columns["rank"] += (ranked.above + 1).tolist()
    _, own_words, unseen = scorer.on_own_vocabulary()
    known = own_words or scorer.vocabulary
    is_unknown = np.isin(text.recoded(known).tokens, [*unseen, known.unk])
    columns["unknown"] = is_unknown.astype(int).tolist()
    if "surprisal" in scorer.by_kind and not isinstance(scorer.model, Pretrained):
        chain = chain_scores(scorer.model, text).log_probs[~text.is_end]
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
