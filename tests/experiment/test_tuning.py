import json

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
        return json.loads((tmp_path / out / "results.json").read_text())

    first, second = run("a", markov_lines(40, 3), "--dev", "dev"), run("b", rare, "--dev", "dev", "--jobs", 1)
    (search,) = first["tuning"]
    assert second["tuning"] == [search]
    assert (len(search["trials"]), search["trials"][0]["settings"]) == (5, {"add": 500})
    assert search["chosen"] == min(search["trials"], key=lambda trial: trial["perplexity"])["settings"]
    assert first["models"]["tuned"]["settings"] == search["chosen"] != {"add": 500}
    assert "a budget of 5 trials" in (tmp_path / "a/report.html").read_text()

    write(tmp_path / "dev", rare)
    assert run("c", rare[:9], "--dev", "dev")["tuning"][0]["chosen"] != search["chosen"]

    without_dev = run("d", rare)["tuning"][0]
    assert (without_dev["train_sentences"], read_csv(tmp_path / "d/results.csv")[0]["train_sentences"]) == (95, "100")
