"""`human` from its flags to its files, mostly with columns of surprisal in place of models."""

import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from lmcompare.report import human
from lmcompare.results.finished_run import Results
from tests.support import CORPORA, ROOT

SHAPE = ("--word-field", "word", "--item-field", "item", "--order-field", "position")


@pytest.fixture
def table():
    """Three readers, whose times rise by 5 ms a bit of `true`, and by 2 ms on the next word."""
    words = pd.read_csv(CORPORA / "reading-times.csv")[["item", "position", "word"]]
    random = np.random.RandomState(0)
    for name in ("true", "noise", "other noise"):
        words[name] = random.gamma(3, 2, len(words)).round(3)
    mean = 250 + 5 * words.true + 2 * words.groupby("item").true.shift(fill_value=0)
    readers = [words.assign(rt=mean + random.normal(0, 15, len(words))) for _ in range(3)]
    return pd.concat(readers, ignore_index=True).assign(email="someone@example.org")


@pytest.fixture
def run(cli, tmp_path):
    def run(table, *flags):
        table.to_csv(tmp_path / "t.csv", index=False)
        return cli("human", "t.csv", *SHAPE, "--measures", "rt", "--out", "r", *flags)

    return run


def test_one_command_gives_the_verdict_the_coefficients_and_the_words(run, table, tmp_path):
    table.loc[table.word == "ferry", "noise"] = np.nan
    models = ["column:true:label=a", "column:noise:label=b", "column:other noise"]
    flags = ["--spillover", "1", "--exclude", "last", "--range", "-5", "3000", "--log"]
    outcome = run(table, "--models", *models, *flags)
    assert outcome.status == 0, outcome.err
    assert "The surprisal of a adds to the controls: the total slope is 0.02" in outcome.out
    assert "That of" in outcome.out

    folder = tmp_path / "r"
    words = pd.read_csv(folder / "items/human.csv")
    assert not words.used_rt[words.word == "ferry"].any()  # for every model alike
    used = words[words.used_rt == 1].rename(columns=lambda name: name.removesuffix("_a"))
    stored = pd.read_csv(folder / "coefficients.csv").query("model == 'a'")
    refitted = smf.ols(f"rt ~ {' + '.join(stored.term[1:])}", used).fit().params
    assert stored.value.tolist() == pytest.approx(refitted.tolist(), rel=1e-6)
    metrics = pd.read_csv(folder / "metrics.csv").query("model == 'a'").set_index("metric").value
    assert metrics["total_slope"] == pytest.approx(refitted[-2:].sum())
    assert metrics["word_perplexity"] == pytest.approx(2 ** used.surprisal.mean())
    assert (folder / "fit-1.png").exists()
    assert "natural logarithms" in (folder / "methods.md").read_text(encoding="utf-8")
    assert "surprisal_lag1</td>" in (folder / "report.html").read_text(encoding="utf-8")
    assert "email" not in str(Results(folder).totals.item_table("human"))


def test_a_column_of_a_models_own_surprisal_fits_as_the_model_does(run, table, harbour, tmp_path):
    model = harbour("kn2")
    model.save(tmp_path / "kn2.model")
    scored = model.score(table, word_field="word", item_field="item", order_field="position")
    outcome = run(scored, "--models", "kn2.model", "column:surprisal", "--spillover", "2")
    assert outcome.status == 0, outcome.err
    metrics = pd.read_csv(tmp_path / "r/metrics.csv")
    first, second = (own.value.tolist() for _, own in metrics.groupby("model"))
    assert first == pytest.approx(second)
    assert pd.read_csv(tmp_path / "r/differences.csv").p.tolist() == [1]
    assert "shown to add" in outcome.out
    assert not human.fit_pictures(Results(tmp_path / "r").rankings)  # two models show no trend


@pytest.mark.parametrize(
    ("model", "value", "message"),
    [
        ("column:true", 40, "but 40 for the same word at t.csv:5"),
        ("column:true", -2, "t.csv:5: the column 'true' holds -2, and surprisal is never negative"),
        ("column:ture", 1, "no column 'ture' (did you mean 'true'?)"),
        ("column:rt", 1, "'rt' is both a measure and a model"),
        ("column:noise:start=false", 1, "takes no setting but label="),
    ],
)
def test_a_column_that_is_no_surprisal_is_refused(run, table, tmp_path, model, value, message):
    table.loc[3, "true"] = value
    outcome = run(table, "--models", model)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not (tmp_path / "r/results.json").exists()


def test_only_human_takes_a_column(cli):
    outcome = cli("pairs", CORPORA / "pairs.csv", "--models", "column:good")
    assert outcome.status == 2
    assert "only `human` takes" in outcome.err


def test_a_two_sided_model_on_pieces_is_refused(run, table):
    text = ["--corpus", CORPORA / "harbour.txt", "--pieces", "200"]
    outcome = run(table, "--models", "kn2-both", *text)
    assert outcome.status == 2
    assert "pieces" in outcome.err


def test_an_earlier_run_keeps_its_intervals_and_has_no_p(cli, tmp_path):
    shutil.copytree(ROOT / "tests/stored/v3/run", tmp_path / "r")
    ranking = Results(tmp_path / "r").of_task("human")
    best, second, *_ = ranking.ranked(ranking.at_size())
    assert np.isfinite(ranking.estimate(best)).all()
    difference = ranking.difference(best, second)
    assert difference.gap.value == pytest.approx(
        ranking.estimate(best).value - ranking.estimate(second).value
    )
    assert np.isnan(difference.p)
    assert any("Run it again" in note for note in ranking.record.notes)

    shutil.copy(ROOT / "tests/stored/v3/baseline.json", tmp_path)
    check = ["check", "r", "--against", "baseline.json", "--expect"]
    ordering = f"{best.name} beats {second.name} on {ranking.title}"
    assert cli(*check, ordering).status == 0
    outcome = cli(*check, f"{ordering}, significantly")
    assert outcome.status == 2
    assert "run it again" in outcome.err
