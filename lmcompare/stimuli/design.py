"""A factorial design: its conditions, its complete items, and the contrast behind each effect."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from lmcompare.errors import InputError, option, suggestion
from lmcompare.stimuli.factorial import FactorColumns
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.words import Words

#: The share of the items that may be lost, or be of no use, before an analysis is refused.
MOST_LOST = 0.2

Condition = tuple[str, ...]  # a level of each factor
_Items = dict[str, dict[Condition, int]]  # by name and condition, a number among `Words.items`


@dataclass(frozen=True)
class Design:
    """One group of items that is analysed by itself."""

    group: str
    factors: Sequence[str]
    #: For each factor, its reference level and then the others.
    levels: Sequence[Sequence[str]]
    #: A row for each item by its name, with its number among `Words.items` in each condition.
    versions: pd.DataFrame

    @property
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


def designs_of(words: Words, columns: FactorColumns, notices: Notices) -> list[Design]:
    """Return a design for each group, of its complete items."""
    if columns.reference and len(columns.reference) != len(columns.factors):
        raise InputError(
            f"{option('reference')} takes one level for each factor, in order: "
            f"{', '.join(columns.factors)}"
        )
    first_rows = words.rows.drop_duplicates("item")["item"].sort_values().index
    places = [words.table.place(row) for row in first_rows]
    groups: dict[str, _Items] = defaultdict(lambda: defaultdict(dict))
    for version, row in enumerate(words.table.cells.iloc[first_rows].to_dict("records")):
        group = row[columns.group_field] if columns.group_field else ""
        name = " + ".join(row[column] for column in columns.item_field)
        condition = tuple(row[factor] for factor in columns.factors)
        earlier = groups[group][name].setdefault(condition, version)
        if earlier != version:
            raise InputError(
                f"{places[version]}: item {name!r} has another text in the condition "
                f"{', '.join(condition)!r} at {places[earlier]}; delete one row, or name the "
                f"column that tells them apart in {option('factors')}, {option('item_field')} "
                f"or {option('group_field')}. {_for_fillers()}"
            )
    designs = []
    for group, items in groups.items():
        levels = _levels(items, columns, places)
        complete = _complete_items(items, levels, columns, places, notices)
        designs.append(Design(group, columns.factors, levels, _different(complete, words, notices)))
    return designs


def _for_fillers(column: str | None = None) -> str:
    rule = f"{column or 'COLUMN'}=VALUE"
    return f"For fillers, give {option('leave_out', rule)}"


def _first_place(items: _Items, places: Sequence[str]) -> str:
    return places[min(min(versions.values()) for versions in items.values())]


def _levels(items: _Items, columns: FactorColumns, places: Sequence[str]) -> list[list[str]]:
    by_factor = []
    for number, factor in enumerate(columns.factors):
        by_item = [{condition[number] for condition in versions} for versions in items.values()]
        if max(map(len, by_item)) == 1:
            raise InputError(
                f"{_first_place(items, places)}: the factor {factor!r} never varies within an "
                f"item; name in {option('item_field')} the column that an item's conditions "
                f"share, or analyse its levels apart with {option('group_field')}. "
                f"{_for_fillers(columns.group_field)}"
            )
        levels = _sorted(set().union(*by_item))
        if columns.reference:
            reference = columns.reference[number]
            folded = [level.casefold() for level in levels]
            if reference.strip().casefold() not in folded:
                raise InputError(
                    f"{_first_place(items, places)}: the factor {factor!r} has no level "
                    f"{reference!r}{suggestion(reference, levels)}; choose from "
                    f"{', '.join(levels)} with {option('reference')}"
                )
            levels.insert(0, levels.pop(folded.index(reference.strip().casefold())))
        by_factor.append(levels)
    return by_factor


def _sorted(levels: set[str]) -> list[str]:
    """Sort as R does: numbers by value, and words in the order of a dictionary."""
    in_dictionary_order = sorted(levels, key=lambda level: (level.casefold(), level.swapcase()))
    try:
        return sorted(in_dictionary_order, key=float)
    except ValueError:
        return in_dictionary_order


def _complete_items(
    items: _Items,
    levels: Sequence[Sequence[str]],
    columns: FactorColumns,
    places: Sequence[str],
    notices: Notices,
) -> pd.DataFrame:
    conditions = list(product(*levels))
    lacking = {name: own for name, own in items.items() if len(own) < len(conditions)}
    if len(lacking) > MOST_LOST * len(items):
        strays = _stray_levels(items, columns.factors)
        remedy = f"add their missing rows, or delete those items. {_for_fillers()}"
        place = _first_place(lacking, places)
        if strays:
            remedy = (
                "most items do without some levels, so mend their spelling, or give "
                f"{option('leave_out', *strays)}"
            )
            place = places[min(strays.values())]
        raise InputError(
            f"{place}: {len(lacking):,} of {len(items):,} items lack one of the "
            f"{len(conditions)} conditions, and would be left out; {remedy}"
        )
    for name in lacking:
        notices.add("Left out the items that lack a condition", name)
    names = [name for name in items if name not in lacking]
    return pd.DataFrame([[items[name][one] for one in conditions] for name in names], names)


def _stray_levels(items: _Items, factors: Sequence[str]) -> dict[str, int]:
    """Find the levels that the usual item lacks, as `factor=level`, each with its first version."""
    patterns = Counter(frozenset(own) for own in items.values() if len(own) > 1)
    usual = max(patterns, key=lambda pattern: (patterns[pattern], len(pattern)))
    usual_levels = {pair for condition in usual for pair in zip(factors, condition, strict=True)}
    strays: dict[str, int] = {}
    for own in items.values():
        for condition, version in own.items():
            for factor, level in zip(factors, condition, strict=True):
                if (factor, level) not in usual_levels:
                    strays.setdefault(f"{factor}={level}", version)
    return strays


def _different(versions: pd.DataFrame, words: Words, notices: Notices) -> pd.DataFrame:
    """Keep one of the items that have the same text in every condition. Copies add nothing."""
    is_copy = versions.map(lambda version: words.items[version].text).duplicated()
    for name in versions.index[is_copy]:
        notices.add("Left out the items that repeat an earlier one", name)
    return versions[~is_copy]
