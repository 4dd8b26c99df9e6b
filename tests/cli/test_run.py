import json
import subprocess
import sys

import pytest

from tests.support import CORPORA, markov_lines, read_csv, scores_in, write

ISLAND = "--corpus", CORPORA / "island.txt"
COLUMNS = (
    "model context mode seed train_sentences train_tokens slots oov_slots perplexity "
    "perplexity_low perplexity_high perplexity_no_oov top1 top10 chain_perplexity parameters "
    "fit_seconds score_seconds"
)


def test_the_default_line_up_from_text_to_report(cli, data, tmp_path):
    outcome = cli("run", *data, "--out", "a")
    assert outcome.status == 0
    assert "kn5-both" in outcome.out
    assert "left" in outcome.err
    rows = read_csv(tmp_path / "a/results.csv")
    assert list(rows[0]) == COLUMNS.split()
    assert len(rows) == 12 * 5
    assert {row["model"] for row in rows if row["mode"] == "online"} == {"sp"}
    assert all(
        bool(row["chain_perplexity"]) == row["model"].startswith(("kn", "gt")) for row in rows
    )
    assert all(
        float(r["perplexity_low"]) < float(r["perplexity"]) < float(r["perplexity_high"])
        for r in rows
    )

    assert cli("run", *data, "--out", "b", "--jobs", 1).status == 0
    assert scores_in(tmp_path / "a") == scores_in(tmp_path / "b")

    drawn = {
        path: path.read_bytes()
        for path in (tmp_path / "a").glob("[!.]*.*")
        if path.name != "results.json"
    }
    assert {"report.html", "learning-curves.png", "comparison.png", "table.md", "table.tex"} < {
        p.name for p in drawn
    }
    for path in drawn:
        path.unlink()
    assert cli("report", "a").out == outcome.out
    assert {path: path.read_bytes() for path in drawn} == drawn


def test_figures_by_hand(cli, tmp_path):
    """With add-one counts a 4, <unk> 2, b 2; one vocabulary serves every size."""
    train, test = (
        write(tmp_path / "train", ["a a", "a b c"]),
        write(tmp_path / "test", ["z", "a a b"]),
    )
    flags = "--tokenized", "--vocab-size", 2, "--sizes", 1, "all", "--out", "r"
    assert (
        cli(
            "run",
            "--train",
            train,
            "--test",
            test,
            "--models",
            "uniform",
            "tests.plugins:Unigram",
            *flags,
        ).status
        == 0
    )
    small, large, _, unigram = read_csv(tmp_path / "r/results.csv")
    assert float(small["perplexity"]) == float(large["perplexity"]) == 3
    names = "train_tokens", "slots", "oov_slots", "perplexity", "perplexity_no_oov", "top1"
    assert [float(unigram[name]) for name in names] == pytest.approx(
        [5, 4, 1, 64**0.25, 16 ** (1 / 3), 0.5]
    )


