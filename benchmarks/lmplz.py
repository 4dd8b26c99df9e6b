"""Whole n-gram commands are timed beside KenLM's `lmplz`, with start-up, reading and writing.

Ours always tokenises its text afresh, as `lmplz` must. Its kernels are compiled beforehand.
"""

import math
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.prose import BigramWalk
from benchmarks.watch import Usage, measure, typical

_MILLION = 1_000_000
_TEST_SENTENCES = 300
_SHORT_ROUNDS = 5


class Target(NamedTuple):
    ratio: float  # the other's seconds over ours
    peak_gb: float = math.inf

    def __str__(self) -> str:
        if self.peak_gb == math.inf:
            return f"{self.ratio:g}x"
        return f"{self.ratio:g}x, {self.peak_gb:g} GB"


class Comparison(NamedTuple):
    work: str
    beside: str
    ours: Usage
    theirs: Usage
    floor: Target
    aim: Target

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def reaches_floor(self) -> bool:
        return self.ratio >= self.floor.ratio and self.ours.peak_gb <= self.floor.peak_gb

    def cells(self) -> list[str]:
        ours = str(self.ours)
        theirs = str(self.theirs)
        ratio = f"{self.ratio:.2f}x"
        return [self.work, self.beside, ours, theirs, ratio, str(self.floor), str(self.aim)]


class Workshop:
    """A workshop generates texts with one vocabulary, and times the commands that read them."""

    def __init__(self, folder: Path, types: int) -> None:
        self._folder = folder
        self._types = types
        self._walk = BigramWalk(types)
        self._test = self._text(20_000, seed=1)
        self._warm_up()

    def lmplz(self, order: int, tokens: int) -> Usage:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            files = ["--text", self._text(tokens), "--arpa", Path(scratch, "arpa")]
            room = ["-S", "2G", "-T", f"{scratch}/"]
            return measure(["lmplz", "-o", order, *room, *files], scratch)

    def train(self, order: int, tokens: int) -> Usage:
        return self._ours(["train", f"kn{order}", "--arpa", "model.arpa"], tokens)

    def run(self, tokens: int) -> Usage:
        models = ["--models", "kn5-both", "--sizes", "all"]
        test = ["--test", self._test, "--test-sentences", _TEST_SENTENCES]
        return self._ours(["run", *models, *test, "--out", "run"], tokens)

    def _ours(self, arguments: Sequence[object], tokens: int) -> Usage:
        data = ["--train", self._text(tokens), "--tokenized", "--vocab-size", self._types]
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            return measure([sys.executable, "-m", "lmcompare", *arguments, *data], scratch)

    def _warm_up(self) -> None:
        """Compile the kernels, on enough text to reach those that only large tables need."""
        self.train(3, 20_000)
        self.run(5 * _MILLION)

    def _text(self, tokens: int, seed: int = 0) -> Path:
        path = self._folder / f"{tokens}-{seed}.txt"
        if not path.exists():
            self._walk.write(path, tokens, seed)
        return path


def lmplz() -> Iterator[Comparison]:
    if not shutil.which("lmplz"):
        raise SystemExit("put KenLM's lmplz on the PATH, or name the other benchmarks in ARGS")
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder), 30_000)
        yield _on_short_text(workshop)
        yield from _on_long_text(workshop)


def _on_short_text(workshop: Workshop) -> Comparison:
    tokens = 2 * _MILLION
    ours = []
    theirs = []
    for _ in range(_SHORT_ROUNDS):
        ours.append(workshop.train(3, tokens))
        theirs.append(workshop.lmplz(3, tokens))
    work = "Order 3, 2M tokens, text to ARPA"
    return Comparison(work, "lmplz", typical(ours), typical(theirs), Target(1), Target(2))


def _on_long_text(workshop: Workshop) -> Iterator[Comparison]:
    tokens = 20 * _MILLION
    training = workshop.train(5, tokens)
    theirs = workshop.lmplz(5, tokens)
    work = "Order 5, 20M tokens, text to ARPA"
    yield Comparison(work, "lmplz", training, theirs, Target(2, 2), Target(3, 1))

    whole_run = workshop.run(tokens)
    work = "run of kn5-both, 20M tokens"
    yield Comparison(work, "lmplz, as above", whole_run, theirs, Target(1, 3), Target(2, 2))


def large() -> Iterator[Comparison]:
    """Check that five times the text takes five times as long.

    A quarter more is allowed, for a table that outgrows the processor's caches.
    """
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder), 50_000)
        fifth = workshop.run(20 * _MILLION)
        whole = workshop.run(100 * _MILLION)
        work = "run of kn5-both, 100M tokens, 50,000 words"
        yield Comparison(work, "the same on 20M", whole, fifth, Target(0.16, 15), Target(0.2, 8))
