"""This simulates how often the 95% intervals of `pairs`, `suites` and `human` hold the truth.

python -m benchmarks.coverage [--cells]

It prints the worst cell of each design, or every cell, and fails if any cell misses its limit.
The scores are made up, but the metrics are the tasks' own and are measured as a run measures them.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from lmcompare.evaluation import regression
from lmcompare.evaluation.methods import difference, measure
from lmcompare.evaluation.metrics import WHOLE, Difference, Layout, Measured, Metric, Sums
from lmcompare.evaluation.statistics import Bootstrap, Estimate
from lmcompare.tasks.pairs import Blimp
from lmcompare.tasks.suites import SyntaxGym

SEED = 1
LEAST_COVERAGE = 0.93
MOST_FALSE_POSITIVES = 0.06

COVERAGE = "Coverage"
GAP_COVERAGE = "Coverage of differences"
FALSE_POSITIVES = "False positives"
POWER = "Real differences found"
CONTRADICTIONS = "Intervals at odds with p"
WITHHELD = "No interval"


class Outcomes:
    """This counts how often each kind of event happened in the runs of one cell."""

    def __init__(self, design: str, setting: str) -> None:
        self.design = design
        self.setting = setting
        # A kind, such as coverage, is counted apart for each subject, such as a model.
        self._events: Counter[tuple[str, str]] = Counter()
        self._runs: Counter[tuple[str, str]] = Counter()

    def add_interval(self, subject: str, found: Estimate, truth: float, times: int = 1) -> None:
        withheld = bool(np.isnan(found.low))
        self._add(WITHHELD, subject, withheld, times)
        if withheld:
            return
        covered = found.low <= truth <= found.high
        self._add(COVERAGE, subject, covered, times)
        if truth == 0:
            self._add(FALSE_POSITIVES, subject, not covered, times)

    def add_difference(self, subject: str, found: Difference, truth: float, times: int = 1) -> None:
        withheld = bool(np.isnan(found.p))
        self._add(WITHHELD, subject, withheld, times)
        if withheld:
            return
        gap = found.gap
        self._add(GAP_COVERAGE, subject, gap.low <= truth <= gap.high, times)
        self._add(FALSE_POSITIVES if truth == 0 else POWER, subject, found.significant, times)
        holds_zero = gap.low <= 0 <= gap.high
        self._add(CONTRADICTIONS, subject, holds_zero == found.significant, times)

    def _add(self, kind: str, subject: str, happened: bool, times: int) -> None:
        self._runs[kind, subject] += times
        if happened:
            self._events[kind, subject] += times

    def rates(self, kind: str) -> list[float]:
        """Return how often that kind of event happened to each subject."""
        rates = []
        for (own_kind, subject), runs in self._runs.items():
            if own_kind == kind:
                rates.append(self._events[kind, subject] / runs)
        return rates

    @property
    def misses(self) -> bool:
        coverage = min(self.rates(COVERAGE) + self.rates(GAP_COVERAGE), default=1)
        false_positives = max(self.rates(FALSE_POSITIVES), default=0)
        if coverage < LEAST_COVERAGE or false_positives > MOST_FALSE_POSITIVES:
            return True
        return any(self.rates(CONTRADICTIONS))


def measured(metrics: Sequence[Metric], layout: Layout, statistics: Sums) -> list[Measured]:
    bootstrap = Bootstrap(np.arange(layout.independent), seed=0)
    return list(measure(metrics, layout, statistics, bootstrap))


class Grammar(NamedTuple):
    """This describes a test whose items are right, wrong or tied."""

    name: str
    sizes: tuple[int, ...]  # of its paradigms or suites
    ties: bool = False
    is_suite: bool = False


GRAMMAR_RUNS = 4000
ACCURACIES = (0.5, 0.65, 0.8, 0.9, 0.95)
REAL_DIFFERENCE = 0.15
GRAMMARS = (
    Grammar("10 pairs", (10,)),
    Grammar("12 pairs", (12,)),
    Grammar("12 pairs, with ties", (12,), ties=True),
    Grammar("100 pairs", (100,)),
    Grammar("1,000 pairs", (1000,)),
    Grammar("4 paradigms of 3", (3,) * 4),
    Grammar("4 paradigms of 3, with ties", (3,) * 4, ties=True),
    Grammar("4 paradigms of 25, with ties", (25,) * 4, ties=True),
    Grammar("12 paradigms of 1", (1,) * 12),
    Grammar("67 paradigms of 10", (10,) * 67),
    Grammar("Paradigms of 1, 2, 3 and 6", (1, 2, 3, 6)),
    Grammar("Paradigms of 3, 8 and 40, with ties", (3, 8, 40), ties=True),
    Grammar("A paradigm of 3, and 9 of 50", (3,) + (50,) * 9),
    Grammar("A suite of 12", (12,), is_suite=True),
    Grammar("A suite of 40", (40,), is_suite=True),
    Grammar("Suites of 12, 12 and 28", (12, 12, 28), is_suite=True),
    Grammar("A suite of 1, and 33 of 24", (1,) + (24,) * 33, is_suite=True),
    Grammar("Paradigms of 10, 10, 20, 20 and 20", (10, 10, 20, 20, 20)),
)


def grammar_cell(design: Grammar, accuracy: float, runs: int) -> Outcomes:
    """Simulate a model, its equal (which is weak on another paradigm), and a worse one."""
    random = np.random.RandomState([SEED, GRAMMARS.index(design), round(100 * accuracy)])
    paradigms = len(design.sizes)
    parts = np.repeat(np.arange(paradigms), design.sizes)
    layout = Layout(np.arange(len(parts)), parts, {WHOLE: range(paradigms)})
    task = SyntaxGym() if design.is_suite else Blimp()
    metric = task.metrics()[0]
    chances = _paradigm_accuracies(accuracy, paradigms)
    difficulty = random.rand(runs, len(parts))
    model = _verdicts(random, difficulty, chances[parts], design.ties)
    equal = _verdicts(random, difficulty, chances[::-1][parts], ties=False)
    worse = _verdicts(random, difficulty, chances[parts] - REAL_DIFFERENCE, design.ties)

    def figure(right: np.ndarray) -> Measured:
        return measured([metric], layout, {"right": right, "count": np.ones(len(right))})[0]

    outcomes = Outcomes(design.name, f"accuracy {accuracy}")
    sizes = np.array(design.sizes)[parts]
    for run, times in _different_runs(model, sizes):
        outcomes.add_interval("model", figure(model[run]).estimate, accuracy, times)
    weights = figure(model[0]).values[1]  # every model has the same
    for subject, other, truth in (("equal", equal, 0), ("worse", worse, REAL_DIFFERENCE)):
        for run, times in _different_runs(model - other, sizes):
            first = np.array([model[run], weights])
            second = np.array([other[run], weights])
            found = difference(metric, first, second, layout.independent)
            outcomes.add_difference(subject, found, truth, times)
    return outcomes


def _paradigm_accuracies(mean: float, paradigms: int) -> np.ndarray:
    """Return accuracies with that mean, of which the first is the lowest by up to 0.3."""
    drop = min(0.3, 0.9 * (1 - mean) * (paradigms - 1))
    accuracies = np.full(paradigms, mean + drop / max(paradigms - 1, 1))
    accuracies[0] = mean - drop
    return accuracies


def _verdicts(
    random: np.random.RandomState,
    difficulty: np.ndarray,
    chances: np.ndarray,
    ties: bool,
) -> np.ndarray:
    """Draw scores whose means are `chances`. Half of the time, the shared difficulty decides."""
    is_shared = random.rand(*difficulty.shape) < 0.5
    draws = np.where(is_shared, difficulty, random.rand(*difficulty.shape))
    half_tied = np.minimum(chances, 1 - chances) / 2 if ties else 0
    return 0.5 * (draws < chances - half_tied) + 0.5 * (draws < chances + half_tied)


def _different_runs(scores: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield one of each kind of run, and how many there are of its kind, to save time.

    Runs are of one kind if they have each score equally often in the paradigms of each size.
    """
    has_size = (sizes[:, None] == np.unique(sizes)).astype(float)
    tallies = np.hstack([(scores == score) @ has_size for score in np.unique(scores)])
    _, firsts, counts = np.unique(tallies, axis=0, return_index=True, return_counts=True)
    yield from zip(firsts.tolist(), counts.tolist(), strict=True)


