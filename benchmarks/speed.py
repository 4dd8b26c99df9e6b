"""Each speed claim as a ratio of two things timed in turn in one run.

python -m benchmarks.speed [sp] [slots] [sgd] [start] [lmplz] [large]

`large`, on 100M tokens, runs only when it is named.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from benchmarks import commands, word_by_word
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


class Ratio(NamedTuple):
    work: str
    beside: str
    ours: str
    theirs: str
    value: float
    must: float
    aim: float

    @property
    def reaches_floor(self) -> bool:
        return self.value >= self.must

    def cells(self) -> list[str]:
        value = f"{self.value:,.2f}x" if self.value < 10 else f"{self.value:,.0f}x"
        return [
            self.work,
            self.beside,
            self.ours,
            self.theirs,
            value,
            f"{self.must:g}x",
            f"{self.aim:g}x",
        ]


@cache
def sotu(vocabulary: int = 5006) -> Dataset:
    return load_dataset(DataSettings(vocab_size=vocabulary))


def in_turn(*pieces: Callable[[], Any], rounds: int = _ROUNDS) -> list[float]:
    """Median seconds of each. Taking turns spreads a busy neighbour's effect over all of them."""

    def timed(piece: Callable[[], Any]) -> float:
        started = perf_counter()
        piece()
        return perf_counter() - started

    return [
        median(times)
        for times in zip(*([timed(piece) for piece in pieces] for _ in range(rounds)), strict=True)
    ]


def _rate(count: float, seconds: float, unit: str = "tokens") -> str:
    return f"{count / seconds:,.0f} {unit}/s"


def _useful_operations(text: Text, units: int) -> float:
    """Only what the method needs: two products over the non-zero inputs, and the correction within blocks."""
    active = sum(
        len(set(s[max(0, t - 16) : t]) | set(s[t + 1 : t + 17]))
        for s in text
        for t in range(len(s))
    )
    return len(text.vocabulary) * (
        4.0 * (units * len(text.tokens) + active) + BLOCK * len(text.tokens)
    )


def sp() -> Iterator[Ratio]:
    """Both continue from the same warm weights, so neither pays for first touching its memory."""
    train, model = sotu().ordered(0), SP()
    model.fit(train[:2000], None)
    short, long, words = train[2000:2400], train[2000:4000], len(train.vocabulary)
    first, second = model.first_weights_[:, :200].copy(), model.weights_[:, :words].copy()
    loop = partial(word_by_word.train, short.tokens, short.offsets, first, second)
    if abs(loop() - np.concatenate(model._pass(short)).mean()) > 0.02:
        raise SystemExit("the loop and the kernel do not learn the same thing")
    square, products = np.ones((2048, 2048), np.float32), 10
    with threadpool_limits(cpu_count()):
        ours, looped, multiplied = in_turn(
            lambda: model.partial_fit(long),
            loop,
            lambda: [square @ square for _ in range(products)],
            rounds=5,
        )
    rates = _rate(len(long.tokens), ours), _rate(len(short.tokens), looped)
    faster = len(long.tokens) / ours / (len(short.tokens) / looped)
    yield Ratio(
        "SP training, all cores", "a compiled word-by-word loop, one core", *rates, faster, 4, 8
    )
    flops = _useful_operations(long, 200) / ours / 1e9, products * 2 * 2048**3 / multiplied / 1e9
    rates = f"{flops[0]:.0f} GFLOP/s", f"{flops[1]:.0f} GFLOP/s"
    yield Ratio(
        "SP training, all cores",
        "OpenBLAS on large matrices, all cores",
        *rates,
        flops[0] / flops[1],
        0.5,
        0.8,
    )


def slots() -> Iterator[Ratio]:
    model, test = KneserNey(5, True), sotu().test
    assert test is not None
    model.fit(sotu().train, None)
    score_slots(model, test[:50])
    oracle, asked = (
        KenLM(model.table, model.words_),
        [(s, slot) for s in test[100:108] for slot in range(len(s))],
    )
    ours, theirs = in_turn(
        lambda: score_slots(model, test),
        lambda: [oracle.two_sided(*item) for item in asked],
        rounds=5,
    )
    rates = _rate(len(test.tokens), ours, "slots"), _rate(len(asked), theirs, "slots")
    faster = len(test.tokens) / ours / (len(asked) / theirs)
    yield Ratio(
        "Two-sided 5-gram slots, through the evaluator",
        "asking KenLM for each candidate",
        *rates,
        faster,
        200,
        1000,
    )


def sgd() -> Iterator[Ratio]:
    """Whole fits, with the same features."""
    train, models = sotu(1000).ordered(0)[:4000], (LogRegSgd(rate=1, min_count=3), LogReg(passes=1))
    for model in models:
        model.fit(train[:50], None)
    ours, theirs = in_turn(*(partial(model.fit, train, None) for model in models))
    rates = _rate(len(train.tokens), ours), _rate(len(train.tokens), theirs)
    yield Ratio(
        "logreg-sgd training, vocabulary 1,000", "one pass of SAGA", *rates, theirs / ours, 5, 15
    )


def start() -> Iterator[Ratio]:
    command = [sys.executable, "-m", "lmcompare", "--help"]
    (ours,) = in_turn(partial(subprocess.run, command, check=True, capture_output=True))
    yield Ratio("--help", "half a second", f"{ours:.2f} s", "0.5 s", 0.5 / ours, 1, 1)


def main() -> int:
    benchmarks: dict[str, Callable[[], Iterator[Ratio | commands.Comparison]]] = {
        benchmark.__name__: benchmark
        for benchmark in (commands.lmplz, commands.large, sp, slots, sgd, start)
    }
    names = sys.argv[1:] or [name for name in benchmarks if name != "large"]
    if unknown := set(names) - set(benchmarks):
        raise SystemExit(f"no benchmark {min(unknown)!r}; choose from {', '.join(benchmarks)}")
    results = [result for name in names for result in benchmarks[name]()]
    rows = [result.cells() for result in results]
    print(
        Table(
            ["Work", "Beside", "Ours", "Theirs", "Ratio", "Must reach", "Aim"], rows, 2
        ).markdown()
    )
    return int(not all(result.reaches_floor for result in results))


if __name__ == "__main__":
    sys.exit(main())
