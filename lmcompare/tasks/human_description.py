"""What a report says was fitted to people's measures: formulas, counts of rows, and methods."""

import re
from collections.abc import Iterator, Mapping, Sequence

from lmcompare.errors import counted, in_a_list
from lmcompare.tasks.findings import Listing
from lmcompare.tasks.human_data import Observations, RegressionSettings
from lmcompare.tasks.methods import language_name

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
    "frequency": "log frequency (Zipf scale, from wordfreq's list for {language}; Speer 2022)",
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
        dropped = _by_measure(
            {name: f"{one.rows_outside_range:,}" for name, one in observed.items()}
        )
        yield f"We dropped readings with values below {low:,g} or above {high:,g} (n = {dropped})."
    if settings.log:
        yield "We took the natural logarithms of the readings."
    unit = "word" if names_a_word else "item"
    is_averaged = any(one.rows_used > len(one.values) for one in observed.values())
    if is_averaged:
        yield f"For each {unit}, we averaged over readers."
    if not names_a_word:
        yield "An item's surprisal and controls were those of all its words but the first."
    elif settings.spillover:
        following = "word" if settings.spillover == 1 else f"{settings.spillover} words"
        yield (
            "We left out the first word of each item, which not every model can score, and the "
            f"next {following}, into which it would spill over."
        )
    else:
        yield "The first word of each item was left out, as not every model can score it."
    if settings.exclude:
        excluded = in_a_list([_EXCLUDED[name] for name in dict.fromkeys(settings.exclude)])
        still = " (which still gave their spillover)" if settings.spillover else ""
        yield f"We also excluded {excluded}{still}."
    counts = {}
    for name, one in observed.items():
        readings = f" ({one.rows_used:,} readings)" if is_averaged else ""
        counts[name] = counted(len(one.values), unit) + readings
    yield f"Without missing values, this left {_by_measure(counts)}."


def _by_measure(phrases: Mapping[str, str]) -> str:
    first, *others = phrases.values()
    if set(others) <= {first}:
        return f"{first} for each measure" if others else first
    return in_a_list(f"{phrase} for {measure}" for measure, phrase in phrases.items())


def regressions(
    observed: Observed,
    computed: Sequence[str],
    columns: Sequence[str],
    language: str,
    spillover: int,
) -> Iterator[str]:
    """Yield the methods' sentences on what was fitted, and how it was judged."""
    controls = [_COMPUTED[name].format(language=language_name(language)) for name in computed]
    controls += columns
    yield (
        f"Each measure was fitted by least squares on {in_a_list(controls or ['an intercept'])}, "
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
        yield f"Terms were dropped where constant or redundant ({in_a_list(dropped)})."
    yield (
        "Models were ranked by the gain in Gaussian log-likelihood per word from their surprisal, "
        "under ten-fold cross-validation. Surprisal counted as adding to the controls "
        f"if its {'total ' if spillover else ''}slope differed significantly from 0."
    )
