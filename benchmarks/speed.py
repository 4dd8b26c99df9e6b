"""Each speed claim is measured as a ratio of two things, which are timed in turn.

python -m benchmarks.speed [sp] [slots] [sgd] [start] [lmplz] [large]

`large`, on 100M tokens, runs only when it is named.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from benchmarks import lmplz, word_by_word
from lmcompare.corpus.dataset import Dataset, load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.features.logreg import LogReg
from lmcompare.models.features.sgd import LogRegSgd
from lmcompare.models.ngram.kenlm_check import KenLM
from lmcompare.models.ngram.model import KneserNey
from lmcompare.models.sp.blocks import BLOCK
from lmcompare.models.sp.model import SP
from lmcompare.report.tables import Table
from lmcompare.text.encoded import Text

_ROUNDS = 3
_SP_UNITS = 200
_MATRIX_SIDE = 2048
_MATRIX_PRODUCTS = 10


class Ratio(NamedTuple):
    work: str
    beside: str
    ours: str
    theirs: str
    value: float
    floor: float
    aim: float

    @property
    def reaches_floor(self) -> bool:
        return self.value >= self.floor

    def cells(self) -> list[str]:
        value = f"{self.value:,.2f}x" if self.value < 10 else f"{self.value:,.0f}x"
        floor = f"{self.floor:g}x"
        aim = f"{self.aim:g}x"
        return [self.work, self.beside, self.ours, self.theirs, value, floor, aim]


@cache
def sotu(vocabulary: int = 5006) -> Dataset:
    return load_dataset(DataSettings(vocab_size=vocabulary))


def in_turn(*calls: Callable[[], Any], rounds: int = _ROUNDS) -> list[float]:
    """Return each call's median seconds. Taking turns spreads a busy neighbour's effect evenly."""
    seconds = np.empty((rounds, len(calls)))
    for turn in range(rounds):
        for index, call in enumerate(calls):
            started = perf_counter()
            call()
            seconds[turn, index] = perf_counter() - started
    return np.median(seconds, axis=0).tolist()


def _of_rates(
    work: str,
    beside: str,
    ours: float,
    theirs: float,
    unit: str,
    floor: float,
    aim: float,
) -> Ratio:
    """Compare two amounts of work per second."""
    our_rate = f"{ours:,.0f} {unit}/s"
    their_rate = f"{theirs:,.0f} {unit}/s"
    return Ratio(work, beside, our_rate, their_rate, ours / theirs, floor, aim)


def _useful_operations(text: Text) -> float:
    """Count only what SP needs: two products over the active inputs, and the blocks' correction."""
    active_words = 0
    for sentence in text:
        for slot in range(len(sentence)):
            before = sentence[max(0, slot - word_by_word.REACH) : slot]
            after = sentence[slot + 1 : slot + 1 + word_by_word.REACH]
            active_words += len(set(before) | set(after))
    slots = len(text.tokens)
    products = 4.0 * (_SP_UNITS * slots + active_words)
    correction = BLOCK * slots
    return len(text.vocabulary) * (products + correction)


def _multiply(square: np.ndarray) -> None:
    for _ in range(_MATRIX_PRODUCTS):
        np.matmul(square, square)


