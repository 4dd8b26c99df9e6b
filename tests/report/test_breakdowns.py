"""The report's own figures, against values that are worked out by hand."""

import numpy as np
import pytest

import lmcompare
from lmcompare.report import breakdowns, comparisons
from lmcompare.results.finished_run import Results
from tests.support import markov_lines, read_csv, write


def test_a_frequency_band_holds_both_of_the_ranks_that_name_it(tmp_path):
    training = [" ".join([f"w{rank}"] * (36 - rank)) for rank in range(1, 36)]
    lmcompare.compare(
        ["kn1"],
        train=write(tmp_path / "train.txt", training),
        test=write(tmp_path / "test.txt", ["w1 w10 w11", "w30 w31 w35 other"]),
        tokenized=True,
        sizes="all",
        out=tmp_path / "r",
        quiet=True,
    )
    ranking = Results(tmp_path / "r").main_slots
    words = np.array(ranking.test.words())
    bands = breakdowns.by_frequency(ranking)
    assert {name: words[slots].tolist() for name, slots in bands.items()} == {
        "1–10": ["w1", "w10"],
        "11–30": ["w11", "w30"],
        "31–35": ["w31", "w35"],
        "<unk>": ["<unk>"],
    }


def test_the_spread_over_seeds_is_the_sample_standard_deviation(tmp_path):
    lmcompare.compare(
        ["kn2", "kn1"],
        train=write(tmp_path / "train.txt", markov_lines(300, 1)),
        test=write(tmp_path / "test.txt", markov_lines(5, 2)),
        tokenized=True,
        sizes=40,
        seeds=[0, 1, 2],
        out=tmp_path / "r",
        quiet=True,
    )
    rows = read_csv(tmp_path / "r/results.csv")
    values = np.array([float(row["perplexity"]) for row in rows if row["model"] == "kn2"])
    deviation = np.sqrt(((values - values.mean()) ** 2).sum() / 2)
    assert deviation > 0.1
    ranking = Results(tmp_path / "r").main_slots
    _, table = comparisons.seed_spread(ranking)
    printed = next([float(cell) for cell in row[1:]] for row in table.rows if row[0] == "kn2")
    expected = [3, values.mean(), deviation, values.min(), values.max()]
    assert printed == pytest.approx(expected, abs=0.006)
    # The test text has five sentences, so the difference stands bare, and the page says why.
    differences, _ = comparisons.paired_differences(ranking)
    first_seed = {row["model"]: float(row["perplexity"]) for row in rows if row["seed"] == "0"}
    ((model, against, _, gap, _),) = differences.rows
    assert differences.headings[3:] == ["Difference in slot perplexity", "Ratio"]
    assert float(gap) == pytest.approx(first_seed[model] - first_seed[against], abs=0.006)
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    header, _, _ = page.partition("</header>")
    assert "too few items to test the difference" in header
    assert "an interval or a p-value needs at least 20 different sentences" in header
