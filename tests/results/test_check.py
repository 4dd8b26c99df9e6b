import json
import shutil
from xml.etree import ElementTree

import pytest

from tests.support import start

ORDERING = "kn2-both beats kn2, significantly"


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    process = start(
        "run", *data, "--sizes", "all", "--models", "kn2", "kn2", "kn2-both", "--out", folder
    )
    process.communicate()
    assert process.returncode == 0
    return folder


@pytest.fixture
def check(cli, finished, tmp_path):
    """Checks a copy of the run, as on another machine, after an edit to its pinned results."""
    assert (
        cli("check", finished, "--against", "pins.json", "--update", "--expect", ORDERING).status
        == 0
    )
    shutil.copytree(finished, tmp_path / "moved")

    def run(edit=lambda pins: None, *flags):
        edit(pins := json.loads((tmp_path / "pins.json").read_text(encoding="utf-8")))
        (tmp_path / "edited.json").write_text(json.dumps(pins), encoding="utf-8")
        return cli("check", "moved", "--against", "edited.json", *flags)

    return run


def scale(metric, factor):
    def edit(pins):
        pins["results"][0]["metrics"][metric] *= factor

    return edit


@pytest.mark.parametrize(
    ("edit", "flags", "status", "shown"),
    [
        (scale("perplexity", 0.999), [], 0, "| holds |"),
        (scale("perplexity", 0.99), [], 1, "| REGRESSED |"),
        (scale("perplexity", 0.99), ["--tolerance", "perplexity=0.02"], 0, "Check passed"),
        (scale("perplexity", 1.1), [], 0, "| improved |"),
        (scale("top1", 1.1), [], 1, "| REGRESSED |"),
        (scale("top1", 0.9), [], 0, "| improved |"),
        (lambda pins: pins["results"][0].update(model="gone"), [], 1, "| MISSING |"),
        (lambda pins: pins["results"].pop(), [], 0, "| new |"),
        (lambda pins: pins["orderings"].append("kn2 beats kn2-both"), [], 1, "| BROKEN |"),
        (lambda pins: None, ["--expect", "kn2 beats kn2 (2)"], 1, "| BROKEN |"),
        (lambda pins: None, ["--expect", "`kn2` beats `sp`"], 1, "no result for sp"),
        (lambda pins: None, ["--expect", "kn2 beats kn2-both on slot"], 1, "tasks are slots"),
        (lambda pins: None, ["--expect", "kn2 wins"], 2, "A beats B"),
        (lambda pins: None, ["--tolerance", "speed=1"], 2, "speed"),
        (
            lambda pins: pins["signature"].update(test="other"),
            [],
            2,
            "They differ in: the test text.",
        ),
        (lambda pins: pins.update(results=[]), [], 2, "pins no results"),
        (lambda pins: pins["results"][0].update(metrics={}), [], 2, "metrics"),
        (
            lambda pins: pins["results"][0].update(metrics={"perplexty": 9}),
            [],
            2,
            "did you mean 'perplexity'",
        ),
        (scale("perplexity", -1), [], 2, "cannot be -"),
        (scale("perplexity", 0), [], 2, "cannot be 0"),
        (scale("top1", 100), [], 2, "the top1 of kn2"),
        (lambda pins: pins.update(format_version=9), [], 2, "newer"),
        (lambda pins: pins.update(results="?"), [], 2, "edited.json: damaged"),
        (
            lambda pins: pins["tolerances"].update(top1="1%"),
            [],
            2,
            "tolerances.top1: input should be a valid number",
        ),
        (lambda pins: pins.update(format_version="1"), [], 2, "no format_version"),
        (lambda pins: None, ["--junit", "pins.json"], 2, "not JUnit XML"),
    ],
)
def test_statuses(check, edit, flags, status, shown):
    outcome = check(edit, *flags)
    assert outcome.status == status
    assert shown in outcome.out + outcome.err


def test_junit_and_repinning(check, cli, tmp_path):
    assert check(scale("perplexity", 1), "--junit", "out.xml").status == 0
    assert check(scale("perplexity", 0.5), "--junit", "out.xml").status == 1
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("testcase/failure"))) == (
        "16",
        "1",
        1,
    )
    assert cli("check", "moved", "--against", "edited.json", "--update").status == 0
    assert (tmp_path / "edited.json").read_text(encoding="utf-8") == (
        tmp_path / "pins.json"
    ).read_text(encoding="utf-8")


@pytest.mark.parametrize("part", ["signature", "data", "experiment", "models"])
def test_results_with_an_empty_part_are_refused_and_junit_says_so(check, tmp_path, part):
    path = tmp_path / "moved/results.json"
    path.write_text(
        json.dumps(json.loads(path.read_text(encoding="utf-8")) | {part: {}}), encoding="utf-8"
    )
    outcome = check(scale("perplexity", 1), "--junit", "out.xml")
    assert (outcome.status, "results.json: damaged" in outcome.err) == (2, True)
    assert "damaged" in ElementTree.parse(tmp_path / "out.xml").find(
        "testsuite/testcase/failure"
    ).get("message")


def test_a_failed_check_fails_also_into_a_closed_pipe(check, tmp_path):
    check(scale("perplexity", 0.5))
    process = start("check", "moved", "--against", "edited.json", cwd=tmp_path)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (1, "")