class ReadingTimes(NamedTuple):
    """This describes a table of reading times."""

    name: str
    sentences: tuple[int, ...]
    words: tuple[int, int]  # the fewest and the most in a sentence
    spillover: int = 0


READING_RUNS = 1000
EFFECTS = (0, 0.25, 0.8)  # the weight in the measure of what the good models know
READINGS = (
    ReadingTimes("3 to 14 words each", (5, 10, 20, 60, 200), (3, 14)),
    ReadingTimes("3 to 14 words each, spillover 2", (5, 30), (3, 14), spillover=2),
    ReadingTimes("one word each", (7, 15, 40), (1, 1)),
)
_CONTROLS = 3
_FIRST_CONTROL = 0
# The independent causes of a word's columns are the controls and then these.
_KNOWN, _GOOD, _EQUAL, _NOISE, _RESIDUAL = range(_CONTROLS, _CONTROLS + 5)


def reading_cells(design: ReadingTimes, sentences: int, effect: float, runs: int) -> list[Outcomes]:
    """Simulate a good model, its equal and pure noise, and return each metric's outcomes."""
    seed = [SEED, 100 + READINGS.index(design), sentences, round(100 * effect)]
    random = np.random.RandomState(seed)
    metrics = regression.fit_metrics(surprisals=1 + design.spillover)
    layout = Layout(np.arange(sentences))
    mixes = {name: _mix(name, effect, design.spillover) for name in ("good", "equal", "noise")}
    truths = {name: _truths(mix, design.spillover) for name, mix in mixes.items()}
    name = f"{sentences} sentences, {design.name}"
    cells = [Outcomes(name, f"effect {effect}, {metric.name}") for metric in metrics]
    for _ in range(runs):
        lengths = random.randint(design.words[0], design.words[1] + 1, sentences)
        causes = _causes(random, lengths, design.spillover)
        folds = random.permutation(sentences) % regression.FOLDS
        figures: dict[str, dict[str, Measured]] = defaultdict(dict)
        for model, mix in mixes.items():
            statistics = sentence_moments(causes @ mix, lengths, folds)
            for figure in measured(metrics, layout, statistics):
                figures[figure.metric][model] = figure
        for metric, cell in zip(metrics, cells, strict=True):
            own_truths = {model: truths[model][metric.name] for model in mixes}
            _add_reading(cell, metric, figures[metric.name], own_truths)
    return cells


