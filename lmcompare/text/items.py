"""Items as typed, cut into a model's tokens, with the word that each token came from."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from lmcompare.text.encoded import Text, Typed
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.text.vocabulary import Vocabulary

#: Stands between two words of an item that had no space between them. `str.split` splits at it.
NO_SPACE = "\x1f"


class FileToken(NamedTuple):
    """A token that a file brings, as CoNLL does."""

    form: str
    surface: str  # its part of what was typed; none for `le` in `du`, which is `de le`


class Item(NamedTuple):
    """Text that is scored as one: clean, with a single space or NO_SPACE between its words."""

    text: str
    one_sentence: bool = False
    tokens: tuple[FileToken, ...] = ()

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
    words = item.text.split()
    # Counted in characters, since a sentence can end inside a word, as it does in Chinese.
    word_ends = list(accumulate(map(len, words)))
    if item.tokens:
        return [_with_file_tokens(item, word_ends, tokenizer.for_tokens())]
    sentences = []
    characters = 0
    for parts in [words] if item.one_sentence else tokenizer.sentences(item.text):
        tokens = []
        for part in parts:
            word = bisect_right(word_ends, characters)
            tokens += [Token(typed, spelling, word) for typed, spelling in tokenizer.spelt(part)]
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
    """Each sentence as typed. With `own_tokens`, its words are not cut any further."""
    typed = text.as_typed()
    file_tokens = text.file_tokens()
    items = []
    for number, sentence in enumerate(typed.sentences):
        spans = typed.spans[text.offsets[number] : text.offsets[number + 1]].tolist()
        surfaces = [sentence[start:stop] for start, stop in spans]
        forms = file_tokens[number].split()
        tokens: tuple[FileToken, ...] = ()
        if len(forms) == len(surfaces):
            tokens = tuple(map(FileToken, forms, surfaces))
        elif own_tokens or forms:  # a sentence that was cut has more forms than tokens
            tokens = tuple(map(FileToken, surfaces, surfaces))
        items.append(Item(sentence, one_sentence=True, tokens=tokens))
    return items


def sentence_numbers(item: Item, sentences: Sequence[Sentence]) -> list[int]:
    """For each word of an item, the sentence in which it starts, from 0."""
    numbers: dict[int, int] = {}
    for number, sentence in enumerate(sentences):
        for token in sentence.tokens:
            numbers.setdefault(token.word, number)
    # Only a file's own token can hold a space, and then the item is one sentence.
    return [numbers.get(word, 0) for word in range(len(item.text.split()))]


def as_seen(item: Item, tokenizer: Tokenizer, vocabulary: Vocabulary | None) -> str:
    """The item in a model's tokens, with `|` between sentences. Without a vocabulary, as typed."""
    if vocabulary is None:
        return item.shown
    sentences = []
    for sentence in sentences_of(item, tokenizer):
        ids = vocabulary.encode(token.spelling for token in sentence.tokens)
        sentences.append(" ".join(vocabulary.words[word] for word in ids))
    return " | ".join(sentences)


def encoded(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Text:
    """Sentences of more than MAX_SENTENCE_TOKENS are cut, so there may be more of them."""
    spellings = [[token.spelling for token in sentence.tokens] for sentence in sentences]
    as_typed = [[token.typed for token in sentence.tokens] for sentence in sentences]
    typed = Typed.of([sentence.typed for sentence in sentences], as_typed)
    return replace(Text.from_words(spellings, vocabulary), typed=typed).with_long_sentences_cut()
