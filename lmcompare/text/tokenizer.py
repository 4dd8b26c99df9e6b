"""Cutting paragraphs into sentences, and sentences into Treebank-like tokens."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import regex

from lmcompare.files.characters import clean
from lmcompare.text.markers import UNK
from lmcompare.text.pieces import PieceCutter
from lmcompare.text.sentence_ends import (
    BORROWED_RULES,
    OWN_RULES,
    library_ends,
    sentence_ends,
    short_code,
)

VERSION = 3

# Every character keeps its place.
_STRAIGHT_QUOTES = str.maketrans("‘’‚‛“”„‟", "''''" + '""""')
_SAME_MARK = {"``": '"', "''": '"', "—": "--", "…": "..."}
_DOTLESS_LANGUAGES = ("tr", "az")  # according to Unicode's SpecialCasing.txt
_DOTLESS_I = str.maketrans("Iİ", "ıi")

# Project Gutenberg writes italics as _very_. A blank (___) and snake_case are no italics.
_ITALIC_MARK = regex.compile(r"(?<!\w)_(?=[^\s_])|(?<=[^\s_])_(?!\w)")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")

# These scripts put no spaces between words, so each character with its marks is a token.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--[{UNSPACED_SCRIPTS}]]"
_CLITIC = rf"(?:n't|'(?:s|re|ve|ll|d|m))(?!{_LETTER})"
_TOKEN = regex.compile(
    rf"""(?V1xi)
      {UNK}
      # As in U.S. With no bound, a.a.a... takes cubic time.
    | (?:\p{{L}}\.){{2,32}}(?!{_LETTER})
    | (?:mrs?|ms|dr|prof|messrs|jr|sr|st|vs)\.(?!\.)
    | {_CLITIC}
      # This has a bound, since the engine's memory grows with each part.
    | (?:(?!{_CLITIC})(?:
          (?-i:{_LETTER}+)(?<!(?={_CLITIC})n)                 # letters, but not those of a clitic
        | (?<={_LETTER})[-'&](?={_LETTER})                    # well-known, o'clock, R&D
        | (?<=\d)[.,:/](?=\d)                                 # 1,000.5
      )){{1,100000}}
    | \.{{2,}} | -{{2,}} | `` | ''
      # A flag. The last alternative would take quadratic time on a row of them.
    | \p{{GCB=RI}}{{2}}(?![\p{{GCB=EX}}\p{{GCB=ZWJ}}\p{{GCB=SM}}])
    | \X
    """
)


def without_italics(word: str) -> str:
    if "_" not in word or not _LETTER_OR_DIGIT.search(word):
        return word
    return _ITALIC_MARK.sub("", word)


@lru_cache(maxsize=2**17)
def _split_word(word: str) -> tuple[str, ...]:
    matches = _TOKEN.finditer(word.translate(_STRAIGHT_QUOTES))
    return tuple(word[match.start() : match.end()] for match in matches)


def _split_italic_word(word: str) -> tuple[str, ...]:
    """Return a word's tokens, each with the marks of italics that stand beside it."""
    tokens = []
    start = 0
    for token in _split_word(without_italics(word)):
        stop = start
        for character in token:
            stop = word.index(character, stop) + 1
        tokens.append(word[start:stop])
        start = stop
    tokens[-1] += word[start:]
    return tuple(tokens)


