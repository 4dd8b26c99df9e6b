"""The names of groups, items and conditions, which people do not always type alike."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lmcompare.errors import InputError
from lmcompare.stimuli.markup import Cleaner

_LONGEST_CODE = 2  # letters


def filled_down(
    typed: Sequence[str], places: Sequence[str], column: str, cleaner: Cleaner
) -> list[str]:
    """Give a name to the empty cells below it, which is how merged cells are saved."""
    if not typed[0]:
        raise InputError(f"{places[0]}: this row names no {column}; fill in the column {column!r}")
    names: list[str] = []
    for name in typed:
        if not name:
            cleaner.note(f"Gave the rows with no {column} that of the row above", names[-1])
        names.append(name or names[-1])
    return names


def in_one_case(typed: Sequence[str], places: Sequence[str], cleaner: Cleaner) -> list[str]:
    """Replace the names that differ only in case by the commonest of them."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name in typed:
        spellings[name.casefold()][name] += 1
    usual_ones = {folded: counts.most_common(1)[0][0] for folded, counts in spellings.items()}
    names = []
    for name, place in zip(typed, places, strict=True):
        usual = usual_ones[name.casefold()]
        if name != usual and (_may_be_a_code(name) or _may_be_a_code(usual)):
            raise InputError(
                f"{place}: the names {name!r} and {usual!r} differ only in case, so they may be "
                "one or two; type them alike, or make them differ in more than case"
            )
        if name != usual:
            cleaner.note("Took the names that differ only in case for one", f"{name} = {usual}")
        names.append(usual)
    return names


def _may_be_a_code(name: str) -> bool:
    """Say whether its case may carry meaning, as in `Aa` and `AA`."""
    is_short = sum(map(str.isalpha, name)) <= _LONGEST_CODE
    usual_ways = (name.lower(), name.upper(), name.capitalize(), name.title())
    return is_short or name not in usual_ways
