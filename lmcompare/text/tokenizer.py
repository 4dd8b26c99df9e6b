"""Paragraphs into sentences, and sentences into Treebank-like tokens."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar

import regex
import sentencex

from lmcompare.text.languages import differs_from_english, has_dotless_i, has_own_rules, short_code
from lmcompare.text.vocabulary import UNK

_INVISIBLE = regex.compile("[\ufeff\u00ad\u2060\x1a]")  # byte-order mark, soft hyphen, joiner, DOS end of file
_CURLY_SINGLE, _CURLY_DOUBLE = regex.compile("[‘’‚‛]"), regex.compile("[“”„‟]")
_SAME_MARK = {"``": '"', "''": '"', "—": "--", "…": "..."}
_DOTLESS_I = str.maketrans("Iİ", "ıi")

# The sentence splitter takes quadratic time on a run without spaces, so a longer one is shown to it in windows.
_LONGEST_RUN = 10_000
_WINDOW, _LOOK_AHEAD = 3_000, 1_000

# These scripts put no spaces between words, so each character with its marks is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--[{_UNSPACED}]]"
_CLITIC = rf"(?:n't|'(?:s|re|ve|ll|d|m))(?!{_LETTER})"
_TOKEN = regex.compile(
    rf"""(?V1xi)
      {UNK}
    | (?:\p{{L}}\.){{2,32}}(?!{_LETTER})                      # U.S.; with no bound, a.a.a... takes cubic time
    | (?:mrs?|ms|dr|prof|messrs|jr|sr|st|vs)\.(?!\.)
    | {_CLITIC}
    | (?:(?!{_CLITIC})(?:
          (?-i:{_LETTER}+)(?<!(?={_CLITIC})n)                 # letters, but not those of a clitic
        | (?<={_LETTER})[-'&](?={_LETTER})                    # well-known, o'clock, R&D
        | (?<=\d)[.,:/](?=\d)                                 # 1,000.5
      )){{1,100000}}                                          # the engine's memory grows with each of these parts
    | \.{{2,}} | -{{2,}} | `` | ''
    | \p{{GCB=RI}}{{2}}(?![\p{{GCB=EX}}\p{{GCB=ZWJ}}\p{{GCB=SM}}])  # a flag; a row of them takes \X quadratic time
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


def _sentence_ends(language: str, text: str) -> Iterator[int]:
    end = 0
    for sentence in sentencex.segment(language, text):
        end = text.index(sentence, end) + len(sentence)
        # The splitter may take the next sentence's opening quotation mark for a closing one.
        yield end - 1 if sentence.endswith((" '", ' "')) and text[end : end + 1].strip() else end


def _sentence_ends_in_windows(language: str, text: str) -> Iterator[int]:
    """An end counts only if the splitter saw enough of what follows it. The next window starts there."""
    start, trusted = 0, _WINDOW - _LOOK_AHEAD
    while len(text) - start > _WINDOW:
        ends = [end for end in _sentence_ends(language, text[start : start + _WINDOW]) if 0 < end <= trusted]
        yield from (start + end for end in ends)
        start += ends[-1] if ends else trusted
    yield from (start + end for end in _sentence_ends(language, text[start:]))


@dataclass(frozen=True)
class Tokenizer:
    """All of the preprocessing. It is signed with results and saved with models.

    Version 2 reads three-letter language codes, and folds I as Turkish does where the language is written so.
    """

    tokenized: bool = False
    keep_case: bool = False
    language: str = "en"

    version: ClassVar[int] = 2

    @staticmethod
    def from_saved(saved: Mapping[str, Any]) -> "Tokenizer":
        """A tokeniser that works as the saved one did. One that names no version is of version 1."""
        settings = dict(saved)
        version = settings.pop("version", 1)
        if version not in (1, Tokenizer.version):
            raise ValueError(f"its tokeniser is of version {version}; upgrade lmcompare")
        current = Tokenizer(**settings)
        return _FirstVersion(**settings) if version == 1 and current.signature() != settings else current

    def saved(self) -> dict[str, Any]:
        return {**asdict(self), "version": self.version}

    def signature(self) -> dict[str, Any]:
        """The settings under which version 1 did the same, so that its results still compare; or else our version."""
        if self._folds_dotless_i:
            return {**self.saved(), "language": self._code}
        if not self.tokenized and differs_from_english(self._code):
            return {**asdict(self), "language": self._code}
        return asdict(self)

    def note(self) -> str | None:
        if self.tokenized or has_own_rules(self._code):
            return None
        return (
            f"The language {self.language!r} has no rules of its own for where sentences end, "
            "so those of English or of a neighbouring language stand in."
        )

    @property
    def _code(self) -> str:
        return short_code(self.language)

    @property
    def _folds_dotless_i(self) -> bool:
        return not self.keep_case and has_dotless_i(self._code)

    def for_tokens(self) -> "Tokenizer":
        """For a format that brings its own sentences and tokens."""
        return replace(self, tokenized=True)

    def sentences(self, paragraph: str) -> list[list[str]]:
        """Each sentence's white-space-separated words, as typed. Line breaks mean nothing here."""
        words = paragraph.split()
        if self.tokenized or not words:
            return [words] if words else []
        unwrapped = " ".join(words)
        has_long_run = len(unwrapped) > _LONGEST_RUN and max(map(len, words)) > _LONGEST_RUN
        find_ends = _sentence_ends_in_windows if has_long_run else _sentence_ends
        sentences, start = [], 0
        for stop in find_ends(self._code, _straighten(unwrapped)):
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
        if ("I" in token or "İ" in token) and self._folds_dotless_i:
            token = token.translate(_DOTLESS_I)
        return token if self.keep_case and token.lower() != UNK else token.lower()

    def tokens(self, text: str) -> list[str]:
        return [self.spelling(token) for word in clean(text).split() for token in self.split(word)]


class _FirstVersion(Tokenizer):
    """For stored models: three-letter codes mean nothing special, and every language folds case alike."""

    version = 1

    @property
    def _code(self) -> str:
        return self.language

    @property
    def _folds_dotless_i(self) -> bool:
        return False
