import json

import pytest

from tests.support import markov_lines, read_csv, write

EXPERIMENT = """
train = "train"
test = "test"
tokenized = true
sizes = "all"
[[models]]
name = "tests.plugins:Unigram"
label = "tuned"
settings = { add = 500 }
tune = { trials = 5, space = { add = { low = 0.01, high = 1000, log = true } } }
"""


def test_the_test_text_cannot_change_what_is_chosen(cli, tmp_path):
    write(tmp_path / "e.toml", [EXPERIMENT])
    lines = markov_lines(100, 1)
    write(tmp_path / "train", lines)
    write(tmp_path / "dev", markov_lines(40, 2))
    # The rarest word alone, on which the most smoothing would win.
    rare = [min(words := " ".join(lines).split(), key=words.count)] * 50

    def run(out, test, *flags):
        write(tmp_path / "test", test)
        assert cli("run", "e.toml", "--out", out, *flags).status == 0
        return json.loads((tmp_path / out / "results.json").read_text(encoding="utf-8"))

    first, second = (
        run("a", markov_lines(40, 3), "--dev", "dev"),
        run("b", rare, "--dev", "dev", "--jobs", 1),
    )
    (search,) = first["tuning"]
    assert second["tuning"] == [search]
    assert (len(search["trials"]), search["trials"][0]["settings"]) == (5, {"add": 500})
    assert (
        search["chosen"] == min(search["trials"], key=lambda trial: trial["perplexity"])["settings"]
    )
    assert first["models"]["tuned"]["settings"] == search["chosen"] != {"add": 500}
    assert "a budget of 5 trials" in (tmp_path / "a/report.html").read_text(encoding="utf-8")

    write(tmp_path / "dev", rare)
    assert run("c", rare[:9], "--dev", "dev")["tuning"][0]["chosen"] != search["chosen"]

    without_dev = run("d", rare)["tuning"][0]
    assert (
        without_dev["train_sentences"],
        read_csv(tmp_path / "d/results.csv")[0]["train_sentences"],
    ) == (95, "100")


def trials_of(cli, data, tmp_path, name, space):
    lines = ['sizes = "all"', "[[models]]", f'name = "{name}"']
    lines.append(f"tune = {{ trials = 5, space = {{ {space} }} }}")
    outcome = cli("run", write(tmp_path / "e.toml", lines), *data, "--out", "r", "--jobs", 1)
    assert outcome.status == 0, outcome.err
    (search,) = json.loads((tmp_path / "r/results.json").read_text(encoding="utf-8"))["tuning"]
    return search["trials"]


def test_a_range_of_an_lstms_units_gives_whole_numbers(cli, data, tmp_path):
    pytest.importorskip("torch")
    own, *drawn = trials_of(cli, data, tmp_path, "lstm:passes=1", "units = { low = 8, high = 64 }")
    assert own["settings"] == {"units": None}
    for trial in drawn:
        assert trial["failure"] is None
        assert trial["settings"]["units"] in range(8, 65)


PLUGIN = """
from dataclasses import dataclass
from typing import Literal
from pydantic import PositiveInt
from tests.plugins import Unigram

@dataclass
class Typed(Unigram):
    optional: PositiveInt | None = None
    or_all: int | Literal["all"] = "all"
    several: tuple[int, ...] = (1,)
    fraction: float | None = None

class Choosy(Unigram):
    def __init__(self, add: float = 1.0):
        if 1 < add < 9:
            raise ValueError("only the ends will do")
        self.add = add
"""


def test_whole_numbers_are_drawn_however_they_are_annotated(cli, data, tmp_path):
    write(tmp_path / "annotated.py", [PLUGIN])
    kinds = {"optional": int, "or_all": int, "several": int, "fraction": float}
    space = ", ".join(f"{name} = {{ low = 1, high = 90 }}" for name in kinds)
    _, *drawn = trials_of(cli, data, tmp_path, "annotated:Typed", space)
    for trial in drawn:
        assert trial["failure"] is None
        assert {name: type(value) for name, value in trial["settings"].items()} == kinds


def test_a_drawn_value_that_the_model_refuses_is_a_failed_trial(cli, data, tmp_path):
    write(tmp_path / "choosy.py", [PLUGIN])
    own, *drawn = trials_of(cli, data, tmp_path, "choosy:Choosy", "add = { low = 0.99, high = 9 }")
    assert own["failure"] is None
    assert [trial["failure"] for trial in drawn] == ["choosy:Choosy: only the ends will do"] * 4
