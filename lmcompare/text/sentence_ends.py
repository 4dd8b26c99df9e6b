"""Where the sentences of a paragraph end.

The library sentencex knows each language's abbreviations. But it ends no sentence between two
quotation marks, and it takes apostrophes for them. So it is shown the text without those marks,
and they are given back to their sentences here.
"""

from collections.abc import Iterator
from functools import cache

import regex
import sentencex

# These two lists are from the source of sentencex 1.0.32.
OWN_RULES = (
    "am ar bg bn ca da de el en es fi fr gu hi hy it ja kk kn ml mr my nl pa pl pt ru sk ta te uk"
)
#: These get another language's rules, as Czech gets Slovak's. All other codes get English ones.
BORROWED_RULES = (
    "ab an av ay ba bm ce co cs cv gl gn ht kl kv lb li ln mg oc os qu rm sa sg tt ty wa wo"
)

# The library takes quadratic time on a run without spaces, so it sees a longer one in windows.
_LONGEST_RUN = 10_000
_WINDOW = 3_000
_LOOK_AHEAD = 1_000

_MARK = r"[\p{Quotation_Mark}\p{Ps}\p{Pe}`]"
_HIDDEN = regex.compile(
    rf"""(?x)
      (?P<aside> \((?!\s)[^()]{{1,200}}(?<![\s.!?:;"'”’])\) )   # (see p. 3) ends no sentence
    | (?P<apostrophe> (?<=\p{{L}})['’](?=\p{{L}}) )
    | {_MARK}
    """
)
_QUOTATION_MARK = regex.compile(r"[\p{Quotation_Mark}`]")
_CLOSING = regex.compile(
    rf"""(?x)
    (?: (?:{_MARK}|[_*])++(?![\p{{L}}\p{{N}}])   # any marks, if no word follows them directly
      | [\p{{Pe}}”’]* )                          # or else only those that cannot open
    (?: [ ](?:[\p{{Pe}}»›”]|'')(?!\S) )*         # and any after a space, as in French: « Oui. »
    """
)
_NEXT_LETTER = regex.compile(r"[^\p{L}\p{N}]{0,10}+(.)")
_GOES_ON = regex.compile(r" ?[,;:]|[.!?]|[とっ]")  # the last two mark speech in Japanese
_SPEECH_VERBS = (
    "added|answered|asked|began|begged|called|continued|cried|demanded|echoed|enquired|exclaimed|"
    "gasped|inquired|interrupted|murmured|muttered|pleaded|pursued|rejoined|repeated|replied|"
    "retorted|returned|said|says|screamed|shouted|suggested|thought|urged|whispered|went on"
)
# `"Why?" Tom asked.` has a capital, as a new sentence would.
_NAMED_SPEAKER = regex.compile(
    rf"""\ (?!(?:He|She|It|We|You|They|The|Then|And|But|So)\ )
    (?:\p{{Lu}}[\p{{L}}.'’-]{{0,30}}\ ){{1,3}}
    (?:\p{{Ll}}{{1,20}}ly\ )?
    (?:{_SPEECH_VERBS.replace(" ", "[ ]")})\b""",
    regex.VERBOSE,
)


@cache
def short_code(language: str) -> str:
    """Return the two-letter code for a three-letter one, if any: `de` for `deu` and for `ger`."""
    if not (len(language) == 3 and language.isascii() and language.isalpha()):
        return language
    from langcodes import Language

    short = Language.get(language).language or language
    return short if len(short) == 2 else language


def sentence_ends(language: str, text: str) -> Iterator[int]:
    """Yield the place after each sentence, in a paragraph with single spaces between its words."""
    shown = _HIDDEN.sub(_stand_in, text)
    start = 0
    previous = 0
    for end in library_ends(language, shown):
        stop = previous + len(shown[previous:end].rstrip())
        previous = end
        if stop <= start:
            continue
        closing = _CLOSING.match(text, stop)
        closed = closing.end() if closing else stop
        if not _goes_on(text, start, stop, closed):
            yield closed
            start = closed


def _stand_in(hidden: regex.Match[str]) -> str:
    """Return what the library sees for hidden marks. Every character keeps its place.

    An apostrophe becomes a letter, or `I'll.` would be taken for the abbreviation `Ill.`
    """
    if hidden["aside"]:
        return _QUOTATION_MARK.sub(" ", hidden[0])
    return "x" if hidden["apostrophe"] else " "


def _goes_on(text: str, start: int, stop: int, closed: int) -> bool:
    """Tell whether a sentence goes on after its mark, as `"Why?" he asked.` does.

    The sentence runs from `start` to the mark at `stop`. Its closing quotation marks and brackets
    reach to `closed`.
    """
    is_quoted = closed > stop
    is_full_stop = text[stop - 1] == "." and text[stop - 2 : stop] != ".."
    if is_quoted and _GOES_ON.match(text, closed):
        return True
    if is_quoted and not is_full_stop and _NAMED_SPEAKER.match(text, closed):
        return True
    if not _first_letter(text, closed).islower():
        return False
    # A small letter tells little in a text that has no capitals.
    if _first_letter(text, start).isupper():
        return is_quoted or not is_full_stop
    return is_quoted and not is_full_stop


def _first_letter(text: str, start: int) -> str:
    found = _NEXT_LETTER.match(text, start)
    return found[1] if found else ""


def library_ends(language: str, text: str) -> Iterator[int]:
    """Yield the ends that sentencex finds by itself. Tokenisers before version 3 use no others."""
    if len(text) <= _LONGEST_RUN or max(map(len, text.split(" "))) <= _LONGEST_RUN:
        yield from _ends_in(language, text)
        return
    # An end counts only if the library saw enough of what follows it.
    trusted = _WINDOW - _LOOK_AHEAD
    start = 0
    while len(text) - start > _WINDOW:
        window = text[start : start + _WINDOW]
        ends = [end for end in _ends_in(language, window) if 0 < end <= trusted]
        for end in ends:
            yield start + end
        start += ends[-1] if ends else trusted
    for end in _ends_in(language, text[start:]):
        yield start + end


def _ends_in(language: str, text: str) -> Iterator[int]:
    end = 0
    for sentence in sentencex.segment(language, text):
        end = text.index(sentence, end) + len(sentence)
        # The library may take the next sentence's opening quotation mark for a closing one.
        took_opening_mark = sentence.endswith((" '", ' "')) and text[end : end + 1].strip()
        yield end - 1 if took_opening_mark else end