def _add_reading(
    cell: Outcomes,
    metric: Metric,
    figures: dict[str, Measured],
    truths: dict[str, float],
) -> None:
    """Count one run of one metric. A model is absent if its few words gave no figure at all."""
    for model in ("good", "noise"):
        if model in figures:
            cell.add_interval(model, figures[model].estimate, truths[model])
    for other in ("equal", "noise"):
        if "good" in figures and other in figures:
            good = figures["good"]
            found = difference(metric, good.values, figures[other].values, good.items)
            truth = round(truths["good"] - truths[other], 12)
            rows = good.items if metric.method == "fitted_gain" else 1
            cell.add_difference(f"less {other}", found, truth * rows)


def _causes(random: np.random.RandomState, lengths: np.ndarray, spillover: int) -> np.ndarray:
    """Draw uncorrelated columns of variance 1, for each word and then for each one before it.

    They are skewed, as surprisals and reading times are. A fifth of each one's variance belongs to
    the sentence, and the effect of what the models know varies from sentence to sentence.
    """
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    width = (_RESIDUAL + 1) * (1 + spillover)
    by_word = (random.standard_gamma(4, (len(sentence), width)) - 4) / 2
    by_sentence = random.standard_normal((len(lengths), width))
    causes = np.sqrt(0.8) * by_word + np.sqrt(0.2) * by_sentence[sentence]
    slopes = random.standard_normal(len(lengths))[sentence]
    varying = slopes * causes[:, _KNOWN]
    causes[:, _RESIDUAL] = np.sqrt(0.9) * causes[:, _RESIDUAL] + np.sqrt(0.1) * varying
    return causes


