"""Each speed claim as a ratio of two things timed in turn in one run.

python -m benchmarks.speed [sp] [slots] [nltk] [toolkit] [sgd] [start]
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from benchmarks import word_by_word
from lmcompare.evaluation.evaluator import evaluate
from lmcompare.models.features.logreg import LogReg
from lmcompare.models.features.sgd import LogRegSgd
from lmcompare.models.ngram.arpa_writer import write_arpa
from lmcompare.models.ngram.model import KneserNey
from lmcompare.models.sp.blocks import BLOCK
from lmcompare.models.sp.model import SP
from lmcompare.report.tables import Table
from lmcompare.text.dataset import Dataset, DataSettings, load_dataset
from lmcompare.text.encoded import Text
from lmcompare.text.formats import read_pieces
from lmcompare.text.reading import TextBuilder
from lmcompare.text.tokenizer import Tokenizer

_IRSTLM = "/usr/lib/irstlm/bin/tlm"  # where Debian puts it
_ROUNDS = 3


class Ratio(NamedTuple):
    work: str
    beside: str
    ours: str
    theirs: str
    value: float
    must: float
    aim: float


@cache
def sotu(vocabulary: int = 5006) -> Dataset:
    return load_dataset(DataSettings(vocab_size=vocabulary))


def in_turn(*pieces: Callable[[], Any], rounds: int = _ROUNDS) -> list[float]:
    """Median seconds of each. Taking turns spreads a busy neighbour's effect over all of them."""

    def timed(piece: Callable[[], Any]) -> float:
        started = perf_counter()
        piece()
        return perf_counter() - started

    return [median(times) for times in zip(*([timed(piece) for piece in pieces] for _ in range(rounds)), strict=True)]


def _rate(count: float, seconds: float, unit: str = "tokens") -> str:
    return f"{count / seconds:,.0f} {unit}/s"


def _useful_operations(text: Text, units: int) -> float:
    """Only what the method needs: two products over the non-zero inputs, and the correction within blocks."""
    active = sum(len(set(s[max(0, t - 16) : t]) | set(s[t + 1 : t + 17])) for s in text for t in range(len(s)))
    return len(text.vocabulary) * (4.0 * (units * len(text.tokens) + active) + BLOCK * len(text.tokens))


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
            lambda: model.partial_fit(long), loop, lambda: [square @ square for _ in range(products)], rounds=5
        )
    rates = _rate(len(long.tokens), ours), _rate(len(short.tokens), looped)
    faster = len(long.tokens) / ours / (len(short.tokens) / looped)
    yield Ratio("SP training, all cores", "a compiled word-by-word loop, one core", *rates, faster, 4, 8)
    flops = _useful_operations(long, 200) / ours / 1e9, products * 2 * 2048**3 / multiplied / 1e9
    rates = f"{flops[0]:.0f} GFLOP/s", f"{flops[1]:.0f} GFLOP/s"
    yield Ratio(
        "SP training, all cores", "OpenBLAS on large matrices, all cores", *rates, flops[0] / flops[1], 0.5, 0.8
    )


def slots() -> Iterator[Ratio]:
    model, test = KneserNey(5, True), sotu().test
    assert test is not None
    model.fit(sotu().train, None)
    evaluate(model, test[:50])
    oracle, asked = model.kenlm, [(s, slot) for s in test[100:108] for slot in range(len(s))]
    ours, theirs = in_turn(lambda: evaluate(model, test), lambda: [oracle.two_sided(*item) for item in asked], rounds=5)
    rates = _rate(len(test.tokens), ours, "slots"), _rate(len(asked), theirs, "slots")
    faster = len(test.tokens) / ours / (len(asked) / theirs)
    yield Ratio(
        "Two-sided 5-gram slots, through the evaluator", "asking KenLM for each candidate", *rates, faster, 200, 1000
    )


