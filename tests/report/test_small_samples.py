"""Whole runs on few items, as this release stores them and as the last one did."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

import lmcompare
from lmcompare.evaluation.methods import METHODS
from lmcompare.evaluation.statistics import Estimate
from lmcompare.experiment.summing_up import SummingUp
from lmcompare.report import provenance
from lmcompare.results.finished_run import Results
from lmcompare.results.store import Store
from lmcompare.tasks.pairs import PairsTask
from lmcompare.tasks.suites import SuitesTask
from tests.support import CORPORA, ROOT, markov_lines, read_csv, write


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes most of a small run's time."""
    monkeypatch.setattr(
        "lmcompare.report.files.report_files", lambda results: {"results.json": results.encoded}
    )


def pairs_task(path, verdicts, groups=None):
    """Both models are right on a `=` and wrong on a `0`. Only the first is right on a `+`."""
    words = {"=": ("often", "never"), "0": ("never", "often"), "+": ("left", "right")}
    lines = ["good,bad,group"]
    for number, verdict in enumerate(verdicts):
        good, bad = words[verdict]
        lines.append(f"{good} w{number},{bad} w{number},{groups[number] if groups else 'a'}")
    return f"pairs:path={write(path, lines)}"


def run_on_unigrams(folder, task):
    models = []
    for word in ("left", "right"):
        text = "often " * 20 + f"never left right {word} " * 5
        models.append({"name": lmcompare.train("kn1", texts=[text], tokenized=True), "label": word})
    lmcompare.evaluate(models, tasks=task, out=folder, quiet=True, jobs=1)


def run_on_harbour(folder, task):
    settings = {"corpus": CORPORA / "harbour.txt", "sizes": "all", "quiet": True, "jobs": 1}
    lmcompare.evaluate(["kn3", "kn1"], tasks=task, out=folder, **settings)


class BootstrapOverParts(type(METHODS["bootstrap"])):
    def measure(self, metric, parts, independent):
        by_part = np.ma.masked_invalid([part.resampled(metric) for part in parts])
        values = by_part.mean(axis=0).filled(np.nan)
        return Estimate.of(values[0], values[1:]), values


