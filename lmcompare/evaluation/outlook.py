"""What a model expects where a word begins: how unsure it is, and its likeliest words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.evaluation.evaluator import checked_batches
from lmcompare.models.contract import Model
from lmcompare.models.pretrained.contract import Pretrained
from lmcompare.text.items import Item, encoded, sentences_of
from lmcompare.text.markers import UNK
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

_WORDS_SHOWN = 3
_LEAST_LOG_PROB = -1e4  # so that a probability of 0 adds 0 to an entropy


class Outlook(NamedTuple):
    #: In nats, over the next token or piece.
    entropy: float
    #: The likeliest words of one token or piece, with their probabilities.
    likeliest: dict[str, float]


def entropies(log_probs: np.ndarray) -> np.ndarray:
    """Return the entropy of each row, in nats."""
    terms = np.exp(log_probs) * np.maximum(log_probs, _LEAST_LOG_PROB)
    return -terms.sum(axis=-1, dtype=float)


def token_outlooks(
    model: Model, vocabulary: Vocabulary, tokenizer: Tokenizer, items: Sequence[Item]
) -> list[list[Outlook | None]]:
    """Return, for each word of each item, the outlook from the slot of its first token."""
    outlooks: list[list[Outlook | None]] = [[None] * len(item.text.split()) for item in items]
    sentences = []
    word_of_slot = []
    for number, item in enumerate(items):
        for sentence in sentences_of(item, tokenizer):
            sentences.append(sentence)
            word_of_slot += [(number, token.word) for token in sentence.tokens]
    words = [word for word in vocabulary.whole_tokens if word != UNK]
    word_ids = np.array([vocabulary.whole_tokens[word] for word in words], np.int64)
    for start, log_probs, _ in checked_batches(model, encoded(sentences, vocabulary)):
        for slot, row in enumerate(log_probs, start):
            number, word = word_of_slot[slot]
            if outlooks[number][word] is None:
                likeliest = _likeliest(words, row[word_ids])
                outlooks[number][word] = Outlook(float(entropies(row)), likeliest)
    return outlooks


def _likeliest(words: list[str], log_probs: np.ndarray) -> dict[str, float]:
    """Return the likeliest of the words whose spellings are given, with their log-probabilities."""
    if not words:
        return {}
    wanted = min(_WORDS_SHOWN, len(words))
    # `argpartition` would break ties differently on each kind of processor.
    least = np.partition(log_probs, -wanted)[-wanted]
    contenders = np.flatnonzero(log_probs >= least)
    order = np.argsort(-log_probs[contenders], kind="stable")
    best = contenders[order[:wanted]].tolist()
    return {words[word]: float(np.exp(log_probs[word])) for word in best}


def piece_outlooks(model: Pretrained, items: Sequence[Item]) -> list[list[Outlook | None]]:
    """Return, for each word of each item, the outlook from a blank in place of its first token."""
    outlooks: list[list[Outlook | None]] = [[None] * len(item.text.split()) for item in items]
    places = []
    blanks = []
    for number, item in enumerate(items):
        for word, blank in enumerate(_blanks(item)):
            if word > 0 or model.scores_first_word:
                places.append((number, word))
                blanks.append(blank)
    for blank_number, log_probs, words in model.expectations(blanks, _WORDS_SHOWN):
        number, word = places[blank_number]
        likeliest = {spelling: float(np.exp(log_prob)) for spelling, log_prob in words.items()}
        outlooks[number][word] = Outlook(float(entropies(log_probs)), likeliest)
    return outlooks


def _blanks(item: Item) -> list[tuple[str, str]]:
    """Return the text before each word, and the text after that word's first token."""
    text = item.shown
    blanks = []
    stop = 0
    for word in item.text.split():
        start = text.index(word, stop)
        stop = start + len(word)
        first_token = Tokenizer().split(word)[0]
        blanks.append((text[:start], text[start + len(first_token) :]))
    return blanks