def nltk() -> Iterator[Ratio]:
    """Both start from lists of words."""
    from nltk.lm import KneserNeyInterpolated
    from nltk.lm.preprocessing import padded_everygram_pipeline

    train = sotu().train
    sentences = [sentence.words() for sentence in train.batches(1)]
    KneserNey(3, False).fit(train[:50], None)
    (ours,) = in_turn(lambda: KneserNey(3, False).fit(Text.from_words(sentences, train.vocabulary), None))
    (theirs,) = in_turn(lambda: KneserNeyInterpolated(3).fit(*padded_everygram_pipeline(3, sentences)), rounds=1)
    yield Ratio("Kneser-Ney trigram estimation", "nltk.lm", f"{ours:.2f} s", f"{theirs:.1f} s", theirs / ours, 20, 50)


def toolkit() -> Iterator[Ratio]:
    """Both go from a file of tokens to an ARPA file."""
    lmplz, tlm = shutil.which("lmplz"), shutil.which("tlm") or shutil.which(_IRSTLM)
    if not (lmplz or tlm):
        raise SystemExit("put lmplz on the PATH, or install Debian's irstlm")
    with tempfile.TemporaryDirectory() as folder:
        text, arpa = Path(folder, "text"), Path(folder, "arpa")
        layout = "{}\n" if lmplz else "<s> {} </s>\n"
        lines = (" ".join(sentence.words()).replace("<unk>", "xxoov") for sentence in sotu().train.batches(1))
        text.write_text("".join(map(layout.format, lines)), encoding="utf-8")

        def estimate(order: int) -> None:
            # Tokenised afresh each time: the cache would skip work that the other program must do.
            builder, model = TextBuilder(Tokenizer(tokenized=True)), KneserNey(order, False)
            builder.add_document("text", read_pieces(text, "utf-8", "text"))
            model.fit(builder.text(), None)
            with arpa.open("wb") as stream:
                write_arpa(model.table, model.words_, stream)

        estimate(2)
        for order in (3, 5):
            if lmplz:
                command = [lmplz, f"-o{order}", "-S4G", "--discount_fallback", f"--text={text}", f"--arpa={arpa}"]
            else:
                # Absolute discounting, which is less work: its Kneser-Ney fails on a vocabulary with no rare words.
                command = [str(tlm), f"-tr={text}", f"-n={order}", "-lm=sb", "-ps=no", f"-o={arpa}"]
            ours, theirs = in_turn(
                partial(estimate, order), partial(subprocess.run, command, check=True, capture_output=True)
            )
            name = "lmplz" if lmplz else "IRSTLM"
            yield Ratio(
                f"Order {order}, text file to ARPA file", name, f"{ours:.1f} s", f"{theirs:.1f} s", theirs / ours, 1, 3
            )


def sgd() -> Iterator[Ratio]:
    """Whole fits, with the same features."""
    train, models = sotu(1000).ordered(0)[:4000], (LogRegSgd(min_count=3), LogReg(passes=1))
    for model in models:
        model.fit(train[:50], None)
    ours, theirs = in_turn(*(partial(model.fit, train, None) for model in models))
    rates = _rate(len(train.tokens), ours), _rate(len(train.tokens), theirs)
    yield Ratio("logreg-sgd training, vocabulary 1,000", "one pass of SAGA", *rates, theirs / ours, 5, 15)


def start() -> Iterator[Ratio]:
    command = [sys.executable, "-m", "lmcompare", "--help"]
    (ours,) = in_turn(partial(subprocess.run, command, check=True, capture_output=True))
    yield Ratio("--help", "half a second", f"{ours:.2f} s", "0.5 s", 0.5 / ours, 1, 1)


def main() -> int:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (sp, slots, nltk, toolkit, sgd, start)}
    ratios = [ratio for name in sys.argv[1:] or benchmarks for ratio in benchmarks[name]()]
    rows = [
        [*r[:4], f"{r.value:,.2f}x" if r.value < 10 else f"{r.value:,.0f}x", f"{r.must:g}x", f"{r.aim:g}x"]
        for r in ratios
    ]
    print(Table(["Work", "Beside", "Ours", "Theirs", "Ratio", "Must reach", "Aim"], rows, 2).markdown())
    return int(any(ratio.value < ratio.must for ratio in ratios))


if __name__ == "__main__":
    sys.exit(main())
