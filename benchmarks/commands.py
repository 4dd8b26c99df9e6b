"""Whole commands on stimuli, timed in turn with the scripts that people would write instead.

python -m benchmarks.commands [sentences] [table] [blimp]

`sentences` and `blimp` need the extras `hf` and `bench`. Each command starts with an empty cache,
unless its row says otherwise, but with its model downloaded and its kernels compiled. The status is
1 if a row misses its floor.
"""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.pairs import MINICONS_BATCH, MODEL, read_sentences
from benchmarks.watch import Usage, measure, typical
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.report.tables import Table

_AGREEMENT = Path(__file__).resolve().parents[1] / "corpora" / "agreement.csv"
_REGIONS = ["subject", "modifier", "verb", "end"]
_ROUNDS = 3
_STORIES = 10
_WORDS = 10_000
_READERS = 100
_PAIRS_A_PARADIGM = 20
_LMCOMPARE = [sys.executable, "-m", "lmcompare"]

_MINICONS_BY_PIECE = f"""
import sys
from minicons.scorer import IncrementalLMScorer

sentences = open(sys.argv[1], encoding="utf-8").read().splitlines()
scorer = IncrementalLMScorer("{MODEL}", "cpu")
print(ascii(scorer.token_score(sentences, surprisal=True, base_two=True, bos_token=True)))
"""
_MINICONS_BY_SENTENCE = f"""
import sys
from minicons.scorer import IncrementalLMScorer

sentences = open(sys.argv[1], encoding="utf-8").read().splitlines()
scorer = IncrementalLMScorer("{MODEL}", "cpu")
for start in range(0, len(sentences), {MINICONS_BATCH}):
    batch = sentences[start : start + {MINICONS_BATCH}]
    print(scorer.sequence_score(batch, reduction=lambda each: each.sum().item(), bos_token=True))
"""
# It is given the first reader's rows of our result, so it writes as much and computes nothing.
_PANDAS = """
import sys
import pandas as pd

table = pd.read_csv(sys.argv[1], keep_default_na=False)
first_reader = pd.read_csv(sys.argv[2])
first_reader.iloc[table.index % len(first_reader)].to_csv("result.csv", index=False)
"""


class Comparison(NamedTuple):
    work: str
    beside: str
    ours: Usage
    theirs: Usage
    #: The largest share of the other's time that will do, and the share that we aim at.
    floor: float
    aim: float
    most_gb: float = math.inf

    @property
    def share(self) -> float:
        return self.ours.seconds / self.theirs.seconds

    @property
    def reaches_floor(self) -> bool:
        return self.share <= self.floor and self.ours.peak_gb <= self.most_gb

    def cells(self) -> list[str]:
        cpu_share = self.ours.cpu_seconds / (self.theirs.cpu_seconds or math.nan)
        memory = f", {self.most_gb:g} GB" if self.most_gb < math.inf else ""
        usages = [str(self.ours), str(self.theirs)]
        shares = [f"{self.share:.2f}", f"{cpu_share:.2f}"]
        return [
            self.work,
            self.beside,
            *usages,
            *shares,
            f"{self.floor:g}{memory}",
            f"{self.aim:g}",
        ]


def _afresh(command: Sequence[object]) -> Usage:
    with tempfile.TemporaryDirectory() as scratch:
        return measure(command, scratch)


def _write_lines(path: Path, lines: Sequence[str]) -> Path:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def sentences(folder: Path) -> Iterator[Comparison]:
    """Time GPT-2 on the 32 sentences of the sample experiment."""
    regions = pd.read_csv(_AGREEMENT)[_REGIONS]
    lines = _write_lines(folder / "lines.txt", regions.agg(" ".join, axis=1).tolist())
    script = [sys.executable, "-c", _MINICONS_BY_PIECE, lines]
    score = [*_LMCOMPARE, "score", MODEL, _AGREEMENT, "--regions", *_REGIONS]
    design = ["--factors", "grammar", "distractor", "--regions", *_REGIONS]
    effects = [*_LMCOMPARE, "effects", _AGREEMENT, "--models", MODEL, *design]

    _afresh(effects)  # downloads and compiles
    measure(score, folder)  # fills the cache that stays
    rounds = []
    for _ in range(_ROUNDS):
        rounds.append([_afresh(script), _afresh(effects), _afresh(score), measure(score, folder)])
    theirs, of_effects, first, again = (typical(usages) for usages in zip(*rounds, strict=True))
    yield Comparison("effects, GPT-2, 32 sentences", "minicons", of_effects, theirs, 1.5, 1.2)
    yield Comparison("score, the same", "minicons", first, theirs, 1.1, 0.9)
    yield Comparison("score again", "minicons", again, theirs, 0.4, 0.2)


