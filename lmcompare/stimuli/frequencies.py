"""How frequent words are in a language, from the library wordfreq."""

from collections.abc import Sequence

from lmcompare.errors import InputError
from lmcompare.text.languages import short_code

# wordfreq keeps one list for each of these groups of languages.
_LISTED_AS = {"no": "nb", "nn": "nb", "sr": "sh", "hr": "sh", "bs": "sh", "tl": "fil"}
_MOST_UNLISTED = 0.2
_EXAMPLES = 3


def zipf_frequencies(words: Sequence[str], language: str, place: str) -> dict[str, float]:
    """Return each word's log frequency on the Zipf scale. One that is not listed has 0."""
    import wordfreq

    code = short_code(language)
    code = _LISTED_AS.get(code, code)
    remedy = "name columns of your own with --only-controls"
    try:
        if code not in wordfreq.available_languages():
            raise LookupError("it has no list for it")
        frequencies = {word: wordfreq.zipf_frequency(word, code) for word in words}
    except (LookupError, ImportError) as error:
        raise InputError(
            f"wordfreq gives no frequencies for the language {language!r} ({error}); {remedy}"
        ) from error
    spelt = [word for word in words if any(map(str.isalpha, word))]
    unlisted = [word for word in spelt if not frequencies[word]]
    if len(unlisted) > _MOST_UNLISTED * len(spelt):
        examples = ", ".join(list(dict.fromkeys(unlisted))[:_EXAMPLES])
        raise InputError(
            f"{place}: {len(unlisted) / len(spelt):.0%} of the words, such as {examples}, have no "
            f"frequency in the language {language!r}; name theirs with --language, or {remedy}"
        )
    return frequencies
