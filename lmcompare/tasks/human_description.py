"""What a report says was fitted to people's measures: formulas, counts of rows, and methods."""

import re
from collections.abc import Iterator, Mapping, Sequence

from lmcompare.errors import counted
from lmcompare.tasks.findings import Listing
from lmcompare.tasks.human_data import Observations, RegressionSettings

Observed = Mapping[str, Observations]  # by measure

_EXCLUDED = {
    "first": "each sentence's first word",
    "last": "each sentence's last word",
    "punctuation": "words that began or ended with a punctuation mark",
}
_COMPUTED = {
    "length": "length in characters",
    "position": "position in the item",
    "sentence_position": "position in the sentence",
    "frequency": "log frequency (on the Zipf scale, from wordfreq's list for {language})",
    "punctuation": "the presence of a punctuation mark",
}


def formulas(observed: Observed, surprisals: Sequence[str], is_log: bool) -> Listing:
    rows = []
    for one in observed.values():
        measure = _in_r(str(one.values.name))
        controls = [_in_r(name) for name in one.controls]
        rows.append(["Without surprisal", f"{measure} ~ {' + '.join(controls) or 1}"])
        rows.append(["With surprisal", f"{measure} ~ {' + '.join([*controls, *surprisals])}"])
        if one.dropped:
            rows.append(["Dropped, as constant or redundant", ", ".join(one.dropped)])
    averaged = "mean of its readings' natural logarithms" if is_log else "mean reading"
    caption = f"Both regressions, as formulas for R's lm, on each word's {averaged}."
    return Listing(caption, ["Regression", "Formula"], rows)


def _in_r(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d_][\w.]*", name) else f"`{name}`"


def rows_used(observed: Observed, total: int) -> Listing:
    rows = []
    for measure, one in observed.items():
        counts = [one.rows_used, one.rows_missing, one.rows_outside_range]
        counts = [len(one.values), *counts, total - sum(counts)]
        rows.append([measure, *(f"{count:,}" for count in counts)])
    caption = (
        f"What became of the {total:,} rows. The others are those of excluded words, of an item's "
        "first word and the words that spillover needs after it, and of sentences in the training "
        "text."
    )
    headings = ["Measure", "Words fitted", "Rows used", "With a missing value"]
    headings += ["Outside the range", "Others left out"]
    return Listing(caption, headings, rows, text_columns=1)


def preparation(
    settings: RegressionSettings, observed: Observed, names_a_word: bool
) -> Iterator[str]:
    """Yield the methods' sentences on which readings and words were used."""
    if settings.zeros == "missing":
        yield "A reading of 0 counted as missing."
    if settings.range:
        low, high = settings.range
        dropped = _listed(
            [f"{one.rows_outside_range:,} of {name}" for name, one in observed.items()]
        )
        yield f"Readings below {low:,g} or above {high:,g} were dropped ({dropped})."
    readings = "the natural logarithms of its readings" if settings.log else "its readings"
    unit = "word" if names_a_word else "item"
    yield f"For each {unit}, we took the mean of {readings}."
    if not names_a_word:
        yield "An item's surprisal and controls were those of all its words but the first."
    elif settings.spillover:
        yield f"The first {1 + settings.spillover} words of each item were not fitted."
    else:
        yield "The first word of each item was not fitted."
    if settings.exclude:
        excluded = _listed([_EXCLUDED[name] for name in dict.fromkeys(settings.exclude)])
        still = " (which still gave their spillover)" if settings.spillover else ""
        yield f"We also excluded {excluded}{still}."
    counts = []
    for name, one in observed.items():
        counts.append(f"{counted(len(one.values), unit)} with {one.rows_used:,} readings of {name}")
    yield f"With missing values left out, there were {_listed(counts)}."


def regressions(
    observed: Observed,
    computed: Sequence[str],
    columns: Sequence[str],
    language: str,
    spillover: int,
) -> Iterator[str]:
    """Yield the methods' sentences on what was fitted, and how it was judged."""
    controls = [_COMPUTED[name].format(language=language) for name in computed]
    controls += [f"the table's column {name}" for name in columns]
    yield (
        f"Each measure was fitted by least squares on {_listed(controls or ['an intercept'])}, "
        "with and without surprisal in bits."
    )
    if spillover:
        earlier = "word" if spillover == 1 else f"{spillover} words"
        yield (
            f"For spillover, the same predictors of the previous {earlier} were added, except for "
            "position. The total slope was the sum of the coefficients of surprisal."
        )
    dropped = list(dict.fromkeys(name for one in observed.values() for name in one.dropped))
    if dropped:
        yield f"We dropped {_listed(dropped)} where constant or redundant."
    yield (
        "Each sentence was a cluster, which the conditions of one item shared. Models were ranked "
        "by the gain in Gaussian log-likelihood per word that their surprisal brought, under "
        "ten-fold cross-validation over the clusters. Surprisal counted as adding to the controls "
        f"if its {'total ' if spillover else ''}slope differed significantly from 0."
    )


def _listed(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
