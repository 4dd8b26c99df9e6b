"""This times an LSTM's training beside that of another checkout, such as the last release.

git worktree add ../release COMMIT
python -m benchmarks.training ../release

It needs the `neural` extra. It exits with status 1 if this checkout is the slower.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings

SPEC = "lstm:units=256,embedding=160,passes=1,batch_tokens=3000,dropout=0.05"
TOKENS = 200_000
ROUNDS = 2
NOISE = 0.05  # of a time, between runs of the same code

# Each checkout runs this in its own folder, and so imports its own package.
_TIMED = """
import sys, time, lmcompare
settings = dict(train=sys.argv[2], tokenized=True, vocab_size=8000, quiet=True)
lmcompare.train(sys.argv[1], sentences=100, **settings)  # importing is not timed
started = time.perf_counter()
trained = lmcompare.train(sys.argv[1], **settings)
print(trained.train_tokens / (time.perf_counter() - started))
"""


def write_text(path: Path) -> None:
    """Write the start of `sotu` in tokens, so that both checkouts train on the same ones."""
    train = load_dataset(DataSettings(vocab_size="all")).ordered(0)
    sentences = next(train.batches(TOKENS)).as_typed().sentences
    path.write_text("\n".join(sentences), encoding="utf-8")


def tokens_a_second(checkout: Path, text: Path) -> float:
    command = [sys.executable, "-c", _TIMED, SPEC, str(text)]
    return float(subprocess.check_output(command, cwd=checkout))


@click.command()
@click.argument("other", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(other: Path) -> None:
    ours = 0.0
    theirs = 0.0
    with TemporaryDirectory() as folder:
        text = Path(folder, "text.txt")
        write_text(text)
        for _ in range(ROUNDS):
            ours = max(ours, tokens_a_second(Path(__file__).parent.parent, text))
            theirs = max(theirs, tokens_a_second(other, text))
    ratio = ours / theirs
    print(f"{ours:,.0f} tokens/s here, and {theirs:,.0f} in {other}: {ratio:.2f} times as fast")
    sys.exit(0 if ratio >= 1 - NOISE else 1)


if __name__ == "__main__":
    main()
