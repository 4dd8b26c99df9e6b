"""The names of groups of items, which people do not always type alike."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lmcompare.errors import InputError
from lmcompare.stimuli.markup import Cleaner

_LONGEST_CODE = 2  # letters


def group_names(typed: Sequence[str], places: Sequence[str], cleaner: Cleaner) -> list[str]:
    """Names that differ only in case become the commonest of them."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name in typed:
        spellings[name.casefold()][name] += 1
    names = []
    for name, place in zip(typed, places, strict=True):
        ((usual, _),) = spellings[name.casefold()].most_common(1)
        if name != usual and _may_be_codes(name, usual):
            raise InputError(
                f"{place}: the names {name!r} and {usual!r} differ only in case, so they may be one "
                "or two; type them alike, or make them differ in more than case"
            )
        if name != usual:
            cleaner.note("Took the names that differ only in case for one", f"{name} = {usual}")
        names.append(usual)
    return names


def _may_be_codes(*names: str) -> bool:
    """Whether case may carry meaning, as in `Aa` and `AA`, and not just be a way of writing."""
    for name in names:
        is_short = sum(map(str.isalpha, name)) <= _LONGEST_CODE
        usual_ways = (name.lower(), name.upper(), name.capitalize(), name.title())
        if is_short or name not in usual_ways:
            return True
    return False
