"""A language's code decides its rules for sentences and for case.

The lists are from the source of sentencex 1.0.32.
"""

from functools import cache

_OWN_RULES = (
    "am ar bg bn ca da de el en es fi fr gu hi hy it ja kk kn ml mr my nl pa pl pt ru sk ta te uk"
)
# These get another language's rules, as Czech gets Slovak's. All other codes get English ones.
_BORROWED_RULES = (
    "ab an av ay ba bm ce co cs cv gl gn ht kl kv lb li ln mg oc os qu rm sa sg tt ty wa wo"
)


@cache
def short_code(language: str) -> str:
    """Return the two-letter code for a three-letter one, if any: `de` for `deu` and for `ger`."""
    if not (len(language) == 3 and language.isascii() and language.isalpha()):
        return language
    from langcodes import Language

    short = Language.get(language).language or language
    return short if len(short) == 2 else language


def has_own_rules(code: str) -> bool:
    return code in _OWN_RULES.split()


def differs_from_english(code: str) -> bool:
    """Tell whether the language with this two-letter code ends sentences otherwise than English."""
    return code != "en" and (has_own_rules(code) or code in _BORROWED_RULES.split())


def has_dotless_i(code: str) -> bool:
    """Tell whether a language pairs I with ı and İ with i.

    Turkish and Azerbaijani do, according to Unicode's SpecialCasing.txt.
    """
    return code in ("tr", "az")
