"""Time GPT-2 on whole documents, beside lm-evaluation-harness and with its stride.

python -m benchmarks.perplexity [FILE]

Needs the `hf` and `bench` extras. The status is 1 if the log-likelihoods differ, or if the speed is
under the floor.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.pairs import MODEL, Scorer, Timing, timed
from lmcompare.corpus.documents import all_documents
from lmcompare.models.pretrained.causal import CausalLM
from lmcompare.numerics.threads import thread_allowance, thread_count

SAMPLE = Path(__file__).parent.parent / "corpora" / "harbour.txt"
WINDOW = 1024
FLOOR = 1.3
AIM = 1.8
TOLERANCE = 1e-5  # of a document's log-likelihood


def our_totals(model: CausalLM, threads: int, texts: list[str]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as empty_cache, thread_allowance(lambda: threads):
        os.environ["LMCOMPARE_CACHE"] = empty_cache
        scored = model.document_scores(texts)
    return np.array([scores.log_probs.sum(dtype=float) for scores in scored])


def harness_totals(model: Any, texts: list[str]) -> np.ndarray:
    from lm_eval.api.instance import Instance

    requests = [Instance("loglikelihood_rolling", {}, (text,), 0) for text in texts]
    return np.array(model.loglikelihood_rolling(requests, disable_tqdm=True))


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path), default=SAMPLE)
@click.option("--rounds", type=click.IntRange(1), default=2, help="Each one's best counts.")
@click.option("--threads", type=click.IntRange(1), default=thread_count(), help="For both.")
def main(file: Path, rounds: int, threads: int) -> None:
    import torch
    from lm_eval.models.huggingface import HFLM

    torch.set_num_threads(threads)
    texts = all_documents(file, "utf-8", "text", None)
    scorers: dict[str, Scorer] = {
        "lmcompare": partial(our_totals, CausalLM(MODEL, stride=WINDOW), threads),
        "harness": partial(harness_totals, HFLM(MODEL, device="cpu", dtype="float32")),
    }
    timings: dict[str, list[Timing]] = {name: [] for name in scorers}
    for score in scorers.values():
        score([texts[0][:6000]])  # loading is not timed
    for _ in range(rounds):
        for name, score in scorers.items():
            timings[name].append(timed(score, texts))
    best = {name: min(own, key=lambda one: one.cpu_seconds) for name, own in timings.items()}

    print(f"{MODEL}, {file.name}, {threads} threads, best of {rounds}")
    for name, (seconds, cpu_seconds, totals) in best.items():
        print(f"{name:10} {seconds:6.1f} s {cpu_seconds:6.1f} CPU s   {totals.sum():,.4f} nats")
    ours, theirs = best.values()
    ratio = theirs.cpu_seconds / ours.cpu_seconds
    difference = np.abs(ours.totals / theirs.totals - 1).max()
    print(
        f"{ratio:.2f} times as fast by CPU time (floor {FLOOR:g}, aim {AIM:g}); "
        f"log-likelihoods differ by at most {difference:.1e} of their size"
    )
    sys.exit(0 if ratio >= FLOOR and difference <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
