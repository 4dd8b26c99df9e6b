"""The one rule for cells: a word is what a reader sees between white space.

A table may give a comma, a clitic or half of a word a cell of its own. It is put back on its word,
and is scored there.
"""

from collections.abc import Sequence

import regex

from lmcompare.text.items import NO_SPACE

_CLOSING = r"\p{Terminal_Punctuation}\p{Pe}\p{Pf}"
_WORD_END = r"(?![^ \n\x1f])"
_JOINS_BACK = regex.compile(
    rf"""(?xi)
      [{_CLOSING}] [{_CLOSING}"']* {_WORD_END}
      # A word may follow with no space, but the marks of .com and ’tis close nothing.
    | (?: (?![.\p{{Pf}}]) [{_CLOSING}] )+ (?=\p{{L}})
    | (?: n['’]t | ['’](?:s|re|ve|ll|d|m) ) [{_CLOSING}"']* {_WORD_END}
    """
)
JOINS_FORWARD = regex.compile(r"(?<![^ \n\x1f])[\p{Ps}\p{Pi}¿¡]+$")
_TURNED_QUOTES = {
    "“”": regex.compile("„[^„“”]*+“"),
    "«»": regex.compile(r"^[^«»]*+(?:»[^«»]++«[^«»]*+)++$"),
}
_HALF_A_WORD = regex.compile(r"[\p{L}\p{N}][-‐]$")
# A hyphen before one of these hangs, as in "pre- and post-war".
_CONJUNCTIONS = ("and", "or", "und", "oder", "en", "et", "ou", "to", "bis", "bzw.")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\u30fc\uff01-\uff65]")


def with_whole_words(cells: Sequence[str]) -> list[str]:
    """Move what is no word of its own to the neighbouring cell. A cell may be left empty."""
    swaps = quote_swaps(cells)
    moved = [cell.translate(swaps) for cell in cells]
    previous = None
    for current in range(len(moved)):
        if previous is not None and moved[current]:
            moved[previous], moved[current] = _across_an_edge(moved[previous], moved[current])
        if moved[current]:
            previous = current
    return [cell.translate(swaps) for cell in moved]


def quote_swaps(cells: Sequence[str]) -> dict[int, int]:
    """Return what turns „German“ and »German« quotation marks to Unicode's sides, and back."""
    text = "".join(cells)
    turned = [pair for pair, pattern in _TURNED_QUOTES.items() if pattern.search(text)]
    return str.maketrans("".join(turned), "".join(pair[::-1] for pair in turned))


def _across_an_edge(before: str, after: str) -> tuple[str, str]:
    opening = JOINS_FORWARD.search(before)
    if opening:
        return before[: opening.start()].rstrip(), opening[0] + after
    part = _end_of_word(before, after)
    return before + part, after.removeprefix(part).lstrip()


def _end_of_word(before: str, after: str) -> str:
    """Return the start of a cell if it belongs to the last word of the cell before, or ""."""
    closing = _JOINS_BACK.match(after)
    if closing:
        return closing[0]
    first_word = after.split(maxsplit=1)[0]
    is_second_half = first_word[0].isalnum() and first_word.casefold() not in _CONJUNCTIONS
    return first_word if is_second_half and _HALF_A_WORD.search(before) else ""


def joined(cells: Sequence[str], no_spaces: bool = False) -> str:
    """Join cells into one text. No space comes between two cells of Han or kana."""
    parts: list[str] = []
    for cell in filter(None, cells):
        if parts:
            is_unspaced = _UNSPACED.match(parts[-1][-1]) and _UNSPACED.match(cell)
            parts.append(NO_SPACE if no_spaces or is_unspaced else " ")
        parts.append(cell)
    return "".join(parts)
