"""Simulated minimal pairs and suites, whose true accuracies are known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.coverage.outcomes import SEED, Outcomes, measured
from lmcompare.evaluation.methods import difference
from lmcompare.evaluation.metrics import WHOLE, Layout, Measured
from lmcompare.tasks.pairs import Blimp
from lmcompare.tasks.suites import SyntaxGym


class Grammar(NamedTuple):
    """A test whose items are right, wrong or tied."""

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


def grammar_cells() -> Iterator[Outcomes]:
    for design in GRAMMARS:
        for accuracy in ACCURACIES:
            yield grammar_cell(design, accuracy, GRAMMAR_RUNS)
