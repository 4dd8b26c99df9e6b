"""A log hears of long work about once a minute."""

from itertools import count

import pytest

from lmcompare.models import progress
from lmcompare.trained import scorer
from tests.support import markov_texts, trained


def test_a_log_gets_a_line_a_minute_with_the_time_left(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with progress.showing_progress(True):
        for _ in progress.with_progress(range(10), 10, "training"):
            clock[0] += 20
    assert capsys.readouterr().err.splitlines() == [
        "training: 30%, about 02:20 left",
        "training: 60%, about 01:20 left",
        "training: 90%, about 00:20 left",
    ]


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("name", ["sp", "sp-plus"])
def test_training_reports_unless_it_is_quiet(monkeypatch, capsys, name, wanted):
    monkeypatch.setattr(progress, "monotonic", count(step=60).__next__)
    with progress.showing_progress(wanted):
        trained(name, markov_texts(train=1100)[0])
    assert ("left" in capsys.readouterr().err) == wanted


def test_a_run_says_what_it_is_working_on(monkeypatch, cli, data):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    outcome = cli("run", *data, "--models", "kn1", "--sizes", 100, 200, "--jobs", 2)
    assert ": working on kn1 (" in outcome.err


@pytest.mark.parametrize("quiet", [False, True])
def test_scoring_and_filling_report_unless_they_are_quiet(monkeypatch, capsys, harbour, quiet):
    model = harbour("kn2")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(scorer, "CHARACTERS_AT_ONCE", 1)
    model.score(["The boat leaves.", "We row."], quiet=quiet)
    model.fill(["The ___ leaves.", "We ___."], quiet=quiet)
    log = capsys.readouterr().err
    assert ("Scoring: 50%" in log) != quiet
    assert ("Filling: 50%" in log) != quiet
