"""Time and memory as the text, the vocabulary and the test set grow, on synthetic Zipf text.

python -m benchmarks.growth
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.watch import watch
from lmcompare.report.tables import Table
from lmcompare.results.finished_run import Results

_TYPES = 50_000
_SENTENCE_TOKENS = 25
# Model, training tokens, vocabulary, test tokens; a test text of one line has its length negated.
_CASES = [
    *(("logreg-sgd:rate=1", tokens, 20_000, 20_000) for tokens in (2_000_000, 20_000_000)),
    *(("sp", tokens, 200, 20_000) for tokens in (2_000_000, 20_000_000)),
    *(("sp", tokens, 20_000, 20_000) for tokens in (50_000, 500_000)),
    *(("kn3-both", 200_000, 20_000, tokens) for tokens in (100_000, 1_000_000, -100_000)),
]


def zipf_file(folder: Path, tokens: int, seed: int) -> Path:
    path, words = (
        folder / f"{tokens}-{seed}.txt",
        np.array([f"w{rank}" for rank in range(_TYPES)], object),
    )
    if not path.exists():
        chances = 1 / np.arange(1, _TYPES + 1)
        drawn = np.random.default_rng(seed).choice(_TYPES, abs(tokens), p=chances / chances.sum())
        with path.open("w") as stream:
            for sentence in drawn.reshape(-1, _SENTENCE_TOKENS if tokens > 0 else -tokens):
                stream.write(" ".join(words[sentence]) + "\n")
    return path


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, (model, train, vocabulary, test) in enumerate(_CASES):
            out = folder / f"run{number}"
            data = [
                "--train",
                zipf_file(folder, train, 0),
                "--test",
                zipf_file(folder, test, 1),
                "--tokenized",
            ]
            flags = [
                "--models",
                model,
                "--vocab-size",
                vocabulary,
                "--sizes",
                "all",
                "--modes",
                "frozen",
                "--out",
                out,
            ]
            command = [sys.executable, "-m", "lmcompare", "run", *map(str, data + flags)]
            usage = watch(
                command,
                env=os.environ | {"LMCOMPARE_CACHE": str(out / "cache")},
                stdout=subprocess.DEVNULL,
            )
            if usage.status:
                raise SystemExit(usage.status)
            (row,) = Results(out).rows
            tested = f"{-test:,} in one line" if test < 0 else f"{test:,}"
            seconds = (
                f"{value:.1f}" for value in (row.fit_seconds, row.score_seconds, usage.seconds)
            )
            rows.append(
                [model, f"{train:,}", f"{vocabulary:,}", tested, *seconds, f"{usage.peak_gb:.2f}"]
            )
    headings = [
        "Model",
        "Training tokens",
        "Vocabulary",
        "Test tokens",
        "Fit, s",
        "Score, s",
        "Command, s",
        "Peak, GB",
    ]
    print(Table(headings, rows).markdown())


if __name__ == "__main__":
    main()
