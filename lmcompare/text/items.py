"""Cutting items into a model's tokens, each of which remembers the word that it came from."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lmcompare.text.encoded import Text, Typed
from lmcompare.text.pieces import PieceCutter
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

#: Stands between two words of an item that had no space between them. `str.split` splits at it.
NO_SPACE = "\x1f"


class FileToken(NamedTuple):
    """A token that a file brings, as CoNLL does."""

    form: str
    surface: str  # its part of what was typed; none for `le` in `du`, which is `de le`


class Item(NamedTuple):
    """Clean text that is scored as one, with one space or NO_SPACE between its words."""

    text: str
    one_sentence: bool = False
    tokens: tuple[FileToken, ...] = ()
    #: Whether the text may go on in any way, so that all but a letter or digit ends its last word.
    open_ended: bool = False

    @property
    def shown(self) -> str:
        return self.text.replace(NO_SPACE, "")


class Token(NamedTuple):
    typed: str
    spelling: str
    word: int  # which word of the item it came from, counted from 0


class Sentence(NamedTuple):
    typed: str
    tokens: list[Token]


def sentences_of(item: Item, tokenizer: Tokenizer) -> list[Sentence]:
    """Cut an item into sentences, and those into tokens, or into pieces if the model has them."""
    sentences = whole_token_sentences(item, tokenizer)
    return [in_pieces(sentence, tokenizer.cutter) for sentence in sentences]


def in_pieces(sentence: Sentence, cutter: PieceCutter | None) -> Sentence:
    """Cut a sentence's tokens into pieces. A token's first piece holds all that was typed."""
    if cutter is None:
        return sentence
    pieces = []
    for typed, spelling, word in sentence.tokens:
        first, *rest = cutter.cut(spelling)
        pieces.append(Token(typed, first, word))
        pieces += [Token("", piece, word) for piece in rest]
    return Sentence(sentence.typed, pieces)


def whole_token_sentences(item: Item, tokenizer: Tokenizer) -> list[Sentence]:
    """Cut an item into sentences, and those into tokens."""
    words = item.text.split()
    # Counted in characters, since a sentence can end inside a word, as it does in Chinese.
    word_ends = list(accumulate(len(word) for word in words))
    if item.tokens:
        return [_with_file_tokens(item, word_ends, tokenizer.for_tokens())]
    parts_by_sentence = [words] if item.one_sentence else tokenizer.sentences(item.text)
    sentences = []
    characters = 0
    for parts in parts_by_sentence:
        tokens = []
        for part in parts:
            word = bisect_right(word_ends, characters)
            for typed, spelling in tokenizer.spelt(part):
                tokens.append(Token(typed, spelling, word))
            characters += len(part)
        sentences.append(Sentence(" ".join(parts), tokens))
    return sentences


def _with_file_tokens(item: Item, word_ends: list[int], tokenizer: Tokenizer) -> Sentence:
    letters = "".join(item.text.split())
    tokens = []
    stop = 0
    word = 0
    for form, surface in item.tokens:
        if surface:
            start = letters.index(surface, stop)
            stop = start + len(surface)
            word = bisect_right(word_ends, start)
        tokens.append(Token(surface, tokenizer.spelling(form), word))
    return Sentence(item.text, tokens)


def items_of(text: Text, own_tokens: bool) -> list[Item]:
    """Make an item of each sentence as typed. With `own_tokens`, no token is cut any further."""
    typed = text.as_typed()
    file_tokens = text.file_tokens()
    items = []
    for number, sentence in enumerate(typed.sentences):
        slots = slice(text.offsets[number], text.offsets[number + 1])
        spans = _token_spans(typed.spans[slots], text.vocabulary.ends_token[text.tokens[slots]])
        surfaces = [sentence[start:stop] for start, stop in spans]
        forms = file_tokens[number].split()
        tokens: tuple[FileToken, ...] = ()
        if len(forms) == len(surfaces):
            tokens = tuple(map(FileToken, forms, surfaces))
        elif own_tokens or forms:  # a sentence that was cut has more forms than tokens
            tokens = tuple(FileToken(surface, surface) for surface in surfaces)
        items.append(Item(sentence, one_sentence=True, tokens=tokens))
    return items


def _token_spans(spans: np.ndarray, ends_token: np.ndarray) -> list[tuple[int, int]]:
    """Join the spans of each token's pieces. A sentence that was cut may stop within a token."""
    is_first = np.append(True, ends_token[:-1])
    is_last = np.append(ends_token[:-1], True)
    return list(zip(spans[is_first, 0].tolist(), spans[is_last, 1].tolist(), strict=True))


def sentence_numbers(item: Item, sentences: Sequence[Sentence]) -> list[int]:
    """Return, for each word of an item, the sentence in which it starts, from 0."""
    numbers: dict[int, int] = {}
    for number, sentence in enumerate(sentences):
        for token in sentence.tokens:
            numbers.setdefault(token.word, number)
    # Only a file's own token can hold a space, and then the item is one sentence.
    return [numbers.get(word, 0) for word in range(len(item.text.split()))]


def as_seen(item: Item, tokenizer: Tokenizer, vocabulary: Vocabulary | None) -> str:
    """Show an item in a model's tokens, with `|` between sentences.

    A model with no vocabulary sees the item as typed.
    """
    if vocabulary is None:
        return item.shown
    sentences = []
    for sentence in sentences_of(item, tokenizer):
        ids = vocabulary.encode(token.spelling for token in sentence.tokens)
        sentences.append(" ".join(vocabulary.words[token] for token in ids))
    return " | ".join(sentences)


def encoded(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Text:
    """Encode sentences as a text. It has more of them if any is over MAX_SENTENCE_TOKENS long."""
    spellings = [[token.spelling for token in sentence.tokens] for sentence in sentences]
    typed_tokens = [[token.typed for token in sentence.tokens] for sentence in sentences]
    typed = Typed.of([sentence.typed for sentence in sentences], typed_tokens)
    text = Text.from_words(spellings, vocabulary)
    return replace(text, typed=typed).with_long_sentences_cut()
