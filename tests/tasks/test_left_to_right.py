import numpy as np
import pytest

import lmcompare
from tests.plugins import Bigram
from tests.support import CORPORA, figures, loaded, markov_lines, read_csv, write


def test_figures_by_hand(tmp_path):
    """Add-one bigrams on `a b` choose among a, b, <unk> and the end, so a seen pair has 2/5."""
    train, test = write(tmp_path / "train", ["a b"]), write(tmp_path / "test", ["a b", "é"])
    settings = {"train": train, "tokenized": True, "vocab_size": "all", "keep_repeats": True}
    model = lmcompare.train(Bigram(add=1), **settings)
    found = figures(loaded("left-to-right", corpus=[], test=test, **settings), model)
    tokens = (2 / 5) ** 3 * (1 / 5) * (1 / 4)
    # Of "a" and "b", by Witten-Bell: an unseen letter keeps 3/7 * 1/2^3 of the floor,
    # and the end after it has 2/7.
    spelling = 3 / 7 / 8 / 0x110000 * (2 + 3 / 0x110000) / 7
    assert {metric: estimate.value for (metric, _), estimate in found.items()} == pytest.approx(
        {
            "perplexity": tokens ** (-1 / 5),
            "perplexity_no_oov": (tokens * 5) ** (-1 / 4),
            "word_perplexity": (tokens * spelling) ** (-1 / 3),
            "bits_per_byte": -np.log2(tokens * spelling) / 5,
        }
    )


def test_a_smaller_vocabulary_looks_better_only_by_tokens(harbour, tmp_path):
    lines = [
        "The keeper climbs the steps at dawn.",
        "A gull sits on the old ferry.",
        "The children walk to the beach.",
    ]
    text = write(tmp_path / "text.txt", lines)
    found = []
    for size in (30, 300):
        model = harbour("kn3", vocab_size=size)
        found.append(
            figures(
                loaded(
                    f"left-to-right:text={text}",
                    train=CORPORA / "harbour.txt",
                    test=text,
                    corpus=[],
                    vocab_size=size,
                ),
                model,
            )
        )
    small, large = found
    assert small["perplexity", ""].value < large["perplexity", ""].value
    assert small["bits_per_byte", ""].value > large["bits_per_byte", ""].value


def test_a_run_of_both_tasks_with_a_further_test_set(cli, data, tmp_path):
    other = write(tmp_path / "other.txt", [*markov_lines(50, 5), "w1 <unk>"])
    tasks = (
        "slots",
        "left-to-right",
        f"left-to-right:text={other},label=other",
        f"slots:text={other},label=more",
    )
    models = "kn2", "kn2-both", "tests.plugins:Bigram", "mixture:members=kn2+kn1"
    outcome = cli(
        "run", *data, "--sizes", "all", "--models", *models, "--tasks", *tasks, "--out", "r"
    )
    assert outcome.status == 0, outcome.err
    rows = read_csv(tmp_path / "r/metrics.csv")
    columns = (
        "task group metric model context mode seed train_sentences train_tokens items "
        "value low high"
    )
    assert list(rows[0]) == columns.split()
    value = {
        (r["task"], r["metric"], r["model"]): float(r["value"])
        for r in rows
        if r["mode"] == "frozen"
    }
    slots = {
        row["model"]: row for row in read_csv(tmp_path / "r/results.csv") if row["mode"] == "frozen"
    }
    for model in ("kn2", "tests.plugins:Bigram", "mixture:members=kn2+kn1"):
        assert value["left-to-right", "perplexity", model] == float(
            slots[model]["chain_perplexity"]
        )
        assert (
            value["slots", "perplexity", model]
            == float(slots[model]["perplexity"])
            != value["more", "perplexity", model]
        )
    assert slots["kn2-both"]["chain_perplexity"] == slots["kn2"]["chain_perplexity"]
    assert [
        r["metric"] for r in rows if r["mode"] == "online" and r["metric"] == "chain_perplexity"
    ] == []
    assert ("left-to-right", "perplexity", "kn2-both") not in value
    assert {metric for task, metric, _ in value if task == "other"} == {
        "perplexity",
        "perplexity_no_oov",
    }
    assert "other: The test text holds a literal <unk>" in outcome.err
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert all("No row for kn2-both: sees both sides" in text for text in (outcome.out, page))
    for text in (
        outcome.out,
        page,
        *(
            (tmp_path / "r" / name).read_text(encoding="utf-8")
            for name in ("table.tex", "table.md")
        ),
    ):
        text = text.replace(r"\\", " ")  # LaTeX stacks its headings
        assert "Slot perplexity" in text
        assert "Left-to-right perplexity" in text
        assert f"{value['left-to-right', 'perplexity', 'kn2']:.3f}" in text


def test_the_penn_treebank_by_name_is_whole_and_has_its_published_figures(
    cli, tmp_path, monkeypatch, publish
):
    monkeypatch.setenv("LMCOMPARE_DATA", str(tmp_path / "data"))
    (folder := tmp_path / "data/ptb").mkdir(parents=True)
    write(folder / "ptb.train.txt", [f"word{number} inc." for number in range(1200)])
    for name, first in (("valid", 0), ("test", 40)):
        write(
            folder / f"ptb.{name}.txt",
            [f"inc. word{number}" for number in range(first, first + 40)],
        )
    publish()
    outcome = cli(
        "run", "--corpus", "ptb", "--models", "kn2", "--tasks", "left-to-right", "--out", "r"
    )
    assert (
        "ptb: 1,200 training sentences, 80 test tokens (0.0% <unk>), 1,202 candidates"
        in outcome.out
    )
    assert outcome.out.index("Published, not measured here") < outcome.out.index("141.2")
    assert "Marcus et al." in (tmp_path / "r/report.html").read_text(encoding="utf-8")
    write(tmp_path / "ptb", ["My own text."])
    assert "ptb: too little text to split" in cli("run", "--corpus", "ptb").err
