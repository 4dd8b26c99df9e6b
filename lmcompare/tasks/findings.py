"""What tasks store for the report, beside their metrics."""

import math
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

#: JSON has no NaN, so it is stored as null.
MaybeNumber = Annotated[
    float,
    BeforeValidator(lambda value: math.nan if value is None else value),
    PlainSerializer(lambda value: value if math.isfinite(value) else None, when_used="json"),
]


class Published(NamedTuple):
    """Someone else's result for the whole task."""

    model: str
    metric: str
    value: float


class Listing(NamedTuple):
    """A table about a task's items, which is the same for every model."""

    caption: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 2


class RegionText(NamedTuple):
    """The words of an example item, in one region and condition."""

    group: str
    region: str
    condition: str
    text: str
    #: The condition's level of each factor, by the factor's name.
    levels: dict[str, str]


class RegionMean(NamedTuple):
    """A condition's mean surprisal in a region, with its within-item interval."""

    group: str
    region: str
    condition: str
    value: float
    low: MaybeNumber
    high: MaybeNumber


class Effect(NamedTuple):
    """A main effect or an interaction in a region, with its test by items."""

    group: str
    region: str
    term: str
    value: float
    low: MaybeNumber
    high: MaybeNumber
    t: MaybeNumber
    df: int
    p: MaybeNumber


class ResidualBin(NamedTuple):
    """Words of like surprisal, and what the controls leave unexplained of their measure."""

    measure: str
    surprisal: float
    value: float
    low: MaybeNumber
    high: MaybeNumber


class Coefficient(NamedTuple):
    """A term of the regression of a measure, with its error by the cluster jackknife."""

    measure: str
    term: str
    value: MaybeNumber
    se: MaybeNumber
    low: MaybeNumber
    high: MaybeNumber
    p: MaybeNumber


@dataclass
class Findings:
    """What one model's analysis found, for the plots that its task asks for."""

    region_means: list[RegionMean] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    residuals: list[ResidualBin] = field(default_factory=list)
    coefficients: list[Coefficient] = field(default_factory=list)
    total_slopes: list[Coefficient] = field(default_factory=list)


class ScoredTexts(NamedTuple):
    """The texts of a task's stored word scores, in their order. These are stored in the totals."""

    texts: list[str]
    #: Each item has the numbers of its texts, by what they are: good and bad, or its conditions.
    items: list[dict[str, int]]

    @classmethod
    def each_alone(cls, texts: list[str]) -> "ScoredTexts":
        return cls(texts, [{"": number} for number in range(len(texts))])