@dataclass(frozen=True)
class Tokenizer:
    """All of the preprocessing, which is signed with results and saved with models.

    A saved model keeps the version that it was trained with. Version 2 added three-letter language
    codes and the Turkish I. Version 3 ends sentences inside quotations, and drops marks of italics.
    """

    tokenized: bool = False
    keep_case: bool = False
    language: str = "en"
    version: int = VERSION
    #: A model's vocabulary, where words are being cut for that model. It is never saved.
    known: Container[str] | None = field(default=None, compare=False, repr=False)
    #: What cuts tokens into that model's pieces, if it has them. Its vocabulary saves this.
    cutter: PieceCutter | None = field(default=None, compare=False, repr=False)

    @staticmethod
    def from_saved(saved: Mapping[str, Any]) -> "Tokenizer":
        tokenizer = Tokenizer(**saved)
        if tokenizer.version not in range(1, VERSION + 1):
            raise ValueError(f"its tokeniser is of version {tokenizer.version}; upgrade lmcompare")
        return tokenizer

    def saved(self) -> dict[str, Any]:
        return {**self._settings(), "version": self.version}

    def signature(self) -> dict[str, Any]:
        """Return what pinned results must agree on. The text's hashes show any other difference."""
        settings = self._settings()
        if self._folds_dotless_i:
            return settings | {"language": self._code, "version": 2}
        has_rules = self._code in OWN_RULES.split() + BORROWED_RULES.split()
        if has_rules and self._code != "en" and not self.tokenized:
            return settings | {"language": self._code}
        return settings

    def _settings(self) -> dict[str, Any]:
        return {"tokenized": self.tokenized, "keep_case": self.keep_case, "language": self.language}

    def note(self) -> str | None:
        """Return a note for the user if the language has no rules of its own for sentences."""
        if self.tokenized or self._code in OWN_RULES.split():
            return None
        return (
            f"The language {self.language!r} has no rules of its own for where sentences end, "
            "so those of English or of a neighbouring language stand in."
        )

    @property
    def _code(self) -> str:
        return short_code(self.language) if self.version >= 2 else self.language

    @property
    def _folds_dotless_i(self) -> bool:
        return self.version >= 2 and not self.keep_case and self._code in _DOTLESS_LANGUAGES

    @property
    def _drops_italics(self) -> bool:
        return self.version >= 3 and not self.tokenized

    def for_tokens(self) -> "Tokenizer":
        """Return the tokeniser for text that brings its own sentences and tokens."""
        return replace(self, tokenized=True, known=None)

    def for_model(
        self, known: Container[str] | None, raw: bool | None, cutter: PieceCutter | None = None
    ) -> "Tokenizer":
        """Return the tokeniser for a model's items: as for prose if `raw`, at spaces alone if not.

        It cuts a word in the other way where only that gives tokens which the model knows.
        """
        if raw is False:
            return replace(self.for_tokens(), cutter=cutter)
        return replace(self, known=known, cutter=cutter, tokenized=self.tokenized and not raw)

    def without_markup(self, line: str) -> str:
        """Return a line of a corpus as its reader saw it."""
        if self._drops_italics and "_" in line:
            return " ".join([without_italics(word) for word in line.split()])
        return line

    def sentences(self, paragraph: str) -> list[list[str]]:
        """Return each sentence's words, as typed. Line breaks mean nothing here."""
        words = paragraph.split()
        if not words:
            return []
        if self.tokenized:
            return [words]
        unwrapped = " ".join(words)
        if self.version >= 3:
            ends = sentence_ends(self._code, unwrapped)
        else:
            ends = library_ends(self._code, unwrapped.translate(_STRAIGHT_QUOTES))
        spans = pairwise([0, *ends, len(unwrapped)])
        sentences = [unwrapped[start:stop].split() for start, stop in spans]
        return [sentence for sentence in sentences if sentence]

    def split(self, word: str) -> tuple[str, ...]:
        """Return a word's tokens, as typed: `Isn’t,` gives `Is`, `n’t` and `,`."""
        if self.tokenized:
            return (word,)
        if self._drops_italics and "_" in word:
            return _split_italic_word(word)
        return _split_word(word)

    def spelling(self, token: str) -> str:
        """Return the form under which a token is counted."""
        if self._drops_italics and "_" in token:
            token = _ITALIC_MARK.sub("", token)
        if not self.tokenized:
            token = _SAME_MARK.get(token) or token.translate(_STRAIGHT_QUOTES)
        if ("I" in token or "İ" in token) and self._folds_dotless_i:
            token = token.translate(_DOTLESS_I)
        if self.keep_case and token.lower() != UNK:
            return token
        return token.lower()

    def spelt(self, word: str) -> list[tuple[str, str]]:
        """Return a word's tokens, each as typed and as counted."""
        tokens = [(typed, self.spelling(typed)) for typed in self.split(word)]
        if self.known is None or self._knows_all(tokens):
            return tokens
        if self.tokenized:
            as_prose = replace(self, tokenized=False, known=None).spelt(word)
            return as_prose if self.cutter or self._knows_all(as_prose) else tokens
        return self._joined_where_known(tokens)

    def _knows_all(self, tokens: list[tuple[str, str]]) -> bool:
        assert self.known is not None
        return all(spelling in self.known for _, spelling in tokens)

    def _joined_where_known(self, tokens: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Join neighbouring tokens that the model knows only as one.

        A file from another tool may have `didn't` whole, and no `n't`.
        """
        joined = tokens[:1]
        for token in tokens[1:]:
            typed = joined[-1][0] + token[0]
            whole = (typed, self.spelling(typed))
            if self._knows_all([whole]) and not self._knows_all([joined[-1], token]):
                joined[-1] = whole
            else:
                joined.append(token)
        return joined

    def tokens(self, text: str) -> list[str]:
        """Return a text's tokens, as they are counted."""
        return [spelling for word in clean(text).split() for _, spelling in self.spelt(word)]