def as_the_last_release(run, folder, task):
    """That release bootstrapped every metric, and kept statistics but no method or word scores."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS, "bootstrap", BootstrapOverParts())
        for kind in (PairsTask, SuitesTask):

            def bootstrapped(task, metrics=kind.metrics):
                return [replace(metric, method="bootstrap") for metric in metrics(task)]

            patch.setattr(kind, "metrics", bootstrapped)

        def storing_statistics(summing_up, label, cells, *rest, rows=SummingUp._rows):
            store = Store(folder)
            for cell in cells:
                scores = store.load(cell.key)
                analysis = summing_up.tasks[cell.task].analysed(scores)
                store.save(cell.key, replace(scores, statistics=analysis.statistics))
            return rows(summing_up, label, cells, *rest)

        patch.setattr(SummingUp, "_rows", storing_statistics)
        run(folder, task)
    content = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    for stored in content["tasks"].values():
        for metric in stored["metrics"]:
            del metric["method"]
    (folder / "results.json").write_text(
        json.dumps(content | {"format_version": 2}), encoding="utf-8"
    )


def differences(folder):
    found = []
    for ranking in Results(folder).rankings:
        for metric in ranking.task.metrics:
            difference = ranking.difference(*ranking.at_size(), metric)
            found.append([*difference.gap, difference.p])
    return np.array(found)


def test_three_pairs_of_ten_are_not_significant(cli, tmp_path):
    run_on_unigrams(tmp_path / "r", pairs_task(tmp_path / "p.csv", "+++=====00"))
    first = read_csv(tmp_path / "r/metrics.csv")[0]
    interval = float(first["low"]), float(first["high"])
    assert interval == pytest.approx(tuple(binomtest(8, 10).proportion_ci()))
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert "is not significant (p = 0.250)" in page
    assert "do not differ significantly" in page
    assert " best" not in page.partition("</style>")[2]
    assert "narrower" not in page
    assert "resamples" not in page
    ordering = "left beats right, significantly"
    cli("check", "r", "--against", "pins.json", "--update", "--expect", ordering)
    outcome = cli("check", "r", "--against", "pins.json")
    assert outcome.status == 1
    assert "p = 0.250" in outcome.out


def test_only_a_significant_lead_is_called_best(tmp_path):
    run_on_unigrams(tmp_path / "r", pairs_task(tmp_path / "p.csv", "++++++==00"))
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert "tells the pairs apart best" in page
    assert "is significant (p = 0.031)" in page


def test_seven_sentences_give_no_verdict_and_the_run_says_why(cli, data, tmp_path):
    test = write(tmp_path / "seven.txt", markov_lines(7, 3))
    flags = "--models", "kn2", "uniform", "--sizes", "all", "--out", "r"
    outcome = cli("run", *data[:2], "--test", test, *data[4:], *flags)
    assert "too few items to test" in outcome.out
    assert "best" not in outcome.out
    assert "needs at least 20 different sentences" in outcome.err
    assert {row["low"] for row in read_csv(tmp_path / "r/metrics.csv")} == {""}


@pytest.mark.usefixtures("no_report")
def test_a_pair_that_is_in_several_paradigms_is_one_piece_of_evidence(tmp_path):
    lines = ["good,bad,group"]
    for group in "abcd":
        lines += [f"left w{number},right w{number},{group}" for number in range(3)]
    run_on_unigrams(tmp_path / "r", f"pairs:path={write(tmp_path / 'p.csv', lines)}")
    assert differences(tmp_path / "r")[0, -1] == pytest.approx(0.25)


def test_the_stored_run_of_version_2_gets_an_exact_p_value_and_a_notice():
    results = Results(ROOT / "tests/stored/v2/run")
    ranking = results.rankings[1]
    first, second = (ranking.scores(row).statistics["right"] for row in ranking.at_size())
    signs = binomtest(int((first > second).sum()), int((first != second).sum()))
    assert differences(ROOT / "tests/stored/v2/run")[-2, -1] >= signs.pvalue
    assert ranking.task.bootstrapped_as == "pairs"
    assert any(note.startswith("pairs: an earlier release") for note in provenance.notices(results))


@pytest.mark.parametrize("groups", [None, "ababababab", "aabbbbbccc"])
@pytest.mark.usefixtures("no_report")
def test_an_old_run_of_pairs_gets_the_differences_of_a_new_one(tmp_path, groups):
    task = pairs_task(tmp_path / "p.csv", "+=+0=+==0=", groups)
    run_on_unigrams(tmp_path / "new", task)
    as_the_last_release(run_on_unigrams, tmp_path / "old", task)
    assert differences(tmp_path / "old") == pytest.approx(differences(tmp_path / "new"))


@pytest.mark.usefixtures("no_report")
def test_an_old_run_whose_paradigms_cannot_be_told_apart_is_held_to_the_sign_test(tmp_path):
    task = pairs_task(tmp_path / "p.csv", "+=+0=+==0=", "abbabbbbba")
    as_the_last_release(run_on_unigrams, tmp_path / "old", task)
    expected = [(1 / 3 + 2 / 7) / 2, np.nan, np.nan, 0.25]
    assert differences(tmp_path / "old")[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.usefixtures("no_report")
def test_an_old_run_of_suites_gets_the_differences_of_a_new_one(tmp_path):
    task = f"suites:path={CORPORA / 'suite.json'}"
    run_on_harbour(tmp_path / "new", task)
    as_the_last_release(run_on_harbour, tmp_path / "old", task)
    assert differences(tmp_path / "old") == pytest.approx(differences(tmp_path / "new"))
