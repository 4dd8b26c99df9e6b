"""What words are controlled for, where a table has no such column: length, frequency and so on."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import regex

from lmcompare.errors import InputError, install_advice, option
from lmcompare.stimuli.words import Words

#: The names that stand for these controls.
COMPUTED = ("length", "position", "frequency", "punctuation")
#: How many earlier words may add their own scores and controls.
MAX_SPILLOVER = 10

_PUNCTUATED = regex.compile(r"^\p{P}|\p{P}$")
# wordfreq keeps one list for each of these groups of languages.
_LISTED_AS = {"no": "nb", "sr": "sh", "hr": "sh", "bs": "sh"}
_FEWEST_WORDS_IDENTIFIED = 30
_MOST_WORDS_IDENTIFIED = 20_000
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\b[\p{L}\p{M}]+\b")
# Lists of short English words can pass for Nigerian Pidgin, or for no language at all.
_TAKEN_AS_ENGLISH = ("en", "pcm", "zxx")


def computed_controls(words: Words, frequencies: Mapping[str, float]) -> pd.DataFrame:
    """Return the controls of each cell. `frequencies` may be empty, if they are not wanted."""
    frame = words.frame
    is_punctuated = [bool(_PUNCTUATED.search(word)) for word in frame.word]
    controls = {
        "length": [len(text) for text in words.texts],
        "position": frame.position.to_numpy()[words.first_words],
        "frequency": words.sums(frame.word.map(frequencies)),
        "punctuation": np.minimum(words.sums(np.array(is_punctuated)), 1),
    }
    return pd.DataFrame(controls, dtype=float).where(words.cells.has_score)


def zipf_frequencies(
    words: Sequence[str], language: str | None, place: str, remedy: str = "do without them"
) -> dict[str, float]:
    """Return each word's log frequency on the Zipf scale, which is 0 if it is not listed.

    With no `language`, the words must be English. `remedy` says how to do without frequencies.
    """
    import wordfreq
    from langcodes import Language

    if language is None:
        _require_english(words, place)
        language = "en"
    code = Language.get(language).prefer_macrolanguage().language or language  # zh for cmn
    code = _LISTED_AS.get(code, code)
    if code not in wordfreq.available_languages():
        raise InputError(
            f"{place}: wordfreq gives no frequencies for the language {language!r}; {remedy}"
        )
    try:
        return {word: wordfreq.zipf_frequency(word, code) for word in dict.fromkeys(words)}
    except ImportError as error:
        raise InputError(
            f"{place}: frequencies in the language {language!r} need a word segmenter; "
            f"{install_advice('cjk')}"
        ) from error


def _require_english(words: Sequence[str], place: str) -> None:
    sample = " ".join(words[:_MOST_WORDS_IDENTIFIED])
    if len(_WORD.findall(sample)) < _FEWEST_WORDS_IDENTIFIED:
        return
    import py3langid

    code, _ = py3langid.classify(sample)
    if code not in _TAKEN_AS_ENGLISH:
        raise InputError(
            f"{place}: the words do not look like English, whose frequencies they would get; "
            f"name their language, which seems to be {option('language', code)}"
        )
