"""Measure time and memory as the texts and the vocabulary grow, on synthetic Zipf text.

python -m benchmarks.growth
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.watch import watch
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results

_TYPES = 50_000
_SENTENCE_TOKENS = 25
_HEADINGS = [
    "Model",
    "Training tokens",
    "Vocabulary",
    "Test tokens",
    "Fit, s",
    "Score, s",
    "Command, s",
    "Peak, GB",
]


class Workload(NamedTuple):
    model: str
    train_tokens: int
    vocab_size: int
    test_tokens: int = 20_000
    test_is_one_line: bool = False


_WORKLOADS = [
    Workload("logreg-sgd:rate=1", 2_000_000, 20_000),
    Workload("logreg-sgd:rate=1", 20_000_000, 20_000),
    Workload("sp", 2_000_000, 200),
    Workload("sp", 20_000_000, 200),
    Workload("sp", 50_000, 20_000),
    Workload("sp", 500_000, 20_000),
    Workload("kn3-both", 200_000, 20_000, test_tokens=100_000),
    Workload("kn3-both", 200_000, 20_000, test_tokens=1_000_000),
    Workload("kn3-both", 200_000, 20_000, test_tokens=100_000, test_is_one_line=True),
]


def zipf_file(folder: Path, tokens: int, seed: int, one_line: bool = False) -> Path:
    """Return a file of independent words with Zipf's frequencies, writing it if it is new."""
    line_length = tokens if one_line else _SENTENCE_TOKENS
    path = folder / f"{tokens}-{line_length}-{seed}.txt"
    if path.exists():
        return path
    words = np.array([f"w{rank}" for rank in range(_TYPES)], object)
    chances = 1 / np.arange(1, _TYPES + 1)
    drawn = np.random.default_rng(seed).choice(_TYPES, tokens, p=chances / chances.sum())
    with path.open("w", encoding="utf-8") as stream:
        for line in drawn.reshape(-1, line_length):
            stream.write(" ".join(words[line]) + "\n")
    return path


def measured_cells(workload: Workload, texts: Path, out: Path) -> list[str]:
    """Run one workload as a whole command, and return its row of the table."""
    train = zipf_file(texts, workload.train_tokens, seed=0)
    test = zipf_file(texts, workload.test_tokens, seed=1, one_line=workload.test_is_one_line)
    command = [sys.executable, "-m", "lmcompare", "run", "--out", str(out)]
    command += ["--train", str(train), "--test", str(test), "--tokenized"]
    command += ["--vocab-size", str(workload.vocab_size)]
    command += ["--models", workload.model, "--sizes", "all", "--modes", "frozen"]
    environment = os.environ | {"LMCOMPARE_CACHE": str(out / "cache")}
    usage = watch(command, env=environment, stdout=subprocess.DEVNULL)
    if usage.status:
        raise SystemExit(usage.status)

    (row,) = Results(out).rows
    test_tokens = f"{workload.test_tokens:,}"
    if workload.test_is_one_line:
        test_tokens += " in one line"
    return [
        workload.model,
        f"{workload.train_tokens:,}",
        f"{workload.vocab_size:,}",
        test_tokens,
        f"{row.fit_seconds:.1f}",
        f"{row.score_seconds:.1f}",
        f"{usage.seconds:.1f}",
        f"{usage.peak_gb:.2f}",
    ]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, workload in enumerate(_WORKLOADS):
            rows.append(measured_cells(workload, folder, folder / f"run{number}"))
    print(Table(_HEADINGS, rows).markdown())


if __name__ == "__main__":
    main()
