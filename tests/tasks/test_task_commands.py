"""The commands of the tasks, the slope and controls of `human`, and pairs after a context."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from wordfreq import zipf_frequency

from tests.support import CORPORA, figures, loaded, read_csv

TIMES = CORPORA / "reading-times.csv"
BY_WORD = {"word_field": "word", "item_field": "item", "order_field": "position"}


@pytest.mark.parametrize(
    ("name", "file", "settings"),
    [
        ("pairs", "pairs.csv", {"per": "word"}),
        ("suites", "suite.json", {}),
        ("human", TIMES.name, BY_WORD | {"measures": "made_up_rt", "spillover": "1"}),
    ],
)
def test_a_command_gives_the_numbers_of_a_run(cli, monkeypatch, name, file, settings):
    monkeypatch.setattr("lmcompare.report.files.report_page", lambda *_: {})  # drawing is slow
    shared = ["--models", "kn2", "--corpus", CORPORA / "harbour.txt", "--jobs", 1]
    flags = [f"--{setting.replace('_', '-')}={value}" for setting, value in settings.items()]
    outcome = cli(name, CORPORA / file, *flags, *shared, "--out", "command")
    assert outcome.status == 0, outcome.err
    typed = "".join(f",{setting}={value}" for setting, value in settings.items())
    task = f"{name}:path={CORPORA / file},label={name}{typed}"
    assert cli("run", "--tasks", task, "--sizes", "all", *shared, "--out", "run").status == 0
    for table in ("metrics.csv", f"items/{name}.csv"):
        rows = read_csv(Path("command", table))
        assert rows
        assert rows == read_csv(Path("run", table))


def test_the_slope_and_its_interval_equal_least_squares(harbour):
    model = harbour("kn3")
    table = pd.read_csv(TIMES).rename(columns={"position": "place", "made_up_rt": "my rt"})
    by_word = BY_WORD | {"order_field": "place"}
    controls = ["length", "frequency", "position", "punctuation"]
    settings = {"measures": ["my rt"], "only_controls": controls, "spillover": 1, **by_word}
    task = loaded({"name": "human", "path": table, **settings}, keep_repeats=True)
    slope = figures(task, model)["slope", "my rt"]

    own = pd.DataFrame({"surprisal": model.score(table, **by_word).surprisal})
    own["length"] = table.word.str.len()
    own["frequency"] = [zipf_frequency(word, "en") for word in table.word]
    own["punctuation"] = table.word.str.contains(r"\W$").astype(float)
    lagged = own.groupby(table["item"]).shift()
    predictors = np.column_stack([own, lagged, table.place, np.ones(len(table))])
    is_used = (table.place > 2) & table["my rt"].notna()

    def fitted(rows):
        return np.linalg.lstsq(predictors[rows], table["my rt"][rows], rcond=None)[0][0]

    without = np.array([fitted(is_used & (table["item"] != item)) for item in set(table["item"])])
    value = fitted(is_used)
    reach = stats.t.ppf(0.975, 24) * np.sqrt(24 / 25 * ((without - value) ** 2).sum())
    assert slope == pytest.approx((value, value - reach, value + reach), rel=1e-5)

    formulas, rows_used = task.items.listings
    terms = " + ".join([*controls, "length_lag1", "frequency_lag1"])
    expected = [f"`my rt` ~ {terms}", f"`my rt` ~ {terms} + surprisal + surprisal_lag1"]
    assert [formula for _, formula in formulas.rows] == [*expected, "punctuation_lag1"]
    assert rows_used.rows[0][2] == str(is_used.sum())


@pytest.mark.parametrize("per", ["sentence", "word"])
def test_a_pair_is_scored_after_its_context(harbour, per):
    model = harbour("kn3")
    pair = {"before": "The old keeper", "good": "climbs the steps at dusk.", "bad": "the sea."}
    task = loaded({"name": "pairs", "path": pd.DataFrame([pair]), "context": "before", "per": per})
    columns = task.analysed(task.score(model, "frozen")).columns
    context = model.score(pair["before"]).surprisal.sum()
    expected = {}
    for side in ("good", "bad"):
        total = model.score(f"{pair['before']} {pair[side]}", "item").surprisal[0] - context
        expected[side] = total / (len(pair[side].split()) if per == "word" else 1)
        assert columns[f"{side}_surprisal"] == pytest.approx([expected[side]], abs=1e-4)
    assert columns["right"] == [float(expected["good"] < expected["bad"])]
