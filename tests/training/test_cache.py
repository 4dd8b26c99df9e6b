import os

import numpy as np
import pytest

from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.specs import ModelSpec
from lmcompare.text.tokenizer import Tokenizer
from lmcompare.training import cache
from lmcompare.training.cache import ModelCache
from lmcompare.training.recipe import Recipe
from lmcompare.training.trainer import Trainer
from tests.plugins import Unigram
from tests.support import markov_texts, read_csv, write

TRAIN, TEST = markov_texts()


def test_a_further_task_or_mixture_retrains_nothing_and_a_damaged_entry_is_retrained(
    cli, data, tmp_path
):
    slow, log = f"tests.plugins:Slow:log={tmp_path / 'fits'}", tmp_path / "fits.txt"
    dev, pairs = (
        write(tmp_path / "dev", ["w1 w2 w3"]),
        write(tmp_path / "p.csv", ["good,bad", "w0 x,w9 x", "w1 x,w8 x"]),
    )
    run = "run", *data, "--dev", dev, "--sizes", "all", "--out", "r", "--models", slow
    assert cli(*run).status == 0
    assert (
        cli(*run, f"mixture:members=kn2+{slow}", "--tasks", "slots", f"pairs:path={pairs}").status
        == 0
    )
    assert log.read_text(encoding="utf-8") == "300\n"
    before = read_csv(tmp_path / "r/metrics.csv")
    for entry in (tmp_path / "r/jobs/models").iterdir():
        entry.write_bytes(entry.read_bytes()[:300])
    for scores in (tmp_path / "r/jobs").glob("*.npz"):
        scores.unlink()  # or else they would be reused, and no model would be needed
    outcome = cli(*run, "--tasks", f"slots:text={data[3]}")
    assert (outcome.status, log.read_text(encoding="utf-8")) == (0, "300\n300\n")
    assert "was damaged, so tests.plugins:Slow was trained again" in outcome.err
    assert read_csv(tmp_path / "r/metrics.csv")[0]["value"] == before[0]["value"]


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A cache for which every model is slow."""
    monkeypatch.setattr(cache, "_QUICK_SECONDS", -1)
    return ModelCache(tmp_path, 1e9)


def recipe(spec):
    return Recipe(ModelSpec.of(spec), TRAIN, 0)


def test_a_curve_comes_back_whole_and_serves_as_a_member(store, monkeypatch):
    sp = recipe("sp")

    def points():
        curve = Trainer(TRAIN, None, Tokenizer(), store).curve(sp, [50, 200])
        return [
            (score_slots(point.model, TEST, "online").log_prob, point.trace, point.fit_seconds)
            for point in curve
        ]

    first = points()
    monkeypatch.setattr(sp.spec.model_class, "start", None)  # training would now fail
    np.testing.assert_equal(points(), first)
    member = Trainer(TRAIN[:50], None, Tokenizer(), store).trained(sp)
    np.testing.assert_array_equal(score_slots(member.model, TEST, "online").log_prob, first[0][0])


def test_a_model_whose_state_leaves_something_out_is_not_kept(store):
    class Forgetful(Unigram):
        power = 1

        def fit(self, train, dev):
            super().fit(train, dev)
            self.power = 2

        def scores(self, sentences):
            return super().scores(sentences) * self.power

    trainer = Trainer(TRAIN, None, Tokenizer(), store)
    trainer.trained(recipe(Forgetful))
    assert not list(store.folder.iterdir())
    trainer.trained(recipe(Unigram))
    assert len(list(store.folder.iterdir())) == 1


def test_the_model_used_longest_ago_makes_room(store):
    def train(rate):
        before = set(store.folder.iterdir())
        Trainer(TRAIN[:20], None, Tokenizer(), store).trained(recipe(f"sp:rate={rate}"))
        return next(iter(set(store.folder.iterdir()) - before), None)

    first, second = train(1), train(2)
    for age, path in enumerate((first, second)):
        os.utime(path, (age, age))
    store.budget = 2.5 * first.stat().st_size
    assert train(1) is None
    assert {train(3), first} == set(store.folder.iterdir())