def _readers_rows(readers: int) -> pd.DataFrame:
    """Return a row for each reader and word, of stories from the default corpus's test split."""
    test = load_dataset(DataSettings()).test
    assert test is not None
    words = " ".join(test.as_typed().sentences).split()[:_WORDS]
    story, position = np.divmod(np.arange(_WORDS), _WORDS // _STORIES)
    one_reader = pd.DataFrame({"story": story + 1, "position": position + 1, "word": words})
    rows = pd.concat([one_reader.assign(reader=reader + 1) for reader in range(readers)])
    noise = np.random.RandomState(0).lognormal(0, 0.3, len(rows))
    milliseconds = (250 + 8 * rows["word"].str.len()) * noise
    return rows.assign(rt=milliseconds.round().astype(int))


def table(folder: Path) -> Iterator[Comparison]:
    """Time a saved trigram on a million readers' rows."""
    model = folder / "kn3.model"
    measure([*_LMCOMPARE, "train", "kn3", "--out", model], folder)
    shape = ["--word-field", "word", "--item-field", "story", "--order-field", "position"]
    columns = ["--columns", "controls", "--spillover", 2]

    def score(rows: Path, out: Path) -> list[object]:
        return [*_LMCOMPARE, "score", model, rows, *shape, *columns, "--out", out]

    def human(rows: Path) -> list[object]:
        return [*_LMCOMPARE, "human", rows, "--models", model, *shape, "--measures", "rt"]

    few, million, first_reader = (folder / f"{name}.csv" for name in ("few", "million", "first"))
    rows = _readers_rows(_READERS)
    rows[:_WORDS].to_csv(few, index=False)
    rows.to_csv(million, index=False)
    _afresh(score(few, first_reader))
    _afresh(human(few))  # compiles
    script = [sys.executable, "-c", _PANDAS, million, first_reader]
    commands = [script, score(million, Path("result.csv")), human(million)]
    rounds = [[_afresh(command) for command in commands] for _ in range(_ROUNDS)]
    theirs, of_score, of_human = (typical(usages) for usages in zip(*rounds, strict=True))
    work = "score, kn3, a million rows, controls and two lags"
    yield Comparison(work, "pandas", of_score, theirs, 3, 1.5, most_gb=1.5)
    yield Comparison("human, the same rows", "pandas", of_human, theirs, 2, 1, most_gb=1.5)


def blimp(folder: Path) -> Iterator[Comparison]:
    """Time GPT-2 on a sample of BLiMP.

    Starting up counts for little in the whole of BLiMP, so each side's time on its first two pairs
    is taken off.
    """

    def both_sides(texts: list[str]) -> tuple[Usage, Usage]:
        pairs = folder / "pairs.csv"
        frame = pd.DataFrame({"sentence_good": texts[::2], "sentence_bad": texts[1::2]})
        frame.to_csv(pairs, index=False)
        lines = _write_lines(folder / "lines.txt", texts)
        ours = _afresh([*_LMCOMPARE, "pairs", pairs, "--models", MODEL])
        return ours, _afresh([sys.executable, "-c", _MINICONS_BY_SENTENCE, lines])

    sample = read_sentences(_PAIRS_A_PARADIGM)
    both_sides(sample[:4])  # downloads and compiles
    our_start, their_start = both_sides(sample[:4])
    ours, theirs = both_sides(sample)
    work = f"pairs, GPT-2, {len(sample) // 2:,} pairs of BLiMP, less starting up"
    yield Comparison(work, "minicons", _less(ours, our_start), _less(theirs, their_start), 0.4, 0.2)


def _less(whole: Usage, part: Usage) -> Usage:
    seconds = whole.seconds - part.seconds
    return whole._replace(seconds=seconds, cpu_seconds=whole.cpu_seconds - part.cpu_seconds)


_BENCHMARKS: dict[str, Callable[[Path], Iterator[Comparison]]] = {
    "sentences": sentences,
    "table": table,
    "blimp": blimp,
}


def main() -> int:
    names = sys.argv[1:] or list(_BENCHMARKS)
    unknown = set(names) - set(_BENCHMARKS)
    if unknown:
        raise SystemExit(f"no benchmark {min(unknown)!r}; choose from {', '.join(_BENCHMARKS)}")
    results: list[Comparison] = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            results += _BENCHMARKS[name](Path(folder))
    headings = ["Work", "Beside", "Ours", "Theirs", "Share", "Of CPU time", "Floor", "Aim"]
    print(Table(headings, [result.cells() for result in results], text_columns=2).markdown())
    return 0 if all(result.reaches_floor for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
