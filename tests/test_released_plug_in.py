"""A model written for the first release, which uses all that it offered."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax

import lmcompare
from lmcompare.models.contract import Cost
from tests.plugins import Unigram
from tests.support import read_csv


@dataclass
class Released(lmcompare.Model):
    log: str = ""
    context = "none"
    needs_dev = True
    caveat = "an old friend"

    def prepare(self, train):
        self.add = float(Path(self.log).with_name("outside").read_text())  # a side effect
        return str(self.add)

    def fit(self, train, dev):
        with open(self.log, "a") as stream:
            stream.write(f"{len(train)} {dev and len(dev)} {self.add} {getattr(self, 'tuned_', None)}\n")
        if dev is not None:
            self.tuned_ = len(dev)
        self.counts_ = train.counts() + self.add

    def log_probs(self, sentences):
        return np.tile(log_softmax(np.log(self.counts_)), (len(sentences.tokens), 1))

    def partial_fit(self, sentences):
        self.counts_ = self.counts_ + sentences.counts()

    def chain_log_probs(self, sentences):
        return np.full(len(sentences.tokens) + len(sentences), -np.log(len(self.counts_) + 1))

    def checked_chain_log_probs(self, sentences):
        return self.chain_log_probs(sentences), "Checked by its author."

    def cost(self, train, test):
        return Cost(1.0, 1e6)

    def parameters(self):
        return len(self.counts_)

    def notes(self):
        return ["Warning: it is old.", "It counts."]


def test_it_is_called_and_reported_as_it_was(cli, data, tmp_path):
    (tmp_path / "outside").write_text("2")
    spec = f"tests.test_released_plug_in:Released:log={tmp_path / 'calls'}"
    outcome = cli("run", *data, "--sizes", "all", "--models", spec, "--out", "r")
    assert (tmp_path / "calls").read_text() == "285 15 2.0 None\n300 None 2.0 15\n"
    assert ("Warning: it is old." in outcome.err, "It counts." in outcome.err) == (True, False)
    assert "(an old friend)" in outcome.out
    frozen, online = read_csv(tmp_path / "r/results.csv")
    # As the first release gave them.
    assert [float(row["perplexity"]) for row in (frozen, online)] == pytest.approx([13.76570015, 13.76697423], rel=1e-8)
    assert (float(frozen["chain_perplexity"]), frozen["parameters"]) == (24, "23")
    assert all(note in (tmp_path / "r/report.html").read_text() for note in ("It counts.", "Checked by its author."))


def test_helpers_with_names_that_later_gained_a_meaning_do_no_harm(data):
    class Helped(Unigram):
        def next_log_probs(self, prefix, candidates):
            raise NotImplementedError

        def word_scores(self):
            raise NotImplementedError

    settings = {"train": data[1], "test": data[3], "tokenized": True, "sizes": [10, 300]}
    table = lmcompare.compare([Helped, Unigram], **settings)
    assert list(table.perplexity[:2]) == list(table.perplexity[2:])
    assert table.chain_perplexity.isna().all()
