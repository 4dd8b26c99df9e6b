"""Times `fill` with GPT-2 on published cloze norms, and compares its words with people's.

python -m benchmarks.fill NORMS.tsv

NORMS.tsv is `example/output.tsv` of github.com/jpeelle/sentence-prediction (Peelle et al. 2020).
The `hf` extra is needed. The exit status is 1 if the speed is under the floor.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from benchmarks.watch import Usage, watch

MODEL = "openai-community/gpt2"
FRAME = "Question"
COMMONEST_ANSWER = "Answer_1"
FLOOR = 1.5  # seconds a frame
AIM = 0.4


def fill(norms: pd.DataFrame, top: int) -> tuple[Usage, pd.DataFrame]:
    """Run the whole command, and return what it used and the table that it wrote."""
    with TemporaryDirectory() as scratch:
        frames = Path(scratch, "frames.csv")
        out = Path(scratch, "words.csv")
        norms.to_csv(frames, index=False)
        command = [sys.executable, "-m", "lmcompare", "fill", MODEL, str(frames), "--quiet"]
        usage = watch([*command, "--text-field", FRAME, "--top", str(top), "--out", str(out)])
        if usage.status:
            sys.exit(usage.status)
        return usage, pd.read_csv(out, keep_default_na=False)


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True))
@click.option("--frames", "sizes", multiple=True, type=click.IntRange(2), default=(60, 600))
@click.option("--top", default=10, show_default=True)
def main(path: str, sizes: tuple[int, ...], top: int) -> None:
    norms = pd.read_csv(path, sep="\t", usecols=[FRAME, COMMONEST_ANSWER], keep_default_na=False)
    fill(norms[:1], top)  # so that no timing includes a download or a cold disk
    alone, _ = fill(norms[:1], top)
    print(f"One frame, with loading: {alone.seconds:.1f} s, peak {alone.peak_gb:.2f} GB")
    slowest = 0.0
    for size in sizes:
        usage, words = fill(norms[:size], top)
        seconds_a_frame = (usage.seconds - alone.seconds) / (size - 1)
        slowest = max(slowest, seconds_a_frame)
        agrees = words.word.str.lower() == words[COMMONEST_ANSWER].str.lower()
        print(
            f"{size:,} frames: {usage.seconds:.1f} s, or {seconds_a_frame:.2f} s for each further "
            f"frame, peak {usage.peak_gb:.2f} GB. People's commonest answer came first in "
            f"{agrees[words['rank'] == 1].sum():,}, and was among the {top} in {agrees.sum():,}."
        )
    print(f"The floor is {FLOOR} s a frame, and the aim {AIM}.")
    sys.exit(slowest > FLOOR)


if __name__ == "__main__":
    main()