def _mix(model: str, effect: float, spillover: int) -> np.ndarray:
    """Return the matrix that turns the causes into the controls, the surprisals and the measure."""
    surprisal = np.zeros((_RESIDUAL + 1, 1))
    if model == "noise":
        surprisal[_NOISE] = 1
    else:
        own_error = _GOOD if model == "good" else _EQUAL
        surprisal[_FIRST_CONTROL] = 0.5
        surprisal[_KNOWN] = 1
        surprisal[own_error] = 0.5
    each_word = np.eye(1 + spillover)
    controls = np.kron(each_word, np.eye(_RESIDUAL + 1, _CONTROLS))
    time = np.zeros(len(controls))
    time[_FIRST_CONTROL] = 0.4
    time[_KNOWN] = effect
    time[_RESIDUAL] = 1
    return np.column_stack([controls, np.kron(each_word, surprisal), time])


def _truths(mix: np.ndarray, spillover: int) -> dict[str, float]:
    """Return each metric's value per word with unlimited data, from the columns' covariances."""
    covariance = mix.T @ mix
    controls = _CONTROLS * (1 + spillover)

    def unexplained(used: int) -> float:
        shared = covariance[:used, -1]
        return covariance[-1, -1] - shared @ np.linalg.solve(covariance[:used, :used], shared)

    without = unexplained(controls)
    with_surprisals = unexplained(len(covariance) - 1)
    gain = round(np.log(without / with_surprisals) / 2, 12)
    spreads = np.sqrt(np.diag(covariance))
    correlation = covariance[controls, -1] / (spreads[controls] * spreads[-1])
    return {"held_out_delta": gain, "correlation": correlation, "delta_log_likelihood": gain}


def sentence_moments(columns: np.ndarray, lengths: np.ndarray, folds: np.ndarray) -> Sums:
    """Return what `human` stores: each sentence's cross products, filed under its fold."""
    rows = np.column_stack([np.ones(len(columns)), regression.standardised(columns)])
    first_rows = np.cumsum(lengths) - lengths
    products = np.add.reduceat(rows[:, :, None] * rows[:, None, :], first_rows)
    moments = np.zeros((len(lengths), regression.FOLDS, *products.shape[1:]))
    moments[np.arange(len(lengths)), folds] = products
    return {"moments": moments, "count": lengths}


def all_cells() -> Iterator[Outcomes]:
    for grammar in GRAMMARS:
        for accuracy in ACCURACIES:
            yield grammar_cell(grammar, accuracy, GRAMMAR_RUNS)
    for reading in READINGS:
        for sentences in reading.sentences:
            for effect in EFFECTS:
                yield from reading_cells(reading, sentences, effect, READING_RUNS)


def table(cells: Sequence[Outcomes], every_cell: bool) -> str:
    """Return the lowest coverage and the highest of each other rate, by design or by cell."""
    groups = defaultdict(list)
    for cell in cells:
        name = f"{cell.design}: {cell.setting}" if every_cell else cell.design
        groups[name].append(cell)
    kinds = [COVERAGE, GAP_COVERAGE, FALSE_POSITIVES]
    if every_cell:
        kinds += [POWER, WITHHELD, CONTRADICTIONS]
    rows = []
    for name, members in groups.items():
        row = [name]
        for kind in kinds:
            rates = []
            for cell in members:
                rates += cell.rates(kind)
            worst = min if kind in (COVERAGE, GAP_COVERAGE) else max
            row.append(f"{worst(rates):.3f}" if rates else "–")
        rows.append(row)
    return tabulate(rows, ["Design", *kinds], tablefmt="github", disable_numparse=True)


def main(every_cell: bool) -> int:
    cells = list(all_cells())
    print(table(cells, every_cell))
    missing = [cell for cell in cells if cell.misses]
    print(f"\n{len(missing)} of {len(cells)} cells miss a limit.")
    for cell in missing:
        print(f"{cell.design}: {cell.setting}")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main(every_cell="--cells" in sys.argv[1:]))
