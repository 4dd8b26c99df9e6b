"""What a run chooses for a user who changes no setting."""

import re
from collections import Counter

import pytest

import lmcompare
from lmcompare.errors import InputError
from lmcompare.experiment.runner import Run
from lmcompare.experiment.settings import load_experiment
from lmcompare.models.specs import ModelSpec
from lmcompare.training.recipe import Recipe
from tests.support import CORPORA, markov_lines, read_csv, text_of, write

PAIRS = f"pairs:path={CORPORA / 'pairs.csv'}"


def prepared(**settings):
    return Run(load_experiment(None, settings))


@pytest.fixture
def text(tmp_path):
    """1,200 words that are seen twice, and 300 that are seen once."""
    lines = [f"w{number} w{number} x{number % 1500}" for number in range(1200)]
    lines = [line if number < 300 else line.rpartition(" ")[0] for number, line in enumerate(lines)]
    train = write(tmp_path / "train.txt", lines)
    return {
        "train": train,
        "test": write(tmp_path / "test.txt", ["w1 w2", "w3 x4"]),
        "tokenized": True,
    }


def test_the_cap_on_the_vocabulary_is_for_slots_alone(text):
    counts = Counter(text["train"].read_text(encoding="utf-8").split())
    repeated = {word for word, count in counts.items() if count > 1} | {"<unk>"}
    assert len(prepared(**text).dataset.train.vocabulary) == 1001
    for tasks in (["slots", "left-to-right"], [PAIRS]):
        assert set(prepared(**text, tasks=tasks).dataset.train.vocabulary.words) == repeated
    assert set(lmcompare.train("kn1", **text).vocabulary.words) == repeated
    assert len(prepared(**text, tasks=PAIRS, vocab_size=7).dataset.train.vocabulary) == 8


def test_an_experiment_file_gets_the_line_up_that_suits_its_tasks(text, tmp_path):
    file = write(tmp_path / "a.toml", ['tasks = ["slots", "left-to-right"]'])
    names = [entry.name for entry in Run(load_experiment(file, text)).experiment.models]
    assert ("logreg-classes" in names, "logreg" in names) == (True, False)


def test_a_refusal_names_a_vocabulary_that_fits(text):
    with pytest.raises(InputError, match=r"--vocab-size \d+") as refusal:
        lmcompare.train("sp", **text, memory_gb=0.305)
    size = int(re.search(r"--vocab-size (\d+)", str(refusal.value))[1])
    assert (
        len(lmcompare.train("sp", **text, memory_gb=0.305, vocab_size=size).vocabulary) == size + 1
    )


def test_english_speeches_are_no_default_for_another_language(tmp_path):
    german = lmcompare.train("kn2", texts=["Die Fähre kommt. Die Fähre geht."], language="de")
    for settings in ({"models": [german, "kn2"]}, {"models": ["kn2"], "language": "de"}):
        with pytest.raises(
            InputError, match=r"'de', but the default corpus, sotu, is English.*--corpus"
        ):
            prepared(**settings, tasks=PAIRS)
    lmcompare.evaluate([german], tasks=PAIRS, out=tmp_path / "r", quiet=True)
    page = (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert "kn2 (trained on texts)" in page
    assert "sotu" not in page.partition("Versions:")[0]


def test_each_task_says_what_it_read(cli, tmp_path):
    outcome = cli(
        "run",
        "--corpus",
        CORPORA / "harbour.txt",
        "--models",
        "kn1",
        "--sizes",
        "all",
        "--tasks",
        PAIRS,
    )
    said = (
        "read 40 pairs in 4 paradigms. "
        "The first, as the models see it: the ferry leaves the harbour at noon . /"
    )
    assert said in outcome.err
    assert outcome.err.index(said) < outcome.err.index("took")
    assert said in (tmp_path / "reports/harbour/report.html").read_text(encoding="utf-8")


def test_a_file_that_a_setting_names_is_part_of_the_key(tmp_path, monkeypatch):
    write(
        tmp_path / "reads_a_file.py",
        [
            "import dataclasses, lmcompare.models.uniform as u",
            "@dataclasses.dataclass",
            "class M(u.Uniform):",
            "    path: str = ''",
        ],
    )
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "folder").mkdir()
    for setting, file in {"freq.txt": "freq.txt", "folder": "folder/freq.txt"}.items():
        keys = []
        for content in ("a 1", "a 1", "a 22"):
            if not keys or content != "a 1":
                write(tmp_path / file, [content])
            keys.append(
                Recipe(
                    ModelSpec.of(f"reads_a_file:M:path={tmp_path / setting}"), text_of("a"), 0
                ).key
            )
        assert keys[0] == keys[1] != keys[2]


def test_an_arpa_file_of_other_words_has_no_perplexity_over_ours(cli, data, tmp_path):
    other = write(tmp_path / "other.txt", markov_lines(200, 5))
    lmcompare.train("kn2", train=other, tokenized=True, vocab_size=5).save_arpa("a.arpa")
    assert (
        cli(
            "run", *data, "--models", "arpa:path=a.arpa", "kn2", "--sizes", "all", "--out", "r"
        ).status
        == 0
    )
    assert [bool(row["chain_perplexity"]) for row in read_csv(tmp_path / "r/results.csv")] == [
        False,
        True,
    ]
