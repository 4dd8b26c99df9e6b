"""A factorial design: its conditions, its complete items, and the contrast behind each effect."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from lmcompare.errors import InputError, suggestion
from lmcompare.stimuli.factorial import Version
from lmcompare.stimuli.markup import Cleaner

Condition = tuple[str, ...]  # a level of each factor


@dataclass(frozen=True)
class Design:
    """One group of items that is analysed by itself."""

    group: str
    factors: Sequence[str]
    #: For each factor, its reference level and then the others.
    levels: Sequence[Sequence[str]]
    #: For each item, its version in each of the `conditions`.
    items: Sequence[Sequence[Version]]

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(product(*self.levels))

    def contrasts(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the name of each main effect and interaction, and its weight for each condition."""
        numbers = range(len(self.factors))
        for size in range(1, len(self.factors) + 1):
            for crossed in combinations(numbers, size):
                for levels in product(*(self.levels[factor][1:] for factor in crossed)):
                    yield self._contrast(dict(zip(crossed, levels, strict=True)))

    def _contrast(self, chosen: dict[int, str]) -> tuple[str, np.ndarray]:
        """Each chosen level is set against its reference, and the other factors are averaged."""
        names = []
        weights = np.ones(1)
        for factor, levels in enumerate(self.levels):
            own = np.full(len(levels), 1 / len(levels))
            if factor in chosen:
                own = np.zeros(len(levels))
                own[levels.index(chosen[factor])] = 1
                own[0] = -1
                names.append(f"{self.factors[factor]}: {chosen[factor]} vs {levels[0]}")
            weights = np.kron(weights, own)
        return " x ".join(names), weights


def designs_of(
    versions: Sequence[Version], factors: Sequence[str], references: Sequence[str]
) -> tuple[list[Design], list[str]]:
    """Return a design for each group, and notices of the items that were left out."""
    if references and len(references) != len(factors):
        raise InputError(
            f"--reference takes one level for each factor, in order: {', '.join(factors)}"
        )
    groups: dict[str, list[Version]] = defaultdict(list)
    for version in versions:
        groups[version.group].append(version)
    cleaner = Cleaner()
    designs = [_design(own, factors, references, cleaner) for own in groups.values()]
    return designs, cleaner.notices()


def _design(
    versions: Sequence[Version], factors: Sequence[str], references: Sequence[str], cleaner: Cleaner
) -> Design:
    items = _by_item_and_condition(versions)
    levels = []
    for number, factor in enumerate(factors):
        _require_within_items(items, number, factor, versions[0])
        own = _sorted({version.levels[number] for version in versions})
        if references:
            own.insert(0, own.pop(_index_of(references[number], own, factor, versions[0])))
        levels.append(own)
    condition_count = math.prod(map(len, levels))
    complete = []
    for name, by_condition in items.items():
        if len(by_condition) == condition_count:
            complete.append([by_condition[condition] for condition in product(*levels)])
        else:
            cleaner.note("Left out the items that lack a condition", name)
    if not complete:
        raise _no_complete_item(versions, factors, condition_count)
    return Design(versions[0].group, factors, levels, complete)


def _by_item_and_condition(versions: Sequence[Version]) -> dict[str, dict[Condition, Version]]:
    items: dict[str, dict[Condition, Version]] = defaultdict(dict)
    for version in versions:
        earlier = items[version.name].setdefault(version.levels, version)
        if earlier is not version:
            raise InputError(
                f"{version.place}: item {version.name!r} has the condition "
                f"{', '.join(version.levels)!r} again, after {earlier.place}; delete one row, or "
                "name the column that tells them apart in --factors, --item-field or --group-field"
            )
    return items


def _require_within_items(
    items: dict[str, dict[Condition, Version]], number: int, factor: str, first: Version
) -> None:
    for by_condition in items.values():
        if len({condition[number] for condition in by_condition}) > 1:
            return
    raise InputError(
        f"{first.place}: the factor {factor!r} never varies within an item; name in --item-field "
        "the column that an item's conditions share, or analyse its levels apart with --group-field"
    )


def _sorted(levels: set[str]) -> list[str]:
    """Sort as R does: numbers by value, and words in the order of a dictionary."""
    in_dictionary_order = sorted(levels, key=lambda level: (level.casefold(), level.swapcase()))
    try:
        return sorted(in_dictionary_order, key=float)
    except ValueError:
        return in_dictionary_order


def _index_of(reference: str, levels: Sequence[str], factor: str, first: Version) -> int:
    folded = [level.casefold() for level in levels]
    if reference.strip().casefold() not in folded:
        raise InputError(
            f"{first.place}: the factor {factor!r} has no level {reference!r}"
            f"{suggestion(reference, levels)}; choose from {', '.join(levels)} with --reference"
        )
    return folded.index(reference.strip().casefold())


def _no_complete_item(
    versions: Sequence[Version], factors: Sequence[str], condition_count: int
) -> InputError:
    """A stray level, such as a misspelling or a filler's, is the likeliest cause."""
    uses: Counter[tuple[int, str]] = Counter()
    for version in versions:
        uses.update(enumerate(version.levels))
    (number, rarest), _ = uses.most_common()[-1]
    place = next(version.place for version in versions if version.levels[number] == rarest)
    return InputError(
        f"{place}: no item has all {condition_count} conditions, and {rarest!r} is the rarest "
        f"level of {factors[number]!r}; mend its spelling, or delete the rows that are "
        "not in the design"
    )