def sp() -> Iterator[Ratio]:
    """Time SP's training beside a plain loop, and beside large matrix products.

    The kernel and the loop go on from the same warm weights, so neither pays for first touching
    its memory.
    """
    train = sotu().ordered(0)
    short = train[2000:2400]
    long = train[2000:4000]
    model = SP()
    model.fit(train[:2000], None)
    first = model.first_weights_[:, :_SP_UNITS].copy()
    second = model.weights_[:, : len(train.vocabulary)].copy()
    loop = partial(word_by_word.train, short.tokens, short.offsets, first, second)

    model.fit(train[:2400], None)
    kernels_mean = model.training_trace()[-len(short.tokens) :].mean()
    if abs(loop() - kernels_mean) > 0.02:
        raise SystemExit("the loop and the kernel do not learn the same thing")

    learn = partial(model.partial_fit, long)
    multiply = partial(_multiply, np.ones((_MATRIX_SIDE, _MATRIX_SIDE), np.float32))
    with threadpool_limits(cpu_count()):
        our_seconds, loop_seconds, matrix_seconds = in_turn(learn, loop, multiply, rounds=5)
    yield _of_rates(
        work="SP training, all cores",
        beside="a compiled word-by-word loop, one core",
        ours=len(long.tokens) / our_seconds,
        theirs=len(short.tokens) / loop_seconds,
        unit="tokens",
        floor=4,
        aim=8,
    )
    matrix_operations = _MATRIX_PRODUCTS * 2 * _MATRIX_SIDE**3
    yield _of_rates(
        work="SP training, all cores",
        beside="OpenBLAS on large matrices, all cores",
        ours=_useful_operations(long) / our_seconds / 1e9,
        theirs=matrix_operations / matrix_seconds / 1e9,
        unit="GFLOP",
        floor=0.5,
        aim=0.8,
    )


def slots() -> Iterator[Ratio]:
    """Time two-sided n-gram scoring beside asking KenLM about each candidate."""
    test = sotu().test
    assert test is not None
    model = KneserNey(5, True)
    model.fit(sotu().train, None)
    score_slots(model, test[:50])  # compiling is not timed
    oracle = KenLM(model.table, model.words_)
    few = test[100:108]

    def ask_kenlm() -> None:
        for sentence in few:
            for slot in range(len(sentence)):
                oracle.two_sided(sentence, slot)

    our_seconds, their_seconds = in_turn(partial(score_slots, model, test), ask_kenlm, rounds=5)
    yield _of_rates(
        work="Two-sided 5-gram slots, through the evaluator",
        beside="asking KenLM for each candidate",
        ours=len(test.tokens) / our_seconds,
        theirs=len(few.tokens) / their_seconds,
        unit="slots",
        floor=200,
        aim=1000,
    )


def sgd() -> Iterator[Ratio]:
    """Time whole fits of the two feature models, with the same features."""
    train = sotu(1000).ordered(0)[:4000]
    fits = []
    for model in (LogRegSgd(rate=1, min_count=3), LogReg(passes=1)):
        model.fit(train[:50], None)  # compiling is not timed
        fits.append(partial(model.fit, train, None))
    our_seconds, their_seconds = in_turn(*fits)
    yield _of_rates(
        work="logreg-sgd training, vocabulary 1,000",
        beside="one pass of SAGA",
        ours=len(train.tokens) / our_seconds,
        theirs=len(train.tokens) / their_seconds,
        unit="tokens",
        floor=5,
        aim=15,
    )


def start() -> Iterator[Ratio]:
    """Time a command that does nothing but start."""
    command = [sys.executable, "-m", "lmcompare", "--help"]
    (ours,) = in_turn(partial(subprocess.run, command, check=True, capture_output=True))
    yield Ratio("--help", "half a second", f"{ours:.2f} s", "0.5 s", 0.5 / ours, floor=1, aim=1)


_BENCHMARKS: dict[str, Callable[[], Iterator[Ratio | lmplz.Comparison]]] = {
    "lmplz": lmplz.lmplz,
    "large": lmplz.large,
    "sp": sp,
    "slots": slots,
    "sgd": sgd,
    "start": start,
}


def main() -> int:
    names = sys.argv[1:] or [name for name in _BENCHMARKS if name != "large"]
    unknown = set(names) - set(_BENCHMARKS)
    if unknown:
        raise SystemExit(f"no benchmark {min(unknown)!r}; choose from {', '.join(_BENCHMARKS)}")
    results: list[Ratio | lmplz.Comparison] = []
    for name in names:
        results += _BENCHMARKS[name]()
    headings = ["Work", "Beside", "Ours", "Theirs", "Ratio", "Must reach", "Aim"]
    rows = [result.cells() for result in results]
    print(Table(headings, rows, text_columns=2).markdown())
    return 0 if all(result.reaches_floor for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
