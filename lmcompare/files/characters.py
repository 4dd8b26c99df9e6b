"""Removing the differences between texts that a reader cannot see."""

import unicodedata

import regex

# The byte-order mark, the soft hyphen, the word joiner, and the mark that ends a DOS file.
_INVISIBLE = regex.compile("[\ufeff\u00ad\u2060\x1a]")
# Sorting combining marks takes quadratic time. Unicode's remedy is a joiner after every 30.
_JOINER = "\u034f"
_MANY_MARKS = regex.compile(rf"[^\P{{M}}{_JOINER}]{{30}}(?=[^\P{{M}}{_JOINER}])")


def clean(text: str) -> str:
    """Return the text with no invisible marks, and with its accents composed."""
    if text.isascii() and "\x1a" not in text:
        return text
    text = _INVISIBLE.sub("", text).replace("\u200b", " ")
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _MANY_MARKS.sub(rf"\g<0>{_JOINER}", text))
