"""Per-token measures for stimuli, in lm-zoo's columns."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from lmcompare.errors import InputError
from lmcompare.evaluation.distributions import ask, rank_true_words
from lmcompare.models.abilities import LeftToRight
from lmcompare.models.saved import SavedModel
from lmcompare.text.encoded import Text
from lmcompare.text.files import find_files
from lmcompare.text.formats import Piece, read_pieces
from lmcompare.text.reading import without_markers
from lmcompare.text.tokenizer import Tokenizer

_COLUMNS = ("sentence_id", "token_id", "token", "word_id", "slot_surprisal", "entropy", "rank", "unknown")
_LEFT_TO_RIGHT = "surprisal"
_MARKS = tuple(".,;:?!")


class _Token(NamedTuple):
    typed: str
    word: int  # which white-space-separated word of the item it came from, from 1
    spelling: str


def _items(source: str, encoding: str, text_field: str) -> Iterator[Piece]:
    for file in find_files(source):
        for piece in read_pieces(file, encoding, text_field):
            text = " ".join(without_markers(line, f"{file}:{piece.line}") for line in piece.lines())
            if text.strip():
                yield piece._replace(text=text)
            elif any(piece.other_fields.values()):
                raise InputError(f"{file}:{piece.line}: the item has no text")


def _sentences(piece: Piece, tokenizer: Tokenizer) -> list[list[_Token]]:
    tokenizer = tokenizer.for_tokens() if piece.already_tokens else tokenizer
    # Counted in characters, since a sentence can end inside a word, as it does in Chinese.
    word_ends, characters = list(accumulate(map(len, piece.text.split()))), 0
    sentences: list[list[_Token]] = []
    for words in tokenizer.sentences(piece.text):
        sentences.append([])
        for word in words:
            number = bisect_right(word_ends, characters) + 1
            sentences[-1] += [_Token(typed, number, tokenizer.spelling(typed)) for typed in tokenizer.split(word)]
            characters += len(word)
    return sentences


def token_rows(saved: SavedModel, source: str, encoding: str, text_field: str) -> Iterator[list[list[object]]]:
    """The heading, then the rows of each item. All of the input is checked before anything is given out."""
    items = list(_items(source, encoding, text_field))
    if not items:
        raise InputError(f"{source}: empty: no text was found")
    if all("\t" in item.text.strip() and not item.starts_document for item in items):
        raise InputError(f"{source}: every line holds a tab; if it is a table, give it headings and the extension .tsv")
    passed = list(dict.fromkeys(name for item in items for name in item.other_fields))
    has_surprisal = isinstance(saved.model, LeftToRight) and saved.model.context != "both"
    # No column of the input may pass for one of ours.
    headings = [f"input_{name}" if name in (*_COLUMNS, _LEFT_TO_RIGHT) else name for name in passed]
    yield [[*_COLUMNS, *[_LEFT_TO_RIGHT] * has_surprisal, *headings]]
    for number, item in enumerate(items, 1):
        sentences = _sentences(item, saved.tokenizer)
        text = Text.from_words(([token.spelling for token in tokens] for tokens in sentences), saved.vocabulary)
        measures = (
            row for batch in text.with_long_sentences_cut().batches(1) for row in _measures(saved, batch, has_surprisal)
        )
        tokens, others = (
            (token for tokens in sentences for token in tokens),
            [item.other_fields.get(name, "") for name in passed],
        )
        yield [
            [number, index, token.typed, token.word, *values, *others]
            for index, (token, values) in enumerate(zip(tokens, measures, strict=True), 1)
        ]


def untokenised_word(saved: SavedModel, rows: list[list[object]]) -> str | None:
    """A token with a mark stuck to it, which shows that prose was given to a model of tokenised text."""
    tokens = (str(row[_COLUMNS.index("token")]) for row in rows if saved.tokenizer.tokenized)
    return next((token for token in tokens if len(parts := Tokenizer().split(token)) > 1 and parts[-1] in _MARKS), None)


def _measures(saved: SavedModel, sentence: Text, with_surprisal: bool) -> Iterator[tuple[object, ...]]:
    def bits(nats: np.ndarray) -> list[float]:
        return (np.round(nats / np.log(2), 6) + 0.0).tolist()  # adding 0 turns -0.0 into 0.0

    log_probs = ask(saved.model, sentence)
    ranked = rank_true_words(log_probs, sentence)
    columns = [
        bits(-ranked.log_prob),
        bits(entr(np.exp(log_probs)).sum(axis=1, dtype=float)),
        (ranked.above + 1).tolist(),
        (sentence.tokens == saved.vocabulary.unk).astype(int).tolist(),
    ]
    if with_surprisal and isinstance(saved.model, LeftToRight):
        columns.append(bits(-saved.model.chain_log_probs(sentence)[:-1]))
    return zip(*columns, strict=True)
