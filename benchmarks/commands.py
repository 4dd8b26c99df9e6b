"""Whole n-gram commands beside KenLM's `lmplz`: start-up, reading and writing included.

Ours always tokenises its text afresh, as `lmplz` must. Its kernels are compiled beforehand.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.prose import BigramWalk
from benchmarks.watch import Usage, watch

_MILLION = 1_000_000
_TEST_SENTENCES = 300
_SHORT_ROUNDS = 5


class Target(NamedTuple):
    ratio: float  # the other's seconds over ours
    peak_gb: float = float("inf")

    def __str__(self) -> str:
        return f"{self.ratio:g}x" + (
            f", {self.peak_gb:g} GB" if self.peak_gb < float("inf") else ""
        )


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
        usages = [
            f"{usage.seconds:.1f} s, {usage.peak_gb:.2f} GB" for usage in (self.ours, self.theirs)
        ]
        return [
            self.work,
            self.beside,
            *usages,
            f"{self.ratio:.2f}x",
            str(self.floor),
            str(self.aim),
        ]


class Workshop:
    """Generated texts with one vocabulary, and the commands that read them."""

    def __init__(self, folder: Path, types: int) -> None:
        self._folder, self._types, self._walk = folder, types, BigramWalk(types)
        self._test = self._text(20_000, seed=1)
        self._warm_up()

    def lmplz(self, order: int, tokens: int) -> Usage:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            files = [
                "--text",
                self._text(tokens),
                "--arpa",
                Path(scratch, "arpa"),
                "-T",
                f"{scratch}/",
            ]
            return _measure(["lmplz", "-o", order, "-S", "2G", *files], scratch)

    def train(self, order: int, tokens: int) -> Usage:
        return self._ours(["train", f"kn{order}", "--arpa", "model.arpa"], tokens)

    def run(self, tokens: int) -> Usage:
        tested = ["--test", self._test, "--test-sentences", _TEST_SENTENCES]
        return self._ours(
            ["run", "--models", "kn5-both", "--sizes", "all", *tested, "--out", "run"], tokens
        )

    def _ours(self, arguments: Sequence[object], tokens: int) -> Usage:
        data = ["--train", self._text(tokens), "--tokenized", "--vocab-size", self._types]
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            return _measure([sys.executable, "-m", "lmcompare", *arguments, *data], scratch)

    def _warm_up(self) -> None:
        """Enough text to reach the kernels that only large tables need."""
        self.train(3, 20_000)
        self.run(5 * _MILLION)

    def _text(self, tokens: int, seed: int = 0) -> Path:
        path = self._folder / f"{tokens}-{seed}.txt"
        if not path.exists():
            self._walk.write(path, tokens, seed)
        return path


def _measure(command: Sequence[object], scratch: str) -> Usage:
    log = Path(scratch, "log")
    with log.open("wb") as stream:
        environment = os.environ | {"LMCOMPARE_CACHE": scratch}
        usage = watch(
            list(map(str, command)),
            cwd=scratch,
            env=environment,
            stdout=stream,
            stderr=subprocess.STDOUT,
        )
    if usage.status:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{log.read_text()}")
    return usage


def _typical(usages: Sequence[Usage]) -> Usage:
    return Usage(
        0, median(usage.seconds for usage in usages), max(usage.peak_gb for usage in usages)
    )


def lmplz() -> Iterator[Comparison]:
    if not shutil.which("lmplz"):
        raise SystemExit("put KenLM's lmplz on the PATH, or name the other benchmarks in ARGS")
    with tempfile.TemporaryDirectory() as folder:
        workshop, short, long = Workshop(Path(folder), 30_000), 2 * _MILLION, 20 * _MILLION
        turns = [(workshop.train(3, short), workshop.lmplz(3, short)) for _ in range(_SHORT_ROUNDS)]
        ours, theirs = map(_typical, zip(*turns, strict=True))
        yield Comparison(
            "Order 3, 2M tokens, text to ARPA", "lmplz", ours, theirs, Target(1), Target(2)
        )
        ours, theirs = workshop.train(5, long), workshop.lmplz(5, long)
        yield Comparison(
            "Order 5, 20M tokens, text to ARPA", "lmplz", ours, theirs, Target(2, 2), Target(3, 1)
        )
        ours = workshop.run(long)
        yield Comparison(
            "run of kn5-both, 20M tokens",
            "lmplz, as above",
            ours,
            theirs,
            Target(1, 3),
            Target(2, 2),
        )


def large() -> Iterator[Comparison]:
    """Five times the text may take five times as long, with a quarter more for a table that outgrows the caches."""
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder), 50_000)
        fifth, whole = workshop.run(20 * _MILLION), workshop.run(100 * _MILLION)
        work = "run of kn5-both, 100M tokens, 50,000 words"
        yield Comparison(work, "the same on 20M", whole, fifth, Target(0.16, 15), Target(0.2, 8))
