"""Intervals and paired differences, from a seeded bootstrap over passages."""

from typing import NamedTuple

import numpy as np

from lmcompare.text.encoded import Text
from lmcompare.text.splits import passage_offsets

RESAMPLES = 2000
FEW_PASSAGES = 20
_MAX_PASSAGES = 4000  # past this, neighbours are merged, which bounds the memory


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: np.ndarray) -> "Estimate":
        defined = resampled[~np.isnan(resampled)]
        low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
        return cls(float(value), float(low), float(high))

    def exp(self) -> "Estimate":
        return Estimate(*np.exp(self).tolist())


class Difference(NamedTuple):
    """One model against another on the same slots. Negative differences favour the first."""

    perplexity: Estimate  # the first's less the second's
    ratio: Estimate
    p: float

    @property
    def significant(self) -> bool:
        return self.p < 0.05

    @property
    def p_text(self) -> str:
        return "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"


class Bootstrap:
    """Resamples whole passages, the same ones for every statistic, so that any two are paired."""

    def __init__(self, starts: np.ndarray, seed: int) -> None:
        """`starts` gives each passage's first slot."""
        self._starts = starts[:: -(-len(starts) // _MAX_PASSAGES)]
        self.passages = len(self._starts)
        random = np.random.RandomState(seed)
        draws = (random.randint(self.passages, size=self.passages) for _ in range(RESAMPLES))
        self._times_drawn = np.array([np.bincount(draw, minlength=self.passages) for draw in draws], float)

    @classmethod
    def over(cls, text: Text, seed: int) -> "Bootstrap":
        return cls(text.offsets[passage_offsets(len(text))[:-1]], seed)

    def resample(self, values: np.ndarray, where: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The mean over slots, and the same in each resample. NaN where there are no slots."""
        counted = np.ones(len(values)) if where is None else where.astype(float)
        sums, counts = (np.add.reduceat(by_slot, self._starts) for by_slot in (values * counted, counted))
        with np.errstate(invalid="ignore"):
            return sums.sum() / counts.sum(), (self._times_drawn @ sums) / (self._times_drawn @ counts)

    def mean(self, values: np.ndarray, where: np.ndarray | None = None) -> Estimate:
        return Estimate.of(*self.resample(values, where))

    def perplexity(self, log_probs: np.ndarray, where: np.ndarray | None = None) -> Estimate:
        return self.mean(-log_probs, where).exp()

    def ratio(self, first: np.ndarray, second: np.ndarray, where: np.ndarray | None = None) -> Estimate:
        """The first's perplexity over the second's, from their log-probabilities."""
        return self.mean(second - first, where).exp()

    def difference(self, first: np.ndarray, second: np.ndarray) -> Difference:
        (a, a_resampled), (b, b_resampled) = self.resample(-first), self.resample(-second)
        gap, gaps = self.resample(second - first)
        gaps[np.abs(gaps) < 1e-12] = 0  # rounding is no evidence
        p = 2 * (1 + min((gaps <= 0).sum(), (gaps >= 0).sum())) / (RESAMPLES + 1)
        # n passages agree in sign by chance once in 2^(n - 1), however the resamples fall.
        p = min(1.0, max(float(p), 2.0 ** (1 - self.passages)))
        perplexity = Estimate.of(np.exp(a) - np.exp(b), np.exp(a_resampled) - np.exp(b_resampled))
        return Difference(perplexity, Estimate.of(gap, gaps).exp(), p)
