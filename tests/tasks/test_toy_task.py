"""A task of a few lines gets everything else from the frame."""

import json

import numpy as np

from lmcompare.evaluation.metrics import Layout, Metric, mean_of
from lmcompare.storage import digest
from lmcompare.tasks.contract import Items, Scores, Task
from lmcompare.text.items import Item
from tests.support import read_csv


class Backwards(Task):
    """Is a sentence likelier than its words in reverse?"""

    def metrics(self):
        return [Metric("forwards", "Prefers forwards", mean_of("right"))]

    def load(self, dataset):
        self.sentences = [sentence.words() for sentence in dataset.test.batches(1) if len(sentence.tokens) > 2]
        return Items(Layout(np.arange(len(self.sentences))), digest(self.sentences))

    def score(self, trained, mode):
        def totals(step):
            items = [Item(" ".join(words[::step])) for words in self.sentences]
            return np.array([words.total for words in trained.word_scores(items)])

        return Scores({"right": totals(1) > totals(-1) + 1e-6, "count": np.ones(len(self.sentences))})


def test_it_gets_intervals_curves_resuming_and_the_gate(cli, data, tmp_path):
    task = "tests.tasks.test_toy_task:Backwards:label=toy"
    run = "run", *data, "--models", "kn1", "kn2", "--sizes", 30, 300, "--tasks", task, "--out", "r"
    outcome = cli(*run)
    assert (outcome.status, "Prefers forwards" in outcome.out) == (0, True)
    small, large = (row for row in read_csv(tmp_path / "r/metrics.csv") if row["model"] == "kn2")
    assert (small["train_sentences"], large["metric"]) == ("30", "forwards")
    assert 0.5 < float(large["low"]) < float(large["value"]) < float(large["high"])
    assert "<h2>Learning curves</h2>" in (tmp_path / "r/report.html").read_text()
    assert "4 of 4 results are already stored" in cli(*run).err
    check = "check", "r", "--against", "pins.json"
    assert cli(*check, "--update", "--expect", "kn2 beats kn1 on toy, significantly").status == 0
    pins = json.loads((tmp_path / "pins.json").read_text())
    pins["results"][-1]["metrics"]["forwards"] += 0.01
    (tmp_path / "pins.json").write_text(json.dumps(pins))
    assert cli(*check).status == 1
