"""Paragraphs into sentences, and sentences into Treebank-like tokens."""

import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

import regex
import sentencex

from lmcompare.text.vocabulary import UNK

_INVISIBLE = regex.compile("[\ufeff\u00ad\u2060\x1a]")  # byte-order mark, soft hyphen, joiner, DOS end of file
_CURLY_SINGLE, _CURLY_DOUBLE = regex.compile("[‘’‚‛]"), regex.compile("[“”„‟]")
_SAME_MARK = {"``": '"', "''": '"', "—": "--", "…": "..."}

# These scripts put no spaces between words, so each character with its marks is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--[{_UNSPACED}]]"
_CLITIC = rf"(?:n't|'(?:s|re|ve|ll|d|m))(?!{_LETTER})"
_TOKEN = regex.compile(
    rf"""(?V1xi)
      {UNK}
    | (?:\p{{L}}\.){{2,}}(?!{_LETTER})                        # U.S.
    | (?:mrs?|ms|dr|prof|messrs|jr|sr|st|vs)\.(?!\.)
    | {_CLITIC}
    | (?:(?!{_CLITIC})(?:{_LETTER}
        | (?<={_LETTER})[-'&](?={_LETTER})                    # well-known, o'clock, R&D
        | (?<=\d)[.,:/](?=\d)))+                              # 1,000.5
    | \.{{2,}} | -{{2,}} | `` | ''
    | \X
    """
)


def clean(text: str) -> str:
    """Remove the differences that a reader cannot see."""
    if text.isascii() and "\x1a" not in text:
        return text
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).replace("\u200b", " "))


def _straighten(text: str) -> str:
    """Straight quotation marks for curly ones. Every character keeps its place."""
    return text if text.isascii() else _CURLY_DOUBLE.sub('"', _CURLY_SINGLE.sub("'", text))


@lru_cache(maxsize=2**17)
def _split_word(word: str) -> tuple[str, ...]:
    return tuple(word[match.start() : match.end()] for match in _TOKEN.finditer(_straighten(word)))


@dataclass(frozen=True)
class Tokenizer:
    """All of the preprocessing. It is signed with results and saved with models."""

    tokenized: bool = False
    keep_case: bool = False
    language: str = "en"

    def for_tokens(self) -> "Tokenizer":
        """For a format that brings its own sentences and tokens."""
        return replace(self, tokenized=True)

    def sentences(self, paragraph: str) -> list[list[str]]:
        """Each sentence's white-space-separated words, as typed. Line breaks mean nothing here."""
        words = paragraph.split()
        if self.tokenized or not words:
            return [words] if words else []
        unwrapped = " ".join(words)
        plain = _straighten(unwrapped)
        sentences, start, end = [], 0, 0
        for sentence in sentencex.segment(self.language, plain):
            end = plain.index(sentence, end) + len(sentence)
            # The splitter may take the next sentence's opening quotation mark for a closing one.
            stop = end - 1 if sentence.endswith((" '", ' "')) and plain[end : end + 1].strip() else end
            sentences.append(unwrapped[start:stop].split())
            start = stop
        sentences.append(unwrapped[start:].split())
        return [sentence for sentence in sentences if sentence]

    def split(self, word: str) -> tuple[str, ...]:
        """A word's tokens, as typed: `Isn’t,` gives `Is`, `n’t` and `,`."""
        return (word,) if self.tokenized else _split_word(word)

    def spelling(self, token: str) -> str:
        """The form under which a token is counted."""
        if not self.tokenized:
            token = _SAME_MARK.get(token) or _straighten(token)
        return token if self.keep_case and token.lower() != UNK else token.lower()

    def tokens(self, text: str) -> list[str]:
        return [self.spelling(token) for word in clean(text).split() for token in self.split(word)]
