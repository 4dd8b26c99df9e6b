"""Items as typed, cut into a model's tokens, with the word that each token came from."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from lmcompare.text.encoded import Text, Typed
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary


class Item(NamedTuple):
    """Text that is scored as one: clean, with single spaces between its words."""

    text: str
    one_sentence: bool = False
    already_tokens: bool = False


class Token(NamedTuple):
    typed: str
    spelling: str
    word: int  # which white-space-separated word of the item it came from, from 0


class Sentence(NamedTuple):
    typed: str
    tokens: list[Token]


def sentences_of(item: Item, tokenizer: Tokenizer) -> list[Sentence]:
    tokenizer = tokenizer.for_tokens() if item.already_tokens else tokenizer
    words = item.text.split()
    # Counted in characters, since a sentence can end inside a word, as it does in Chinese.
    word_ends, characters = list(accumulate(map(len, words))), 0
    sentences = []
    for parts in [words] if item.one_sentence else tokenizer.sentences(item.text):
        tokens = []
        for part in parts:
            word = bisect_right(word_ends, characters)
            tokens += [Token(typed, tokenizer.spelling(typed), word) for typed in tokenizer.split(part)]
            characters += len(part)
        sentences.append(Sentence(" ".join(parts), tokens))
    return sentences


def sentence_numbers(sentences: Sequence[Sentence]) -> list[int]:
    """For each word of an item, the sentence in which it starts, from 0."""
    numbers: dict[int, int] = {}
    for number, sentence in enumerate(sentences):
        for token in sentence.tokens:
            numbers.setdefault(token.word, number)
    return list(numbers.values())


def encoded(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Text:
    """Sentences of more than MAX_SENTENCE_TOKENS are cut, so there may be more of them."""
    text = Text.from_words(([token.spelling for token in sentence.tokens] for sentence in sentences), vocabulary)
    as_typed = ([token.typed for token in sentence.tokens] for sentence in sentences)
    typed = Typed.of([sentence.typed for sentence in sentences], as_typed)
    return replace(text, typed=typed).with_long_sentences_cut()