def test_an_experiment_file_with_every_feature(cli, tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    write(folder / "text.txt", markov_lines(400, 1))
    write(folder / "my_own.py", ["from tests.plugins import Unigram", "class Mine(Unigram): pass"])
    assert (
        cli(
            "train",
            "kn2",
            "--train",
            folder / "text.txt",
            "--tokenized",
            "--out",
            "m",
            "--arpa",
            folder / "m.arpa",
        ).status
        == 0
    )
    experiment = """
        corpus = "text.txt"
        tokenized = true
        sizes = 50
        seeds = [3, 4]
        contrasts = [["kn2", "mine"]]
        models = [
            "kn2", "kn2", "arpa:path=m.arpa",
            { name = "my_own:Mine", label = "mine", settings = { add = 2 } },
            { name = "sp", sweep = { rate = [0.5, 2] } },
            { name = "mixture", settings = { members = [
                "mine", "kn2", "arpa:path=m.arpa,two_sided=true"
            ] } },
        ]
    """
    outcome = cli("run", write(folder / "study.toml", [experiment]), "--sizes", 100)
    assert outcome.status == 0
    assert "trained elsewhere" in outcome.out
    out = tmp_path / "reports/study"
    rows = {(row["model"], row["seed"]): row for row in read_csv(out / "results.csv")}
    assert {row["train_sentences"] for row in rows.values()} == {"100"}
    assert rows["kn2", "3"]["perplexity"] != rows["kn2", "4"]["perplexity"]
    twins = read_csv(out / "differences.csv")[0]
    assert (twins["against"], float(twins["difference"]), float(twins["p"])) == ("kn2 (2)", 0, 1)
    models = json.loads((out / "results.json").read_text(encoding="utf-8"))["models"]
    assert models["sp:rate=2"]["settings"]["rate"] == 2
    assert models["mixture"]["settings"]["members"][0] == {
        "name": "my_own:Mine",
        "settings": {"add": 2},
    }
    assert (out / "sweep-1.png").exists()
    assert all(
        f"<summary>{title}</summary>" in (out / "report.html").read_text(encoding="utf-8")
        for title in ("Contrasts", "Sweeps", "Seeds")
    )
    assert cli("run", folder / "study.toml", "--sizes", 100, "--models", "kn2").status == 0
    assert not (out / "sweep-1.png").exists()


def test_a_model_missing_from_the_table_is_named(cli, data, tmp_path):
    experiment = write(
        tmp_path / "e.toml", ['models = ["kn1", {name = "kn2", sizes = 10}, "logreg-sgd:rate=1e4"]']
    )
    outcome = cli("run", experiment, *data, "--sizes", "all")
    assert "No row for kn2: no result at 300 sentences" in outcome.out
    assert "logreg-sgd:rate=1e4 failed at 300 sentences: it has diverged" in outcome.err


@pytest.mark.parametrize("copies", [1, 81])
def test_one_sentence_however_often_gives_no_interval_or_p_value(cli, data, tmp_path, copies):
    test = write(tmp_path / "test", ["w1 w2 w3"] * copies)
    outcome = cli(
        "run",
        *data[:2],
        "--test",
        test,
        test,
        *data[4:],
        "--models",
        "kn1",
        "kn2",
        "--sizes",
        50,
        "--out",
        "r",
    )
    assert (outcome.status, "p <" in outcome.out, "no intervals or p-values" in outcome.err) == (
        0,
        False,
        True,
    )
    assert "slots:text=PATH" in outcome.err  # two --test files
    assert {
        (row["perplexity_low"], row["perplexity_high"])
        for row in read_csv(tmp_path / "r/results.csv")
    } == {("", "")}
    assert read_csv(tmp_path / "r/differences.csv")[0]["p"] == ""


def test_a_line_of_100_000_tokens_is_scored_whole(cli, data, tmp_path):
    line = write(tmp_path / "line.txt", ["w1 w2 w3 w4 " * 25_000])
    assert (
        cli(
            "run", *data[:2], "--test", line, *data[4:], "--models", "kn3-both", "sp", "--sizes", 50
        ).status
        == 0
    )
    assert {row["slots"] for row in read_csv(tmp_path / "reports/train/results.csv")} == {"100000"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--corpus", "absent.txt"], "absent.txt: no such file"),
        (["--corpus", "empty.txt"], "empty.txt: empty"),
        (["--corpus", "short.txt"], "too little text to split"),
        (["--corpus", CORPORA / "island.txt", "--sizes", 500], "size 500 is larger"),
        (["--corpus", CORPORA / "island.txt", "--models", "clauses"], "only on its own language"),
        (["--corpus", CORPORA / "island.txt", "--test-sentences", 99], "--test-sentences 99"),
        (["--corpus", CORPORA / "island.txt", "--encoding", "klingon"], "--encoding"),
        (
            ["--corpus", CORPORA / "island.txt", "--models", "arpa:path=absent"],
            "absent: cannot read",
        ),
        (["--models", "kn3", "logregg"], "did you mean 'logreg'"),
        (["--models", "kn7"], "from 1 to 6"),
        (["--models", "sp:rat=2"], "unknown setting 'rat'"),
        (["--models", "kn3:order=2"], "unknown setting 'order'"),
        (["--models", "sp:rate=-1"], "rate: input should be greater than 0"),
        (["--models", "sp:rate=nan"], "rate"),
        (["--models", "nowhere:Model"], "cannot import"),
        (["--models", "mixture:members=kn9"], "kn9"),
        (["--tasks", "slot"], "unknown task 'slot' (did you mean 'slots'?)"),
        (["--tasks", "pairs"], "path: field required"),
        (["--tasks", "slots", "slots"], "two tasks have the label 'slots'"),
        ([*ISLAND, "--tasks", "slots:text=absent"], "absent: no such file"),
        ([*ISLAND, "--tasks", "pairs:path=absent.csv"], "absent.csv: no such file"),
        ([*ISLAND, "--tasks", "blimp"], "save it as"),
        (
            [*ISLAND, "--tasks", "left-to-right", "--models", "sp"],
            "no model in the line-up can do the task",
        ),
        ([*ISLAND, "--sizes", "9" * 23], f"the size {'9' * 23} is larger than the training text's"),
        (["online.toml", *ISLAND], "no result will have the label 'kn1 (online)'"),
        (
            ["nested.toml"],
            "nested.toml: not a TOML experiment file (its brackets are nested too deeply)",
        ),
        (["digits.toml"], "digits.toml: not a TOML"),
        (["--corpus", "caf\udce9.txt"], "is not UTF-8"),
        (["--vocab-size", "most"], "vocab_size"),
        (["--sizes", "many"], "sizes"),
        (["--modes", "warm"], "modes"),
        (["--language", "German"], "ISO 639"),
        (["--train", "short.txt"], "--train needs --test"),
        (["--jobs", "0"], "--jobs"),
        (["--colour"], "--colour"),
        (["absent.toml"], "absent.toml: cannot read"),
        (["short.txt"], "short.txt: not a TOML"),
        (["typo.toml"], "typo.toml: unknown key 'modles'"),
    ],
)
def test_bad_input_gets_one_line_before_any_training(cli, tmp_path, arguments, cause):
    files = {
        "empty.txt": "",
        "short.txt": "One. Two.",
        "typo.toml": "modles = []",
        "online.toml": 'models = "kn1"\nbaseline = "kn1 (online)"',
        "nested.toml": "sizes = " + "[" * 2000,
        "digits.toml": "seed = " + "1" * 5000,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    status, out, err = cli("run", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not (tmp_path / "reports").exists()


def test_help_loads_no_numerical_library():
    heavy = "{'numpy', 'numba', 'pandas', 'pydantic'}"
    code = f"import sys, lmcompare.cli; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_tasks_command_advises_train_for_a_flag_of_the_corpus(cli, tmp_path):
    lines = [f"{number},The boat {number} is here." for number in range(30)]
    write(tmp_path / "c.csv", ["id,body", *lines])
    pairs = "pairs", CORPORA / "pairs.csv", "--models"
    assert "`lmcompare train --text-field" in cli(*pairs, "kn2", "--corpus", "c.csv").err
    assert (
        cli("train", "kn2", "--corpus", "c.csv", "--text-field", "body", "--out", "m").status == 0
    )
    assert cli(*pairs, "m").status == 0
