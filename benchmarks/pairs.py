"""Time GPT-2 on a sample of BLiMP, beside minicons.

python -m benchmarks.pairs

It needs the `hf` and `bench` extras. It exits with status 1 if the totals differ, or if the speed
is under the floor.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import click
import numpy as np

from lmcompare.files.public_data import fetch
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.numerics.threads import thread_allowance, thread_count
from lmcompare.stimuli.markup import Notices
from lmcompare.stimuli.pairs import PairColumns, read_pairs
from lmcompare.text.items import Item

MODEL = "openai-community/gpt2"
PAIRS_A_PARADIGM = 10
MINICONS_BATCH = 32
FLOOR = 2.5
# Where PyTorch's own products run at half speed, minicons is slower, and we need not be.
FLOOR_WITH_ONEDNN = 3.6
AIM = 5.0
TOLERANCE = 1e-3  # nats, in a sentence's total

Scorer = Callable[[list[str]], np.ndarray]


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    totals: np.ndarray


def read_sentences(pairs_a_paradigm: int = PAIRS_A_PARADIGM) -> list[str]:
    """Return the good and the bad sentence in turn, for the first pairs of each paradigm."""
    _, pairs = read_pairs(fetch("blimp"), PairColumns(), Notices())
    first = pairs.drop_duplicates().groupby("group").head(pairs_a_paradigm)
    return [str(sentence) for sentence in first[["good", "bad"]].to_numpy().ravel()]


def our_totals(model: CausalLM, threads: int, sentences: list[str]) -> np.ndarray:
    with thread_allowance(lambda: threads):
        by_sentence = model.word_scores([Item(text) for text in sentences], uncorrected=True)
    return np.array([scores.log_probs.sum() for scores in by_sentence])


def minicons_totals(scorer: Any, sentences: list[str]) -> np.ndarray:
    def total(by_piece: Any) -> float:
        return by_piece.sum().item()

    totals = []
    for start in range(0, len(sentences), MINICONS_BATCH):
        batch = sentences[start : start + MINICONS_BATCH]
        totals += scorer.sequence_score(batch, reduction=total, bos_token=True)
    return np.array(totals)


def timed(score: Scorer, sentences: list[str]) -> Timing:
    started = time.perf_counter()
    cpu_started = time.process_time()
    totals = score(sentences)
    seconds = time.perf_counter() - started
    cpu_seconds = time.process_time() - cpu_started
    return Timing(seconds, cpu_seconds, totals)


def best_timings(
    scorers: dict[str, Scorer], sentences: list[str], rounds: int
) -> dict[str, Timing]:
    """Time the scorers in turn, and return the quickest round of each."""
    for score in scorers.values():
        score(sentences[:MINICONS_BATCH])  # loading is not timed
    best: dict[str, Timing] = {}
    for _ in range(rounds):
        for name, score in scorers.items():
            timing = timed(score, sentences)
            if name not in best or timing.seconds < best[name].seconds:
                best[name] = timing
    return best


@click.command()
@click.option(
    "--rounds",
    type=click.IntRange(1),
    default=3,
    help="The two take turns, and each one's best counts.",
)
@click.option(
    "--threads",
    type=click.IntRange(1),
    default=thread_count(),
    help="For both. By default, every core.",
)
def main(rounds: int, threads: int) -> None:
    import torch
    from minicons.scorer import IncrementalLMScorer

    from lmcompare.models.torch_products import uses_onednn

    torch.set_num_threads(threads)
    sentences = read_sentences()
    scorers: dict[str, Scorer] = {
        "lmcompare": partial(our_totals, CausalLM(MODEL), threads),
        "minicons": partial(minicons_totals, IncrementalLMScorer(MODEL, "cpu")),
    }
    best = best_timings(scorers, sentences, rounds)

    print(f"{MODEL}, {len(sentences):,} sentences, {threads} threads, best of {rounds}")
    for name, (seconds, cpu_seconds, totals) in best.items():
        accuracy = np.mean(totals[::2] > totals[1::2])
        print(f"{name:10} {seconds:6.1f} s {cpu_seconds:6.1f} CPU s   accuracy {accuracy:.1%}")
    ratio = best["minicons"].seconds / best["lmcompare"].seconds
    floor = FLOOR_WITH_ONEDNN if uses_onednn() else FLOOR
    difference = np.abs(best["minicons"].totals - best["lmcompare"].totals).max()
    print(
        f"{ratio:.2f} times as fast (floor {floor:g}, aim {AIM:g}); "
        f"totals differ by at most {difference:.1e} nats"
    )
    sys.exit(0 if ratio >= floor and difference <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
