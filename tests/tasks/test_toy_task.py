"""A task of a few lines gets everything else from the frame."""

import json
from dataclasses import dataclass

import numpy as np

import lmcompare
from lmcompare.evaluation.metrics import Layout, share_of
from lmcompare.stimuli.words import Words
from lmcompare.storage import digest
from lmcompare.tasks.contract import Analysis, EvaluationSet
from lmcompare.tasks.word_task import WordTask
from lmcompare.text.items import Item
from tests.support import CORPORA, markov_lines, read_csv


@dataclass(kw_only=True)
class Backwards(WordTask):
    """Is a sentence likelier than its words in reverse?"""

    def metrics(self):
        return [share_of("forwards", "Prefers forwards", "right")]

    def load(self, dataset):
        lines = [line for line in markov_lines(80, 3) if line.count(" ") > 3]
        backwards = [" ".join(line.split()[::-1]) for line in lines]
        self.words = Words.of([Item(line) for line in lines + backwards])
        return EvaluationSet(Layout(np.arange(len(lines))), digest(lines))

    def analyse(self, scored):
        forwards, backwards = self.words.totals(scored).reshape(2, -1)
        right = forwards < backwards - 1e-6
        return Analysis({"right": right, "count": np.ones(len(right))})


def test_it_gets_intervals_curves_resuming_and_the_gate(cli, data, tmp_path, capfd):
    settings = {"train": data[1], "tokenized": True, "sizes": [30, 300], "out": "r"}
    lmcompare.evaluate(["kn1", "kn2"], tasks=Backwards(label="toy"), **settings)
    small, large = (row for row in read_csv(tmp_path / "r/metrics.csv") if row["model"] == "kn2")
    assert (small["train_sentences"], large["metric"]) == ("30", "forwards")
    assert 0.5 < float(large["low"]) < float(large["value"]) <= float(large["high"])
    assert "against training size" in (tmp_path / "r/report.html").read_text(encoding="utf-8")
    lmcompare.evaluate(["kn1", "kn2"], tasks=Backwards(label="toy"), **settings)
    assert "4 of 4 results are already stored" in capfd.readouterr().err
    check = "check", "r", "--against", "pins.json"
    assert cli(*check, "--update", "--expect", "kn2 beats kn1 on toy, significantly").status == 0
    pins = json.loads((tmp_path / "pins.json").read_text(encoding="utf-8"))
    pins["results"][0]["metrics"]["forwards"] += 0.01
    (tmp_path / "pins.json").write_text(json.dumps(pins), encoding="utf-8")
    assert cli(*check).status == 1


def test_another_analysis_of_the_same_items_calls_no_model(harbour, tmp_path, capfd):
    harbour("kn3").save(tmp_path / "m")
    task = f"human:path={CORPORA / 'reading-times.csv'},word_field=word,item_field=item,measures="
    gains = set()
    for analysis in (
        "made_up_rt",
        "made_up_rt,spillover=1",
        "made_up_cloze,only_controls=position",
    ):
        models = [lmcompare.load(tmp_path / "m"), "kn1"]
        text = {"corpus": CORPORA / "harbour.txt", "sizes": "all"}
        table = lmcompare.evaluate(models, tasks=task + analysis, **text, out=tmp_path / "r")
        assert ("2 of 2 results are already stored" in capfd.readouterr().err) == bool(gains)
        gains.add(table.value[0])
    assert len(gains) == 3
